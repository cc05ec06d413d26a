"""Hashtags as users name them, and the table that gives them their samples."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.user_files.donors import some
from ambiscope.base.user_files.tables import (
    MISSING,
    Row,
    cell,
    find_column,
    fit_header,
    plain,
    read_rows,
)

TAG_COLUMNS = (
    "hashtag", "hashtags", "hashtag_id", "hashtag_ids", "tag", "tags", "tag_id", "hto", "hto_id",
    "cmo", "cmo_id", "cmo_ids",
)  # fmt: skip
SAMPLE_COLUMNS = ("sample", "sample_id", "sample_name")
LIKE_HASHTAG = re.compile(r"hash|(?<![a-z])(hto|cmo|lmo|multi.?seq|sample.?tag)(?![a-rt-z])", re.I)
_SEQUENCE = re.compile(r"[-_][ACGT]{6,}$")  # which CITE-seq-Count adds to each name
_SEARCHED_COLUMNS = 50

Find = Callable[[str], int | None]


def bare_name(name: str) -> str:
    return _SEQUENCE.sub("", name) or name


def tag_finder(ids: Sequence[str], names: Sequence[str]) -> Find:
    """A function from a name or ID, as someone typed it, to the one feature that it can mean."""
    exact = {text: at for texts in (names, ids) for at, text in enumerate(texts)}
    loose: dict[str, int | None] = {}
    for texts in (names, ids):
        for at, key in enumerate(plain(bare_name(text)) for text in texts):
            loose[key] = at if loose.get(key, at) == at else None
    return lambda name: exact.get(name, loose.get(plain(bare_name(name))) if name else None)


def unknown_tags(unknown: Sequence[str], names: Sequence[str], file: Path | None) -> InputError:
    cause = f"The counts have no hashtag or antibody called {some(unknown)}."
    remedy = f"Choose among {some(names)}." if names else "Add the counts of the hashtags."
    return InputError("hashtag_unknown", file, cause, remedy)


def read_hashtag_table(path: Path, ids: Sequence[str], names: Sequence[str]) -> dict[int, str]:
    """The sample of each feature that it lists. A cell may list several tags, with | between."""
    rows, find = list(read_rows(path, separators="\t;,")), tag_finder(ids, names)
    if max(map(len, rows)) == 1:
        rows = list(read_rows(path))
    rows = _section(rows)
    width = min(max(map(len, rows)), _SEARCHED_COLUMNS)

    def tags(row: Row, column: int) -> list[str]:
        text = cell(row, column)
        return [text] if find(text) is not None else [tag.strip() for tag in text.split("|")]

    def known(column: int) -> list[bool]:
        return [any(find(tag) is not None for tag in tags(row, column)) for row in rows]

    header = next(
        (r for r in rows if find_column(r, *TAG_COLUMNS, *SAMPLE_COLUMNS) is not None), []
    )
    titles = fit_header(header, rows[rows.index(header) + 1 :]) if header else header
    column = find_column(titles, *TAG_COLUMNS)
    column = max(range(width), key=lambda c: sum(known(c))) if column is None else column
    if not any(found := known(column)):
        raise unknown_tags([cell(rows[-1], column)], names, path)
    first = found.index(True)
    if header in rows[:first]:
        first = rows.index(header) + 1
    body = [r for r in rows[first:] if r != header and cell(r, column) and r[0][:1] != "#"]
    sample = _sample_column(titles, body, column, path)

    samples: dict[int, str] = {}
    for row in body:
        if (name := " ".join(cell(row, sample).split())) in MISSING:
            continue
        for tag in tags(row, column):
            if (at := find(tag)) is None:
                raise unknown_tags([tag], names, path)
            if samples.setdefault(at, name) != name:
                cause = f"{tag} is listed for both {samples[at]} and {name}."
                remedy = "Keep this library's rows only. Samples cannot share a tag."
                raise InputError("bad_hashtag_table", path, cause, remedy)
    return samples


def _section(rows: list[Row]) -> list[Row]:
    """Of a `cellranger multi` config, only its samples."""
    marks = [at for at, row in enumerate(rows) if re.fullmatch(r"\[[\w-]+\]", row[0])]
    for at, end in zip(marks, [*marks[1:], len(rows)], strict=False):
        if rows[at][0].lower() == "[samples]":
            return rows[at + 1 : end] or rows
    return rows


def _sample_column(header: Row, body: list[Row], tags: int, path: Path) -> int:
    if (named := find_column(header, *SAMPLE_COLUMNS)) is not None:
        return named
    others = {c for row in body for c, text in enumerate(row) if text and c != tags}
    if len(others) != 1:
        cause = "It is not clear which of its columns, if any, holds the samples."
        raise InputError("bad_hashtag_table", path, cause, "Head its columns hashtag and sample.")
    return others.pop()
