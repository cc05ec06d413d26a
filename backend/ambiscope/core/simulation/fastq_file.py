"""A modality's reads as a pair of FASTQ files, shaped for STARsolo and for `bwa mem -C`."""

from collections.abc import Callable
from pathlib import Path
from typing import assert_never

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import U8, Array
from ambiscope.core.inputs.bgzf import END_MARKER
from ambiscope.core.simulation.bases import coded
from ambiscope.core.simulation.bgzf_writer import pack
from ambiscope.core.simulation.fastq_bases import call_bases, spell_atac, spell_rna
from ambiscope.core.simulation.molecules import batches, draw_molecules
from ambiscope.core.simulation.placing import RNA_READ_LENGTH
from ambiscope.core.simulation.pool import ModalityPlan, Pool
from ambiscope.core.simulation.reference import Reference
from ambiscope.core.simulation.vcf_file import join_columns
from ambiscope.core.threads import map_in_rounds

BARCODE_LENGTH, UMI_LENGTH = 16, 12
_READS_AT_ONCE = 50_000


def write_fastqs(
    paths: tuple[Path, Path],
    pool: Pool,
    plan: ModalityPlan,
    reference: Reference,
    threads: int,
    report: Callable[[float], None],
) -> None:
    def pack_batch(batch: range) -> list[tuple[bytes, bytes]]:
        rng = np.random.default_rng([plan.key, batch.start, 2])
        reads, junk = _amplify(pool, draw_molecules(pool, plan, batch), rng)
        packed = []
        for first in range(0, len(reads), _READS_AT_ONCE):
            rows = slice(first, first + _READS_AT_ONCE)
            numbers = (first + np.arange(len(reads[rows]))).astype("S10")
            names = np.strings.add(f"@{plan.modality}:{batch.start}:".encode(), numbers)
            one, two = _records(pool, plan, reference, reads[rows], junk[rows], names, rng)
            packed.append((pack(one), pack(two)))
        return packed

    with paths[0].open("wb") as first, paths[1].open("wb") as second:
        for packed in map_in_rounds(pack_batch, batches(pool, plan), threads, report):
            first.writelines(one for one, _ in packed)
            second.writelines(two for _, two in packed)
        first.write(END_MARKER)
        second.write(END_MARKER)


def _amplify(pool: Pool, molecules: Array, rng: Generator) -> tuple[Array, Array]:
    """The molecule of each read, shuffled, and which reads are junk."""
    scenario, rows = pool.scenario, np.arange(len(molecules))
    sound = np.repeat(rows, rng.geometric(1 / scenario.reads_per_molecule, len(rows)))
    sources = np.append(sound, rows[rng.random(len(rows)) < scenario.junk_share])
    order = rng.permutation(len(sources))
    return molecules.take(sources[order]), order >= len(sound)


def _records(
    pool: Pool,
    plan: ModalityPlan,
    reference: Reference,
    reads: Array,
    junk: Array,
    names: Array,
    rng: Generator,
) -> tuple[bytes, bytes]:
    barcodes = pool.droplets.barcodes[reads["droplet"]].astype(f"S{BARCODE_LENGTH}")
    haplotypes = (reference.sequence, plan.variants, reference.indels)

    def noise(*shape: int) -> U8:
        return rng.integers(4, size=shape, dtype=np.uint8)

    def record(bases: U8, *comment: Array | bytes) -> bytes:
        letters, qualities = np.empty((2, *bases.shape), np.uint8)
        key = int(rng.integers(2**62))
        call_bases(bases.ravel(), letters.ravel(), qualities.ravel(), key, plan.variants.error)
        lines = [names, *comment, b"\n", letters, b"\n+\n", qualities, b"\n"]
        return join_columns(len(reads), lines)

    if plan.modality == "rna":
        cdna = np.empty((len(reads), RNA_READ_LENGTH), np.uint8)
        spell_rna(reads, cdna, *haplotypes, pool.genome.reverse)
        cdna[junk] = noise(junk.sum(), RNA_READ_LENGTH)
        # Drawn freely, so two molecules of a droplet can share a UMI.
        umis = (reads["key"][:, None] >> (8 + 2 * np.arange(UMI_LENGTH))).astype(np.uint8) & 3
        labels = np.hstack([coded(barcodes.tobytes()).reshape(len(reads), -1), umis])
        return record(labels), record(cdna)
    if plan.modality == "atac":
        mates = noise(2, len(reads), pool.scenario.atac_read_length)
        spell_atac(reads, mates, *haplotypes)
        mates[:, junk] = noise(2, junk.sum(), mates.shape[2])
        return record(mates[0], b" CB:Z:", barcodes), record(mates[1], b" CB:Z:", barcodes)
    assert_never(plan.modality)
