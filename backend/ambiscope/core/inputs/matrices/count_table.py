"""A table of a few features' counts, with its barcodes either down the side or along the top."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import scipy.sparse

from ambiscope.base.arrays import I64
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import as_bytes, looks_like_barcode
from ambiscope.base.user_files.tables import Row, read_table
from ambiscope.core.inputs.matrices.stored import StoredMatrix

# Not 1.000 or 1,000, whose mark may set off thousands.
_COUNT = re.compile(r"\d{1,10}([.,]0{1,2}|[.,]0{4,})?|\d([.,]\d+)?[eE]\+?0?\d")
_SAMPLED = 50


def _bad_table(path: Path, cause: str) -> InputError:
    remedy = "Give the raw counts alone, with barcodes on one side and names on the other."
    return InputError("bad_count_table", path, cause, remedy)


def read_count_table(path: Path) -> StoredMatrix:
    header, rows = read_table(path)
    if not rows:
        raise _bad_table(path, "It has a header but no counts.")
    sampled = list(islice(rows, _SAMPLED))
    texts = (
        at for at in range(len(header)) if all(r[at] and not _are_counts(r[at]) for r in sampled)
    )
    label = next(texts, 0)
    # A column with no heading, beside the labels, holds row numbers.
    columns = [at for at in range(len(header)) if header[at] and at != label]
    if not columns:
        raise _bad_table(path, "It has no column of counts.")
    top, side = [header[at] for at in columns], [row[label] for row in rows]
    if len(top) == 1 and _are_counts(*top):  # its header was taken for a title
        raise _bad_table(path, "It has one column of counts, and a pool needs two or more.")
    lacks_side = _are_counts(*side[:_SAMPLED]) and looks_like_barcode(header[label])
    if lacks_side or not all(side) or _are_counts(*top[:_SAMPLED]):
        raise _bad_table(path, "Some of its rows or columns have no name.")
    counts = np.array([_counts(path, row, columns, header, label) for row in rows])
    if _likeness(top) > _likeness(side):
        top, side, counts = side, top, counts.T
    if side[-1].lower() in ("total", "sum"):
        side, counts = side[:-1], counts[:-1]
    return StoredMatrix(as_bytes(side), top, top, None, scipy.sparse.csr_array(counts))


def _are_counts(*texts: str) -> bool:
    return all(map(_COUNT.fullmatch, texts))


def _likeness(labels: list[str]) -> tuple[bool, int]:
    """To barcodes. A hashtag's name may hold its sequence, so their number settles a tie."""
    return all(map(looks_like_barcode, labels[:_SAMPLED])) or len(labels) > 1000, len(labels)


def _counts(path: Path, row: Row, columns: list[int], header: Row, label: int) -> I64:
    if any(row[len(header) :]):
        raise _bad_table(path, f"The row of {row[label][:50]} has more cells than the header.")
    texts = [row[at] for at in columns]
    if (
        all(texts)
        and (digits := "".join(texts)).isascii()
        and digits.isdigit()
        and max(map(len, texts)) < 11
    ):
        return np.array(texts, np.int64)
    for at in columns:
        if not _are_counts(row[at]):
            where = f"Under {header[at][:50]}, {row[label][:50]} has"
            raise _bad_table(path, f"{where} {row[at][:20] or 'nothing'}, not a whole count.")
    return np.array([round(float(text.replace(",", "."))) for text in texts])
