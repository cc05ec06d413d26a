"""RNA reads as Cell Ranger ARC writes them in gex_possorted_bam.bam."""

import numpy as np

from ambiscope.base.arrays import I64, U8, Array, Bool
from ambiscope.base.counts import SPLICED
from ambiscope.core.digits import put_number
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.simulation.bam_fields import (
    CLIP,
    FDUP,
    FREVERSE,
    FSECONDARY,
    FUNMAP,
    MATCH,
    SKIP,
    TagTexts,
    codes,
    contig_of,
    put,
    put_barcode,
    put_bases_tag,
    put_mate,
    put_name,
    put_operation,
    put_place,
    put_qualities_tag,
    put_read_group,
    put_sequence,
    put_small,
    put_text,
    put_text_tag,
)
from ambiscope.core.simulation.bases import Variants
from ambiscope.core.simulation.chance import draw
from ambiscope.core.simulation.placing import RNA_READ_LENGTH
from ambiscope.core.simulation.reads import (
    COPY_STREAMS,
    LOW_SUPPORT,
    MULTIMAPPED,
    NO_BARCODE,
    NO_UMI,
    SECONDARY,
    SOUND,
    UNMAPPED,
)
from ambiscope.core.simulation.sequence import fill_block, fill_noise

_NH, _HI, _AS, _NM, _TS, _RE, _XF = codes("NHC HIC ASC nMC tsC REA xfC")
_TX, _GX, _GN, _FX, _UR, _UY, _UB = codes("TXZ GXZ GNZ fxZ URZ UYZ UBZ")
_SENSE, _COMMA, _M, _EXONIC, _INTRONIC, _INTERGENIC = codes(",+ , M E N I")
# xf: confidently mapped to one gene, and besides that the read which stands for its molecule.
_IN_GENE, _REPRESENTATIVE = 17, 8
_DISCARDED = _IN_GENE | 2  # its UMI has more reads in another gene
_UMI_LENGTH = 12
_UMI_QUALITY = 10  # a read's random stream


@lean_kernel
def encode_rna(
    reads: Array,
    out: U8,
    ends: I64,
    scratch: U8,
    contig_starts: I64,
    variants: Variants,
    labels: TagTexts,
    exons: I64,
    reverse_genes: Bool,
) -> None:
    """Write the reads' records into `out`, and where each ends into `ends`."""
    at = contig = 0
    for i in range(len(reads)):
        read, record = reads[i], at
        key = draw(read["key"], COPY_STREAMS + read["copy"])
        gene, fault = read["feature"], read["fault"]
        at = put_name(out, record, key)
        put_mate(out, record, -1, -1, 0)
        fill_noise(scratch, RNA_READ_LENGTH, key)

        clip = mismatches = score = 0
        if fault == UNMAPPED:
            put_place(out, record, -1, -1, 0, 0, FUNMAP)
        else:
            reverse = reverse_genes[gene] if gene >= 0 else read["key"] & 2 > 0
            start, block, block2 = read["start"], 0 + read["block"], 0 + read["block2"]
            start2 = start + block + read["gap"]
            # What is clipped is the template switch oligo, at the read's 5' end.
            clip = RNA_READ_LENGTH - block - block2
            left = 0 if reverse else clip
            for into, origin, length in ((left, start, block), (left + block, start2, block2)):
                if length:
                    mismatches += fill_block(scratch, into, origin, length, read, key, variants)
            score = max(block + block2 - 2 * mismatches - 2, 0)
            at = put_operation(out, put_operation(out, at, left, CLIP), block, MATCH)
            at = put_operation(out, put_operation(out, at, read["gap"], SKIP), block2, MATCH)
            at = put_operation(out, at, clip - left, CLIP)

            flag = FREVERSE * reverse | FSECONDARY * (fault == SECONDARY)
            flag |= FDUP * (gene >= 0 and read["copy"] > 0)
            contig = contig_of(contig_starts, start, contig)
            offset = contig_starts[contig]
            mapq = 3 if fault == MULTIMAPPED else 255
            put_place(out, record, contig, start - offset, start2 + block2 - offset, mapq, flag)
        at = put_sequence(out, record, at, scratch, RNA_READ_LENGTH)

        hits = (fault != UNMAPPED) + (fault == MULTIMAPPED)
        at = put_small(out, put_small(out, at, _NH, hits), _HI, min(hits, 1))
        at = put_small(out, put_small(out, at, _AS, score), _NM, mismatches)
        if clip:
            at = put_small(out, at, _TS, clip)
        at = put_read_group(out, at, labels, key)
        if fault != UNMAPPED:
            at = _put_gene(out, at, read, labels, exons, reverse_genes)
        counted = gene >= 0 and fault == SOUND
        extra_flags = counted * (_IN_GENE + _REPRESENTATIVE * (read["copy"] == 0))
        at = put_small(out, at, _XF, _DISCARDED if fault == LOW_SUPPORT else extra_flags)
        at = put_barcode(out, at, labels, read["droplet"], key, fault != NO_BARCODE)
        umi = _umi(read["droplet"], read["serial"])
        at = put_bases_tag(out, at, _UR, umi, _UMI_LENGTH)
        at = put_qualities_tag(out, at, _UY, draw(key, _UMI_QUALITY), _UMI_LENGTH)
        if fault != NO_UMI:
            at = put_bases_tag(out, at, _UB, umi, _UMI_LENGTH)
        put(out, record, at - record - 4, 4)
        ends[i] = at


@inline
def _umi(droplet: int, serial: int) -> int:
    """It looks random, but each step is one to one, so a droplet's molecules never share one."""
    mask: int = 4**_UMI_LENGTH - 1
    umi = ((serial ^ (draw(droplet, 0) & mask)) * 0x9E3779) & mask
    return ((umi ^ (umi >> _UMI_LENGTH)) * 0x85EBCB) & mask


@inline
def _put_gene(out: U8, at: int, read: np.void, labels: TagTexts, exons: I64, reverse: Bool) -> int:
    gene = read["feature"]
    if gene < 0:
        return put_small(out, at, _RE, _INTERGENIC)
    at = put(out, at, _TX, 3)
    if read["layer"] == SPLICED:
        length = 0 + read["block"] + read["block2"]
        before = mature = 0
        for exon in range(exons.shape[1]):
            start, end = exons[gene, exon, 0], exons[gene, exon, 1]
            mature += end - start
            before += max(min(read["start"], end) - start, 0)
        at = put(out, put_text(out, at, labels.transcript_ids, gene), _SENSE, 2)
        at = put_number(out, at, max(mature - before - length, 0) if reverse[gene] else before)
        at = put(out, put_number(out, put(out, at, _COMMA, 1), length), _M, 2)
    else:
        at = put(out, put_text(out, at, labels.gene_ids, gene), _SENSE, 3)
    at = put_text_tag(out, at, _GX, labels.gene_ids, gene)
    at = put_text_tag(out, at, _GN, labels.gene_names, gene)
    at = put_text_tag(out, at, _FX, labels.gene_ids, gene)
    return put_small(out, at, _RE, _EXONIC if read["layer"] == SPLICED else _INTRONIC)
