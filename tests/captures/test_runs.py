"""Runs of several captures, from the counts to the exports."""

import anndata
import numpy as np
import pandas as pd
import pysam
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base.corrected import load_corrected
from ambiscope.base.counts_file import save_counts, take_barcodes
from ambiscope.base.profiles import load_profiles
from ambiscope.cli import main
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.features import Soup
from ambiscope.qc.figures.donors import doublet_pairs
from ambiscope.qc.integrity import check_run
from ambiscope.qc.matrices import as_matrix
from ambiscope.qc.selection import Selection
from tests.captures.made import CAPTURES, GENES, GENOTYPED, MERGED, PEOPLE, capture, run_on
from tests.qc.genotypes import write_vcf


def singlets_of(run, made):
    return run.droplets.query("call == 'singlet'").merge(made.truth, on="barcode")


def alerts_of(run):
    return {alert.code: alert.message for alert in run.summary.alerts}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_on(MERGED, tmp_path_factory.mktemp("merged"))


@pytest.mark.parametrize("name", ["2", "3"])
def test_each_capture_is_fitted_and_corrected_as_if_alone(run, tmp_path, name):
    made = CAPTURES[name]
    alone = run_on(made, tmp_path)
    own = run.droplets[run.droplets["capture"] == name].reset_index(drop=True)
    assert own["barcode"].equals(alone.droplets["barcode"])
    assert own["call"].equals(alone.droplets["call"])
    assert alone.droplets["capture"].isna().all()
    # Alone, these counts also list the sites that no molecule covers.
    np.testing.assert_allclose(own["rho_rna"], alone.droplets["rho_rna"], atol=0.005)
    (barcodes, merged), (cells, single) = load_corrected(run.folder), load_corrected(alone.folder)
    ours = as_matrix(merged["rna"], np.searchsorted(barcodes, cells))
    theirs = as_matrix(single["rna"], np.arange(len(cells)))
    np.testing.assert_allclose(ours.sum(axis=0), theirs.sum(axis=0), atol=2, rtol=0.01)
    soup = load_profiles(run.folder)["rna"].soups[name]
    np.testing.assert_allclose(soup, load_profiles(alone.folder)["rna"].soup)


def test_the_intervals_hold_which_one_soup_does_not_give(run, tmp_path):
    def coverage(found):
        cells = singlets_of(found, MERGED)
        return cells["rho"].between(cells["rho_rna_lo"], cells["rho_rna_hi"]).mean()

    assert coverage(run) > 0.88 > coverage(run_on(MERGED, tmp_path, captures="none"))


