"""A study's report: its alerts, its donors, its libraries, and what the cutoffs keep."""

from collections.abc import Iterator

from ambiscope.base.metrics import FEWEST_TO_COMPARE, METRICS
from ambiscope.base.study_folder import LibraryRecord
from ambiscope.qc.exports import html
from ambiscope.qc.exports.html import cell, tag
from ambiscope.qc.exports.study.prose import study_methods
from ambiscope.qc.study.confounding import confounding_warnings
from ambiscope.qc.study.figures import StudyBoard
from ambiscope.qc.study.headline import study_headlines
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import study_tally


def study_report(selection: StudySelection, name: str) -> str:
    return html.page(name, _body(selection))


def _body(selection: StudySelection) -> Iterator[str]:
    study, board, counted = selection.study, StudyBoard(selection.study), study_tally(selection)
    yield from map(html.alert, study.summary.alerts)
    for record in study.summary.libraries:
        if problem := record.problem:
            yield html.alert(problem, ": ".join(filter(None, (record.name, problem.file))) + ": ")
    yield from (tag("p", warning, "alert") for warning in confounding_warnings(selection))
    yield from html.numbers(study_headlines(study))
    yield tag("h2", "Donors")
    yield from _mix_ups(study)
    if board.grid:
        yield html.figure(board.grid)
    yield tag("h2", "Libraries")
    yield from _libraries(study)
    if frames := list(board.ambient(selection, board.donor_means(selection))):
        yield tag("h2", "Ambient")
        yield html.figures(frame.with_lines(selection.cutoffs) for frame in frames)
    groups = {
        "library": counted.libraries,
        study.cluster_noun: counted.cell_types,
        "donor": counted.donors,
    }
    yield from html.tallies(counted, groups.items())
    yield tag("h2", "Methods") + tag("p", study_methods(selection))


def _mix_ups(study: Study) -> Iterator[str]:
    identities = study.summary.identities
    if wrong := [row for row in identities if row.verdict not in (None, "as expected")]:
        rows = (map(cell, (r.library, r.expected, r.found, r.verdict, r.evidence)) for r in wrong)
        yield html.table(["Library", "Expected", "Found", "Verdict", "Evidence"], rows, "words")
    if unchecked := sum(row.verdict is None for row in identities):
        yield tag("p", f"{unchecked} of {len(identities)} had nothing to be checked against.")


def _libraries(study: Study) -> Iterator[str]:
    records = study.records.values()
    names = [name for name in METRICS if any(r.metrics.get(name) is not None for r in records)]

    def row(record: LibraryRecord) -> Iterator[str]:
        yield cell(record.name)
        for name in names:
            value = record.metrics.get(name)
            text = None if value is None else f"{value:,.{0 if METRICS[name].is_count else 3}f}"
            yield cell(text, "outlier" if name in record.outliers else "")
        yield cell(", ".join(record.alerts))

    header = ["Library", *(METRICS[name].title for name in names), "Alerts"]
    yield f"<div class=wide>{html.table(header, map(row, records))}</div>"
    marked = "Outliers among the libraries are marked."
    if len(records) < FEWEST_TO_COMPARE:
        marked = "There are too few libraries to tell outliers."
    yield tag("p", f"Measures of droplets are medians over singlets. {marked}", "muted")
