"""Clusters of one library, on made-up and on real cells."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import ambiscope
from ambiscope.base.profiles import load_profiles
from ambiscope.core.cell_types import find_types
from ambiscope.core.cell_types.components import find_components
from ambiscope.core.sparse import CountMatrix


def matrix(dense):
    return CountMatrix.from_scipy(sparse.csr_matrix(dense))


def cells(rng, profiles, sizes):
    kind = np.repeat(np.arange(len(sizes)), sizes)
    own = profiles[kind] * rng.gamma(4, 1, (len(kind), profiles.shape[1]))
    depth = rng.lognormal(7, 0.7, (len(kind), 1))
    return matrix(rng.poisson(own / own.sum(axis=1, keepdims=True) * depth)), kind


def test_one_type_is_one_cluster_and_a_rare_type_is_found():
    rng = np.random.default_rng(0)
    profiles = rng.lognormal(0, 1.5, 500) * rng.lognormal(0, 0.7, (3, 500))
    counts, _ = cells(rng, profiles, [600])
    assert set(find_types(counts, [], "rna").assign(counts)) == {0}
    counts, kind = cells(rng, profiles, [500, 300, 20])
    types = find_types(counts, [], "rna")
    others, kind = cells(rng, profiles, [50, 50, 50])
    assert adjusted_rand_score(kind, types.assign(others)) > 0.9
    assert list(types.assign(matrix(np.zeros((1, 500))))) == [-1]
    assert set(find_types(cells(rng, profiles, [3])[0], [], "rna").assign(counts)) == {0}


@pytest.mark.parametrize(("n_cells", "n_genes"), [(700, 500), (700, 40), (100, 500)])
def test_the_components_are_those_of_a_dense_decomposition(n_cells, n_genes):
    rng = np.random.default_rng(3)
    rates = rng.lognormal(0, 0.4, (n_cells, 6)) @ rng.lognormal(-2, 1, (6, n_genes))
    counts = rng.poisson(rates)
    found = find_components(matrix(counts), "rna")
    depth = counts.sum(axis=1, keepdims=True)
    logged = np.log1p(counts / depth * np.median(depth))[:, found.features]
    standard = np.minimum(logged / logged.std(axis=0), 10)
    standard -= standard.mean(axis=0)
    n_axes = found.axes.shape[1]
    exact = np.linalg.svd(standard, compute_uv=False)[:n_axes]
    np.testing.assert_allclose(found.axes.T @ found.axes, np.eye(n_axes), atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(standard @ found.axes, axis=0), exact, rtol=0.01)


def test_a_run_of_real_blood_cells_has_their_published_types(public_data, tmp_path):
    folder = public_data / "pbmc4k"
    run = ambiscope.run(matrix=folder / "raw", out=tmp_path / "run", threads=1)
    found = run.droplets.query("call == 'singlet'").set_index("barcode")["cluster"]
    published = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col=0).loc[found.index]
    assert adjusted_rand_score(published["Cluster"], found) > 0.85
    assert pd.crosstab(found, published["Annotation"]).max(axis=1).sum() > 0.95 * len(found)
    profiles = load_profiles(run.folder)["rna"]
    assert list(found.value_counts()[list(profiles.groups)]) == list(found.value_counts())
    cd20 = run.counts.modalities["rna"].features.names.index("MS4A1")
    b_cells = found == profiles.groups[profiles.own[:, cd20].argmax()]
    assert published["Annotation"][b_cells].mode()[0] == "B"


def test_peaks_fall_into_types_and_not_into_depths():
    rng = np.random.default_rng(1)
    profiles = rng.lognormal(0, 0.7, 4000) * rng.lognormal(0, 0.6, (4, 4000))
    counts, kind = cells(rng, profiles, [150] * 4)
    assert adjusted_rand_score(kind, find_types(counts, [], "atac").assign(counts)) > 0.95
    counts, _ = cells(rng, profiles, [600])
    assert set(find_types(counts, [], "atac").assign(counts)) == {0}


def test_a_few_cells_in_two_batches_are_still_clustered():
    rng = np.random.default_rng(2)
    counts, kind = cells(rng, rng.lognormal(0, 1.5, (2, 300)), [10, 10])
    found = find_types(counts, [np.arange(20) % 2], "rna").assign(counts)
    assert adjusted_rand_score(kind, found) == 1
