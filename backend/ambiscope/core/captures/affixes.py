"""What stands before and after the barcode proper, and the groups that it makes."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ambiscope.base.arrays import Bytes
from ambiscope.core.captures.labels import CaptureLabels

_SEPARATORS = b"-_.:#|+ "
_SEPARATOR = re.compile(b"[%s]" % _SEPARATORS)
# A barcode's shape has N for each base and 0 for each digit.
_SHAPE = np.frombuffer(bytes.maketrans(b"ACGT123456789", b"NNNN000000000"), np.uint8)
_BASES = re.compile(rb"N{8,}(?:[-_+]N{6,})*")
# Without bases: Parse's three wells, or an index such as BD's, at the end or else at the start.
_NUMBERS = (
    re.compile(rb"0+_0+_0+(?=$|__s0)"),
    re.compile(rb"^00+_00+_00+(?=[-_.])"),
    re.compile(rb"(?<![^-_.:#])0+$"),
    re.compile(rb"^0+(?=[-_.])"),
)
_SAMPLED = 5_000  # barcodes, by which one of these is chosen
_INDEX_DIGITS = 5  # in most of BD's indexes. Shorter numbers count wells
_WELL, _FIRST_ROWS = re.compile(r"(?:.*[-_.])?([A-P])\d\d?(?:[-_.].*)?"), set("ABCD")
# Combinatorial indexing uses a row of a plate or more. Each part of its barcodes has about eight
# bases, and no more sequences than the largest plate has wells.
_MANY_WELLS, _PART_BASES, _MOST_PARTS = 12, 8, 384
# In a Flex barcode, the droplet's 16 bases are followed by one of 16 probe barcodes of 8.
_FLEX_BASES, _PROBE_BASES, _PROBES = 24, 8, 16


def _letters(barcodes: Bytes) -> Any:
    return np.ascontiguousarray(barcodes).view(np.uint8).reshape(len(barcodes), -1)


def are_bare(barcodes: Bytes) -> bool:
    """Whether they are numbers, or alike around their bases: the quick answer for most runs."""
    letters = _letters(barcodes)
    if not (bases := _BASES.search(_SHAPE[letters[0]].tobytes())):
        return bool(np.strings.isdigit(barcodes).all())
    end = bases.end() - _PROBE_BASES * (len(bases[0]) == _FLEX_BASES)
    around = [*range(bases.start()), *range(end, letters.shape[1])]
    return all((letters[:, place] == letters[0, place]).all() for place in around)


def n_bases(barcode: bytes) -> int:
    found = _BASES.search(barcode.translate(_SHAPE.tobytes()))
    return len(found[0]) if found else 0


@dataclass(frozen=True)
class Affixes:
    """Each barcode in three parts. Where none has a barcode proper, they are cut at separators."""

    prefix: Bytes
    core: Bytes
    suffix: Bytes
    sublibraries: bool  # the suffixes start with Parse's, as in __s5

    @classmethod
    def of(cls, barcodes: Bytes) -> Self:
        if not (pattern := _core_pattern(barcodes[:: 1 + len(barcodes) // _SAMPLED])):
            words = [_SEPARATOR.split(barcode) for barcode in barcodes.tolist()]
            prefix, suffix = (np.array([own[end] for own in words], np.bytes_) for end in (0, -1))
            return cls(prefix, np.zeros(len(barcodes), "S1"), suffix, False)
        first, last = _spans(barcodes, pattern)
        if _have_probes(_cut(barcodes, first, last)):
            last = last - _PROBE_BASES
        prefix, suffix = _cut(barcodes, 0 * first, first), _cut(barcodes, last, barcodes.itemsize)
        suffix[last == 0] = b""
        sublibraries = bool(np.strings.startswith(suffix, b"__s").all())
        prefix, suffix = (np.strings.strip(end, _SEPARATORS) for end in (prefix, suffix))
        return cls(prefix, _cut(barcodes, first, last), suffix, sublibraries)

    def labels(self, side: str) -> CaptureLabels:
        return CaptureLabels.of(f"the barcodes' {side}es", getattr(self, side))

    def likeliest(self) -> tuple[CaptureLabels, bool]:
        """By the end that makes more groups, or by both; and whether those are only wells."""
        by_prefix, by_suffix = self.labels("prefix"), self.labels("suffix")
        if self.sublibraries:
            after = np.strings.lstrip(np.strings.lstrip(self.suffix, b"s"), b"0123456789")
            by_rest = CaptureLabels.of(by_suffix.source, np.strings.lstrip(after, _SEPARATORS))
            best = max(by_prefix, by_rest, key=lambda labels: len(labels.names))
            return (best, False) if best.names[1:] else (by_suffix, True)
        best = max(by_prefix, by_suffix, key=lambda labels: len(labels.names))
        if by_prefix.n_crossed(by_suffix) > len(best.names):
            both = np.strings.add(np.strings.add(self.prefix, b"_"), self.suffix)
            best = CaptureLabels.of(
                "the barcodes' prefixes and suffixes", np.strings.strip(both, b"_")
            )
        return best, self._are_wells(best)

    def _are_wells(self, labels: CaptureLabels) -> bool:
        """Whether the labels are a part of a combinatorial index, whose cells share one soup."""
        core = self.core[self.core != b""]
        length = np.strings.str_len(core)
        if core[0].isdigit():
            return bool(np.median(length) < _INDEX_DIGITS)
        if len(labels.names) < _MANY_WELLS or core[0][:1].isdigit():
            return False
        # Patients P1 to P12 are spelled like wells, but do not fill a plate's rows.
        wells = [_WELL.fullmatch(name) for name in labels.names]
        if all(wells) and {well[1] for well in wells if well} >= _FIRST_ROWS:
            return True
        return _are_few(core, 0 * length) and _are_few(core, length - _PART_BASES)


def only_mark_repeats(barcodes: Bytes, labels: CaptureLabels) -> bool:
    """Whether the smaller groups are barcodes of the largest with a number added, as by anndata's
    `obs_names_make_unique` or R's `make.unique`. Only where all repeat does it give the capture."""
    sizes = np.bincount(labels.code)
    rest = barcodes[labels.code != sizes.argmax()]
    stems = np.strings.rstrip(np.strings.rstrip(rest, b"0123456789"), _SEPARATORS)
    return bool(sizes.min() < sizes.max() and ((stems != rest) & np.isin(stems, barcodes)).all())


