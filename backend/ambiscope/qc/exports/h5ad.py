"""The kept droplets as AnnData: genes and peaks side by side, as scanpy reads a 10x file."""

from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from ambiscope.base.corrected import CORRECTED_H5, FEATURE_TYPES, load_corrected
from ambiscope.base.counts import AMBIGUOUS, SPLICED, UNSPLICED
from ambiscope.qc.listing import droplet_table
from ambiscope.qc.matrices import as_matrix, corrected_rows, count_matrix, features_of
from ambiscope.qc.selection import Selection

_SPLICING = {"spliced": SPLICED, "unspliced": UNSPLICED, "ambiguous": AMBIGUOUS}


def _obs(selection: Selection) -> pd.DataFrame:
    """In types that every reader of h5ad knows, and without the columns that the run lacks."""
    droplets = selection.droplets
    obs = droplet_table(selection, selection.rows).set_index("barcode")
    lacking = [name for name in droplets.frame.columns if name in obs and not droplets.has(name)]
    obs = obs.drop(columns=["kept", "reason", *lacking])
    obs = obs.astype(dict.fromkeys(obs.select_dtypes(object), "category"))
    return obs.astype({n: float if obs[n].hasnans else int for n in obs.select_dtypes("Int64")})


def to_anndata(selection: Selection) -> Any:
    droplets, rows = selection.droplets, selection.rows
    features = {m: features_of(droplets, m) for m in droplets.features or droplets.modalities}
    var = pd.concat(
        pd.DataFrame({"gene_ids": f.ids, "feature_types": FEATURE_TYPES[m]}, index=list(f.names))
        for m, f in features.items()
    )
    data = AnnData(
        sparse.hstack([count_matrix(droplets, m, rows) for m in features], "csr"),
        obs=_obs(selection),
        var=var.set_axis(make_index_unique(var.index)),
        uns={"ambiscope_cutoffs": selection.cutoffs.model_dump_json()},
    )
    if "rna" in features and features["rna"].counts.shape[1] == len(_SPLICING):
        for name, layer in _SPLICING.items():
            genes = count_matrix(droplets, "rna", rows, layer)
            genes.resize(data.shape)
            data.layers[name] = genes
    if (droplets.run.folder / CORRECTED_H5).exists():
        barcodes, corrected = load_corrected(droplets.run.folder)
        places = corrected_rows(droplets, barcodes)[rows]
        parts = [as_matrix(corrected[m], places) for m in features]
        data.layers["corrected"] = sparse.hstack(parts, "csr")
    return data


def write_h5ad(selection: Selection, path: Path) -> None:
    to_anndata(selection).write_h5ad(path, compression="gzip", compression_opts=1)