def test_a_learned_donor_has_one_name_in_all_captures(run, tmp_path):
    cells = singlets_of(run, MERGED)
    names = cells.groupby("person")["donor"].agg(set).to_dict()
    assert len(cells) > 235
    assert names.pop("s0") | names.pop("s1") == {"unknown1", "unknown2"}
    assert names == {name: {name} for name in GENOTYPED}
    shares = cells["donor"].value_counts(normalize=True)[run.donors["donor"]]
    np.testing.assert_allclose(run.donors["cell_share"], shares, atol=0.02)
    assert "absent_donors" not in alerts_of(run)  # though each capture lacks some

    who = cells.groupby("donor")["person"].first()
    with pysam.VariantFile(run.folder / "learned_genotypes.vcf.gz") as vcf:
        right = [
            sum(call["GT"]) == PEOPLE[who[name]][record.pos // 10_000 - 1]
            for record in vcf
            for name, call in record.samples.items()
            if None not in call["GT"]
        ]
    assert len(right) > 500
    assert np.mean(right) > 0.95
    matches = ambiscope.match(run.folder, vcf=write_vcf(tmp_path / "all.vcf.gz", PEOPLE))
    assert [(m.verdict, m.closest) for m in matches] == [
        ("same person", who[m.donor]) for m in matches
    ]


def test_a_capture_with_no_cells_costs_the_others_nothing(run):
    assert alerts_of(run)["capture_failed"].startswith("Capture 4: ")
    found = {each.name: each.calls.get("singlet") for each in run.summary.captures}
    assert found == {**singlets_of(run, MERGED)["capture"].value_counts(), "4": None}
    assert "own empty droplets" in next(
        c.message for c in run.summary.checks if c.code == "captures"
    )
    check_run(run)


def test_a_capture_is_a_filter_and_a_column(run, tmp_path):
    kept = singlets_of(run, MERGED).query("capture != '2'")
    result = CliRunner().invoke(main, ["filter", str(run.folder), "--exclude-captures", "2"])
    assert result.stdout.split() == kept["barcode"].tolist()
    review = ambiscope.Review(run).cut(exclude_captures="2")
    assert [(each.name, each.kept) for each in review.tally.captures][1] == ("2", 0)
    review.export("filtered.h5ad", tmp_path / "cells.h5ad")
    assert (
        anndata.read_h5ad(tmp_path / "cells.h5ad").obs["capture"].tolist()
        == kept["capture"].tolist()
    )
    with pytest.raises(ambiscope.InputError, match="the capture '7'"):
        review.cut(exclude_captures="7")


def test_the_figures_use_each_captures_own_soup_and_donors(run):
    droplets = Droplets(run)
    soups = load_profiles(run.folder)["rna"].soups
    gene = int(np.argmax(soups["2"] - soups["1"]))
    expected = Soup(droplets).feature(f"rna{gene}").ambient
    for name in ("1", "2"):
        made, own = CAPTURES[name], droplets.singlet & droplets.capture.among([name])
        empties = made.matrix[made.truth.person.isna().to_numpy()]
        ambient = (made.matrix @ np.ones(GENES) * made.truth.rho)[made.truth.person.notna()].sum()
        true = ambient * empties[:, gene].sum() / empties.sum()
        assert expected[own].sum() == pytest.approx(true, rel=0.15, abs=10)
    table = ambiscope.Review(run).figure("donors_by_capture").data[0].customdata
    assert np.sum(table, axis=1).tolist() == run.donors["singlets"].tolist()
    assert Selection(droplets, Cutoffs()).kept.sum() == np.sum(table)


def test_donors_of_different_captures_are_not_expected_in_one_droplet(run):
    edited = ambiscope.Run(run.folder)
    rows = edited.droplets.query("donor == 'ann' and capture == '1'").index[:6]
    edited.droplets.loc[rows, ["call", "donor2"]] = "doublet", "di"
    droplets = Droplets(edited)
    pairs = doublet_pairs(droplets, droplets.present_donors)
    other = droplets.donor.names.index("<b>x")
    apart = (pairs.first == droplets.donor.names.index("ann")) & (pairs.second == other)
    apart |= (pairs.second == droplets.donor.names.index("ann")) & (pairs.first == other)
    assert pairs.expected.sum() == pytest.approx(pairs.seen.sum())
    assert pairs.expected[apart] < 0.02


def test_pools_with_no_empty_droplets_and_no_genotypes_are_told_by_their_donors(tmp_path):
    first = capture({"ann": 40, "di": 40}, 1, empties=0).named("a_{}")
    made = first + capture({"s0": 40, "di": 40}, 2, empties=0).named("b_{}")
    run = run_on(made, tmp_path, None, {"modalities": ("rna", "atac")}, pool_size=2)
    cells = singlets_of(run, made)
    assert (cells["capture"] == cells["barcode"].str[0]).all()
    assert cells.groupby("person")["donor"].nunique().tolist() == [1, 1, 1]
    assert len(run.donors) == 3
    assert "pool_size_differs" not in alerts_of(run)
    for alert in run.summary.alerts:
        assert "the VCF" not in alert.message + alert.cause + alert.remedy
    check_run(run)


def test_an_h5ads_column_names_the_captures_also_in_a_new_fit(tmp_path):
    one, two = capture({"ann": 120}, 1, rho=0.1), capture({"ann": 120}, 1, rho=0.25, tissue=1)
    made, sample = one + two, np.repeat(["gut", "lung"], len(one.truth))  # with the same barcodes
    obs = pd.DataFrame({"Sample": sample, "site": np.char.upper(sample)}, index=made.truth.barcode)
    anndata.AnnData(made.matrix, obs.rename_axis(None)).write_h5ad(path := tmp_path / "a.h5ad")
    run = ambiscope.run(matrix=path, out=tmp_path / "run", threads=1)
    means = run.droplets.query("call == 'singlet'").groupby("capture")["rho_rna"].mean()
    true = {"gut": one.truth.rho[:120].mean(), "lung": two.truth.rho[:120].mean()}
    assert means.to_dict() == pytest.approx(true, abs=0.025)
    assert run.droplets.groupby("cluster")["capture"].nunique().max() == 1
    check_run(run)
    again = ambiscope.run(counts=run.folder, captures="Sample", out=tmp_path / "again", threads=1)
    assert again.droplets.equals(run.droplets)
    said = {found.code: found for found in ambiscope.check(matrix=path, captures="site")}
    assert "GUT, LUNG" in said["captures"].message
    said = {found.code: found for found in ambiscope.check(matrix=path, captures="sit")}
    assert "Sample, site" in said["no_such_column"].remedy


def test_a_capture_may_lack_a_modality_and_cell_types_are_shared(tmp_path):
    made = CAPTURES["1"] + CAPTURES["2"]
    counts = made.counts(("rna", "atac"))
    rows = np.where(np.strings.endswith(counts.barcodes, b"-1"), -1, range(len(counts.barcodes)))
    counts.modalities["atac"] = take_barcodes(counts.modalities["atac"], rows)
    save_counts(counts, tmp_path)
    types = made.truth.assign(cell_type=np.resize(["B", "T", "NK"], len(made.truth))).dropna()
    types[["barcode", "cell_type"]].to_csv(table := tmp_path / "types.csv", index=False)
    vcf = write_vcf(tmp_path / "donors.vcf.gz", PEOPLE)
    run = ambiscope.run(counts=tmp_path, vcf=vcf, cell_types=table, out=tmp_path / "out", threads=1)
    known = run.droplets.groupby("capture")[["rho_rna", "rho_atac"]].count() > 90
    assert known.to_numpy().tolist() == [[True, False], [True, True]]
    barcodes, corrected = load_corrected(run.folder)
    has_peaks = np.diff(corrected["atac"].start) > 0
    assert (has_peaks == np.strings.endswith(barcodes, b"-2")).all()
    assert sorted(load_profiles(run.folder)["rna"].groups) == ["B", "NK", "T"]
    check_run(run)


def test_a_donor_who_was_not_chosen_is_named_and_a_swap_is_suspected(tmp_path):
    made = capture({"ann": 50, "di": 50, "s0": 40}, 1)
    run = run_on(made, tmp_path, PEOPLE, donors="ann,di,s1")
    cells, alerts = singlets_of(run, made), alerts_of(run)
    assert (cells["donor"] == cells["person"]).all()
    assert run.donors.set_index("donor")["status"].to_dict() == {
        "ann": "genotyped", "di": "genotyped", "s1": "absent", "s0": "learned",
    }  # fmt: skip
    assert "unknown_donors" not in alerts
    assert "from s0," in alerts["unexpected_donors"]
    assert "like a swap: the list has s1" in alerts["unexpected_donors"]
    check_run(run)


def test_a_cohorts_other_samples_are_not_listed_donors_and_have_no_shares(tmp_path):
    others = {f"other{n}": np.roll(PEOPLE["s2"], n + 1) for n in range(30)}
    run = run_on(capture({"ann": 50, "di": 50}, 1), tmp_path, GENOTYPED | others)
    assert alerts_of(run)["absent_donors"].startswith("31 of the 33 samples in the VCF")
    shares = run.donors.set_index("donor")[["cell_share", "soup_share"]]
    assert shares.loc[["ann", "di"]].notna().all(axis=None)
    assert shares.isna().all(axis=1).sum() > 25
    assert (shares["cell_share"].isna() == shares["soup_share"].isna()).all()
    check_run(run)


def test_the_donors_of_a_long_list_are_all_fitted(tmp_path):
    people = GENOTYPED | {f"other{n}": np.roll(PEOPLE["s2"], n + 1) for n in range(30)}
    (listed := tmp_path / "donors.txt").write_text("\n".join(people))
    run = run_on(capture({"ann": 50, "di": 50}, 1), tmp_path, people, donor_list=listed)
    assert run.donors["cell_share"].notna().all()
    assert run.summary.settings.donors == []


def test_captures_names_stay_text(tmp_path):
    names = ["NA", '=1,"<b>"\t2']
    made = capture({"ann": 60}, 1) + capture({"ann": 60}, 2, tissue=1)
    obs = pd.DataFrame({"sample": np.repeat(names, 460)}, index=made.truth.barcode)
    anndata.AnnData(made.matrix, obs.rename_axis(None)).write_h5ad(path := tmp_path / "a.h5ad")
    run = ambiscope.run(matrix=path, out=tmp_path / "run", threads=1)
    assert set(run.droplets["capture"]) == set(names)
    check_run(run)


def test_a_run_without_alleles_has_nobody_to_match(run, tmp_path):
    other = run_on(CAPTURES["1"], tmp_path, None, {"alleles": False})
    for first, second in ((run, other), (other, run)):
        with pytest.raises(ambiscope.InputError) as caught:
            ambiscope.match(first.folder, run=second.folder)
        assert caught.value.code == "nothing_learned"
