"""Turning a record's sample columns into genotype probabilities.

Every line ends in a newline, at which each scan of a value stops.
"""

import math

from ambiscope.base.arrays import F64, I32, I64, U8
from ambiscope.base.counts import CERTAIN
from ambiscope.core.inputs.vcf.record_kernel import (
    COMMA,
    DOT,
    NINE,
    SEMICOLON,
    TAB,
    UPPER_CASE,
    ZERO,
    next_tab,
    word,
    word_at,
)
from ambiscope.core.jit import inline, lean_kernel

# FORMAT fields, from the best to the last resort.
FIELDS = ("GP", "HDS", "DS", "PL", "GL", "GT")
GP, HDS, DS, PL, GL, GT, NO_FIELD = range(7)
FIELD_WORDS = tuple(word(name.encode()) for name in FIELDS)
R2, DR2, INFO = map(word, (b"R2", b"DR2", b"INFO"))
PLUS, MINUS, SLASH, COLON, EQUALS, E, BAR = b"+-/:=E|"
NOT_GIVEN, NOT_CALLED = -1, -2
# Marks a donor's site that two records disagree on. No real probabilities add up to three.
CONFLICT = 1


@inline
def _number(text: U8, start: int) -> tuple[float, int]:
    """A decimal number, or NaN, and where it ends."""
    i = start + (text[start] == MINUS)
    value, scale, digits, in_fraction = 0.0, 1.0, 0, False
    while ZERO <= text[i] <= NINE or text[i] == DOT:
        if text[i] == DOT:
            in_fraction = True
        else:
            value = value * 10 + (text[i] - ZERO)
            scale *= 10 if in_fraction else 1
            digits += 1
        i += 1
    if text[i] & UPPER_CASE == E:
        sign = -1.0 if text[i + 1] == MINUS else 1.0
        i += 1 + ((text[i + 1] == MINUS) | (text[i + 1] == PLUS))
        exponent = 0.0
        while ZERO <= text[i] <= NINE:
            exponent = exponent * 10 + (text[i] - ZERO)
            i += 1
        value *= math.exp(sign * exponent * math.log(10.0))
    if digits == 0:
        return math.nan, i
    return (-value if text[start] == MINUS else value) / scale, i


@inline
def _imputation_quality(text: U8, start: int, stop: int) -> float:
    key_at = start
    for i in range(start, stop):
        if text[i] == SEMICOLON:
            key_at = i + 1
        elif text[i] == EQUALS:
            key = word_at(text, key_at, i)
            if (key == R2) | (key == DR2) | (key == INFO):
                return _number(text, i + 1)[0]
    return math.nan


@inline
def _hard_call(text: U8, start: int) -> tuple[int, int]:
    """ALT copies out of two, or NOT_CALLED; and the ploidy."""
    i = start + ((text[start] == SLASH) | (text[start] == BAR))
    copies, ploidy = 0, 0
    while True:
        if not ZERO <= text[i] <= ZERO + 1 or ZERO <= text[i + 1] <= NINE or ploidy == 2:
            return NOT_CALLED, 2
        copies += text[i] - ZERO
        ploidy += 1
        if (text[i + 1] != SLASH) & (text[i + 1] != BAR):
            return (copies if ploidy == 2 else 2 * copies), ploidy
        i += 2


@inline
def _weights(text: U8, start: int, field: int, ploidy: int, weight: F64) -> bool:
    """Fill in the relative weight of each genotype, if the field's values make sense."""
    i, found = start, 0
    while found < 3:
        weight[found], i = _number(text, i)
        found += 1
        if text[i] != COMMA:
            break
        i += 1
    a, b, c = weight[0], weight[1], weight[2]
    if field == HDS:  # each haplotype's chance of ALT
        if found == 1 or math.isnan(b):
            weight[0], weight[1], weight[2] = 1 - a, 0.0, a
            return bool(0 <= a <= 1)
        weight[0], weight[1], weight[2] = (1 - a) * (1 - b), a + b - 2 * a * b, a * b
        return bool((found == 2) & (0 <= a <= 1) & (0 <= b <= 1))
    if field == DS:
        share = a if (ploidy == 1) & (a <= 1) else a / 2
        b = 0.0 if ploidy == 1 else 1 - abs(2 * share - 1)
        weight[0], weight[1], weight[2] = 1 - share - b / 2, b, share - b / 2
        return bool(0 <= share <= 1)
    if found < 2:
        return False
    haploid = (found == 2) | (ploidy == 1) & (field != GP)
    if haploid:
        c = b
    if field != GP or max(a, max(b, c)) > 1.01:  # VCF 4.1 and 4.2 define GP in Phred
        scale = math.log(10.0) * (1.0 if field == GL else -0.1)
        top = max(a * scale, max(b * scale, c * scale))
        a, b, c = math.exp(a * scale - top), math.exp(b * scale - top), math.exp(c * scale - top)
    weight[0], weight[1], weight[2] = a, 0.0 if haploid else b, c
    return bool((a >= 0) & (b >= 0) & (c >= 0) & (a + b + c > 0))


