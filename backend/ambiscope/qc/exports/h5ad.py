"""The kept droplets as AnnData: all features side by side, as scanpy reads a 10x file."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import write_elem
from anndata.utils import make_index_unique
from scipy import sparse

from ambiscope.base.arrays import F32, I64
from ambiscope.base.corrected import CORRECTED_H5, FEATURE_TYPES, open_corrected
from ambiscope.base.counts import AMBIGUOUS, MODALITIES, SPLICED, UNSPLICED, FeatureCounts
from ambiscope.base.hdf5 import new_hdf5
from ambiscope.base.progress import Progress, silent
from ambiscope.base.surface import ANTIBODY_TYPE
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.exports.growing import GrowingAnnData
from ambiscope.qc.listing import droplet_table
from ambiscope.qc.matrices import (
    antibodies_of,
    as_matrix,
    corrected_antibodies,
    corrected_rows,
    features_of,
    read_corrected,
    rows_among,
)
from ambiscope.qc.selection import Selection

_SPLICING = {"spliced": SPLICED, "unspliced": UNSPLICED, "ambiguous": AMBIGUOUS}
_BLOCK_ENTRIES = 1 << 20

_Features = dict[str, FeatureCounts]  # by type


def _features(selection: Selection) -> _Features:
    droplets = selection.droplets
    antibodies = antibodies_of(droplets.counts)
    modalities = droplets.features or (() if antibodies else droplets.modalities or MODALITIES)
    features = {FEATURE_TYPES[m]: features_of(droplets, m) for m in modalities}
    return features | ({ANTIBODY_TYPE: antibodies} if antibodies else {})


def _obs(selection: Selection) -> pd.DataFrame:
    """In types that every reader of h5ad knows, and without the columns that the run lacks."""
    droplets = selection.droplets
    obs = droplet_table(selection, selection.rows).set_index("barcode")
    lacking = [name for name in droplets.frame.columns if name in obs and not droplets.has(name)]
    obs = obs.drop(columns=["kept", "reason", *lacking])
    obs = obs.astype(dict.fromkeys(obs.select_dtypes(object), "category"))
    return obs.astype({n: float if obs[n].hasnans else int for n in obs.select_dtypes("Int64")})


def _annotations(selection: Selection) -> dict[str, Any]:
    var = pd.concat(
        pd.DataFrame({"gene_ids": f.ids, "feature_types": kind}, index=list(f.names))
        for kind, f in _features(selection).items()
    )
    return {
        "obs": _obs(selection),
        "var": var.set_axis(make_index_unique(var.index)).astype({"feature_types": "category"}),
        "uns": {"ambiscope_cutoffs": selection.cutoffs.model_dump_json()},
    }


def _maps(selection: Selection) -> dict[str, F32]:
    maps = selection.droplets.maps
    return {"X_map" if each.file else "X_umap": each.points[selection.rows] for each in maps}


def _corrected_columns(matrix: Any, droplets: Droplets, features: _Features) -> I64:
    """For each feature of corrected.h5, its column here, or -1.

    A modality with no molecule in a tested droplet is not corrected, and so not in that file.
    """
    types = matrix["features/feature_type"][:]
    columns, first = np.full(len(types), -1), 0
    for kind, each in features.items():
        own = np.flatnonzero(types == kind.encode())
        if kind == ANTIBODY_TYPE and droplets.counts:
            own = corrected_antibodies(matrix, droplets.counts)
        columns[own] = first + np.arange(len(own))
        first += len(each.ids)
    return columns


def _corrected(block: sparse.csr_matrix, columns: I64, width: int) -> sparse.csr_matrix:
    if (columns < 0).any():
        block, columns = block[:, columns >= 0], columns[columns >= 0]
    indices = columns.astype(np.int32)[block.indices]
    return sparse.csr_matrix((block.data, indices, block.indptr), (block.shape[0], width))


def _blocks(selection: Selection, progress: Progress) -> Iterator[dict[str, sparse.csr_matrix]]:
    """X and the layers, for a few droplets at a time: all at once can take gigabytes."""
    droplets, features = selection.droplets, _features(selection)
    genes = droplets.features.get("rna")
    counted = rows_among(droplets.counted, droplets.barcodes)
    entries = np.cumsum(sum(np.diff(each.start)[counted] for each in features.values()))
    ends = np.flatnonzero(np.diff(entries[selection.rows] // _BLOCK_ENTRIES)) + 1
    with ExitStack() as stack:
        matrix = None
        if (droplets.run.folder / CORRECTED_H5).exists():
            matrix = stack.enter_context(open_corrected(droplets.run.folder))
            places = corrected_rows(droplets, matrix["barcodes"][:])
            columns = _corrected_columns(matrix, droplets, features)
        for number, rows in enumerate(np.split(selection.rows, ends)):
            progress("Writing counts", number / (len(ends) + 1))
            parts = [as_matrix(each, counted[rows]) for each in features.values()]
            block: dict[str, Any] = {"X": sparse.hstack(parts, "csr")}
            if genes and genes.counts.shape[1] == len(_SPLICING):
                for name, layer in _SPLICING.items():
                    block[name] = as_matrix(genes, counted[rows], layer)
                    block[name].resize(block["X"].shape)
            if matrix is not None:
                block["corrected"] = _corrected(
                    read_corrected(matrix, places[rows]), columns, block["X"].shape[1]
                )
            yield block


def to_anndata(selection: Selection) -> Any:
    blocks = list(_blocks(selection, silent))
    layers = {name: sparse.vstack([each[name] for each in blocks], "csr") for name in blocks[0]}
    return AnnData(layers.pop("X"), layers=layers, obsm=_maps(selection), **_annotations(selection))


def write_h5ad(selection: Selection, path: Path, progress: Progress) -> None:
    blocks = _blocks(selection, progress)
    with new_hdf5(path) as (file, check_disk):
        first = next(blocks)
        data = GrowingAnnData(file, check_disk, first["X"].shape[1], sorted(first.keys() - {"X"}))
        data.annotate(**_annotations(selection))
        write_elem(file, "obsm", _maps(selection))
        for block in chain([first], blocks):
            data.append(block)
        data.finish()
