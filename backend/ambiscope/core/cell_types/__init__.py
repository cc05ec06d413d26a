"""Clusters that stand for cell types, for one library or many. The model's own are finer.

types = find_types(corrected counts of some singlets, their batches, modality)
types.assign(corrected counts of any droplets)
"""

from ambiscope.core.cell_types.finding import (
    MOST_CELLS,
    MOST_ENTRIES,
    CellTypes,
    find_types,
    numbered_by_size,
)

__all__ = ["MOST_CELLS", "MOST_ENTRIES", "CellTypes", "find_types", "numbered_by_size"]
