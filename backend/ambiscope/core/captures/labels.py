"""The groups that barcodes' prefixes and suffixes, or an h5ad's columns, divide droplets into."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from ambiscope.base.arrays import I32, Bytes
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.base.user_files.streams import damaged

UNLABELLED = "unlabelled"
_STORED = "counts/columns.npz"
_SEPARATORS = b"-_.:#|+ "
_SEPARATOR = re.compile(b"[%s]" % _SEPARATORS)
_SHAPE = np.frombuffer(bytes.maketrans(b"ACGT123456789", b"NNNN000000000"), np.uint8)
# In a barcode's shape, the barcode proper: bases, three wells, or an index such as BD's.
_CORES = (
    re.compile(rb"N{8,}(?:[-_+]N{6,})*"),
    re.compile(rb"0+_0+_0+(?=$|__s0)"),
    re.compile(rb"(?<![^-_.:#])0+$"),
)
_INDEX_DIGITS = 5
_WELL = re.compile(r"(.*[-_.])?[A-P]\d\d?([-_.].*)?")
# Combinatorial indexing has many wells, and few sequences in each part of its barcodes.
_MANY_WELLS, _PART_BASES, _MOST_PARTS = 12, 8, 384


@dataclass(frozen=True)
class Labels:
    source: str  # as a sentence names it
    names: tuple[str, ...]
    code: I32  # per barcode

    @classmethod
    def of(cls, source: str, texts: Bytes) -> Self:
        found, code = np.unique(texts, return_inverse=True)
        texts_ = [text.decode(errors="replace") or UNLABELLED for text in found.tolist()]
        names = sorted(set(texts_), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
        place = {name: number for number, name in enumerate(names)}
        return cls(source, tuple(names), np.array([place[t] for t in texts_], np.int32)[code])


def _letters(barcodes: Bytes) -> Any:
    return np.ascontiguousarray(barcodes).view(np.uint8).reshape(len(barcodes), -1)


def are_bare(barcodes: Bytes) -> bool:
    """Whether they are numbers, or alike around their bases: the quick answer for most runs."""
    letters = _letters(barcodes)
    if not (bases := _CORES[0].search(_SHAPE[letters[0]].tobytes())):
        return bool(np.strings.isdigit(barcodes).all())
    around = [*range(bases.start()), *range(bases.end(), letters.shape[1])]
    return all((letters[:, place] == letters[0, place]).all() for place in around)


@dataclass(frozen=True)
class Affixes:
    """Each barcode in three parts. Where none has a barcode proper, they are cut at separators."""

    prefix: Bytes
    core: Bytes
    suffix: Bytes
    sublibraries: bool  # the suffixes are Parse's, as in __s5

    @classmethod
    def of(cls, barcodes: Bytes) -> Self:
        each = _SHAPE[_letters(barcodes)].view(barcodes.dtype)[:, 0]
        shapes, kind = np.unique(each, return_inverse=True)
        commonest = shapes[np.bincount(kind).argmax()]
        if not (core := next((c for c in _CORES if c.search(commonest)), None)):
            words = [_SEPARATOR.split(barcode) for barcode in barcodes.tolist()]
            prefix, suffix = (np.array([own[end] for own in words], np.bytes_) for end in (0, -1))
            return cls(prefix, np.zeros(len(barcodes), "S1"), suffix, False)
        spans = [
            max((found.span() for found in core.finditer(shape)), key=_length, default=(0, 0))
            for shape in shapes.tolist()
        ]
        first, last = np.array(spans)[kind].T
        prefix, suffix = _cut(barcodes, 0 * first, first), _cut(barcodes, last, barcodes.itemsize)
        suffix[last == 0] = b""
        sublibraries = bool(np.strings.startswith(suffix, b"__s").all())
        prefix, suffix = (np.strings.strip(end, _SEPARATORS) for end in (prefix, suffix))
        return cls(prefix, _cut(barcodes, first, last), suffix, sublibraries)

    def labels(self, side: str) -> Labels:
        return Labels.of(f"the barcodes' {side}es", getattr(self, side))

    def likeliest(self) -> tuple[Labels, bool]:
        """By the end that makes more groups, or by both; and whether those are only wells."""
        by_prefix, by_suffix = self.labels("prefix"), self.labels("suffix")
        if self.sublibraries:
            return (by_prefix, False) if by_prefix.names[1:] else (by_suffix, True)
        best = max(by_prefix, by_suffix, key=lambda labels: len(labels.names))
        if len(np.unique(by_prefix.code.astype("i8") << 32 | by_suffix.code)) > len(best.names):
            both = np.strings.add(np.strings.add(self.prefix, b"_"), self.suffix)
            best = Labels.of("the barcodes' prefixes and suffixes", np.strings.strip(both, b"_"))
        return best, self._are_wells(best)

    def _are_wells(self, labels: Labels) -> bool:
        """Whether the labels are a part of a combinatorial index, whose cells share one soup."""
        core = self.core[self.core != b""]
        length = np.strings.str_len(core)
        if core[0].isdigit():
            return bool(np.median(length) < _INDEX_DIGITS)
        if len(labels.names) < _MANY_WELLS or core[0][:1].isdigit():
            return False
        ends = _cut(core, 0 * length, _PART_BASES), _cut(core, length - _PART_BASES, length)
        few_parts = all(len(np.unique(end)) <= min(_MOST_PARTS, len(end) / 2) for end in ends)
        return few_parts or all(map(_WELL.fullmatch, labels.names))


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


def lined_up(names: Bytes, columns: Mapping[str, Bytes], barcodes: Bytes) -> dict[str, Labels]:
    """A matrix's columns, for the barcodes of a run."""
    rows, found = match_barcodes(names, barcodes), {}
    for column, values in columns.items():
        texts = np.zeros(len(barcodes), values.dtype)
        texts[rows[rows >= 0]] = values[rows >= 0]
        found[column] = Labels.of(f"the column {column}", texts)
    return found


def save_columns(columns: Mapping[str, Labels], folder: Path) -> None:
    """Beside the counts, so that a new fit needs no h5ad."""
    if columns:
        arrays: dict[str, Any] = {"columns": list(columns)}
        for at, labels in enumerate(columns.values()):
            arrays |= {f"names{at}": labels.names, f"code{at}": labels.code}
        np.savez_compressed(folder / _STORED, **arrays)


def load_columns(folder: Path) -> tuple[Bytes, dict[str, Bytes]]:
    """The barcodes, and the columns that `save_columns` wrote."""
    if not (folder / _STORED).exists():
        return np.zeros(0, "S1"), {}
    try:
        barcodes = np.load(folder / "counts/barcodes.npy")
        with np.load(folder / _STORED) as stored:
            return barcodes, {
                name: np.strings.encode(stored[f"names{at}"], "utf-8")[
                    stored[f"code{at}"].reshape(barcodes.shape)
                ]
                for at, name in enumerate(stored["columns"].tolist())
            }
    except (OSError, ValueError, LookupError, EOFError, BadZipFile) as error:
        raise damaged(folder, f"its {_STORED} does not fit its barcodes") from error
