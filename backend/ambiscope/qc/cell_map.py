"""Where each droplet lies on a map: the run's UMAP, or the user's own coordinates."""

import hashlib
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from ambiscope.base.arrays import F32, I64, Bool
from ambiscope.qc.cutoffs import FARTHEST
from ambiscope.qc.lassos import within

GRID = 4000  # steps along the map's longer side, on which lassos are drawn
_HELD_LASSOS = 32


class CellMap:
    def __init__(self, points: F32, file: str | None = None) -> None:
        """`points` are NaN for droplets that are not on it. `file` is the user's table."""
        self.points, self.file = points, file
        self.rows = np.flatnonzero(~np.isnan(points).any(axis=1))
        shown = points[self.rows].astype(np.float64)
        self._origin, self._size = shown.min(axis=0), float(np.ptp(shown, axis=0).max()) or 1.0
        self.grid = self.on_grid(shown)  # of the `rows`
        places = np.column_stack([self.rows, self.grid]).astype("<i4")
        self.mark = hashlib.blake2s(places.tobytes(), digest_size=4).hexdigest()
        self._within = lru_cache(_HELD_LASSOS)(partial(within, points=self.grid))

    @property
    def axis_names(self) -> tuple[str, str]:
        return ("x", "y") if self.file else ("UMAP_1", "UMAP_2")

    def on_grid(self, points: ArrayLike) -> I64:
        steps = (np.asarray(points, np.float64) - self._origin) / self._size * GRID
        return np.asarray(steps.round().clip(-FARTHEST, FARTHEST), np.int64)

    def inside(self, outline: tuple[int, ...]) -> Bool:
        """For every droplet of the run."""
        inside = np.zeros(len(self.points), bool)
        inside[self.rows] = self._within(outline)
        return inside
