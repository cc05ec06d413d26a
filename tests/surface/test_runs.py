"""Whole runs on a hashed CITE-seq pool, and what is made of them."""

import json
import zipfile

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.cli import main
from ambiscope.core.simulation import read_truth, simulate
from ambiscope.qc.integrity import check_run
from tests.study.test_study import read_multiome
from tests.surface.pools import SMALL
from tests.surface.real import corrected_table

NAMES = {"HTO1": "A0", "HTO2": "<b>B", "HTO3": "=C", "HTO4": "A7"}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hashed")
    scenario = SMALL.but(
        nuclei=400, depth=1500, donors=3, hashtags=4, antibodies=16, aggregates=0.02
    )
    simulate(scenario.but(sites_only=True), 2, folder / "pool")
    pd.Series(NAMES, name="sample").rename_axis("hashtag").to_csv(folder / "samples.csv")
    return folder


@pytest.fixture(scope="module")
def run(pool):
    table = pool / "samples.csv"
    return ambiscope.run(folder=pool / "pool", pool_size=3, hashtag_table=table, out=pool / "run")


def test_tags_name_the_learned_donors(pool, run):
    check_run(run)
    assert set(run.donors.donor) == {"A0/A7", "<b>B", "=C"}
    truth = read_truth(pool / "pool").set_index("barcode")
    cells = run.droplets.query("call == 'singlet'").set_index("barcode")
    assert (cells["sample"] == truth["sample"][cells.index].map(NAMES)).mean() > 0.95


def test_samples_filter_and_export_like_donors(run, tmp_path):
    flags = ["--exclude-samples", "A7", "--max-aggregate", "0", "--max-rho-adt", "0.3"]
    result = CliRunner().invoke(main, ["filter", str(run.folder), *flags])
    assert result.exit_code == 0, result.output
    kept = run.droplets.query("call == 'singlet' and sample != 'A7' and rho_adt <= 0.3")
    kept = kept[kept["aggregate"] == 0]
    assert result.stdout.split() == kept.barcode.tolist()
    review = ambiscope.Review(run.folder).cut(
        exclude_samples=["A7"], max_aggregate=0, max_rho_adt=0.3
    )
    assert {group.name: group.kept for group in review.tally.samples}["A7"] == 0
    with zipfile.ZipFile(review.export("barcodes_by_sample.zip", tmp_path / "a.zip")) as archive:
        assert (
            archive.read("A0.txt").decode().split() == kept.query("sample == 'A0'").barcode.tolist()
        )

    cells = anndata.read_h5ad(review.export("filtered.h5ad", tmp_path / "a.h5ad"))
    adt = cells[:, cells.var.feature_types == "Antibody Capture"]
    assert list(adt.var_names) == [f"CD{g + 1}" for g in range(16)]
    corrected = corrected_table(run.folder).loc[cells.obs_names, cells.var_names]
    assert (cells.layers["corrected"].toarray() == corrected.to_numpy()).all()
    removed = 1 - adt.layers["corrected"].sum(axis=1).A1 / adt.X.sum(axis=1).A1
    assert np.abs(removed - cells.obs.rho_adt).mean() < 0.01


def test_the_figures_keep_names_as_text(run):
    figures = ambiscope.Review(run.folder).figures()
    expected = {
        "hashtag_counts",
        "hashtag_staining",
        "hashtags_by_donor",
        "rho_adt",
        "antibody_soup",
    }
    assert expected <= figures.keys()
    assert not any("<b>B" in json.dumps(figures[name].to_dict(), default=str) for name in expected)


@pytest.mark.parametrize("role", ["hashtags", "antibodies"])
def test_a_run_of_one_kind_alone_can_be_reviewed_and_fitted_again(role, pool, tmp_path):
    run = ambiscope.run(**{role: pool / "pool/raw_feature_bc_matrix.h5"}, out=tmp_path / "run")
    check_run(run)
    truth = read_truth(pool / "pool").set_index("barcode")
    called = truth.index.isin(run.droplets.query("call == 'singlet'").barcode)
    assert (truth.kind[called] == "empty").mean() < 0.15
    stained = truth.rho_adt < 0.5 if role == "antibodies" else truth.stained.astype(bool)
    assert called[(truth.kind == "singlet") & stained].mean() > 0.9
    assert "cells_from_surface" in [alert.code for alert in run.summary.alerts]
    review = ambiscope.Review(run.folder)
    for file in review.exports:
        review.export(file, tmp_path / file)
    again = ambiscope.run(counts=run.folder, out=tmp_path / "again")
    pd.testing.assert_frame_equal(again.droplets, run.droplets)


