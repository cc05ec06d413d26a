"""ATAC read pairs as Cell Ranger ARC writes them in atac_possorted_bam.bam."""

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.core.digits import put_number
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.simulation.bam_fields import (
    CLIP,
    FDUP,
    FMREVERSE,
    FMUNMAP,
    FPAIRED,
    FPROPER_PAIR,
    FQCFAIL,
    FREAD1,
    FREAD2,
    FREVERSE,
    FSECONDARY,
    FUNMAP,
    MATCH,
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
)
from ambiscope.core.simulation.bases import LETTERS, Variants
from ambiscope.core.simulation.chance import draw
from ambiscope.core.simulation.reads import (
    COPY_STREAMS,
    LOW_SUPPORT,
    MULTIMAPPED,
    NO_BARCODE,
    NO_UMI,
    SECONDARY,
    UNMAPPED,
)
from ambiscope.core.simulation.sequence import BASES, GENOME, fill_block, fill_noise

_NM, _MD, _MC, _AS, _XS, _BC, _QT = codes("NMC MDZ MCZ ASC XSC BCZ QTZ")
_GP, _MP, _MQ, _M, _S = codes("GPi MPi MQC M S")
_INDEX_LENGTH = 8
_INDEX, _INDEX_QUALITY, _MATES = 10, 11, 12  # a pair's random streams


@lean_kernel
def encode_atac(
    reads: Array,
    out: U8,
    ends: I64,
    scratch: U8,
    contig_starts: I64,
    variants: Variants,
    labels: TagTexts,
    read_length: int,
) -> None:
    """Write the reads' records into `out`, and where each ends into `ends`."""
    at = contig = 0
    for i in range(len(reads)):
        read, record = reads[i], at
        pair_key = draw(read["key"], COPY_STREAMS + read["copy"])
        key = draw(pair_key, _MATES + read["mate"])
        fault, right = read["fault"], read["mate"] == 1
        left_block, right_block = 0 + read["block"], 0 + read["block2"]
        fragment = left_block + read["gap"] + right_block
        length = min(read_length, fragment)
        at = put_name(out, record, pair_key)
        fill_noise(scratch, length, key)
        flag = FPAIRED | (FREAD2 if right == (read["key"] & 2 > 0) else FREAD1)

        if fault == UNMAPPED:
            put_place(out, record, -1, -1, 0, 0, flag | FUNMAP | FMUNMAP)
            put_mate(out, record, -1, -1, 0)
            at = put_sequence(out, record, at, scratch, length)
        else:
            contig = contig_of(contig_starts, read["start"], contig)
            offset = contig_starts[contig]
            low = read["start"] - offset
            high = low + fragment
            # Mates are clipped at their inner ends only, so the fragment's ends are exact.
            block, mate_block = (right_block, left_block) if right else (left_block, right_block)
            start, mate_start = (high - block, low) if right else (low, high - mate_block)
            before = (length - block) * right
            mismatches = fill_block(scratch, before, offset + start, block, read, key, variants)

            flag |= FPROPER_PAIR | (FREVERSE if right else FMREVERSE) | FDUP * (read["copy"] > 0)
            flag |= FSECONDARY * (fault == SECONDARY) | FQCFAIL * (NO_UMI <= fault <= LOW_SUPPORT)
            mapq = 0 if fault == MULTIMAPPED else 60
            put_place(out, record, contig, start, start + block, mapq, flag)
            put_mate(out, record, contig, mate_start, -fragment if right else fragment)
            at = put_operation(out, put_operation(out, at, before, CLIP), block, MATCH)
            at = put_operation(out, at, length - block - before, CLIP)
            at = put_sequence(out, record, at, scratch, length)

            score = max(block - 5 * mismatches, 0)
            at = _put_mismatches(out, put_small(out, at, _NM, mismatches), scratch, before, block)
            at = _put_mate_cigar(out, at, mate_block, length - mate_block, right)
            at = put_small(out, put_small(out, at, _AS, score), _XS, key & 31 if mapq else score)

        at = put_barcode(out, at, labels, read["droplet"], pair_key, fault != NO_BARCODE)
        sample_index = draw(draw(pair_key, _INDEX) & 3, _INDEX)  # one of four
        at = put_bases_tag(out, at, _BC, sample_index, _INDEX_LENGTH)
        at = put_qualities_tag(out, at, _QT, draw(pair_key, _INDEX_QUALITY), _INDEX_LENGTH)
        if fault != UNMAPPED:
            at = put(out, put(out, at, _GP, 3), high if right else low, 4)
            at = put(out, put(out, at, _MP, 3), low if right else high, 4)
            at = put_small(out, at, _MQ, mapq)
        at = put_read_group(out, at, labels, pair_key)
        put(out, record, at - record - 4, 4)
        ends[i] = at


@inline
def _put_mismatches(out: U8, at: int, scratch: U8, first: int, length: int) -> int:
    at = put(out, at, _MD, 3)
    run_start = first
    for k in range(first, first + length):
        if scratch[BASES, k] != scratch[GENOME, k]:
            at = put(out, put_number(out, at, k - run_start), LETTERS[scratch[GENOME, k]], 1)
            run_start = k + 1
    return put(out, put_number(out, at, first + length - run_start), 0, 1)


@inline
def _put_mate_cigar(out: U8, at: int, block: int, clip: int, mate_is_left: bool) -> int:
    at = put(out, at, _MC, 3)
    if clip and not mate_is_left:
        at = put(out, put_number(out, at, clip), _S, 1)
    at = put(out, put_number(out, at, block), _M, 1)
    if clip and mate_is_left:
        at = put(out, put_number(out, at, clip), _S, 1)
    return put(out, at, 0, 1)
