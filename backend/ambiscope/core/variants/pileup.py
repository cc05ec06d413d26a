"""The kernel that piles up the bases of passing reads, and notes places that show two alleles."""

import numpy as np

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.core.counting.cigar import base_at
from ambiscope.core.counting.names import Names
from ambiscope.core.counting.reads import ROWS_FULL, scan_reads
from ambiscope.core.counting.rows import MAX_READ_SPAN, Record
from ambiscope.core.counting.scan_state import Lookup
from ambiscope.core.counting.tracks import LAST_PLACE
from ambiscope.core.inputs.alignments.bam_records import (
    ALIGNS,
    CONTIG,
    N_BASES,
    N_CIGAR,
    NAME,
    NAME_LENGTH,
    POSITION,
    USES_GENOME,
    USES_READ,
)
from ambiscope.core.inputs.bam_bytes import load_i32, load_u8, load_u16, load_u32
from ambiscope.core.jit import inline, lean_kernel

# An allele needs this many molecules, since one molecule's error is copied into all its reads.
# It also needs FEWEST_MOLECULES - 1/2 reads, and one more for every READS_PER_ERROR at its place.
# With 1% of the bases wrong, errors then give a second allele at one place in 10,000.
FEWEST_MOLECULES, READS_PER_ERROR = 3, 50

# The pile is a ring of places, long enough for any read. Only pages that have a base are looked at.
WINDOW = 1 << MAX_READ_SPAN.bit_length()
_PAGE_BITS = 6
PAGES = WINDOW >> _PAGE_BITS
# The pile holds a number for each base at each place: its reads, above a bit for each molecule.
# Molecules may share a bit, so they are never counted too high.
_MOLECULE_BITS = 32

# The reads of A, C, G and T at a place. A base that is no allele has none.
CANDIDATE = np.dtype([("place", np.int64), ("reads", np.int32, 4)])
PILE_STATE = np.dtype(
    [
        ("page", np.int64),  # the first that is still open
        ("reach", np.int64),  # the place after the furthest base so far
        ("place", np.int64),  # of the last record, used or not
        ("n_candidates", np.int64),
    ]
)
Pile = tuple[Array, I64, U8, Array]  # PILE_STATE, the ring, its pages' use, and the candidates


@lean_kernel
def pile_reads(
    data: U8,
    size: int,
    states: Array,
    lookup: Lookup,
    found: I64,
    names: tuple[Names, Names],
    rows: Array,
    votes: Array,
    fates: I64,
    pile: Pile,
) -> int:
    """As `scan_reads`, which is given one record at a time, to say whether counting uses it."""
    state, own = states[0], pile[0][0]
    while own["n_candidates"] + WINDOW <= len(pile[3]):
        at, state["n_rows"] = state["at"], 0
        end = at + max(4 + load_i32(data, at), NAME) if at + NAME <= size else size
        status = scan_reads(data, min(end, size), states, lookup, found, names, rows, votes, fates)
        if state["at"] == at:
            return status
        contig = load_i32(data, at + CONTIG)
        own["place"] = state["last"] if contig >= 0 else LAST_PLACE
        if state["n_rows"] and not state["rescued"]:
            if own["place"] >> _PAGE_BITS > own["page"]:
                close_pages(pile, own["place"])
            molecule = 1 << (rows[0]["key"] & (_MOLECULE_BITS - 1))
            _add_read(data, at, molecule, state["min_quality"], own, pile[1], pile[2])
    return ROWS_FULL


@inline
def _add_read(
    data: U8, at: int, molecule: int, min_quality: int, own: Record, ring: I64, used: U8
) -> None:
    cigar = at + NAME + load_u8(data, at + NAME_LENGTH)
    n_cigar, n_bases = load_u16(data, at + N_CIGAR), load_i32(data, at + N_BASES)
    bases = cigar + 4 * n_cigar
    place = load_i32(data, at + CONTIG) << 32 | load_i32(data, at + POSITION)
    limit, in_read = place + MAX_READ_SPAN, 0
    for i in range(n_cigar if n_bases else 0):
        operation = load_u32(data, cigar + 4 * i)
        kind, length = operation & 15, operation >> 4
        stop = min(place + length, limit)
        if (ALIGNS >> kind) & 1 and place < stop:
            for k in range(stop - place):
                base, _, passes = base_at(data, bases, n_bases, in_read + k, min_quality)
                if passes:
                    letter = (base >> 1) - (base >> 3)  # from BAM's 1, 2, 4 and 8
                    cell = np.uint64(4 * ((place + k) & (WINDOW - 1)) + letter)
                    ring[cell] = (ring[cell] + (1 << _MOLECULE_BITS)) | molecule
            for page in range(place >> _PAGE_BITS, ((stop - 1) >> _PAGE_BITS) + 1):
                used[page & (PAGES - 1)] = 1
            own["reach"] = max(own["reach"], stop)
        place += length * ((USES_GENOME >> kind) & 1)
        in_read += length * ((USES_READ >> kind) & 1)


@lean_kernel
def close_pages(pile: Pile, place: int) -> None:
    """Note the candidates on the pages before that of `place`, and empty those pages."""
    states, ring, used, candidates = pile
    own = states[0]
    for page in range(own["page"], min(place >> _PAGE_BITS, (own["reach"] >> _PAGE_BITS) + 1)):
        if used[page & (PAGES - 1)]:
            used[page & (PAGES - 1)] = 0
            for each in range(page << _PAGE_BITS, (page + 1) << _PAGE_BITS):
                first = 4 * (each & (WINDOW - 1))
                if _has_two_alleles(ring, first, candidates[own["n_candidates"]]):
                    candidates[own["n_candidates"]]["place"] = each
                    own["n_candidates"] += 1
                for cell in range(first, first + 4):
                    ring[np.uint64(cell)] = 0
    own["page"] = place >> _PAGE_BITS


@inline
def _has_two_alleles(ring: I64, first: int, candidate: Record) -> bool:
    depth = frequent = alleles = 0
    for letter in range(4):
        reads = ring[np.uint64(first + letter)] >> _MOLECULE_BITS
        depth += reads
        frequent += reads >= FEWEST_MOLECULES
    if frequent < 2:
        return False
    for letter in range(4):
        reads, molecules = divmod(ring[first + letter], 1 << _MOLECULE_BITS)
        for _ in range(FEWEST_MOLECULES - 1):
            molecules &= molecules - 1
        is_allele = molecules != 0 and (reads - FEWEST_MOLECULES + 0.5) * READS_PER_ERROR >= depth
        candidate["reads"][letter] = reads * is_allele
        alleles += is_allele
    return alleles >= 2
