"""A dose: the run's own empty droplets are added to its cells, and a new fit must find them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ambiscope.base.arrays import F64, I64, Array, row_of_items, starts_of, take_rows
from ambiscope.base.counts import OUTSIDE, FeatureCounts, Modality, ModalityCounts, Molecules
from ambiscope.base.counts_file import take_molecules
from ambiscope.base.progress import Progress
from ambiscope.base.verification import Outcome
from ambiscope.core.model.params import ALLELE_BIAS, FEW, MOST_DROPLETS
from ambiscope.core.verification.cells import NO_ESTIMATES, Cells
from ambiscope.core.verification.refitting import Refitter
from ambiscope.core.verification.verdicts import Comparison, fraction, not_possible, some_cells


def check_dose(refitter: Refitter, progress: Progress, seed: int = 0) -> list[Outcome]:
    cells = refitter.cells
    if not cells.rho:
        return [not_possible("dose", NO_ESTIMATES)]
    if not cells.empty.any():
        return [not_possible("dose", "The run has no empty droplets to take the soup from.")]
    rng, sizes = np.random.default_rng(seed), {m: _size(cells, m) for m in cells.rho}
    # A small run's level is noisy, and its fit is quick.
    repeats = range(int(np.clip(MOST_DROPLETS // len(cells.rows), 1, FEW)))
    trials = [_trial(refitter, sizes, rng, progress) for _ in repeats]
    return [_outcome(m, cells.rho[m], *np.stack([t[m] for t in trials], axis=1)) for m in sizes]


def _trial(
    refitter: Refitter, sizes: dict[Modality, F64], rng: Generator, progress: Progress
) -> dict[Modality, F64]:
    """[the share that was added | the new estimate, singlet]"""
    cells, shares = refitter.cells, {}
    modalities = dict(cells.counts.modalities)
    for m, size in sizes.items():
        # As much again as the run finds, so that an error by a factor shows as that factor.
        cell, empty = _deal(cells, size, max(float(np.nanmean(cells.rho[m])), ALLELE_BIAS), rng)
        modalities[m] = with_droplets(cells, m, cell, empty, rng)
        added = np.bincount(cell, size[empty], len(size))
        shares[m] = (added / np.maximum(size + added, 1))[cells.rows]
    table = refitter.droplets(replace(cells.counts, modalities=modalities), progress)
    return {m: np.array([share, cells.column(table, f"rho_{m}")]) for m, share in shares.items()}


def _size(cells: Cells, m: Modality) -> F64:
    """Per barcode: the molecules of which the ambient fraction is a share."""
    counts, reads = cells.counts.modalities[m], cells.reads[m]
    if counts.features and reads == "intra":
        return np.asarray(cells.molecules(m)[0])
    if counts.total is not None and reads == "all":
        return counts.total.astype(np.float64)
    molecules = counts.molecules
    counted = (molecules.feature == OUTSIDE) | (reads != "inter")
    return np.bincount(row_of_items(molecules.start), counted, len(cells.capture)).astype("f8")


def _deal(cells: Cells, size: F64, dose: float, rng: Generator) -> tuple[I64, I64]:
    """Pairs of a singlet and an empty droplet of its capture, which may be dealt many times."""
    pairs = [np.zeros((2, 0), np.int64)]
    for capture in np.unique(cells.capture[cells.rows]):
        empty = np.flatnonzero(cells.empty & (cells.capture == capture))
        if size[empty].any():
            rows = cells.rows[cells.capture[cells.rows] == capture]
            wanted = dose * size[rows] / size[empty].mean()
            cell = np.repeat(rows, (wanted + rng.random(len(rows))).astype(np.int64))
            pairs.append(np.array([cell, np.resize(rng.permutation(empty), len(cell))]))
    cell, empty = np.hstack(pairs)
    return cell, empty


def with_droplets(cells: Cells, m: Modality, to: I64, added: I64, rng: Generator) -> ModalityCounts:
    """Each barcode of `to` gains all that the empty droplet of `added` beside it has."""
    counts, own = cells.counts.modalities[m], np.arange(len(cells.capture))
    mixing = sparse.csr_array(
        (np.ones(len(own) + len(to), np.int32), (np.append(own, to), np.append(own, added)))
    )
    sums: dict[str, Any] = {name: mixing @ tally for name, tally in counts.tallies().items()}
    sums.pop("crowded_peaks", None)  # overlaps do not add up
    features = counts.features and _mixed(counts.features, mixing)
    molecules = _with_alleles(cells, counts.molecules, to, added, rng)
    return replace(counts, molecules=molecules, features=features, **sums)


def _with_alleles(cells: Cells, old: Molecules, to: I64, added: I64, rng: Generator) -> Molecules:
    """One allele in many donors' cells would pass for a faulty site, and be left out. So where an
    empty droplet is dealt again, its molecules at SNPs are swapped for others of the soup's donors.
    """
    starts, gained = take_rows(old.start, added)
    pair, is_again = row_of_items(starts), np.ones(len(added), np.bool_)
    is_again[np.unique(added, return_index=True)[1]] = False
    starts, spare = take_rows(old.start, cells.rows)
    singlet, donor = row_of_items(starts), np.unique(cells.donor, return_inverse=True)[1]

    def kinds(molecules: I64, barcodes: I64) -> I64:
        return np.asarray(2 * cells.capture[barcodes] + (old.feature[molecules] == OUTSIDE))

    wanted, offered = kinds(gained, to[pair]), kinds(spare, cells.rows[singlet])
    for kind in np.unique(wanted[is_again[pair]]):
        swapped, of_kind = is_again[pair] & (wanted == kind), offered == kind
        source = singlet[of_kind]
        chance = cells.soup_share[source] / np.bincount(donor[source])[donor[source]]
        if chance.any():
            gained[swapped] = rng.choice(spare[of_kind], swapped.sum(), p=chance / chance.sum())

    barcode = np.append(row_of_items(old.start), to[pair])
    chosen = np.append(np.arange(len(old.feature)), gained)[np.argsort(barcode, kind="stable")]
    start = starts_of(np.bincount(barcode, minlength=len(cells.capture)))
    return take_molecules(old, start, chosen)


def _mixed(features: FeatureCounts, mixing: sparse.csr_array) -> FeatureCounts:
    def mixed(values: Array) -> sparse.csr_array:
        shape = len(features.start) - 1, len(features.ids)
        start = features.start.astype(sparse.get_index_dtype(maxval=len(values)))
        product: sparse.csr_array = mixing @ sparse.csr_array(
            (values, features.feature, start), shape
        )
        product.sort_indices()
        return product

    # A product drops its zeros, so each layer rides on the total, which has none.
    total = features.counts.sum(axis=1, dtype=np.int32)
    whole = mixed(total)
    others = [mixed(total + layer).data - whole.data for layer in features.counts.T[1:]]
    return replace(
        features,
        start=whole.indptr.astype(np.int64),
        feature=whole.indices.astype(np.int32, copy=False),
        counts=np.column_stack([whole.data - sum(others), *others]),
    )


def _outcome(m: Modality, before: F64, share: F64, after: F64) -> Outcome:
    """The last two are per [trial, singlet]."""
    known = np.isfinite(before + after).all(axis=0)
    n_all = np.isfinite(before).sum()
    before, share, after = before[known], share[:, known], after[:, known]
    if (n := len(before)) < max(FEW, n_all / 2) or not share.any():
        reason = f"Only {n * share.any():,} of the run's singlets could be dosed and fitted again."
        return not_possible("dose", reason, m)
    expected = share + (1 - share) * before
    missed = after - expected
    error = np.sqrt(missed.mean(axis=0).var() / n + missed.mean(axis=1).var() / len(missed))
    rise = Comparison.around((expected - before).mean(), (after - before).mean(), error)
    reason = (
        f"Soup was added to {n:,} cells, to raise their mean ρ from {fraction(before.mean())} to "
        f"{fraction(expected.mean())}. A new fit finds {fraction(after.mean())}, so "
        f"{rise.shown / rise.predicted:.0%} of the dose comes back. {rise.conclusion}"
    )
    return rise.outcome("dose", m, reason, n, [some_cells(expected.mean(0), after.mean(0))])
