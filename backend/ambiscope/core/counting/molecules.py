"""Kernels that join rows into molecules, and turn finished molecules into counts and calls."""

import numpy as np

from ambiscope.base.arrays import I32, I64, U8, Array
from ambiscope.base.counts import ALT, AMBIGUOUS, OTHER, REF, SPLICED, UNNAMED, UNSPLICED
from ambiscope.core.counting.chromatin import CENTRE, CUTS_MASK, FLANK, FREE, MONO
from ambiscope.core.counting.overlaps import EXTENT_MASK, KEY_EXTENT, fragment_entry
from ambiscope.core.counting.rows import (
    CALL_ALLELE,
    CALL_SITE,
    END,
    ENTRY_BARCODE,
    ENTRY_FEATURE,
    EXONIC,
    FEATURE_MASK,
    INTRONIC,
    LAYER_BITS,
    LAYER_FULL,
    MITOCHONDRIAL,
    Record,
    join_features,
)
from ambiscope.core.inputs.bam_bytes import widen
from ambiscope.core.jit import inline, lean_kernel

# Columns of the table that has a row for each barcode. RNA has only the first two sums.
TOTAL, TOTAL_MITOCHONDRIAL, TOTAL_FREE, TOTAL_MONO, TOTAL_CENTRE, TOTAL_FLANK = range(6)
RNA_SUMS, ATAC_SUMS = 2, 6
LAST_ENTRY = -1  # follows the sums while molecules are being counted
_ACGT = int.from_bytes(b"ACGT", "little")
_MOST_VOTES = np.iinfo(np.uint16).max


@inline
def _join_votes(votes: Array, a: int, b: int) -> int:
    """Merge two lists into one, adding up the votes that are for the same site.

    A later read's sites are near the head of `a`, so the rest of a long list is never walked.
    """
    first = last = END
    while b != END:
        if a == END or votes[b]["site"] > votes[a]["site"]:
            chosen, b = b, votes[b]["next"]
        else:
            ours, theirs = votes[a], votes[b]
            if ours["site"] == theirs["site"]:
                for base in range(4):
                    count = widen(ours["count"][base]) + widen(theirs["count"][base])
                    ours["count"][base] = min(count, _MOST_VOTES)
                    ours["quality"][base] = max(ours["quality"][base], theirs["quality"][base])
                b = theirs["next"]
            chosen, a = a, ours["next"]
        if last == END:
            first = chosen
        else:
            votes[last]["next"] = chosen
        last = chosen
    votes[last]["next"] = a
    return first


def collapse_rows(rows: Array, votes: Array) -> Array:
    """Join each row, in order of start, to the molecule that reaches it. Works in place."""
    table = np.full(1 << (3 * len(rows)).bit_length(), END, np.int32)
    return rows[: _collapse(rows, votes, table)]


@lean_kernel
def _collapse(rows: Array, votes: Array, table: I32) -> int:
    mask = len(table) - 1
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        slot = row["key"] & mask
        while table[slot] != END and rows[table[slot]]["key"] != row["key"]:
            slot = (slot + 1) & mask
        if table[slot] != END:
            molecule = rows[table[slot]]
            together = molecule["start"] <= row["start"] <= molecule["reach"]
            if together and molecule["barcode"] == row["barcode"]:
                molecule["reach"] = max(molecule["reach"], row["reach"])
                molecule["marks"] |= row["marks"]
                molecule["feature"] = join_features(
                    widen(molecule["feature"]), widen(row["feature"])
                )
                if row["votes"] != END:
                    molecule["votes"] = _join_votes(
                        votes, widen(molecule["votes"]), widen(row["votes"])
                    )
                continue
        table[slot] = count
        rows[count] = row
        count += 1
    return count


@lean_kernel
def copy_rows(
    rows: Array, votes: Array, chosen: I64, to_rows: Array, to_votes: Array, n_votes: int
) -> int:
    """Copy the chosen rows, and their votes to `n_votes` onwards. Gives the new `n_votes`."""
    for i in range(len(chosen)):
        to_rows[i] = rows[chosen[i]]
        vote = to_rows[i]["votes"]
        if vote != END:
            to_rows[i]["votes"] = n_votes
        while vote != END:
            to_votes[n_votes] = votes[vote]
            vote = votes[vote]["next"]
            to_votes[n_votes]["next"] = END if vote == END else n_votes + 1
            n_votes += 1
    return n_votes


@inline
def _consensus(vote: Record, ref: U8, alt: U8) -> int:
    """The call of the commonest base, with its best Phred score; -1 in a tie."""
    best, tie = 0, False
    for base in range(1, 4):
        if vote["count"][base] >= vote["count"][best]:
            best, tie = base, vote["count"][base] == vote["count"][best]
    letter, site = (_ACGT >> 8 * best) & 255, widen(vote["site"])
    allele = REF if letter == ref[site] else ALT if letter == alt[site] else OTHER
    return -1 if tie else site << CALL_SITE | allele << CALL_ALLELE | widen(vote["quality"][best])


