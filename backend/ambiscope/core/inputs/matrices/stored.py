"""A matrix as its file has it, and the counts that it stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ambiscope.base import limits, spill
from ambiscope.base.arrays import I32, Array, Bool, Bytes, starts_of
from ambiscope.base.counts import Counts, FeatureCounts, Modality, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.surface import ANTIBODY_TYPE, HASHTAG_TYPE
from ambiscope.core.inputs.annotations.intervals import PEAK_NAME
from ambiscope.core.inputs.contigs import is_mitochondrial
from ambiscope.core.inputs.cut_sites import with_unit

SparseRows = Any  # scipy.sparse.csr_array

_MITOCHONDRIAL_GENE = re.compile(r"(^|_)mt[-:]", re.IGNORECASE)
_MODALITY_OF_TYPE: dict[str, Modality] = {t.feature_type.lower(): m for m, t in TRAITS.items()}
_LARGEST_COUNT = 2**31 - 1


@dataclass(frozen=True)
class StoredMatrix:
    barcodes: Bytes
    ids: list[str]
    names: list[str]
    types: list[str] | None
    rows: SparseRows  # barcodes by features
    corrected: bool = False
    tags: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Matrix:
    counts: Counts  # with no sites and no molecules
    n_listed: int  # barcodes in the file, with or without counts
    corrected: bool  # written by CellBender


def not_a_matrix(path: Path, detail: str) -> InputError:
    return InputError(
        "not_a_matrix",
        path,
        f"It cannot be read as a matrix: {detail}.",
        "Give a 10x .h5, an .h5ad, or the folder that holds an .mtx file and its two lists.",
    )


def require_size(path: Path, barcodes: int, features: int, entries: int) -> None:
    remedy = "Give one library at a time."
    limits.within(barcodes, limits.BARCODES, "barcodes", path, remedy)
    limits.within(features, limits.FEATURES, "features", path, remedy)
    limits.within(entries, limits.MATRIX_ENTRIES, "entries", path, remedy)


def are_counts(values: Array) -> bool:
    return all(_are_counts(values[block]) for block in spill.blocks(len(values)))


def _are_counts(values: Array) -> bool:
    if values.dtype.kind not in "iuf" or not 0 <= values.min() <= values.max() < _LARGEST_COUNT:
        return False
    return values.dtype.kind != "f" or bool((values == values.astype(np.int32)).all())


def whole_counts(values: Array, path: Path) -> I32:
    if not are_counts(values):
        raise InputError(
            "matrix_normalised",
            path,
            "Its values are not whole counts, so it has been normalised, scaled or corrected.",
            "Give the raw counts. In an h5ad they may be in a layer called counts.",
        )
    return (
        values
        if values.dtype == np.int32
        else spill.converted(values, partial(np.asarray, dtype=np.int32))
    )


def sorted_order(barcodes: Bytes, path: Path) -> Array | None:
    """The order that sorts distinct barcodes; None where they are sorted already."""
    if (barcodes[1:] > barcodes[:-1]).all():
        return None
    order = np.argsort(barcodes)
    repeated = np.flatnonzero(barcodes[order][1:] == barcodes[order][:-1])
    if len(repeated):
        raise InputError(
            "barcode_repeated",
            path,
            f"{barcodes[order[repeated[0]]].decode(errors='replace')} is listed twice.",
            "Give one library at a time.",
        )
    return order


def features_of(
    stored: StoredMatrix, rows: SparseRows, keep: Bool, **more_tags: list[str]
) -> FeatureCounts:
    chosen = np.flatnonzero(keep).tolist()
    ids, names = (tuple(text[i] for i in chosen) for text in (stored.ids, stored.names))
    tags = {tag: tuple(text[i] for i in chosen) for tag, text in (stored.tags | more_tags).items()}
    if not (keep.all() and all(b.has_canonical_format and b.data.all() for _, b in _blocks(rows))):
        rows = _tidied(rows, chosen)
    start, feature = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    tags = {tag: text for tag, text in tags.items() if any(text)}
    return FeatureCounts(ids, names, start, feature, rows.data.reshape(-1, 1), tags=tags)


def _blocks(rows: SparseRows) -> Iterator[tuple[slice, SparseRows]]:
    """Some rows at a time, since scipy would bring a spilled matrix into memory."""
    for some, starts, items in spill.row_blocks(rows.indptr):
        arrays = rows.data[items], rows.indices[items], starts
        yield some, type(rows)(arrays, shape=(len(starts) - 1, rows.shape[1]))


def _tidied(rows: SparseRows, columns: list[int]) -> SparseRows:
    """Those columns, ascending in each row, with no zeros and none twice."""
    data, indices = (spill.room(rows.data.shape, np.int32) for _ in range(2))
    starts = np.zeros_like(rows.indptr)
    for some, block in _blocks(rows):
        kept = block[:, columns] if len(columns) < rows.shape[1] else block.copy()
        kept.eliminate_zeros()
        kept.sum_duplicates()
        starts[1:][some] = starts[some.start] + kept.indptr[1:]
        items = slice(starts[some.start], starts[some.stop])
        data[items], indices[items] = kept.data, kept.indices
    arrays = spill.finished(data, starts[-1]), spill.finished(indices, starts[-1]), starts
    return type(rows)(arrays, shape=(rows.shape[0], len(columns)))


def _modality_counts(
    stored: StoredMatrix, rows: SparseRows, keep: Bool, modality: Modality
) -> ModalityCounts:
    features = features_of(stored, rows, keep)
    ids, names = features.ids, features.names
    if TRAITS[modality].features == "peaks":
        contigs = [peak[1] if (peak := PEAK_NAME.fullmatch(name)) else "" for name in ids]
        mitochondria = set(filter(is_mitochondrial, set(contigs)))
        on_mitochondria = [contig in mitochondria for contig in contigs]
    else:
        on_mitochondria = [bool(_MITOCHONDRIAL_GENE.search(name)) for name in names]
    weights = np.zeros((2, len(keep)), np.int32)
    weights[0, keep], weights[1, keep] = 1, on_mitochondria
    total, mitochondrial = (
        np.concatenate([block @ each for _, block in _blocks(rows)]) if each.any() else None
        for each in weights
    )
    counts = ModalityCounts(no_molecules(rows.shape[0]), features, total, mitochondrial, "matrix")
    return with_unit(counts) if TRAITS[modality].features == "peaks" else counts


def _type_by_id(name: str) -> str:
    is_peak = PEAK_NAME.fullmatch(name) and (":" in name or name.startswith("chr"))
    return "Peaks" if is_peak else "Gene Expression"


def checked_types(path: Path, stored: StoredMatrix) -> list[str]:
    """Of its features, once its parts are seen to fit together."""
    rows, ids = stored.rows, stored.ids
    if rows.shape != (len(stored.barcodes), len(ids)) or len(stored.names) != len(ids):
        raise not_a_matrix(
            path,
            f"it lists {len(stored.barcodes):,} barcodes and {len(ids):,} features, but has counts "
            f"for {rows.shape[0]:,} and {rows.shape[1]:,}",
        )
    types = stored.types or [_type_by_id(name) for name in ids]
    for tag, text in ({"type": types} | stored.tags).items():
        if len(text) != len(ids):
            raise not_a_matrix(path, f"some features have no {tag}")
    return types


def as_counts(path: Path, stored: StoredMatrix) -> Matrix:
    rows, ids, types = stored.rows, stored.ids, checked_types(path, stored)
    rows.data = whole_counts(rows.data, path)
    totals = np.zeros(rows.shape[0], np.int64)
    for some, starts, items in spill.row_blocks(rows.indptr):
        totals[some] = np.diff(starts_of(rows.data[items])[starts])
    largest = totals.max(initial=0)
    limits.within(largest, _LARGEST_COUNT, "counts in a barcode", path, "Give raw counts.")

    filled = totals > 0
    barcodes = stored.barcodes[filled]
    # Dropping empty rows moves no entry, so the large arrays are shared. Their zeros go later.
    starts = np.append(rows.indptr[:-1][filled], rows.indptr[-1:])
    starts[0] = 0
    rows = type(rows)((rows.data, rows.indices, starts), shape=(len(barcodes), len(ids)))
    if (order := sorted_order(barcodes, path)) is not None:
        barcodes, rows = barcodes[order], rows[order]

    kinds, kind_of = np.unique(types, return_inverse=True)
    modality_of = [_MODALITY_OF_TYPE.get(kind.lower()) for kind in kinds]
    modalities = {
        modality: _modality_counts(
            stored, rows, np.array([m == modality for m in modality_of])[kind_of], modality
        )
        for modality in _MODALITY_OF_TYPE.values()
        if modality in modality_of
    }
    if not (modalities or {ANTIBODY_TYPE, HASHTAG_TYPE} & set(kinds)) or not len(barcodes):
        raise InputError(
            "matrix_empty",
            path,
            f"It has no counts of genes or peaks (feature types: {', '.join(kinds[:5])}).",
            "Give the gene expression or peak matrix.",
        )
    others = np.array([m is None for m in modality_of])[kind_of]
    unmodelled = features_of(stored, rows, others, feature_type=types) if others.any() else None
    counts = Counts(barcodes, no_sites(), modalities, unmodelled)
    return Matrix(counts, len(stored.barcodes), stored.corrected)
