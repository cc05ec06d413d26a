"""The kernel that turns BAM records into rows: one for each read that passes."""

from ambiscope.base.arrays import I64, U8, Array
from ambiscope.base.chromatin import END_SHIFT, START_SHIFT
from ambiscope.base.counts import OUTSIDE, UNNAMED
from ambiscope.core.counting.chromatin import cut_marks, length_marks
from ambiscope.core.counting.cigar import follow_cigar, fragment_of
from ambiscope.core.counting.names import Names, expect, fingerprint, mix, number_of
from ambiscope.core.counting.overlaps import KEY_EXTENT, extent_of
from ambiscope.core.counting.prefetch import AHEAD
from ambiscope.core.counting.rows import END, MAX_FRAGMENT, MAX_GAP, MITOCHONDRIAL, Record
from ambiscope.core.counting.scan_state import (
    GENES_FROM_TAGS,
    GENES_FROM_TRACK,
    PEAKS,
    SENSE,
    UNSTRANDED,
    Lookup,
)
from ambiscope.core.counting.tags import (
    DIGITS_ROOM,
    FEATURE_BARCODE,
    GENE_NAME,
    UMI,
    barcode_in,
    find_tags,
    gene_in,
    has_low_support,
    is_rescued,
    rescue,
    text_in,
)
from ambiscope.core.counting.tracks import most_overlapped, seek
from ambiscope.core.inputs.alignments.bam_records import (
    CONTIG,
    FLAG,
    MAPQ,
    MAX_RECORD,
    N_BASES,
    NAME,
    NOT_PRIMARY,
    PAIRED,
    POSITION,
    REVERSE,
    SECOND_MATE,
    UNMAPPED,
    tags_start,
)
from ambiscope.core.inputs.alignments.read_names import PLAIN, labels_in_name
from ambiscope.core.inputs.bam_bytes import load_i32, load_u8, load_u16
from ambiscope.core.jit import inline, lean_kernel

# What becomes of a read: the first of these that applies.
FATES = (
    *("unmapped", "not_primary", "low_mapq", "feature_barcode", "no_barcode", "no_umi"),
    *("low_support", "no_fragment", "excluded", "used"),
)
_UNMAPPED, _NOT_PRIMARY, _LOW_MAPQ, _FEATURE_BARCODE, _NO_BARCODE, _NO_UMI = range(6)
_LOW_SUPPORT, _NO_FRAGMENT, _EXCLUDED, _USED = range(6, 10)
# Why the kernel stopped. These follow the fates, so that one number can be either.
NEEDS_DATA, ROWS_FULL, NAMES_FULL, DAMAGED, UNSORTED, TOO_LARGE = range(10, 16)


@lean_kernel
def scan_reads(
    data: U8,
    size: int,
    states: Array,
    lookup: Lookup,
    found: I64,
    names: tuple[Names, Names],
    rows: Array,
    votes: Array,
    fates: I64,
) -> int:
    """Add a row for each passing read from `state["at"]` to `size`. Gives the reason for stopping.

    A record that could not be finished is met again by the next call.
    """
    state, status = states[0], NEEDS_DATA
    while state["at"] + NAME <= size:
        end = state["at"] + 4 + load_i32(data, state["at"])
        if end - state["at"] > MAX_RECORD:
            return TOO_LARGE
        if end > size:
            break
        fate = _scan_read(data, end, state, lookup, found, names, rows, votes)
        if fate > _USED:
            status = fate
            break
        fates[fate] += 1
        state["at"] = end
        # A barcode that is a number was written out where the next one will be.
        n = state["n_waiting"]
        if n == AHEAD or (n and state["waiting"][n - 1, 1] < DIGITS_ROOM):
            _number_barcodes(data, state, names[0], rows)
    _number_barcodes(data, state, names[0], rows)
    return status


@inline
def _number_barcodes(data: U8, state: Record, barcodes: Names, rows: Array) -> None:
    """Several at a time, since their table is too large for the cache and must be fetched."""
    waiting, n = state["waiting"], state["n_waiting"]
    for i in range(n):
        name = waiting[i, 1], waiting[i, 2]
        rows[state["n_rows"] - n + i]["barcode"] = number_of(
            barcodes, waiting[i, 0], data, name, (0, 0)
        )
    state["n_waiting"] = 0