@inline
def _best_field(text: U8, value_at: I64, weight: F64) -> int:
    """Fill in one sample's weights from its best field, and name that field."""
    call, ploidy = NOT_GIVEN, 2
    if value_at[GT] >= 0:
        call, ploidy = _hard_call(text, value_at[GT])
    for field in range(GT):
        likelihood = field >= PL
        if value_at[field] < 0 or likelihood & (call == NOT_CALLED):
            continue
        if not _weights(text, value_at[field], field, ploidy, weight):
            continue
        if weight[0] == weight[2] and abs(weight[1] - weight[0]) * (ploidy - 1) < 0.002:
            if call <= 0:
                return NO_FIELD  # no evidence at all, which GATK writes as 0/0
        # A call against its own likelihoods was refined with more than the reads.
        elif not likelihood or call < 0 or weight[call] == 1:
            return field
    if call < 0:
        return NO_FIELD
    weight[0], weight[1], weight[2] = call == 0, call == 1, call == 2
    return GT


@lean_kernel
def parse_genotypes(
    text: U8,
    info_at: I64,
    stop_at: I64,
    column_of_sample: I32,
    field_of_slot: I64,
    value_at: I64,
    weight: F64,
    quality: F64,
    probability: U8,
    field_uses: I64,
) -> int:
    """Fill `quality` and `probability` for each record; give the first broken one, or -1.

    `field_of_slot`, `value_at` and `weight` are scratch space.
    """
    for record in range(len(info_at)):
        stop = stop_at[record]
        i = next_tab(text, info_at[record], stop)
        quality[record] = _imputation_quality(text, info_at[record], i)
        slots = 0
        while i < stop and (slots == 0 or text[i] == COLON):
            key_at = i = i + 1
            while i < stop and text[i] != COLON and text[i] != TAB:
                i += 1
            key = word_at(text, key_at, i)
            if slots == len(field_of_slot):
                return record
            field_of_slot[slots] = NO_FIELD
            for field in range(NO_FIELD):
                if key == FIELD_WORDS[field]:
                    field_of_slot[slots] = field
            slots += 1
        for sample in range(len(column_of_sample)):
            if i >= stop:
                return record
            column = column_of_sample[sample]
            if column < 0:
                i = next_tab(text, i + 1, stop)
                continue
            for field in range(NO_FIELD):
                value_at[field] = -1
            slot = 0
            while i < stop and (slot == 0 or text[i] == COLON):
                i += 1
                if slot < slots:
                    value_at[field_of_slot[slot]] = i
                slot += 1
                while i < stop and text[i] != COLON and text[i] != TAB:
                    i += 1
            best = _best_field(text, value_at, weight)
            field_uses[best] += 1
            if best != NO_FIELD:
                scale = CERTAIN / (weight[0] + weight[1] + weight[2])
                for copies in range(3):
                    probability[record, column, copies] = int(weight[copies] * scale + 0.5)
        if i < stop:
            return record
    return -1


@inline
def likeliest(a: int, b: int, c: int) -> int:
    return 0 if (a >= b) & (a >= c) else 1 if b >= c else 2


@lean_kernel
def place_genotypes(
    found: U8, first: I64, last: I64, swapped: U8, donors: I32, probability: U8, repeats: I64
) -> None:
    """Copy each record to its sites, and count per donor the repeats that agree and disagree."""
    for record in range(len(found)):
        for site in range(first[record], last[record]):
            for column in range(len(donors)):
                donor = donors[column]
                a = found[record, column, 2 * swapped[record]]
                b = found[record, column, 1]
                c = found[record, column, 2 - 2 * swapped[record]]
                x, y, z = (
                    probability[site, donor, 0],
                    probability[site, donor, 1],
                    probability[site, donor, 2],
                )
                if (a | b | c) == 0 or (x | y | z) == CONFLICT:
                    continue
                if (x | y | z) != 0:
                    differs = likeliest(a, b, c) != likeliest(x, y, z)
                    repeats[donor, 1 if differs else 0] += 1
                    if not differs:
                        continue
                    a = b = c = CONFLICT
                probability[site, donor, 0] = a
                probability[site, donor, 1] = b
                probability[site, donor, 2] = c
