"""Clusters of one library, on made-up and on real cells."""

import numpy as np
import pandas as pd
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score

from ambiscope.core.cell_types import find_types


def cells(rng, profiles, sizes):
    kind = np.repeat(np.arange(len(sizes)), sizes)
    own = profiles[kind] * rng.gamma(4, 1, (len(kind), profiles.shape[1]))
    depth = rng.lognormal(7, 0.7, (len(kind), 1))
    return sparse.csr_matrix(rng.poisson(own / own.sum(axis=1, keepdims=True) * depth)), kind


def test_one_type_is_one_cluster_and_a_rare_type_is_found():
    rng = np.random.default_rng(0)
    profiles = rng.lognormal(0, 1.5, 500) * rng.lognormal(0, 0.7, (3, 500))
    counts, _ = cells(rng, profiles, [600])
    assert set(find_types(counts, [], "rna").assign(counts)) == {0}
    counts, kind = cells(rng, profiles, [500, 300, 20])
    types = find_types(counts, [], "rna")
    others, kind = cells(rng, profiles, [50, 50, 50])
    assert adjusted_rand_score(kind, types.assign(others)) > 0.9
    assert list(types.assign(sparse.csr_matrix((1, 500)))) == [-1]
    assert set(find_types(counts[:3], [], "rna").assign(counts)) == {0}


def test_real_blood_cells_fall_into_their_published_types(public_data):
    folder = public_data / "pbmc4k"
    published = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col=0)
    (matrix,), (barcodes,) = (list((folder / "raw").glob(f"{n}*")) for n in ("matrix", "barcodes"))
    names = pd.Index(pd.read_csv(barcodes, header=None)[0].str.removesuffix("-1"))
    published = published[published.index.isin(names)]
    counts = sparse.csr_matrix(io.mmread(matrix).T)[names.get_indexer(published.index)]
    found = find_types(counts, [], "rna").assign(counts)
    assert adjusted_rand_score(published["Cluster"], found) > 0.8
    assert pd.crosstab(found, published["Annotation"]).max(axis=1).sum() > 0.95 * len(found)
