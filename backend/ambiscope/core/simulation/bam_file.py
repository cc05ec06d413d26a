"""A modality's sorted reads as an indexed BAM."""

import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import assert_never

import numpy as np
import pysam

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.core.inputs.alignments.bam import MAGIC
from ambiscope.core.simulation.bam_atac import encode_atac
from ambiscope.core.simulation.bam_fields import FLOW_CELL, LANES, TagTexts
from ambiscope.core.simulation.bam_rna import encode_rna
from ambiscope.core.simulation.bgzf_writer import BLOCK, Gzip, pack, pack_block
from ambiscope.core.simulation.genome import transcript_id
from ambiscope.core.simulation.pool import ModalityPlan, Pool
from ambiscope.core.simulation.sequence import LONGEST_READ

_READ_GROUPS = [f"simulated:0:1:{FLOW_CELL}:{lane + 1}" for lane in range(LANES)]
_READS_AT_ONCE = 10_000
_LONGEST_RECORD = 1000  # without its genes' names


def bam_header(pool: Pool) -> bytes:
    lengths = np.diff(pool.genome.starts).tolist()
    return header_of(list(zip(pool.genome.contigs, lengths, strict=True)))


def header_of(contigs: list[tuple[str, int]]) -> bytes:
    text = "@HD\tVN:1.6\tSO:coordinate\n"
    text += "".join(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in contigs)
    text += "".join(f"@RG\tID:{group}\tSM:simulated\tPL:ILLUMINA\n" for group in _READ_GROUPS)
    text += "@PG\tID:ambiscope\tPN:ambiscope\tCL:ambiscope simulate\n"

    def sized(text: str) -> bytes:
        return struct.pack("<i", len(text)) + text.encode()

    listed = b"".join(sized(name + "\0") + struct.pack("<i", length) for name, length in contigs)
    return pack(MAGIC + sized(text) + struct.pack("<i", len(contigs)) + listed)


def read_packer(pool: Pool, plan: ModalityPlan) -> Callable[[Array], bytes]:
    """A function from sorted reads to their BGZF blocks."""
    genome = pool.genome
    labels = TagTexts(
        barcodes=text_rows(pool.droplets.barcodes),
        suffix=len("-1") if pool.scenario.barcode_style == "10x" else 0,
        read_groups=text_rows(_READ_GROUPS),
        gene_ids=text_rows(genome.genes.ids),
        gene_names=text_rows(genome.genes.names),
        transcript_ids=text_rows([transcript_id(gene) for gene in genome.genes.ids]),
    )
    longest = _LONGEST_RECORD + 3 * labels.transcript_ids.shape[1] + labels.gene_names.shape[1]

    def pack_reads(reads: Array) -> bytes:
        out = np.empty(_READS_AT_ONCE * longest, np.uint8)
        scratch = np.zeros((3, LONGEST_READ), np.uint8)
        blocks = []
        for first in range(0, len(reads), _READS_AT_ONCE):
            some = reads[first : first + _READS_AT_ONCE]
            ends = np.empty(len(some), np.int64)
            shared = (some, out, ends, scratch, genome.starts, plan.variants, labels)
            if plan.modality == "rna":
                encode_rna(*shared, genome.exons, genome.reverse)
            elif plan.modality == "atac":
                encode_atac(*shared, pool.scenario.atac_read_length)
            else:
                assert_never(plan.modality)
            blocks += pack_records(out, ends)
        return b"".join(blocks)

    return pack_reads


def index_bam(path: Path, threads: int) -> None:
    pysam.index("-@", str(threads), str(path))


def pack_records(records: U8, ends: I64, gzip: Gzip | None = None) -> list[bytes]:
    """As htslib does, start each block with a record."""
    blocks, start = [], 0
    while start < ends[-1]:
        end = ends[ends.searchsorted(start + BLOCK, "right") - 1]
        blocks.append(pack_block(records.data[start:end], gzip))
        start = end
    return blocks


def text_rows(texts: Sequence[str] | Array) -> U8:
    array = texts if isinstance(texts, np.ndarray) else np.strings.encode(texts)
    return array.astype(f"S{array.itemsize + 1}").view(np.uint8).reshape(len(array), -1)
