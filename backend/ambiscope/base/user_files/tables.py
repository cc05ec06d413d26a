"""Lists and tables as people, R, pandas and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.rows import Row as Row
from ambiscope.base.user_files.rows import Rows
from ambiscope.base.user_files.streams import Source, name_of, open_bytes

SEPARATORS = "\t;, "  # in order of preference: where ; separates, a comma may be a decimal mark
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL"})
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLED_LINES = 200


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation: Cell Type is cell_type."""
    return re.sub(r"[\W_]+", "", name).casefold()


def _unreadable(file: Path | str | None, cause: str) -> InputError:
    return InputError("not_a_table", file, cause, "Save it as CSV UTF-8 or tab-separated text.")


def _read_text(source: Source, file: Path | str | None) -> str:
    from charset_normalizer import from_bytes

    with open_bytes(source, file) as stream:
        data = stream.read(limits.TABLE_BYTES + 1)
    limits.within(len(data), limits.TABLE_BYTES, "bytes", file, "Keep only the columns needed.")
    if data.startswith(_WORKBOOKS):
        raise _unreadable(file, "It is a workbook or an archive, not a text table.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    readings = from_bytes(data, cp_isolation=encodings, threshold=10)
    # Text that is valid UTF-8 is not so by chance, even where another reading scores better.
    text = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None or "\0" in str(text):
        raise _unreadable(file, "It is not text.")
    return str(text).replace("\N{NO-BREAK SPACE}", " ")


def _separator(text: str, separators: str) -> str:
    """The separator that most of the first lines have outside quotes."""
    lines = [
        line.strip(" \n") for line in islice(io.StringIO(text[: limits.MB], None), _SAMPLED_LINES)
    ]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in lines if line and line[0] != "#"]
    for candidates in (separators.replace(" ", ""), separators):
        best = max(candidates, key=lambda mark: sum(mark in line for line in lines))
        if 2 * sum(best in line for line in lines) >= len(lines):
            return best
    return separators[0]


def read_rows(
    source: Source,
    name: Path | str | None = None,
    separators: str = SEPARATORS,
    first_columns: int | None = None,
) -> Rows:
    """Every row that holds something, with its cells trimmed."""
    file = name_of(source, name)
    text = _read_text(source, file).replace("\r\n", "\n").replace("\r", "\n")
    if hint := re.match(r'"?sep=([,;|\t])"?\s', text):  # Excel's own hint
        separator, text = hint[1], text[hint.end() :]
    else:
        separator = _separator(text, separators)
    remedy = "Keep only the rows and columns needed."
    limits.within(text.count("\n"), limits.TABLE_ROWS, "rows", file, remedy)
    limits.within(text.count(separator), limits.TABLE_CELLS, "cells", file, remedy)
    lines = (line[0] for line in re.finditer(".*\n?", text))  # StringIO would copy it fourfold
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = Rows.of(
            cells for row in reader if any(cells := [cell.strip() for cell in row[:first_columns]])
        )
    except csv.Error as error:
        raise _unreadable(file, f"Line {reader.line_num} cannot be read: {error}.") from None
    if not rows:
        raise InputError("table_empty", file, "It is empty.", "Check that it was saved whole.")
    if text.count('"') % 2 and any("\n" in cell for cell in rows[-1]):
        raise _unreadable(file, "A quotation mark is opened and never closed.")
    return rows


def cell(row: Row, column: int) -> str:
    """Spreadsheets drop the empty cells at the end of a row."""
    return row[column] if column < len(row) else ""


def fit_header(header: Row, rows: Sequence[Row]) -> Row:
    """R writes no name above its row names, which leaves the header one cell short."""
    width = Counter(map(len, rows[:_SAMPLED_LINES])).most_common(1)[0][0] if rows else 0
    has_row_names = len(header) == width - 1 and any(row[-1] for row in rows[:_SAMPLED_LINES])
    return ["", *header] if has_row_names else header


def read_table(
    source: Source, *header_names: str, name: Path | str | None = None
) -> tuple[Row, Rows]:
    """The header, and the rows below it, each at least as long as it.

    The header is the first row with one of `header_names` (see `plain`), else the first that is
    no title.
    """
    rows = read_rows(source, name)
    wanted, top = set(map(plain, header_names)), rows[:_SAMPLED_LINES]
    filled = [sum(map(bool, row)) for row in top]
    no_titles = [i for i in range(len(top)) if filled[i] >= min(2, max(filled))]
    named = [i for i in no_titles if wanted and not wanted.isdisjoint(map(plain, top[i]))]
    at = (named or no_titles)[0]
    header, body = rows[at], rows[at + 1 :]
    body = body.where(row != header and not row[0].startswith("#") for row in body)
    header = fit_header(header, body)
    limits.within(
        len(header) * len(body), limits.TABLE_CELLS, "cells", name_of(source, name), "Drop columns."
    )
    return header, body.padded(len(header))


def find_column(header: Row, *names: str) -> int | None:
    """The column with the first of `names` that the header has."""
    plain_header = [plain(title) for title in header]
    return next((plain_header.index(n) for n in map(plain, names) if n in plain_header), None)
