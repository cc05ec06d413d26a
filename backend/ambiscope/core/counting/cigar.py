"""Where a read lies: its fragment, and the sites and genes under its bases."""

from ambiscope.base.arrays import U8, Array
from ambiscope.base.counts import OUTSIDE, UNNAMED
from ambiscope.core.counting.rows import (
    END,
    EXONIC,
    INTRONIC,
    MAX_FRAGMENT,
    MAX_READ_SPAN,
    Record,
    join_features,
)
from ambiscope.core.counting.scan_state import Lookup
from ambiscope.core.counting.tracks import seek
from ambiscope.core.inputs.alignments.bam_records import (
    ALIGNS,
    CONTIG,
    MATE_CONTIG,
    MATE_POSITION,
    MATE_REVERSE,
    MATE_UNMAPPED,
    N_BASES,
    N_CIGAR,
    NAME,
    NAME_LENGTH,
    PAIRED,
    POSITION,
    REVERSE,
    TEMPLATE_LENGTH,
    USES_GENOME,
    USES_READ,
)
from ambiscope.core.inputs.bam_bytes import load_i32, load_u8, load_u16, load_u32, widen
from ambiscope.core.jit import inline

_ASSUMED_QUALITY, _BEST_QUALITY, _NO_QUALITY = 20, 93, 255
_IS_BASE = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8  # BAM's codes for A, C, G and T


@inline
def fragment_of(data: U8, at: int, flag: int) -> tuple[int, int, int]:
    """Where a read's fragment starts and ends, and a number that its duplicates share."""
    position = load_i32(data, at + POSITION)
    if flag & PAIRED:
        length = abs(load_i32(data, at + TEMPLATE_LENGTH))
        start = load_i32(data, at + MATE_POSITION) if flag & REVERSE else position
        facing = (flag & (MATE_UNMAPPED | REVERSE | MATE_REVERSE)) in (REVERSE, MATE_REVERSE)
        together = load_i32(data, at + MATE_CONTIG) == load_i32(data, at + CONTIG)
        if not (facing and together and start >= 0 and 0 < length <= MAX_FRAGMENT):
            return 0, 0, 0
        return start, start + length, start << 32 | length
    end = position
    cigar = at + NAME + load_u8(data, at + NAME_LENGTH)
    for i in range(load_u16(data, at + N_CIGAR)):
        operation = load_u32(data, cigar + 4 * i)
        end += (operation >> 4) * ((USES_GENOME >> (operation & 15)) & 1)
    end = min(end, position + MAX_READ_SPAN)
    return position, end, ~end if flag & REVERSE else position << 32


@inline
def base_at(
    data: U8, bases: int, n_bases: int, offset: int, min_quality: int
) -> tuple[int, int, bool]:
    """BAM's code for the read's base at `offset`, its quality, and whether it passes."""
    base = (load_u8(data, bases + (offset >> 1)) >> (4 - 4 * (offset & 1))) & 15
    quality = load_u8(data, bases + ((n_bases + 1) >> 1) + offset)
    if quality == _NO_QUALITY:
        quality = max(_ASSUMED_QUALITY, min_quality)
    return base, quality, ((_IS_BASE >> base) & 1 != 0) & (quality >= min_quality)


@inline
def _vote(data: U8, bases: int, n_bases: int, offset: int, min_quality: int, vote: Record) -> bool:
    """Fill in a vote for the read's base at `offset`. False if the base does not pass."""
    base, quality, passes = base_at(data, bases, n_bases, offset, min_quality)
    for letter in range(4):
        vote["count"][letter] = (base >> letter) & 1
        vote["quality"][letter] = ((base >> letter) & 1) * min(quality, _BEST_QUALITY)
    return passes


@inline
def follow_cigar(
    data: U8, at: int, lane: int, lookup: Lookup, votes: Array, state: Record
) -> tuple[int, int, int, int]:
    """Add a vote for each passing base at a site, and find the gene in `lane`, if there is a lane.

    Gives the read's end (-1 if the CIGAR is longer than the read), first vote, gene and marks.
    """
    sites, track = lookup.sites, lookup.features
    origin = lookup.contigs[load_i32(data, at + CONTIG)]["sites"]
    cigar = at + NAME + load_u8(data, at + NAME_LENGTH)
    n_cigar, n_bases = load_u16(data, at + N_CIGAR), load_i32(data, at + N_BASES)
    bases = cigar + 4 * n_cigar
    position = load_i32(data, at + POSITION)
    limit = position + MAX_READ_SPAN
    first_vote = END
    in_read = aligned = exonic = 0
    exon = body = OUTSIDE
    for i in range(n_cigar):
        operation = load_u32(data, cigar + 4 * i)
        kind, length = operation & 15, operation >> 4
        stop = min(position + length, limit)
        if (ALIGNS >> kind) & 1 and position < stop:
            if n_bases and in_read + length > n_bases:
                return -1, END, OUTSIDE, 0
            if n_bases and origin >= 0:
                site = seek(sites, state["site"], origin + position)
                if not aligned:
                    state["site"] = site
                while sites[site] < origin + stop:
                    offset = in_read + sites[site] - origin - position
                    vote = votes[state["n_votes"]]
                    if _vote(data, bases, n_bases, offset, state["min_quality"], vote):
                        vote["site"], vote["next"] = site, first_vote
                        first_vote = state["n_votes"]
                        state["n_votes"] += 1
                    site += 1
            if lane >= 0:
                place = lane + position
                stretch = seek(track.ends, state["stretch"][(lane >> 32) & 1], place + 1)
                if not aligned:
                    state["stretch"][(lane >> 32) & 1] = stretch
                while place < lane + stop:
                    shared = min(track.ends[stretch], lane + stop) - place
                    exonic += shared * (track.exon[stretch] != OUTSIDE)
                    exon = join_features(exon, widen(track.exon[stretch]))
                    body = join_features(body, widen(track.body[stretch]))
                    place += shared
                    stretch += 1
            aligned += stop - position
        position += length * ((USES_GENOME >> kind) & 1)
        in_read += length * ((USES_READ >> kind) & 1)
    gene, marks = (exon, EXONIC) if 2 * exonic >= aligned else (body, INTRONIC)
    return min(position, limit), first_vote, max(gene, UNNAMED), marks
