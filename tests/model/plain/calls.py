"""The calls as one table, with their errors, their order and their linkage blocks."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from ambiscope.base.counts import ALT, OTHER, OUTSIDE
from ambiscope.core.model.params import LEAST_BASE_ERROR, LINKAGE_REACH, SITE_CAP

LONGEST_HISTORY = 15


def call_table(counts, used, reads):
    """A row for each base that `reads` chooses. Sites are numbered among those in use, else -1."""
    number = np.where(used, np.cumsum(used) - 1, -1)
    tables = []
    for m, (name, modality) in enumerate(counts.modalities.items()):
        molecules = modality.molecules
        barcode = np.repeat(np.arange(len(counts.barcodes)), np.diff(molecules.start))
        molecule = np.repeat(np.arange(len(barcode)), np.diff(molecules.call_start))
        outside = molecules.feature[molecule] == OUTSIDE
        table = pd.DataFrame(
            {
                "modality": m,
                "barcode": barcode[molecule],
                "molecule": molecule,
                "site": number[molecules.site],
                "allele": molecules.allele.astype(int),
                "quality": molecules.quality.astype(int),
                "alt_is_first": (counts.sites.alt < counts.sites.ref)[molecules.site],
            }
        )
        chosen = {"intra": ~outside, "inter": outside, "all": outside | ~outside}[reads[name]]
        tables.append(table[chosen])
    return pd.concat(tables, ignore_index=True)


def base_errors(bases):
    """Equation 3, for each Phred score, from one modality's bases."""
    stated = 10 ** (-np.arange(256) / 10) / 4
    wrong = np.bincount(bases.quality[bases.allele == OTHER], minlength=256)
    chances = 2 * np.bincount(bases.quality, minlength=256)
    missed = max(0, (wrong - chances * stated).sum() / (chances.sum() + SITE_CAP))
    error = (wrong + 1) / (chances + 1 / (stated + missed)) if wrong.any() else stated
    return np.clip(error, LEAST_BASE_ERROR, 0.25)


def p_call(allele, error, fraction):
    """Equation 2."""
    return error + (1 - 2 * error) * np.where(allele == ALT, fraction, 1 - fraction)


def histories(calls):
    """For each call, those before it, h and y of equation 6."""
    groups = defaultdict(list)
    for row, key in enumerate(zip(calls.modality, calls.barcode, calls.site, strict=True)):
        groups[key].append(row)
    allele, alt_is_first = calls.allele.tolist(), calls.alt_is_first.tolist()
    before, alts = np.zeros((2, len(calls)), int)
    for rows in groups.values():
        ranked = []
        for b in (0, 1):
            same = [row for row in rows if allele[row] == b]
            for r, row in enumerate(same):
                ranked.append(((r + 0.5) / len(same), b != alt_is_first[row], row))
        y = 0
        for h, (_, _, row) in enumerate(sorted(ranked)):
            before[row], alts[row] = h, y
            y += allele[row]
    scaled = alts * LONGEST_HISTORY / np.maximum(before, LONGEST_HISTORY)
    nearest = np.where(alt_is_first, np.floor(scaled + 0.5), np.ceil(scaled - 0.5))
    return before, np.minimum(before, LONGEST_HISTORY), nearest


def linkage_blocks(sites, used, given):
    """For each site in use, the first of its block. `given` is [site in use, donor, copies]."""
    contig, position = sites.contig[used], sites.position[used]
    known, copies = given.any(axis=2), given.argmax(axis=2)
    block = np.arange(len(position))
    for first in range(len(block)):
        if block[first] != first:
            continue
        for v in range(first + 1, len(block)):
            if contig[v] != contig[first] or position[v] - position[first] > LINKAGE_REACH:
                break
            both = known[first] & known[v]
            here, there = copies[first, both], copies[v, both]
            if block[v] == v and ((here == there).all() or (here == 2 - there).all()):
                block[v] = first
    return block


def redundant(calls, block):
    """Whether a call is at another site of its block than the one its droplet is judged on."""
    keys = list(zip(calls.modality, calls.barcode, calls.site, strict=True))
    depth, best = Counter(keys), {}
    for m, d, v in sorted(depth):
        if depth[m, d, v] > depth[m, d, best.setdefault((m, d, block[v]), v)]:
            best[m, d, block[v]] = v
    return np.array([best[m, d, block[v]] != v for m, d, v in keys])
