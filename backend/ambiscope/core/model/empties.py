"""Which droplets are fixed as empty, and so show the soup, and which are tested."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64, I64, Array, Bool
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.core.model import params

# Of the first barcodes, those that look like a cell and not like the soup in the second.
CellLike = Callable[[I64, I64], Bool]


@dataclass(frozen=True)
class DropletChoice:
    """Rows of the counts."""

    tested: I64  # by depth, so that no result depends on the barcodes' names or order
    empty: I64  # fixed as empty; none where the input holds only cells
    shallow: Bool  # per tested droplet: it is taken for empty at the start
    listed: bool  # the user named the tested ones
    min_molecules: dict[Modality, int]
    depth: F64  # per barcode, over all modalities; with no totals, the molecules that cover a SNP
    least_empty: F64 | float = 0.0  # a tested droplet's prior of no cell, however deep it is

    @property
    def soup(self) -> I64:
        return np.concatenate([self.empty, self.tested[self.shallow]])

    @property
    def debris(self) -> Bool:
        """The tested droplets that are so shallow that their profile may be a fragment's."""
        depth = self.depth[self.tested]
        judged = len(self.soup) > 0 and not self.listed
        return np.asarray(depth <= judged * params.DEBRIS_DEPTH * typical_depth(depth))


def typical_depth(depth: Array) -> float:
    """That of the droplet which holds the middle molecule, so that shallow ones hardly count."""
    ordered = np.sort(depth)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def depth_bins(depth: Array) -> I64:
    return (np.log1p(depth) / params.DEPTH_BIN).astype(np.int64)


def smoothed(counts: Array, bandwidth: float = params.DEPTH_BANDWIDTH) -> F64:
    """A histogram of `depth_bins`, under a Gaussian kernel."""
    reach = int(params.SIGNIFICANT_Z * bandwidth / params.DEPTH_BIN)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * params.DEPTH_BIN / bandwidth) ** 2)
    return np.convolve(counts, kernel / kernel.sum())[reach : reach + len(counts)]


def cells_above_plateau(depth: Array, most: float) -> int:
    """How many barcodes lie above the cliff of the barcode-rank plot; 0 where it has none.

    The cliff is the plot's steepest point among the deepest `most` of the barcodes.
    """
    counts = np.bincount(depth_bins(depth), minlength=1)
    deeper, density = np.cumsum(counts[::-1])[::-1], smoothed(counts, params.DEPTH_BANDWIDTH / 2)
    flatness = (density + 1) / (deeper + 1)
    allowed = np.flatnonzero((deeper <= most * len(depth)) & (deeper >= params.FEW))
    if not len(allowed):
        return 0
    cliff = allowed[flatness[allowed].argmin()]
    steep = params.EMPTIES_PER_CELL * flatness[cliff] < flatness[:cliff].max()
    return int(deeper[cliff]) if steep else 0


def choose_droplets(
    counts: Counts, listed: Bool | None, min_molecules: int | None, cell_like: CellLike | None
) -> DropletChoice:
    covering = [np.diff(c.molecules.start) for c in counts.modalities.values()]
    totals = {m: c.total for m, c in counts.modalities.items() if c.total is not None}
    depth: F64 = np.array(list(totals.values()) or covering).sum(axis=0, dtype=np.float64)
    limits = dict.fromkeys(totals, min_molecules or params.MIN_MOLECULES)

    def reaches(limits: dict[Modality, int]) -> Bool:
        """cellsnp-lite has no totals, but counts only the barcodes that it is given."""
        each = zip(counts.modalities, covering, strict=True)
        reached = [totals[m] >= limits[m] if m in totals else n > 0 for m, n in each]
        return np.asarray(np.any(reached, axis=0))

    deep, shallow = reaches(limits) | (not totals), np.zeros(len(depth), np.bool_)
    if not totals:
        most = params.EMPTIES_PER_CELL / (1 + params.EMPTIES_PER_CELL)
        n_cells = cells_above_plateau(depth, most) or len(depth)
        shallow = depth < _at_rank(depth, n_cells)
        deep = depth >= _at_rank(depth, n_cells + params.MOST_SHALLOW)
    elif not min_molecules:
        spare = 0 if cell_like else params.MOST_SHALLOW
        tops = {m: _plateau_top(total, spare) for m, total in totals.items()}
        if len(plateau := np.flatnonzero(deep & ~reaches(tops))):
            soup = np.union1d(plateau, np.flatnonzero(~deep))
            cells = cell_like(plateau, soup) if cell_like else np.zeros(len(plateau), np.bool_)
            if params.EMPTIES_PER_CELL * cells.sum() <= (~cells).sum():  # else: many small cells
                limits, deep[plateau] = tops, cells

    tested = deep if listed is None else listed
    if not tested.any():
        cause = f"No droplet has {min(limits.values(), default=1)} molecules; "
        cause += f"the deepest has {depth.max(initial=0):.0f}."
        remedy = f"Check that the files are whole, or name the droplets in {option('barcodes')}."
        raise InputError("no_droplets", None, cause, remedy)
    empty = np.flatnonzero((~deep | shallow) & ~tested & (depth > 0))
    # A few shallow barcodes among many deep ones are poor cells, in a file cut down to cells.
    n_soup = len(empty) + shallow[tested].sum()
    if n_soup < max(params.FEW / 2, params.NOTABLE_SHARE * tested.sum()):
        empty = empty[:0]
    rows = np.flatnonzero(tested)
    features = [np.diff(c.features.start) for c in counts.modalities.values() if c.features]
    rows = rows[np.lexsort([key[rows] for key in (*covering, *features, *totals.values(), depth)])]
    return DropletChoice(rows, empty, shallow[rows], listed is not None, limits, depth)


def _at_rank(depth: Array, rank: int) -> int:
    return int(np.sort(depth)[-min(rank, len(depth))])


def _plateau_top(total: Array, spare: int) -> int:
    """As many droplets below the cliff are tested as there are above it, and `spare` more."""
    deep = total[total >= params.MIN_MOLECULES]
    n_cells = cells_above_plateau(deep, most := 1 / (1 + params.EMPTIES_PER_CELL))
    if not n_cells and len(deep) > (1 - params.NOTABLE_SHARE) * np.count_nonzero(total):
        # Cells of very uneven depth make no cliff, but they still dwarf the empty droplets.
        least = params.EMPTIES_PER_CELL * np.median(deep)
        n_cells = int((deep >= least).sum()) * (typical_depth(deep) >= least)
        n_cells *= n_cells <= most * len(deep)
    if not n_cells and len(deep):  # small cells and large empty droplets can level the cliff
        top = np.quantile(deep, 1 - params.OUTLIER_SHARE / 2)
        n_cells = int(np.count_nonzero(deep > top / 10))  # Cell Ranger's first guess
        n_cells *= (1 + params.EMPTIES_PER_CELL) * n_cells < len(deep)
    rank = 2 * n_cells + spare
    return _at_rank(deep, rank) if n_cells and rank < len(deep) else params.MIN_MOLECULES
