"""The parts of a report: one HTML file that needs no network. All text is escaped here."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

import plotly.io
import plotly.offline

from ambiscope.base.summary import Finding
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.headline import Headline
from ambiscope.qc.tally import GroupTally, Tally


def tag(name: str, text: object, css: str = "") -> str:
    return f"<{name}{f' class={css}' if css else ''}>{escape(str(text))}</{name}>"


def _sentence(alert: Finding, field: str) -> str:
    return "".join(
        escape(part)
        if isinstance(part, str)
        else tag("code" if part.kind == "command" else "q", part.title)
        for part in alert.parts.get(field) or [getattr(alert, field)]
    )


def alert(finding: Finding, about: str = "") -> str:
    remedy = f" What to do: {_sentence(finding, 'remedy')}" if finding.remedy else ""
    seen = f"{_sentence(finding, 'message')} {_sentence(finding, 'cause')}"
    return f"<p class=alert>{escape(about)}{seen}{remedy}</p>"


def cell(value: object, css: str = "") -> str:
    return tag(
        "td", "" if value is None else f"{value:,}" if isinstance(value, int) else value, css
    )


def table(header: Sequence[str], rows: Iterable[Iterable[str]], css: str = "") -> str:
    """`rows` hold what `cell` gives."""
    head = [tag("th", title) for title in header]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in (head, *rows))
    return f"<table{f' class={css}' if css else ''}>{body}</table>"


def figure(frame: Frame) -> str:
    plot = plotly.io.to_html(
        {"data": frame.data, "layout": {"height": 320} | frame.layout},
        config={"displayModeBar": False},
        full_html=False,
        include_plotlyjs=False,
        div_id=frame.id,
        validate=False,
    )
    caption = tag("h3", frame.title) + tag("p", frame.note or "\u00a0")
    help_ = tag("p", frame.help, "muted")
    return f"<figure><figcaption>{caption}</figcaption><div>{plot}</div>{help_}</figure>"


def figures(frames: Iterable[Frame]) -> str:
    return f'<div class="grid figures">{"".join(map(figure, frames))}</div>'


def numbers(headlines: Iterable[Headline]) -> Iterator[str]:
    yield '<dl class="grid numbers">'
    for number in headlines:
        value, detail = tag("strong", number.value), tag("p", number.detail, "muted")
        yield f"<div>{tag('dt', number.label)}<dd>{value}{detail}</dd></div>"
    yield "</dl>"


def tallies(counted: Tally, by: Iterable[tuple[str, Sequence[GroupTally]]]) -> Iterator[str]:
    yield tag("h2", f"{counted.kept:,} kept, {counted.dropped:,} dropped")
    yield '<div class="grid tables">'
    yield table(["Reason", "Dropped"], (map(cell, (r.label, r.droplets)) for r in counted.reasons))
    for noun, groups in by:
        if groups:
            rows = (map(cell, (group.name, group.kept, group.dropped)) for group in groups)
            yield table([f"Singlets by {noun}", "Kept", "Dropped"], rows)
    yield "</div>"
    yield from (tag("p", warning, "alert") for warning in counted.warnings)


def page(name: str, body: Iterable[str]) -> str:
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    title = tag("h1", name) + tag("p", "Ambiscope report on ambient contamination", "muted")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"{tag('title', name)}<style>{style}</style>"
        f"<script>{plotly.offline.get_plotlyjs()}</script></head>"
        f"<body><main>{title}{''.join(body)}</main></body></html>"
    )