@inline
def add_to_totals(totals: I32, barcode: int, marks: int) -> None:
    totals[barcode, TOTAL] += 1
    totals[barcode, TOTAL_MITOCHONDRIAL] += (marks & MITOCHONDRIAL) != 0
    if totals.shape[1] > ATAC_SUMS:
        totals[barcode, TOTAL_FREE] += (marks >> FREE) & 1
        totals[barcode, TOTAL_MONO] += (marks >> MONO) & 1
        totals[barcode, TOTAL_CENTRE] += (marks >> CENTRE) & CUTS_MASK
        totals[barcode, TOTAL_FLANK] += (marks >> FLANK) & CUTS_MASK


@inline
def _add_to_entries(
    entries: I64, n_entries: int, totals: I32, barcode: int, feature: int, layer: int
) -> int:
    """Count a molecule for its feature, and give the new number of entries."""
    # A barcode's molecules in one feature come together, so most add to its last entry.
    entry = barcode << ENTRY_BARCODE | feature << ENTRY_FEATURE
    last, shift = widen(totals[barcode, LAST_ENTRY]), layer * LAYER_BITS
    if (
        last < n_entries
        and (entries[last] ^ entry) >> ENTRY_FEATURE == 0
        and (entries[last] >> shift) & LAYER_FULL != LAYER_FULL
    ):
        entries[last] += 1 << shift
        return n_entries
    entries[n_entries] = entry | 1 << shift
    totals[barcode, LAST_ENTRY] = n_entries
    return n_entries + 1


@lean_kernel
def finish(
    rows: Array,
    votes: Array,
    ref: U8,
    alt: U8,
    layered: bool,
    open_places: tuple[int, int],
    held_places: tuple[int, int],
    totals: I32,
    batches: tuple[I64, Array, I64],
    sizes: I64,
    kept: I64,
    held: I64,
) -> tuple[int, int]:
    """Count the molecules that are complete, adding to the `sizes` of entries, molecules and calls.

    One whose reach is in the open places may yet grow, and is listed in `kept`. One whose start is
    in the held places may be part of another, and is listed in `held`. Gives the lists' lengths.
    """
    entries, molecules, calls = batches
    n_entries, n_molecules, n_calls = sizes[0], sizes[1], sizes[2]
    n_kept = n_held = 0
    for i in range(len(rows)):
        row = rows[i]
        if open_places[0] <= row["reach"] <= open_places[1]:
            kept[n_kept] = i
            n_kept += 1
            continue
        if held_places[0] <= row["start"] <= held_places[1]:
            held[n_held] = i
            n_held += 1
            continue
        barcode, feature = widen(row["barcode"]), max(widen(row["feature"]), UNNAMED)
        add_to_totals(totals, barcode, widen(row["marks"]))
        layer = 0
        if feature >= 0 and layered:
            marks = row["marks"] & (EXONIC | INTRONIC)
            layer = SPLICED if marks == EXONIC else UNSPLICED if marks == INTRONIC else AMBIGUOUS
            n_entries = _add_to_entries(entries, n_entries, totals, barcode, feature, layer)
        elif feature >= 0:
            extent = (row["key"] >> KEY_EXTENT) & EXTENT_MASK
            entries[n_entries] = fragment_entry(barcode, feature, extent)
            n_entries += 1
        first_call, vote = n_calls, row["votes"]
        while vote != END:
            calls[n_calls] = _consensus(votes[vote], ref, alt)
            n_calls += calls[n_calls] >= 0
            vote = votes[vote]["next"]
        for low in range(first_call, (first_call + n_calls) >> 1):  # calls ascend
            high = first_call + n_calls - 1 - low
            calls[low], calls[high] = calls[high], calls[low]
        if n_calls > first_call:
            molecule = molecules[n_molecules]
            molecule["barcode"], molecule["feature"] = barcode, feature
            molecule["n_calls"], molecule["layer"] = n_calls - first_call, layer
            n_molecules += 1
    sizes[0], sizes[1], sizes[2] = n_entries, n_molecules, n_calls
    return n_kept, n_held


@lean_kernel
def renumber_entries(entries: I64, barcodes: I32, features: I32) -> None:
    for i in range(len(entries)):
        barcode = widen(barcodes[entries[i] >> ENTRY_BARCODE])
        feature = widen(features[(entries[i] >> ENTRY_FEATURE) & FEATURE_MASK])
        counts = entries[i] & ((1 << ENTRY_FEATURE) - 1)
        entries[i] = barcode << ENTRY_BARCODE | feature << ENTRY_FEATURE | counts
