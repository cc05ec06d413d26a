"""Which of the reads' molecules a matrix counts.

Exons hold more soup than introns, and peaks less than the rest of the genome. So the ambient
fraction that corrects a matrix has to be measured on the molecules that are in it.
"""

from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I32, Bool
from ambiscope.base.counts import (
    AMBIGUOUS,
    OUTSIDE,
    SPLICED,
    UNNAMED,
    UNSPLICED,
    FeatureCounts,
    ModalityCounts,
    Molecules,
    Sites,
)
from ambiscope.base.counts_file import site_keys
from ambiscope.base.mentions import option
from ambiscope.core.checks.overlap import depth
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.annotations.intervals import PEAK_NAME, merge_overlaps
from ambiscope.core.inputs.contigs import match_contigs

_ELSEWHERE = 3  # beside the layers: the molecules that the reads put in no gene
# A matrix that counts one of these kinds of molecule also counts those before it.
_KINDS = [SPLICED, AMBIGUOUS, UNSPLICED, _ELSEWHERE]
_ALIKE = 0.05  # two pipelines that count the same molecules differ by less than this
_UNLIKE = 0.2


def in_genes(
    reads: ModalityCounts, matrix: ModalityCounts, renumbered: I32, path: Path, report: Report
) -> I32:
    """Each molecule's gene in the matrix, which has the same barcodes; OUTSIDE if not counted.

    `renumbered` is the matrix's index of each gene of the reads, or UNNAMED.
    """
    assert reads.features is not None
    molecules, total = reads.molecules, depth(reads)
    sizes = np.zeros(len(_KINDS), np.int64)
    layers = reads.features.counts
    lacking = layers[(renumbered < 0)[reads.features.feature]].sum(axis=0)
    sizes[: layers.shape[1]] = layers.sum(axis=0)
    sizes[_ELSEWHERE] = total.sum() - sizes.sum()
    if 2 * lacking.sum() < layers.sum():  # else the two name their genes differently
        sizes[: layers.shape[1]] -= lacking
        renumbered = np.where(renumbered < 0, OUTSIDE, renumbered)
    # Features below zero keep their meaning, by indexing from the end.
    feature = np.append(renumbered, [UNNAMED, OUTSIDE]).astype(np.int32)[molecules.feature]

    counted, named = int(depth(matrix)[total > 0].sum()), int(sizes[:_ELSEWHERE].sum())
    if abs(counted - named) <= _ALIKE * counted:
        return feature
    has_splicing = layers.shape[1] > 1 and sizes[[SPLICED, UNSPLICED]].any()
    if counted > (1 + _ALIKE) * sizes.sum() or (counted < named and not has_splicing):
        check_alike(counted, named, path, report)
        return feature
    kind_of = np.where(molecules.feature >= 0, molecules.layer.astype(np.int8), np.int8(-1))
    kind_of[molecules.feature == OUTSIDE] = _ELSEWHERE
    before = 0
    for kind in _KINDS:
        share = _share_counted(counted, before, int(sizes[kind]))
        members = np.flatnonzero(kind_of == kind)
        chosen = _evenly(len(members), share)
        feature[members[~chosen]] = OUTSIDE
        if kind == _ELSEWHERE:
            feature[members[chosen]] = UNNAMED
        before += int(sizes[kind])
    how = "Molecules outside the reads' genes make up the rest of"
    if counted < named:
        how = "Intronic molecules beyond that are left out of"
    message = f"{_compared(counted, named)} {how} those on which the ambient fraction is measured."
    report.fine("matrix_molecules", path, message)
    return feature


def _share_counted(counted: int, before: int, size: int) -> float:
    """Of one kind's molecules, where the matrix is filled with those `before` it first."""
    if before and counted - before <= _ALIKE * counted:
        return 0
    if not before or before + size - counted <= _ALIKE * counted:
        return 1
    return (counted - before) / size


def _evenly(count: int, share: float) -> Bool:
    """The reads cannot tell which of these the matrix has, so a fair sample stands for them."""
    return np.asarray(np.diff(np.floor(np.arange(count + 1) * share)) > 0)


def _compared(counted: int, named: int) -> str:
    return f"It counts {counted:,} molecules, where the reads have {named:,} in genes."


def check_alike(counted: int, named: int, path: Path, report: Report) -> None:
    """For a matrix whose molecules cannot be told from the reads' others."""
    if abs(counted - named) > _UNLIKE * max(counted, named):
        report.warn(
            "matrix_molecules",
            path,
            f"It counts {counted:,} molecules, but the ambient fraction is measured on {named:,}.",
            "If only one of the two has introns, too much or too little is removed from it.",
            f"Give all the reads that the matrix was made from, and their {option('gtf')}.",
        )


def peak_places(features: FeatureCounts) -> list[tuple[str, int, int]] | None:
    """Each peak's contig, start and end; None unless all are named so."""
    places = [(m[1], int(m[2]), int(m[3])) for m in map(PEAK_NAME.fullmatch, features.ids) if m]
    return places if len(places) == len(features.ids) else None


def peak_bounds(features: FeatureCounts) -> set[tuple[int, int]]:
    """Starts and ends, with overlaps made one as in a BED. No contigs, since 1 may be chr1."""
    if not (places := peak_places(features)):
        return set()
    names, start, end = map(np.array, zip(*places, strict=True))
    lane = np.unique(names, return_inverse=True)[1].astype(np.int64) << 32
    start, end = merge_overlaps(lane + start, lane + end)
    lane = start >> 32 << 32
    return set(zip((start - lane).tolist(), (end - lane).tolist(), strict=True))


def in_peaks(molecules: Molecules, sites: Sites, peaks: FeatureCounts) -> I32:
    """Each fragment's peak in a matrix, told by where its SNPs lie."""
    unknown = np.full(len(molecules.feature), UNNAMED, np.int32)
    if not (places := peak_places(peaks)) or not len(unknown):
        return unknown
    names, start, end = map(np.array, zip(*places, strict=True))
    contigs, contig = np.unique(names, return_inverse=True)
    lane = match_contigs(contigs.tolist(), sites.contigs).astype(np.int64)[contig] << 32
    if (lane < 0).all():
        return unknown
    order = np.argsort(lane + start)
    place = site_keys(sites)
    nearest = order[np.searchsorted((lane + start)[order], place, "right") - 1]
    inside = ((lane + start)[nearest] <= place) & (place < (lane + end)[nearest])
    peak_of_site = np.where(inside, nearest, OUTSIDE).astype(np.int32)
    return np.maximum.reduceat(peak_of_site[molecules.site], molecules.call_start[:-1])
