import numpy as np
import pandas as pd
import pytest

from ambiscope.base.errors import InputError
from ambiscope.base.profiles import load_profiles
from ambiscope.qc import features
from ambiscope.qc.review import Review
from tests.qc.features import FEATURES


@pytest.mark.parametrize("block", [997, 10**6])
@pytest.mark.parametrize(("name", "m", "index"), [("=1+1", "rna", 1), ("ATAC39", "atac", 39)])
def test_a_features_bars_are_its_means_by_cell_type(run, monkeypatch, block, name, m, index):
    monkeypatch.setattr(features, "_BLOCK", block)
    review = Review(run).cut(max_rho_rna=0.2, max_rho_atac=0.3)
    data = review.anndata()
    first = FEATURES * (m == "atac")
    counts = data.X.toarray()[:, first : first + FEATURES]
    share = load_profiles(run.folder)[m].soup[index]
    cells = pd.DataFrame(
        {
            "observed": counts[:, index],
            "expected ambient": counts.sum(axis=1) * data.obs[f"rho_{m}"] * share,
            "after correction": counts[:, index] // 2,
        }
    )
    figure = review.feature(name)
    means = cells.groupby(data.obs["cluster"], observed=True).mean()
    assert list(figure.layout.xaxis.ticktext) == list(means.index)
    assert [bar.name for bar in figure.data] == list(means)
    for bar in figure.data:
        assert list(bar.y) == pytest.approx(list(means[bar.name]), abs=1e-4)


def test_the_soups_top_genes_are_split_by_their_source(run):
    profiles, figure = load_profiles(run.folder)["rna"], Review(run).figure("soup_rna")
    top = np.argsort(-profiles.soup)[: features.TOP_FEATURES]
    assert [bar.name for bar in figure.data] == list(profiles.groups)
    for bar, source, own in zip(figure.data, profiles.sources, profiles.own, strict=True):
        assert list(bar.x) == pytest.approx(source * own[top], abs=1e-6)
    assert "B cell, at 70%" in figure.layout.title.subtitle.text


def test_an_unknown_feature_is_refused(run_of):
    for shape in ("both", "cellsnp"):
        with pytest.raises(InputError, match="no gene or peak"):
            Review(run_of(shape)).feature("HBB")


def test_clusters_count_for_the_cell_types_that_were_given_later(run, tmp_path):
    table = run.droplets.dropna(subset="cluster")
    types = table["cluster"].map({"T cell": "killer", "NK": "killer", "B cell": "B"})
    table.assign(cell_type=types)[["barcode", "cell_type"]].to_csv(tmp_path / "t.csv", index=False)
    by_type = Review(run, cell_types=tmp_path / "t.csv").figure("soup_rna").data
    t_cell, _, nk = Review(run).figure("soup_rna").data
    assert [bar.name for bar in by_type] == ["B", "killer"]
    assert by_type[1].x == pytest.approx(np.add(t_cell.x, nk.x), abs=1e-6)
