"""A user's own map: two coordinates for each barcode, as Seurat, scanpy or Loupe saves them."""

import re
from itertools import pairwise

import numpy as np

from ambiscope.base.arrays import F32
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import BarcodeTable
from ambiscope.base.user_files.tables import cell, plain

_NUMBER = re.compile(r"[-−+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_NEXT = {"0": "1", "1": "2", "x": "y"}
_SAMPLED_ROWS, _LONGEST_NAME = 500, 100
_PLAIN = str.maketrans(",−", ".-")
_LARGEST = 1e30


def _partners(name: str) -> list[str]:
    """What the second axis may be called: UMAP_2 for UMAP_1, Y Coordinate for X Coordinate."""
    return [name[:at] + _NEXT[old] + name[at + 1 :] for at, old in enumerate(name) if old in _NEXT]


def coordinate_columns(table: BarcodeTable) -> tuple[int, int]:
    """Two columns of numbers that are named as a pair. A UMAP goes before a t-SNE."""
    top = table.rows[:_SAMPLED_ROWS]
    name = {
        c: plain(cell(table.header, c))[:_LONGEST_NAME]
        for c in range(max(map(len, top)))
        if c != table.barcode_column and any(_NUMBER.fullmatch(cell(row, c)) for row in top)
    }
    column = {text: c for c, text in name.items()}
    pairs = [(x, column[y]) for x in name for y in _partners(name[x]) if y in column]
    pairs.sort(key=lambda pair: name[pair[0]])  # of three axes, the first two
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
        if _NUMBER.fullmatch(text) and abs(value := float(text.translate(_PLAIN))) < _LARGEST:
            return value
        cause = f"It has {text[:40]!r} in place of a coordinate."
        raise InputError("no_coordinates", table.file, cause, "Give a number, or leave it empty.")

    points = np.array([list(map(number, table.values(c))) for c in columns], np.float32).T
    points[np.isnan(points).any(axis=1)] = np.nan
    if np.isnan(points).all():
        cause = "None of this run's droplets has both coordinates in it."
        raise InputError("no_coordinates", table.file, cause, "Check that it is this library's.")
    return points
