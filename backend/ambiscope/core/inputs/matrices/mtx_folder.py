"""The folders that hold a Matrix Market file with its barcodes and features."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse

from ambiscope.base.arrays import Bytes
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.base.user_files.mtx_folders import MtxFiles, mtx_files
from ambiscope.base.user_files.tables import cell, find_column, read_rows, read_table
from ambiscope.core.inputs.matrices.mtx import read_barcode_lines, read_mtx
from ambiscope.core.inputs.matrices.stored import StoredMatrix, not_a_matrix

# The barcodes, and the features' ids, names, types and tags.
_Labels = tuple[Bytes, list[str], list[str], list[str] | None, dict[str, list[str]]]


def read_mtx_folder(folder: Path) -> StoredMatrix:
    files = mtx_files(entry.name for entry in folder.iterdir())
    if files is None:
        raise not_a_matrix(folder, "the folder lacks a matrix, its barcodes or its features")
    read_labels = _parse_labels if files.maker == "Parse" else _listed_labels
    barcodes, ids, names, types, tags = read_labels(folder, files)
    shape, by_barcode = (len(ids), len(barcodes)), files.maker != "10x"
    first, *others = (read_mtx(folder / name, shape, by_barcode) for name in files.matrices)
    stored = StoredMatrix(barcodes, ids, names, types, sum(others, first), tags=tags)
    return _with_splicing_summed(stored) if files.maker == "alevin-fry" else stored


def _listed_labels(folder: Path, files: MtxFiles) -> _Labels:
    barcodes = read_barcode_lines(folder / files.barcodes)
    features = read_rows(folder / files.features, separators="\t")
    if "peaks.bed" in files.features:
        ids = [f"{row[0]}:{cell(row, 1)}-{cell(row, 2)}" for row in features]
        return barcodes, ids, ids, None, {}
    names = [cell(row, 1) or row[0] for row in features]
    if files.feature_names:
        names = [row[0] for row in read_rows(folder / files.feature_names, separators="\t")]
    types = [row[2] for row in features] if all(cell(row, 2) for row in features) else None
    tags = {"interval": list(map(_interval, features))} if any(map(_is_placed, features)) else {}
    return barcodes, [row[0] for row in features], names, types, tags


def _is_placed(row: list[str]) -> bool:
    """Cell Ranger ARC adds a feature's contig, start and end."""
    return bool(cell(row, 3)) and cell(row, 4).isdigit() and cell(row, 5).isdigit()


def _interval(row: list[str]) -> str:
    return f"{row[3]}:{row[4]}-{row[5]}" if _is_placed(row) else "NA"


def _parse_labels(folder: Path, files: MtxFiles) -> _Labels:
    (barcodes,) = _columns(folder / files.barcodes, "bc_wells")
    ids, names = _columns(folder / files.features, "gene_id", "gene_name")
    names = [name or gene for gene, name in zip(ids, names, strict=True)]
    return as_bytes(barcodes), ids, names, None, {}


def _columns(path: Path, *titles: str) -> list[list[str]]:
    header, rows = read_table(path, *titles)
    places = [at for title in titles if (at := find_column(header, title)) is not None]
    if len(places) < len(titles):
        raise not_a_matrix(path, f"its header does not have {' and '.join(titles)}")
    return [[row[at] for row in rows] for at in places]


def _with_splicing_summed(stored: StoredMatrix) -> StoredMatrix:
    """alevin-fry's USA mode lists the genes three times: spliced, unspliced and ambiguous."""
    genes = stored.ids[: len(stored.ids) // 3]
    if stored.ids != [gene + end for end in ("", "-U", "-A") for gene in genes]:
        return stored
    adding = scipy.sparse.vstack([scipy.sparse.eye_array(len(genes), dtype=np.int8)] * 3, "csr")
    return replace(stored, ids=genes, names=genes, types=None, tags={}, rows=stored.rows @ adding)
