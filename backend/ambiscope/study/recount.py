"""A library's ATAC counts on the consensus peaks, raw and corrected, with its fit unchanged."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import F64, I64, Array
from ambiscope.base.counts import Counts, FeatureCounts
from ambiscope.base.counts_file import load_counts, no_sites
from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from ambiscope.core.captures.finding import find_captures
from ambiscope.core.captures.labels import lined_up, load_columns
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import count_alignments
from ambiscope.core.counting.fragments import count_fragments
from ambiscope.core.inputs.barcode_map import BarcodeMap
from ambiscope.core.loading.multiome import on_same_droplets
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.matrices import as_matrix, rows_among
from ambiscope.qc.study.counts import open_run

_ROUNDS = 6


def recount(
    folder: Path, inputs: Inputs, consensus: Path, holding: I64, threads: int, progress: Progress
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Fragments by tested droplet and consensus peak, and how many of them are ambient.

    `holding` is the consensus peak of each of the run's own. In those, the run's correction stands.
    """
    droplets, stored = Droplets(Run(folder)), load_counts(folder, mapped=True)
    own = stored.modalities["atac"].features
    counts = _count(
        replace(stored, modalities={"atac": stored.modalities["atac"]}),
        droplets.run,
        inputs,
        consensus,
        threads,
        progress,
    )
    shared = counts.modalities["atac"].features
    assert own is not None and shared is not None
    onto = sparse.csr_matrix(
        (np.ones(len(holding), np.int32), holding, np.arange(len(holding) + 1)),
        (len(holding), len(shared.ids)),
    )

    def moved(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        matrix.data = own.as_molecules(matrix.data)
        return sparse.csr_matrix(matrix @ onto)

    read, _ = open_run(droplets, "atac")
    everyone, is_cell = np.arange(len(droplets)), ~droplets.call.among(["empty"])
    before, kept = moved(read("raw", everyone)), moved(read("corrected", everyone))
    rows = rows_among(counts.barcodes, droplets.barcodes, may_lack=True)
    raw = as_matrix(shared, rows)
    beyond = sparse.csr_matrix(raw - raw.minimum(before))

    # Only barcodes that both have show how much soup lies beyond the run's own peaks.
    in_shared = rows_among(counts.barcodes, stored.barcodes, may_lack=True)
    is_soup = in_shared >= 0
    is_soup[rows_among(stored.barcodes, droplets.barcodes[is_cell])] = False
    of_barcode = _captures(stored, droplets)
    own_depth = np.ravel(kept.sum(axis=1))
    ambient = np.ravel(before.sum(axis=1)) - own_depth
    cluster = np.where(is_cell, droplets.cluster.code, -1)
    removed = before - kept
    for capture in np.unique(droplets.capture.code):
        inside = droplets.capture.code == capture
        empties = np.flatnonzero(is_soup & (of_barcode == capture))
        in_own = _molecules(own, empties) @ onto
        in_beyond = np.maximum(_molecules(shared, in_shared[empties]) - in_own, 0)
        # Few molecules of empty droplets fall in each peak, so the cells' lend them one apiece.
        lent = len(shared.ids) / max(before[inside].sum(), 1) * np.ravel(beyond[inside].sum(axis=0))
        soup = (in_beyond + lent) / (in_own.sum() + len(shared.ids))
        some = sparse.csr_matrix(sparse.diags(inside.astype(np.int32), dtype=np.int32) @ beyond)
        removed += _ambient_among(some, soup, ambient, own_depth, np.where(inside, cluster, -1))
    return raw, sparse.csr_matrix(raw.minimum(removed))


def _count(
    stored: Counts, run: Run, inputs: Inputs, consensus: Path, threads: int, progress: Progress
) -> Counts:
    """Under the run's spelling of the barcodes."""
    wanted = Inputs(peaks=consensus, exclude=inputs.exclude, reference=inputs.reference)
    if inputs.fragments:
        wanted = wanted.model_copy(update={"fragments": inputs.fragments})
        counts = count_fragments(wanted, threads, progress)
    elif inputs.atac_bam:
        wanted = wanted.model_copy(update={"atac_bam": inputs.atac_bam})
        counts = count_alignments(wanted, run.summary.settings, no_sites(), threads, progress)[
            "atac"
        ]
    else:
        cause = "The sheet names neither its ATAC reads nor its fragments."
        raise InputError("peaks_not_counted", None, cause, "Add a column atac_bam or fragments.")
    report = Report()
    counts = on_same_droplets(stored, counts, BarcodeMap(inputs.barcode_map), report)
    if any(finding.level == "warning" for finding in report.findings):
        cause = "The cells of these reads are not those of its run."
        raise InputError("peaks_not_counted", None, cause, "Check its files in the sheet.")
    return counts


def _captures(stored: Counts, droplets: Droplets) -> I64:
    """Each barcode's capture, numbered as the droplets' are. The run lists only tested ones."""
    run, names = droplets.run, droplets.capture.names
    if names:
        columns = lined_up(*load_columns(run.folder), stored.barcodes)
        if found := find_captures(stored, columns, run.summary.settings):
            place = [names.index(name) if name in names else -1 for name in found.labels.names]
            return np.array(place)[found.labels.code]
    return np.full(len(stored.barcodes), len(names))


def _molecules(features: FeatureCounts, rows: I64) -> F64:
    """By feature."""
    matrix = as_matrix(features, rows)
    return np.bincount(
        matrix.indices, features.as_molecules(matrix.data), len(features.ids)
    ).astype(float)


def _ambient_among(
    counts: sparse.csr_matrix, soup: F64, ambient: Array, own: Array, cluster: I64
) -> sparse.csr_matrix:
    """A droplet expects `ambient` x `soup` of these, and `own` x the rest of its cluster's."""
    rng, removed = np.random.default_rng(0), counts.copy()  # cluster -1 is empty, so all soup
    row = np.repeat(np.arange(len(cluster), dtype=np.int32), np.diff(counts.indptr))
    for number in np.unique(cluster[cluster >= 0]):
        cells = cluster == number
        entries = np.flatnonzero(cells[row])
        seen, peak, cell = counts.data[entries], counts.indices[entries], row[entries]
        expected = ambient[cells].sum() * soup
        rest = np.maximum(np.bincount(peak, seen, len(soup)) - expected, 0) / max(
            own[cells].sum(), 1
        )
        of_soup, of_cell = ambient[cell] * soup[peak], own[cell] * rest[peak] + 1e-12
        # Where counts are sparse, a peak that is seen at all looks more open than it is.
        for _ in range(_ROUNDS):
            of_soup *= expected.sum() / max(seen @ (of_soup / (of_soup + of_cell)), 1e-12)
        removed.data[entries] = rng.binomial(seen, of_soup / (of_soup + of_cell))
    return removed
