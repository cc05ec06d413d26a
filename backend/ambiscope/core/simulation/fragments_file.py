"""ATAC fragments as Cell Ranger ARC writes them in atac_fragments.tsv.gz."""

from collections.abc import Callable

import numpy as np

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.base.chromatin import END_SHIFT, START_SHIFT
from ambiscope.core.digits import put_number
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.simulation.bam_file import text_rows
from ambiscope.core.simulation.bgzf_writer import pack
from ambiscope.core.simulation.pool import Pool
from ambiscope.core.simulation.reads import SOUND

_TAB, _NEWLINE = b"\t\n"
_NUMBER_BYTES = 11


def fragments_header(pool: Pool) -> bytes:
    lines = ["# id=simulated", "# description=", "#", "# pipeline_name=ambiscope", "#"]
    lines += [f"# primary_contig={name}" for name in pool.genome.contigs[:-1]]
    return pack("\n".join([*lines, ""]).encode())


def fragment_packer(pool: Pool) -> Callable[[Array], bytes]:
    """A function from sorted reads to the BGZF blocks of their fragments. ARC leaves out chrM."""
    genome = pool.genome
    contigs, barcodes = text_rows(genome.contigs), text_rows(pool.droplets.barcodes)
    longest = contigs.shape[1] + barcodes.shape[1] + 3 * _NUMBER_BYTES

    def pack_fragments(reads: Array) -> bytes:
        left = (reads["fault"] == SOUND) & (reads["mate"] == 0)
        pairs = reads[left & (reads["start"] < genome.starts[-2])]
        _, first, copies = np.unique(pairs["key"], return_index=True, return_counts=True)
        order = np.argsort(first)
        pairs = pairs[first[order]]
        contig, start = genome.locate(pairs["start"])
        end = start + pairs["block"] + pairs["gap"] + pairs["block2"]
        columns = (contig, start + START_SHIFT, end + END_SHIFT, pairs["droplet"], copies[order])
        out = np.empty(len(pairs) * longest, np.uint8)
        return pack(out[: _encode(np.column_stack(columns), contigs, barcodes, out)].tobytes())

    return pack_fragments


@inline
def _put_text(out: U8, at: int, texts: U8, row: int) -> int:
    first = at
    while texts[row, at - first]:
        out[at] = texts[row, at - first]
        at += 1
    return at


@lean_kernel
def _encode(lines: I64, contigs: U8, barcodes: U8, out: U8) -> int:
    at = 0
    for i in range(len(lines)):
        for column in range(5):
            if column == 0 or column == 3:
                at = _put_text(out, at, barcodes if column else contigs, lines[i, column])
            else:
                at = put_number(out, at, lines[i, column])
            out[at] = _TAB if column < 4 else _NEWLINE
            at += 1
    return at