@inline
def _scan_read(
    data: U8,
    end: int,
    state: Record,
    lookup: Lookup,
    found: I64,
    names: tuple[Names, Names],
    rows: Array,
    votes: Array,
) -> int:
    at = state["at"]
    tags = tags_start(data, at, len(lookup.contigs))
    if tags < 0:
        return DAMAGED
    flag = load_u16(data, at + FLAG)
    contig_index, position = load_i32(data, at + CONTIG), load_i32(data, at + POSITION)
    if flag & UNMAPPED or contig_index < 0 or position < 0:
        return _UNMAPPED
    place = contig_index << 32 | position
    if place < state["last"]:
        return UNSORTED
    state["first"], state["last"] = min(state["first"], place), place
    fate = _USED
    if flag & NOT_PRIMARY:
        fate = _NOT_PRIMARY
    elif load_u8(data, at + MAPQ) < state["min_mapq"]:
        fate = _LOW_MAPQ
    if fate != _USED and (not state["rescues"] or flag & state["never_rescued"]):
        return fate
    state["n_bases"] = load_i32(data, at + N_BASES)
    if state["n_rows"] == len(rows) or state["n_votes"] + state["n_bases"] > len(votes):
        return ROWS_FULL

    filled = find_tags(data, tags, end, lookup.tag_slots, state["enough_tags"], found)
    if filled < 0:
        return DAMAGED
    if fate != _USED:
        filled = rescue(data, filled, found)
        if not is_rescued(data, filled, found):
            return fate
    contig = lookup.contigs[contig_index]
    if (filled >> FEATURE_BARCODE) & 1 or contig["is_oligo"]:
        return _FEATURE_BARCODE
    umi = umi_end = 0
    if state["naming"] == PLAIN:
        name, name_end = barcode_in(data, filled, found, state["zero_is_missing"])
    else:
        name, name_end, umi, umi_end = labels_in_name(data, at, state["naming"])
    if name == name_end:
        return _NO_BARCODE
    barcode_key = fingerprint(data, name, name_end, name_end - name)
    feature, marks, chromatin = OUTSIDE, 0, 0
    if state["by_umi"]:
        if not state["umi_in_name"]:
            umi, umi_end = text_in(data, filled, found, UMI)
        if umi == umi_end:
            return _NO_UMI
        if has_low_support(data, filled, found):
            return _LOW_SUPPORT
        key = fingerprint(data, umi, umi_end, barcode_key)
    else:
        left, right, fragment = fragment_of(data, at, flag)
        if left == right:
            return _NO_FRAGMENT
        key = mix(barcode_key ^ fragment) & ((1 << KEY_EXTENT) - 1)
        if flag & PAIRED and not contig["marks"] & MITOCHONDRIAL:
            key |= extent_of(left + START_SHIFT, right + END_SHIFT) << KEY_EXTENT
        lane = contig["excluded"]
        if lane >= 0:
            near = seek(lookup.excluded.ends, state["excluded"], lane + left + 1)
            state["excluded"] = near
            if most_overlapped(lookup.excluded, near, lane + left, lane + right) != OUTSIDE:
                return _EXCLUDED
        lane = contig["features"]
        if lane >= 0 and state["features"] == PEAKS:
            near = seek(lookup.features.ends, state["stretch"][0], lane + left + 1)
            state["stretch"][0] = near
            feature = most_overlapped(lookup.features, near, lane + left, lane + right)
        if not contig["marks"] & MITOCHONDRIAL:
            chromatin = _chromatin_marks(lookup, state, contig["tss"], left, right, flag)

    barcodes, genes = names
    if not expect(barcodes, barcode_key, name_end - name):
        return NAMES_FULL
    waiting, n = state["waiting"], state["n_waiting"]
    waiting[n, 0], waiting[n, 1], waiting[n, 2] = barcode_key, name, name_end
    reverse = ((flag & REVERSE) != 0) != ((flag & SECOND_MATE) != 0)
    lane = -1
    if state["features"] == GENES_FROM_TAGS:
        name, name_end, marks, in_gene = gene_in(data, filled, found, reverse)
        feature = UNNAMED if in_gene else OUTSIDE
        if name < name_end:
            gene_key = fingerprint(data, name, name_end, name_end - name)
            alias = text_in(data, filled, found, GENE_NAME)
            feature = number_of(genes, gene_key, data, (name, name_end), alias)
            if feature < 0:
                return NAMES_FULL
    elif state["features"] == GENES_FROM_TRACK and contig["features"] >= 0:
        on_minus = state["strand"] != UNSTRANDED and reverse == (state["strand"] == SENSE)
        lane = contig["features"] + (on_minus << 32)

    read_end, first_vote, gene, gene_marks = follow_cigar(data, at, lane, lookup, votes, state)
    if read_end < 0:
        return DAMAGED
    state["rescued"] = is_rescued(data, filled, found)
    if state["rescued"]:  # it is counted, but its bases may be a paralogue's
        first_vote = END
    if lane >= 0:
        feature, marks = gene, gene_marks
    reach = read_end + MAX_GAP if state["by_umi"] else position + MAX_FRAGMENT
    row = rows[state["n_rows"]]
    row["key"], row["feature"], row["votes"] = key, feature, first_vote
    row["start"], row["reach"] = contig["shared"] + position, contig["shared"] + reach
    row["marks"] = contig["marks"] | chromatin | (marks if feature >= 0 else 0)
    state["n_rows"] += 1
    state["n_waiting"] += 1
    contig["used"] = 1
    return _USED


@inline
def _chromatin_marks(
    lookup: Lookup, state: Record, lane: int, left: int, right: int, flag: int
) -> int:
    """An unpaired read shows one cut, at its 5' end, and no length."""
    start, end = left + START_SHIFT, right + END_SHIFT
    marks = length_marks(end - start) if flag & PAIRED else 0
    if lane >= 0:
        first, state["tss"] = cut_marks(lookup.tss, state["tss"], lane + start)
        last, _ = cut_marks(lookup.tss, state["tss"], lane + end - 1)
        marks += first + last if flag & PAIRED else last if flag & REVERSE else first
    return marks
