"""A user's own map: two coordinates for each barcode, as Seurat, scanpy or Loupe saves them."""

import re
from itertools import pairwise, zip_longest

import numpy as np

from ambiscope.base.arrays import F32
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import BarcodeTable
from ambiscope.base.user_files.tables import MISSING, cell, plain

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_AXES = [("1", "2")], [("0", "1")], [("x", "y")]
_SAMPLED_ROWS = 500
_LARGEST = 1e30


def _are_axes(first: str, second: str) -> bool:
    """As UMAP_1 and UMAP_2 are, or Loupe's X Coordinate and Y Coordinate."""
    return [(a, b) for a, b in zip_longest(first, second) if a != b] in _AXES


def coordinate_columns(table: BarcodeTable) -> tuple[int, int]:
    """Two columns of numbers that are named as a pair. A UMAP goes before a t-SNE."""
    top = table.rows[:_SAMPLED_ROWS]

    def holds_numbers(column: int) -> bool:
        texts = [text for row in top if (text := cell(row, column)) not in MISSING]
        return 2 * sum(bool(_NUMBER.fullmatch(text)) for text in texts) > len(texts)

    others = (c for c in range(max(map(len, top))) if c != table.barcode_column)
    name = {c: plain(cell(table.header, c)) for c in others if holds_numbers(c)}
    pairs = [(x, y) for x, y in pairwise(name) if _are_axes(name[x], name[y])]
    for kind in ("umap", "tsne"):
        for pair in (pair for pair in pairs if kind in name[pair[0]]):
            return pair
    if len(name) == 2 and not any(name.values()):
        pairs = list(pairwise(name))
    if len(pairs) != 1:
        raise InputError(
            "no_coordinates",
            table.file,
            "It is not clear which two of its columns, if any, hold the coordinates.",
            "Head them UMAP_1 and UMAP_2, or x and y.",
        )
    return pairs[0]


def coordinates(table: BarcodeTable, columns: tuple[int, int]) -> F32:
    """[barcode, axis], and NaN for a barcode that lacks either."""

    def number(text: str | None) -> float:
        if text is None:
            return np.nan
        if _NUMBER.fullmatch(text) and abs(value := float(text.replace(",", "."))) < _LARGEST:
            return value
        cause = f"It has {text[:40]!r} in place of a coordinate."
        raise InputError("no_coordinates", table.file, cause, "Give a number, or leave it empty.")

    points = np.array([list(map(number, table.values(c))) for c in columns], np.float32).T
    points[np.isnan(points).any(axis=1)] = np.nan
    if np.isnan(points).all():
        cause = "None of this run's droplets has both coordinates in it."
        raise InputError("no_coordinates", table.file, cause, "Check that it is this library's.")
    return points
