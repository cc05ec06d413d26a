"""CellSweep with its defaults. Arguments: a raw mtx folder, a table of cells, a folder, threads."""

import sys
from importlib import import_module
from pathlib import Path

import anndata
import pandas as pd
import scipy.io

raw, cells, out = map(Path, sys.argv[1:4])
barcodes = pd.read_csv(raw / "barcodes.tsv.gz", header=None)[0].to_numpy()
clusters = pd.read_csv(cells, sep="\t", index_col="barcode", dtype=str)["cluster"].reindex(barcodes)
obs = pd.DataFrame({"celltype": clusters.fillna("Empty Droplet"), "is_empty": clusters.isna()})
data = anndata.AnnData(scipy.io.mmread(raw / "matrix.mtx.gz").T.tocsr(), obs)
denoise = import_module("cellsweep.model").denoise
found = denoise(data, str(out / "corrected.h5ad"), threads=int(sys.argv[4]), quiet=True)
found.obs["contamination_fraction"].rename("rho_rna").rename_axis("barcode").to_csv(out / "rho.csv")