def test_each_capture_has_its_own_background(tmp_path):
    rng = np.random.default_rng(0)
    sample, barcodes = rng.integers(3, size=600), rng.choice(list("ACGT"), (600, 16))
    soup = np.repeat([[60, 3, 3], [3, 3, 60]], 300, axis=0)
    counts = rng.poisson(soup + 150 * (sample[:, None] == range(3)))
    names = [f"{''.join(bases)}-{1 + at // 300}" for at, bases in enumerate(barcodes)]
    pd.DataFrame(counts, names, list("abc")).to_csv(tmp_path / "tags.csv")
    run = ambiscope.run(hashtags=tmp_path / "tags.csv", out=tmp_path / "run")
    check_run(run)
    assert [round(c.fitted.samples[0].background / 60) for c in run.summary.captures] == [1, 0]
    called = run.droplets.set_index("barcode")["sample"][names]
    assert (called == np.array(list("abc"))[sample]).mean() > 0.99
    assert sum(each.singlets for each in run.summary.fitted.samples) == run.summary.calls["singlet"]


@pytest.fixture(scope="module")
def study(pool, run):
    """One pool three times: with learned donors, with no alleles, and as one person's."""
    matrix = "pool/raw_feature_bc_matrix.h5"
    (pool / "sheet.csv").write_text(
        "name,run,matrix,gtf,hto,hashtag_table,hashtag_names,donors\n"
        "learned,run,,pool/genes.gtf,,,,\n"
        f"plain,,{matrix},,,,HTO1;HTO2;HTO3;HTO4,\n"
        f"one,,,,{matrix},samples.csv,,Ann\n"
    )
    (pool / "donors.csv").write_text("donor,age\nA0/A7,30\nplain/HTO2,40\n")
    return ambiscope.run_study(
        pool / "sheet.csv", out=pool / "study", donor_table=pool / "donors.csv"
    )


def test_a_study_keeps_samples_apart_and_lets_them_stand_for_donors(study, run):
    tags = [f"plain/{tag}" for tag in NAMES]
    found = study.identities.groupby("library")["found"].agg(set).to_dict()
    assert found == {"learned": {"A0/A7", "<b>B", "=C"}, "plain": set(tags), "one": {"Ann"}}

    sums = anndata.read_h5ad(study.folder / "pseudobulk.h5ad").obs.astype({"hashtag_sample": str})
    cells = run.droplets.query("call == 'singlet' and donor == 'A0/A7'")["sample"].fillna("nan")
    parts = sums.query("donor == 'A0/A7'").groupby("hashtag_sample")["n_cells"].sum()
    assert parts.to_dict() == cells.value_counts().to_dict()
    assert sums.groupby("donor", observed=True)["age"].first()[
        ["A0/A7", "plain/HTO2"]
    ].tolist() == [30, 40]
    # Genotypes are a donor's, and so are the columns for QTLs.
    beds = [pd.read_csv(bed, sep="\t") for bed in study.folder.glob("pseudobulk/genes/*.bed")]
    assert beds and all(set(bed.columns[4:]) <= set(tags) for bed in beds)

    table = study.cut(exclude_samples=["A7", "plain/HTO1"]).table
    dropped = table[table["reason"] == "Sample left out"]
    assert set(zip(dropped["library"], dropped["sample"], strict=True)) == {
        ("learned", "A7"),
        ("one", "A7"),
        ("plain", "plain/HTO1"),
    }
    with pytest.raises(InputError, match="the sample “HTO1”"):
        study.cut(exclude_samples=["HTO1"])


def test_a_studys_h5mu_has_the_antibodies(study, run):
    data = read_multiome(study.folder / "cells.h5mu")
    assert list(data.mod) == ["rna", "prot"]
    antibodies = data["prot"][data["prot"].obs["library"] == "learned"]
    corrected = corrected_table(run.folder).loc[antibodies.obs["barcode"], antibodies.var_names]
    assert (antibodies.layers["corrected"].toarray() == corrected.to_numpy()).all()
    assert (antibodies.obs["n_adt"] == antibodies.X.sum(axis=1).A1).all()
