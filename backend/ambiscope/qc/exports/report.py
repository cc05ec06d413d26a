"""A run's report: the dashboard as it stands at one set of cutoffs."""

from collections.abc import Iterator
from html import escape

from ambiscope.base.modalities import TRAITS
from ambiscope.qc.exports import html
from ambiscope.qc.exports.html import tag
from ambiscope.qc.exports.prose import methods
from ambiscope.qc.figures.board import Board
from ambiscope.qc.figures.panel import SECTIONS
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
        droplets.cell_type_noun: counted.cell_types,
    }
    yield from html.tallies(counted, groups.items())
    for section, title in SECTIONS.items():
        if panels := board.section(section, bound):
            yield tag("h2", title)
            if section == "choosing":
                for each in suggestions(droplets, bound):
                    suggested = f"Suggested for {TRAITS[each.modality].label}: ρ ≤ {each.value}."
                    yield f"<p>{tag('strong', suggested)} {escape(each.reason)}</p>"
                yield tag("p", ADVICE) + "<br>"
            yield html.figures(panel.figure(selection) for panel in panels)
    yield tag("h2", "Methods") + tag("p", methods(selection))


def report(board: Board, selection: Selection, name: str) -> str:
    return html.page(name, _body(board, selection))
