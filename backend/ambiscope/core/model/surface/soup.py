"""The antibodies' soup, from the droplets that hold nothing else."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.surface import Surface
from ambiscope.core.model import params
from ambiscope.core.model.empties import typical_depth
from ambiscope.core.model.surface.ladder import shares


@dataclass(frozen=True)
class AntibodySoup:
    counts: F64  # per antibody, in a typical empty droplet
    like: Bool  # per droplet that was looked at: it may hold nothing else

    @classmethod
    def of(cls, antibodies: Surface, rows: I64, start: Bool | bool = True) -> Self:
        """Equation 52. `rows` have counts, and those at `start` are mostly empty droplets."""
        entries, row, column = antibodies.entries(rows)
        seen, width = (
            antibodies.features.counts[entries, 0].astype(np.float64),
            len(antibodies.names),
        )
        depth = np.bincount(row, seen, len(rows))
        like = np.ones(len(rows), np.bool_) & start
        for _ in range(3):
            # A few aggregates can hold more molecules than all the empty droplets.
            most = np.quantile(depth[like], 1 - params.OUTLIER_SHARE)
            weight = like * np.minimum(most / depth, 1)
            profile = shares(np.bincount(column, seen * weight[row], width) + 0.5)
            squares = np.bincount(row, seen * (seen - 1) / profile[column], len(rows)) / depth
            chance = params.SIGNIFICANT_Z * np.sqrt(2 * width)
            found = squares - (depth - 1) <= 2 * params.SOUP_VARIATION * depth + chance
            if not found.any():
                return cls(0 * profile, found)
            like = found
        return cls(profile * typical_depth(depth[like]), like)
