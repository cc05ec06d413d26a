"""Several tallies become one, under one numbering of barcodes and genes."""

from collections.abc import Iterable

import numpy as np

from ambiscope.base import limits, spill
from ambiscope.base.arrays import I32, Bytes
from ambiscope.core.counting.molecules import renumber_entries
from ambiscope.core.counting.names import sorted_names
from ambiscope.core.counting.rows import CONFLICT, MAX_BARCODES
from ambiscope.core.counting.tally import Finished, SpanTally
from ambiscope.core.counting.work import Work
from ambiscope.core.inputs.annotations.intervals import MAX_FEATURES
from ambiscope.core.threads import map_threads


class SharedMoleculesError(Exception):
    """Two files may hold reads of one molecule, but were counted as if they could not."""


def combine_tallies(work: Work, tallies: list[SpanTally]) -> SpanTally:
    """One tally, with barcodes and genes in order. The given ones are used up."""
    barcodes, rows_of = sorted_names([tally.barcodes for tally in tallies], work.threads)
    if not work.hold_all and _files_share_molecules(tallies, rows_of, len(barcodes)):
        raise SharedMoleculesError
    genes, features_of = _sorted_genes([tally.genes for tally in tallies])
    if labels := work.alignments.labels:
        features_of = [np.arange(len(labels[0]), dtype=np.int32)] * len(tallies)
    path, remedy = work.alignments.files[0].path, "Check which tags hold the barcode and the gene."
    limits.within(len(barcodes), MAX_BARCODES, "barcodes", path, remedy)
    limits.within(len(genes), MAX_FEATURES, "genes", path, remedy)

    jobs = zip(tallies, rows_of, features_of, strict=True)
    map_threads(lambda job: _renumber(*job), jobs, work.threads)
    totals = np.zeros((len(barcodes), work.n_sums), np.int32)
    for tally, rows in zip(tallies, rows_of, strict=True):
        totals[rows] += tally.finished.totals[:, : work.n_sums]
    return SpanTally(
        tallies[0].file,
        barcodes,
        genes,
        gather_finished(totals, [tally.finished for tally in tallies]),
        _taken(tally.held_rows for tally in tallies),
        _taken(tally.held_votes for tally in tallies),
        np.sum([tally.fates for tally in tallies], axis=0),
        np.unique(np.concatenate([tally.contigs for tally in tallies])),
        np.concatenate([tally.edges for tally in tallies]),
    )


def gather_finished(totals: I32, parts: list[Finished]) -> Finished:
    """The batches of parts that share one numbering."""
    return Finished(
        totals,
        _taken(part.entries for part in parts),
        _taken(part.molecules for part in parts),
        _taken(part.calls for part in parts),
    )


def _taken(lists: Iterable[list[spill.Items]]) -> list[spill.Items]:
    """The batches in one list, which is then all that keeps them in memory."""
    batches = []
    for emptied in lists:
        batches += emptied
        emptied.clear()
    return batches


def _sorted_genes(lists: list[Bytes]) -> tuple[Bytes, list[I32]]:
    """Each id once, with a name, and where each list's genes are among them."""
    parsed = [[gene.partition(b"\t") for gene in genes.tolist()] for genes in lists]
    by_id = {gene[0]: b"".join(gene) for gene in sorted(set().union(*parsed))}
    number = {gene_id: i for i, gene_id in enumerate(by_id)}
    numbers = [np.array([number[gene[0]] for gene in genes], np.int32) for genes in parsed]
    return np.array(list(by_id.values()), np.bytes_), numbers


def _files_share_molecules(tallies: list[SpanTally], rows_of: list[I32], n_barcodes: int) -> bool:
    """Whether a barcode is in two files that have reads on the same contig."""
    contigs: dict[int, set[int]] = {}
    rows: dict[int, list[I32]] = {}
    for tally, own in zip(tallies, rows_of, strict=True):
        contigs.setdefault(tally.file, set()).update(tally.contigs.tolist())
        rows.setdefault(tally.file, []).append(own)
    for file in list(rows)[1:]:
        present = np.zeros(n_barcodes, np.bool_)
        for own in rows[file]:
            present[own] = True
        rivals = [other for other in rows if other != file and contigs[other] & contigs[file]]
        if any(present[theirs].any() for other in rivals for theirs in rows[other]):
            return True
    return False


def _renumber(tally: SpanTally, barcodes: I32, features: I32) -> None:
    for batch in tally.finished.entries:
        renumber_batch(batch, barcodes, features)
    # Features below zero keep their meaning, by indexing from the end.
    features = np.append(features, np.arange(CONFLICT, 0, dtype=np.int32))
    for batch in (*tally.finished.molecules, *tally.held_rows):
        rows = batch[:]
        rows["barcode"] = barcodes[rows["barcode"]]
        rows["feature"] = features[rows["feature"]]
        batch[:] = rows


def renumber_batch(batch: spill.Items, barcodes: I32, features: I32) -> None:
    renumber_entries(entries := batch[:], barcodes, features)
    batch[:] = entries
