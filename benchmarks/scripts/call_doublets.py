"""Scrublet and scDblFinder with their defaults, on each matrix of cells by genes in a folder."""

import sys
import time
from pathlib import Path

import anndata
import pandas as pd
import scanpy
import scipy.sparse as sp
from pyscdblfinder import sc_dbl_finder


def scrublet(counts):
    cells = anndata.AnnData(counts.copy())
    scanpy.pp.scrublet(cells)
    return cells.obs["doublet_score"], cells.obs["predicted_doublet"]


def scdblfinder(counts):
    cells = sc_dbl_finder(counts.T, progress=False).real_cells()
    return cells["score"], cells["class"] == "doublet"


TOOLS = {"Scrublet": scrublet, "scDblFinder": scdblfinder}
for number, path in enumerate(sorted(Path(sys.argv[1]).glob("*.npz"))):
    counts, tables = sp.csr_matrix(sp.load_npz(path), dtype="float32"), []
    for tool, call in TOOLS.items():
        if not number:  # what is compiled or imported at the first call is not timed
            call(counts)
        started = time.process_time()
        score, called = call(counts)
        columns = {"score": score.to_numpy(), "called": called.to_numpy(), "tool": tool}
        tables.append(pd.DataFrame(columns).assign(seconds=time.process_time() - started))
    pd.concat(tables).to_csv(path.with_suffix(".tsv"), sep="\t", index=False)
