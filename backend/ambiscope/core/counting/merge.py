"""Tallies become one modality's counts, the same however the files were split."""

from itertools import pairwise

from ambiscope.base import spill
from ambiscope.base.arrays import Bytes
from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import take_sites
from ambiscope.core.counting.alignments import FeatureLabels, ModalityAlignments
from ambiscope.core.counting.arrange import arrange_features, arrange_molecules
from ambiscope.core.counting.combine import combine_tallies, gather_finished
from ambiscope.core.counting.held import join_held
from ambiscope.core.counting.overlaps import crowded_peaks
from ambiscope.core.counting.tally import SpanTally, tallies_of
from ambiscope.core.counting.work import OnProgress, Work


def merge_tallies(work: Work, tallies: list[SpanTally], report: OnProgress) -> Counts:
    """The tallies are used up, so that each batch's memory is freed once it is copied."""
    _check_order(work.alignments, tallies)
    whole = combine_tallies(work, tallies)
    tallies.clear()
    n_barcodes, totals = len(whole.barcodes), whole.finished.totals
    report(0.2)

    joined = join_held(work, whole.held_rows, whole.held_votes, n_barcodes)
    whole.held_rows, whole.held_votes = [], []
    for part in joined:
        totals += part.totals[:, : totals.shape[1]]
    finished = gather_finished(totals, [whole.finished, *joined])
    report(0.4)

    molecules, covered = arrange_molecules(work, finished.molecules, finished.calls, n_barcodes)
    report(0.7)
    ids, names = work.alignments.labels or _labels_of(whole.genes)
    features, by_barcode = None, tallies_of(totals, work.alignments.has_tss)
    if ids:
        shape, batch = (n_barcodes, work.n_layers), work.buffers.batch
        start, feature, n, stacked = arrange_features(finished.entries, shape, batch, work.threads)
        features = FeatureCounts(ids, names, start, feature, n)
        if work.n_layers == 1:
            by_barcode["crowded_peaks"] = crowded_peaks(start, feature, stacked)
    spill.release()
    report(1)
    counts = ModalityCounts(molecules, features, **by_barcode)
    return Counts(
        whole.barcodes, take_sites(work.sites, covered), {work.alignments.modality: counts}
    )


def _check_order(alignments: ModalityAlignments, tallies: list[SpanTally]) -> None:
    """Each scan has checked its own span; this checks where spans meet."""
    edges = sorted((tally.file, *edge) for tally in tallies for edge in tally.edges.tolist())
    for (file, _, _, last), (next_file, _, first, _) in pairwise(edges):
        if file == next_file and first < last:
            raise alignments.files[file].unsorted()


def _labels_of(genes: Bytes) -> FeatureLabels:
    parsed = [gene.decode(errors="replace").partition("\t") for gene in genes.tolist()]
    return tuple(gene for gene, _, _ in parsed), tuple(name or gene for gene, _, name in parsed)
