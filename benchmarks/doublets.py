"""Doublets from genes, on real cells that are summed in pairs, beside Scrublet and scDblFinder."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites

_LINEAGES = {"MNP": "myeloid", "B": "B", "T_CD4": "T/NK", "T_CD8": "T/NK", "NK": "T/NK"}
_CELL_DEPTH, _PAIRS = 300, 160


def read_pbmc(folder: Path) -> tuple[sp.csr_array, np.ndarray, sp.csr_array]:
    """The cells, their lineages or "", and the empty droplets."""
    counts = sp.csr_array(scipy.io.mmread(folder / "raw" / "matrix.mtx.gz").T)
    barcodes = pd.read_csv(folder / "raw" / "barcodes.tsv.gz", header=None)[0].str[:16]
    types = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col=0)["Annotation"]
    depth = counts.sum(axis=1)
    cell = depth >= _CELL_DEPTH
    lineages = barcodes[cell].map(types).map(_LINEAGES).fillna("").to_numpy(str)
    return counts[cell], lineages, counts[~cell & (depth > 0)]


def with_pairs(
    cells: sp.csr_array, lineages: np.ndarray, seed: int, unlike: bool = False
) -> tuple[sp.csr_array, np.ndarray]:
    """The cells and sums of two, and whether each is "untouched", "like" or "unlike".

    Random pairs replace their cells, as in an experiment. With `unlike`, all pairs are of two
    lineages, and their cells stay too, as in most published tests.
    """
    order = np.random.default_rng(seed).permutation(len(lineages))
    pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
    one, other = lineages[pairs.T]
    differ = (one != other) & (one != "") & (other != "")
    chosen = np.flatnonzero(differ | (not unlike))[:_PAIRS]
    rest = order if unlike else np.setdiff1d(order, pairs[chosen])
    sums = cells[pairs[chosen, 0]] + cells[pairs[chosen, 1]]
    kinds = np.append(["untouched"] * len(rest), np.where(differ[chosen], "unlike", "like"))
    return sp.vstack([cells[rest], sums], format="csr"), kinds


def as_counts(cells: sp.csr_array, empties: sp.csr_array) -> Counts:
    """A raw matrix of genes, whose barcodes are its rows' numbers."""
    matrix = sp.vstack([cells, empties], format="csr").sorted_indices()
    n, ids = matrix.shape[0], tuple(map(str, range(matrix.shape[1])))
    rows = (
        matrix.indptr.astype("i8"),
        matrix.indices.astype("i4"),
        matrix.data.astype("i4")[:, None],
    )
    total = matrix.sum(axis=1).astype(np.int32)
    rna = ModalityCounts(no_molecules(n), FeatureCounts(ids, ids, *rows), total, None, "matrix")
    return Counts(np.array([b"%07d" % row for row in range(n)]), no_sites(), {"rna": rna})