def _core_pattern(sample: Bytes) -> re.Pattern[bytes] | None:
    """Bases if most have them. Otherwise the numbers that best tell the barcodes apart."""

    def cores(pattern: re.Pattern[bytes]) -> Bytes:
        found = _cut(sample, *_spans(sample, pattern))
        return found[found != b""] if 2 * np.count_nonzero(found) > len(found) else found[:0]

    if len(cores(_BASES)):
        return _BASES
    best = max(_NUMBERS, key=lambda pattern: len(np.unique(cores(pattern))))
    return best if len(cores(best)) else None


def _spans(barcodes: Bytes, pattern: re.Pattern[bytes]) -> Any:
    """[start | end, barcode]: the longest match in its shape."""
    each = _SHAPE[_letters(barcodes)].view(barcodes.dtype)[:, 0]
    shapes, kind = np.unique(each, return_inverse=True)
    spans = [
        max((found.span() for found in pattern.finditer(shape)), key=_length, default=(0, 0))
        for shape in shapes.tolist()
    ]
    return np.array(spans)[kind].T


def _have_probes(core: Bytes) -> bool:
    """Each Flex probe barcode marks a sample, and also the soup that comes from it."""
    length = np.strings.str_len(core)
    if (length != _FLEX_BASES).any() or _are_few(core, 0 * length):
        return False
    return len(np.unique(_cut(core, length - _PROBE_BASES, length))) <= _PROBES


def _are_few(core: Bytes, start: Any) -> bool:
    """Whether the bases from `start` are a well's, and so repeat."""
    return len(np.unique(_cut(core, start, start + _PART_BASES))) <= min(_MOST_PARTS, len(core) / 2)


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]


def _cut(texts: Bytes, first: Any, last: Any) -> Bytes:
    letters = _letters(texts)
    cut, width = np.zeros_like(letters), letters.shape[1] + 1
    spans = np.maximum(first, 0) * width + np.minimum(last, width - 1)
    for span in np.unique(spans).tolist():
        (start, end), rows = divmod(span, width), spans == span
        cut[rows, : end - start] = letters[rows, start:end]
    return np.asarray(cut.view(texts.dtype)[:, 0])
