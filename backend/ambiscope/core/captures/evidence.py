"""Whether groups of droplets are captures, each with a soup of its own, or only labels."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, Array, Bytes
from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import select_barcodes
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import Table
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.base.user_files.donors import some
from ambiscope.core.captures.affixes import n_bases
from ambiscope.core.captures.labels import UNLABELLED, CaptureLabels
from ambiscope.core.model import params
from ambiscope.core.model.empties import choose_droplets, typical_depth
from ambiscope.core.model.surface.alone import surface_droplets
from ambiscope.core.sparse import CountMatrix

_SOUP_DEPTH = 0.1  # of a typical cell's: under it, Cell Ranger's first guess is an empty droplet
_FEWEST_CELLS = 50  # from which a soup can be estimated
_TENX_BASES, _TENX_BARCODES = 16, 3_686_400  # the gel beads of 10x's 3' v3; older kits have fewer


@dataclass(frozen=True)
class Decision:
    apart: bool | None  # None where only a fit of all together can tell
    reason: str
    proven: bool = True


def weigh(counts: Counts, labels: CaptureLabels, min_molecules: int | None) -> Decision:
    if len(labels.names) > limits.CAPTURES:
        return Decision(False, f"a run holds at most {limits.CAPTURES} captures")
    groups = [np.flatnonzero(labels.code == code) for code in range(len(labels.names))]
    deep, depths, empties = zip(*(_droplets(counts, g, min_molecules) for g in groups), strict=True)
    # In a group of empty droplets alone, the deepest of them pass for its cells.
    every = np.concatenate(depths)
    least = _SOUP_DEPTH * typical_depth(every) if len(every) else 0
    cells = [rows[depth > least] for rows, depth in zip(deep, depths, strict=True)]
    raw, sizes = np.flatnonzero([len(rows) for rows in empties]), np.array([*map(len, cells)])
    own, others = sizes[raw].sum(), np.delete(sizes, raw).sum()
    if len(raw) > 1 and own >= others:
        which = "each has its" if len(raw) == len(groups) else f"{len(raw)} of them have their"
        return Decision(True, f"{which} own empty droplets")
    if 2 * sizes[sizes >= _FEWEST_CELLS].sum() <= sizes.sum():
        return Decision(False, "most are too small to be captures")
    if len(raw):
        names = [labels.names[group] for group in raw]
        one_soup = Decision(False, "they share one set of empty droplets")
        if min(own, others) < _FEWEST_CELLS or UNLABELLED in names:
            return one_soup
        soup, theirs = (np.concatenate([each[group] for group in raw]) for each in (empties, cells))
        if _soup_is_theirs(counts, soup, theirs, np.concatenate(cells)):
            return Decision(True, f"the only empty droplets hold the soup of {some(names)} alone")
        if not counts.has_alleles:
            return one_soup
    if counts.has_alleles:
        return Decision(None, "they have no empty droplets of their own", False)
    return Decision(
        True, "such labels usually mark captures, though no empty droplets show it", False
    )


def as_if_hashed(barcodes: Bytes, labels: CaptureLabels) -> Decision | None:
    """Where a column on barcodes with no affix shows signs of samples that shared one capture."""
    if labels.interleaved:
        return Decision(False, "their rows are mingled, as those of merged files are not", False)
    if _never_repeat(barcodes, labels):
        return Decision(False, "they share no barcode, as separate captures would", False)
    return None


def _never_repeat(barcodes: Bytes, labels: CaptureLabels) -> bool:
    """Whether barcodes with no affix are so many that separate captures would have shared some."""
    sizes = np.bincount(labels.code).astype(float)
    expected = (sizes.sum() ** 2 - (sizes**2).sum()) / 2 / _TENX_BARCODES
    return n_bases(barcodes[0]) == _TENX_BASES and bool(np.exp(-expected) < params.NOTABLE_SHARE)


def weigh_donors(counts: Counts, labels: CaptureLabels, droplets: Table) -> Decision:
    """From a fit of all together. Fitted alone, one donor's cells would show no soup."""
    singlet = droplets["call"] == "singlet"
    rows = np.searchsorted(counts.barcodes, as_bytes(droplets["barcode"][singlet].tolist()))
    donor = np.unique(droplets["donor"][singlet], return_inverse=True)[1]
    table = np.zeros((len(labels.names), donor.max(initial=0) + 1))
    np.add.at(table, (labels.code[rows], donor), 1)
    size = table.sum(axis=1)
    pools = size - table.max(axis=1) >= np.maximum(params.NOTABLE_SHARE * size, params.FEW / 2)
    if size[pools].sum() > params.LARGE_SHARE * size.sum():
        return Decision(
            True, "they are pools of several donors, though with no empty droplets", False
        )
    return Decision(False, "they mark single donors, and have no empty droplets of their own")


def _droplets(counts: Counts, rows: I64, min_molecules: int | None) -> tuple[I64, Array, I64]:
    """Those that a fit of these rows would take for cells at first, their depth, and the empty."""
    try:
        own = select_barcodes(counts, rows)
        if counts.modalities:
            found = choose_droplets(own, None, min_molecules, None)
        else:
            found = surface_droplets(own, None, min_molecules)
    except InputError:  # none is deep enough for a cell
        return rows[:0], rows[:0], rows if len(rows) >= params.FEW else rows[:0]
    cells = found.tested[~found.shallow]
    return rows[cells], found.depth[cells], rows[found.soup]


def _soup_is_theirs(counts: Counts, empties: I64, own: I64, everyone: I64) -> bool:
    """Whether the empty droplets' features are much more like some cells' than like all cells'."""
    features = next((c.features for c in counts.modalities.values() if c.features), None)
    if features is None:
        return False
    matrix = CountMatrix.of(features)

    def roots(rows: I64) -> Array:
        sums = matrix.column_sums(rows)[0]
        return np.asarray(np.sqrt(sums / max(sums.sum(), 1)))

    soup = roots(empties)
    near, far = (((soup - roots(rows)) ** 2).sum() for rows in (own, everyone))
    return bool(2 * near < far)
