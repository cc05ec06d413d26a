"""A run's report: the dashboard as it stands at one set of cutoffs."""

from collections.abc import Iterator
from html import escape

from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run
from ambiscope.base.verification import load_verification
from ambiscope.qc.exports import html
from ambiscope.qc.exports.html import tag
from ambiscope.qc.exports.prose import methods
from ambiscope.qc.figures.board import Board
from ambiscope.qc.figures.cell_map import report_frames
from ambiscope.qc.figures.panel import SECTIONS
from ambiscope.qc.figures.verification import verification_frames
from ambiscope.qc.headline import headlines
from ambiscope.qc.selection import Selection
from ambiscope.qc.suggestion import ADVICE, suggestions
from ambiscope.qc.tally import tally


def _body(board: Board, selection: Selection) -> Iterator[str]:
    droplets, counted, bound = selection.droplets, tally(selection), selection.cutoffs.bound
    yield from map(html.alert, droplets.run.summary.alerts)
    yield from html.numbers(headlines(droplets))
    groups = {
        "capture": counted.captures,
        "donor": counted.donors,
        "sample": counted.samples,
        droplets.cell_type_noun: counted.cell_types,
    }
    yield from html.tallies(counted, groups.items())
    for section, title in SECTIONS.items():
        frames = list(report_frames(selection)) if section == "map" else []
        frames += (panel.figure(selection) for panel in board.section(section, bound))
        if frames:
            yield tag("h2", title)
            if section == "choosing":
                for each in suggestions(droplets, bound):
                    suggested = f"Suggested for {TRAITS[each.modality].label}: ρ ≤ {each.value}."
                    yield f"<p>{tag('strong', suggested)} {escape(each.reason)}</p>"
                yield tag("p", ADVICE) + "<br>"
            yield html.figures(frames)
    yield from _verification(droplets.run)
    yield tag("h2", "Methods") + tag("p", methods(selection))


def _verification(run: Run) -> Iterator[str]:
    yield tag("h2", "Verification")
    if not (found := load_verification(run)):
        how = f"Use the dashboard's Verification tab, or run {tag('code', 'ambiscope verify')}"
        yield f"<p>The ambient fractions have not been checked. {how}, and export this again.</p>"
        return
    yield tag("p", found.conclusion, "alert" if found.failed else "") + "<br>"
    rows = (map(html.cell, (each.title, each.verdict, each.reason)) for each in found.outcomes)
    yield html.table(["Check", "Verdict", "What it found"], rows, "words")
    yield html.figures(verification_frames(found))


def report(board: Board, selection: Selection, name: str) -> str:
    return html.page(name, _body(board, selection))
