"""A region drawn on a map, as cutoffs hold it: `drop.1a2b3c4d.5e6f7a8b_10_20_400_20_200_350`.

The two marks are of the run's barcodes and of the map, and the numbers are the corners on the
map's grid. In cutoffs.json the droplets inside follow, so that the file needs no map.
"""

import base64
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import I64, Bool
from ambiscope.base.errors import InputError


@dataclass(frozen=True)
class Lasso:
    keeps: bool  # else it drops what is inside
    barcode_mark: str
    map_mark: str
    outline: tuple[int, ...]  # x and y of each corner
    listed: str = ""  # the droplets inside

    @classmethod
    def parse(cls, text: str) -> Self:
        action, barcode_mark, shape, *listed = text.split(".")
        map_mark, *outline = shape.split("_")
        return cls(action == "keep", barcode_mark, map_mark, tuple(map(int, outline)), *listed)

    def __str__(self) -> str:
        shape = "_".join([self.map_mark, *map(str, self.outline)])
        parts = "keep" if self.keeps else "drop", self.barcode_mark, shape, self.listed
        return ".".join(filter(None, parts))


def as_listed(inside: Bool) -> str:
    return base64.urlsafe_b64encode(zlib.compress(np.packbits(inside).tobytes())).decode()


def from_listed(listed: str, n_droplets: int) -> Bool:
    size, unpacker = (n_droplets + 7) // 8, zlib.decompressobj()
    with suppress(ValueError, zlib.error):
        bits = unpacker.decompress(base64.urlsafe_b64decode(listed), size + 1)
        if unpacker.eof and len(bits) == size:
            return np.unpackbits(np.frombuffer(bits, np.uint8), count=n_droplets).astype(bool)
    cause = "A lasso's list of droplets is damaged."
    raise InputError("bad_cutoffs", None, cause, "Export the cutoffs from the dashboard again.")


def within(outline: tuple[int, ...], points: I64) -> Bool:
    """By the even-odd rule, in whole numbers, so that every machine agrees."""
    corners = np.array(outline).reshape(-1, 2)
    near = np.flatnonzero(((points >= corners.min(0)) & (points <= corners.max(0))).all(axis=1))
    x, y = np.ascontiguousarray(points[near].T)
    odd = np.zeros(len(near), bool)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        level = np.flatnonzero((y >= y0) != (y >= y1))
        side = (x[level] - x0) * (y1 - y0) - (y[level] - y0) * (x1 - x0)
        odd[level] ^= side * (y1 - y0) < 0
    inside = np.zeros(len(points), bool)
    inside[near] = odd
    return inside
