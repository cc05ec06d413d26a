"""The ambimux paper's test, which is Signac's LinkPeaks (Stuart et al. 2021): a correlation across
all nuclei, as a z-score among those of like peaks on other chromosomes."""

from pathlib import Path

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from ambiscope.base.arrays import F64
from ambiscope.base.errors import InputError
from ambiscope.core.inputs.alignments.reference import indexed_reference
from ambiscope.core.inputs.annotations.intervals import Intervals
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.links.pairs import Measured, Pairs, Report, products
from ambiscope.core.model.params import FEW

_LIBRARY_SIZE = 1000  # to which the paper scales a nucleus's RNA
_MATCHES, _CANDIDATES = 200, 4000
_PEAKS_AT_ONCE = 5000


def against_matched_peaks(
    genes: Measured, peaks: Measured, pairs: Pairs, gc: F64 | None, report: Report
) -> tuple[F64, F64]:
    """Each pair's r and p. Peaks are matched by their counts, their widths and any `gc`."""
    counts, places = peaks.counts, peaks.places
    total, length = np.empty((2, counts.shape[0]))
    pieces = [slice(at, at + _PEAKS_AT_ONCE) for at in range(0, len(total), _PEAKS_AT_ONCE)]
    for rows in pieces:
        block = counts[rows].astype(np.float64)
        total[rows], length[rows] = block.sum(axis=1), block.power(2).sum(axis=1)
    length = np.sqrt(length - total**2 / counts.shape[1])
    length[length < 1e-6] = np.nan

    traits = np.log([total, np.maximum(places.end - places.start, 1)])
    traits = np.column_stack([*traits, *([] if gc is None else [gc])])
    traits /= traits.std(axis=0) + 1e-9
    candidates = np.argsort(total, kind="stable")[:: -(-len(total) // _CANDIDATES)]
    tree, ranks = KDTree(traits[candidates]), range(1, min(_MATCHES, len(candidates)) + 1)
    matches = np.vstack([tree.query(traits[rows], ranks)[1].astype(np.int16) for rows in pieces])
    background = counts[candidates]

    r, p = np.empty((2, len(pairs.gene)))
    scale = (_LIBRARY_SIZE / genes.depth).astype(np.float32)[:, None]
    for rows, chosen, column in pairs.blocks(report):
        values, peak = np.log1p(genes.dense(chosen) * scale), pairs.peak[rows]
        values -= values.mean(axis=0, dtype=np.float64)
        with np.errstate(divide="ignore", invalid="ignore"):
            values /= np.linalg.norm(values, axis=0)
            r[rows] = products(counts, peak, values, column) / length[peak]
            table = (background @ values).T / length[candidates]
            table[genes.places.contig[chosen, None] == places.contig[candidates]] = np.nan
            others = table[column[:, None], matches[peak]]
            n = np.isfinite(others).sum(axis=1)
            mean = np.nansum(others, axis=1) / n
            sd = np.sqrt(np.nansum((others - mean[:, None]) ** 2, axis=1) / (n - 1))
            p[rows] = np.where(n >= FEW, 2 * special.ndtr(-np.abs(r[rows] - mean) / sd), np.nan)
    return r, p


def gc_shares(peaks: Intervals, fasta: Path) -> F64:
    import pysam  # slow to import

    reference = indexed_reference(fasta)
    with pysam.FastaFile(str(reference.path)) as genome:
        contig = match_contigs(peaks.contigs, genome.references)[peaks.contig]
        if (lost := peaks.end > np.append(genome.lengths, -1)[contig]).any():
            cause = f"It lacks {lost.sum():,} of the peaks, such as {peaks.take(lost).names()[0]}."
            remedy = "Give the genome that the reads were aligned to."
            raise InputError("bad_reference", fasta, cause, remedy)
        names = np.array(genome.references)[contig].tolist()
        places = zip(names, peaks.start.tolist(), peaks.end.tolist(), strict=True)
        bases = (genome.fetch(*place).upper() for place in places)
        return np.array([(each.count("G") + each.count("C")) / (len(each) or 1) for each in bases])
