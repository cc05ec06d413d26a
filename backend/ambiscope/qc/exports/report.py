"""One HTML file that needs no network: the dashboard as it stands at one set of cutoffs."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

import plotly.io
import plotly.offline

from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import Finding
from ambiscope.qc.exports.prose import methods
from ambiscope.qc.figures.board import Board
from ambiscope.qc.figures.panel import SECTIONS, Frame
from ambiscope.qc.headline import headlines
from ambiscope.qc.selection import Selection
from ambiscope.qc.suggestion import ADVICE, suggestions
from ambiscope.qc.tally import tally


def _tag(name: str, text: object, css: str = "") -> str:
    return f"<{name}{f' class={css}' if css else ''}>{escape(str(text))}</{name}>"


def _sentence(alert: Finding, field: str) -> str:
    return "".join(
        escape(part)
        if isinstance(part, str)
        else _tag("code" if part.kind == "command" else "q", part.title)
        for part in alert.parts.get(field) or [getattr(alert, field)]
    )


def _table(header: Sequence[str], rows: Sequence[tuple[str, *tuple[int, ...]]]) -> str:
    head = "".join(_tag("th", cell) for cell in header)
    body = (_tag("td", name) + "".join(f"<td>{n:,}</td>" for n in counts) for name, *counts in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in (head, *body)) + "</table>"


def _figure(frame: Frame) -> str:
    plot = plotly.io.to_html(
        {"data": frame.data, "layout": {"height": 320} | frame.layout},
        config={"displayModeBar": False},
        full_html=False,
        include_plotlyjs=False,
        div_id=frame.id,
        validate=False,
    )
    caption = _tag("h3", frame.title) + _tag("p", frame.note or "\u00a0")
    help_ = _tag("p", frame.help, "muted")
    return f"<figure><figcaption>{caption}</figcaption><div>{plot}</div>{help_}</figure>"


def _summary(selection: Selection) -> Iterator[str]:
    droplets, counted = selection.droplets, tally(selection)
    for alert in droplets.run.summary.alerts:
        remedy = f" What to do: {_sentence(alert, 'remedy')}" if alert.remedy else ""
        seen = f"{_sentence(alert, 'message')} {_sentence(alert, 'cause')}"
        yield f"<p class=alert>{seen}{remedy}</p>"
    yield '<dl class="grid numbers">'
    for number in headlines(droplets):
        value, detail = _tag("strong", number.value), _tag("p", number.detail, "muted")
        yield f"<div>{_tag('dt', number.label)}<dd>{value}{detail}</dd></div>"
    yield "</dl>"
    yield _tag("h2", f"{counted.kept:,} kept, {counted.dropped:,} dropped")
    yield '<div class="grid tables">'
    yield _table(["Reason", "Dropped"], [(r.label, r.droplets) for r in counted.reasons])
    for noun, groups in (
        ("capture", counted.captures),
        ("donor", counted.donors),
        (droplets.cell_type_noun, counted.cell_types),
    ):
        if groups:
            rows = [(group.name, group.kept, group.dropped) for group in groups]
            yield _table([f"Singlets by {noun}", "Kept", "Dropped"], rows)
    yield "</div>"
    yield from (_tag("p", warning, "alert") for warning in counted.warnings)


def _body(board: Board, selection: Selection, name: str) -> Iterator[str]:
    bound = selection.cutoffs.bound
    yield _tag("h1", name) + _tag("p", "Ambiscope report on ambient contamination", "muted")
    yield from _summary(selection)
    for section, title in SECTIONS.items():
        if panels := board.section(section, bound):
            yield _tag("h2", title)
            if section == "choosing":
                for each in suggestions(selection.droplets, bound):
                    suggested = f"Suggested for {TRAITS[each.modality].label}: ρ ≤ {each.value}."
                    yield f"<p>{_tag('strong', suggested)} {escape(each.reason)}</p>"
                yield _tag("p", ADVICE) + "<br>"
            figures = "".join(_figure(panel.figure(selection)) for panel in panels)
            yield f'<div class="grid figures">{figures}</div>'
    yield _tag("h2", "Methods") + _tag("p", methods(selection))


def report(board: Board, selection: Selection, name: str) -> str:
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"{_tag('title', name)}<style>{style}</style>"
        f"<script>{plotly.offline.get_plotlyjs()}</script></head>"
        f"<body><main>{''.join(_body(board, selection, name))}</main></body></html>"
    )
