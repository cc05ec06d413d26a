"""Simulated pools with alleles, hashtags and antibodies."""

import numpy as np
import pytest

from ambiscope.base.counts_file import select_barcodes
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.surface import with_samples
from tests.surface import real
from tests.surface.pools import Hashed, f_score, tags_alone

POOLS = {
    "usual": {},
    "few alleles": {"depth": 150, "min_depth": 100, "donors": 12, "hashtags": 12},
    "weak tags": {"tag_signal": 3, "unstained": 0.25},
    "shared tags": {"hashtags": 3},
}


@pytest.mark.parametrize("name", POOLS)
def test_the_joint_call_is_no_worse_than_either_source(name):
    pool = Hashed(7, **POOLS[name])
    both, alleles, tags = (pool.table(pool.fit(each)) for each in ("both", "alleles", "tags"))
    assert f_score(both, "donor") >= f_score(alleles, "donor")
    assert f_score(both, "sample") >= f_score(tags, "sample")
    found = [(t.call[t.true_kind == "doublet"] == "doublet").sum() for t in (both, alleles, tags)]
    assert found[0] > max(found[1:])
    total = both[["p_empty", "p_singlet", "p_doublet"]].dropna().sum(axis=1)
    np.testing.assert_allclose(total, 1, atol=1e-5)


def test_tags_find_doublets_that_are_no_deeper_than_singlets():
    """With two donors, most doublets of two tags have one donor's alleles."""
    pool = Hashed(
        16,
        nuclei=900,
        donors=2,
        hashtags=8,
        unstained=0,
        deep_doublets=False,
        depth=300,
        min_depth=100,
    )
    both, tags = (pool.table(pool.fit(each)) for each in ("both", "tags"))
    assert f_score(both, "sample") >= f_score(tags, "sample")


@pytest.mark.parametrize("signal", [20, 60])
def test_pieces_in_empty_droplets_do_not_pass_for_cells_nor_hide_them(signal):
    pool = Hashed(15, nuclei=1000, empties=10_000, depth=100, min_depth=50, tag_signal=signal)
    counts, truth = pool.tag_counts()
    score = real.f_score(tags_alone(counts), truth, counts.columns)
    assert score > max(real.taught_score(counts, truth) - 0.04, 0.88)


@pytest.mark.parametrize("aggregate", [False, True])
def test_pieces_in_empty_droplets_are_not_cells_though_they_outnumber_them(aggregate):
    pool = Hashed(
        16, nuclei=500, empties=10_000, donors=4, hashtags=4, depth=100, min_depth=50, tag_signal=60
    )
    counts, truth = pool.tag_counts()
    if aggregate:
        counts.loc[(truth == "HTO1").idxmax(), "HTO1"] = 2 * counts.HTO1.sum()
    called = tags_alone(counts)
    assert (truth[called.index] == "empty").mean() < 0.05
    assert real.f_score(called, truth, counts.columns) > 0.88


def test_many_pieces_do_not_grow_into_weak_cells():
    sizes = {"nuclei": 1000, "empties": 20_000, "depth": 100, "min_depth": 50}
    pool = Hashed(1529320556, donors=2, hashtags=2, tag_signal=60, **sizes)
    counts, truth = pool.tag_counts()
    called = tags_alone(counts)
    assert (truth[called.index] == "empty").mean() < 0.1
    assert real.f_score(called, truth, counts.columns) > 0.88


def test_tags_do_not_make_unstained_cells_seem_cleaner():
    """Their few alleles leave the donor open, and the best of so many fits by chance."""
    pool = Hashed(
        17,
        nuclei=600,
        donors=16,
        hashtags=16,
        unstained=0.5,
        depth=100,
        min_depth=100,
        ambient_mean=0.4,
    )
    both, alleles = (pool.table(pool.fit(each)) for each in ("both", "alleles"))
    cells = (both.true_kind == "singlet") & ~both.true_stained.astype(bool)
    with_tags, without = (
        (t.rho_rna_alleles - t.true_rho_rna)[cells].mean() for t in (both, alleles)
    )
    assert abs(with_tags) < abs(without)


def test_tags_part_a_donors_samples_and_alleles_rescue_the_unstained():
    pool = Hashed(8, nuclei=1200, doublet_share=0.2, donors=4, hashtags=6)
    table = pool.table(pool.fit())
    cells = table[table.true_kind == "singlet"]
    has_two = cells.groupby("true_donor").true_sample.transform("nunique") == 2
    assert (cells["sample"] == cells.true_sample)[has_two].mean() >= 0.95
    unstained = cells[cells.sample_tags.isna() & (cells.call == "singlet")]
    rescued, open_ = unstained[~has_two[unstained.index]], unstained[has_two[unstained.index]]
    assert len(rescued) > 5
    assert (rescued["sample"] == rescued.true_sample).all()
    assert open_["sample"].isna().mean() > 0.7  # its donor does not say which
    assert (open_.donor == open_.true_donor).all()

    pairs = table[table.true_kind == "doublet"]
    one_donor = (pairs.true_donor == pairs.true_donor2) & (pairs.true_sample != pairs.true_sample2)
    assert one_donor.sum() > 5
    assert (pairs.call[one_donor] == "doublet").mean() > 0.7
    called = pairs[pairs.call == "doublet"]
    same = [{r.sample, r.sample2} == {r.true_sample, r.true_sample2} for r in called.itertuples()]
    assert np.mean(same) > 0.85


def test_a_failed_tags_cells_keep_their_donor_and_take_no_other_sample():
    pool = Hashed(9, failed_tags=1)  # whose donor has a second tag, that worked
    fit = pool.fit()
    table = pool.table(fit)
    lost = table[(table.true_kind == "singlet") & (table.true_sample == "HTO8")]
    assert (lost.donor == lost.true_donor).mean() > 0.9
    assert lost["sample"].notna().mean() < 0.05
    assert [a.message for a in fit.alerts if a.code == "hashtag_failed"] == [
        "Hardly a cell stands out by the hashtag of HTO8."
    ]


def test_tags_that_all_failed_change_no_call():
    pool = Hashed(10, failed_tags=8)
    fit = pool.fit()
    assert (fit.droplets["call"] == pool.fit("alleles").droplets["call"]).all()
    assert "hashtags_unusable" in [alert.code for alert in fit.alerts]
    assert not (pool.fit("tags").droplets["call"] == "singlet").any()


def test_many_tags_alone_among_empty_droplets():
    pool = Hashed(11, hashtags=48, nuclei=2000, depth=100, min_depth=50, empties=6000)
    table = pool.table(fit := pool.fit("raw tags"))
    assert f_score(table, "sample") > 0.9
    assert (table.true_kind[table.call == "singlet"] == "empty").mean() < 0.05
    assert "cells_from_surface" in [alert.code for alert in fit.alerts]


def test_the_cells_of_one_sample_are_not_parted_by_its_tag():
    """Cell Ranger's folder of a sample keeps the tags' counts."""
    pool = Hashed(13, hashtags=4, donors=4, nuclei=1000, tag_signal=8, unstained=0)
    own = pool.truth.eval("kind == 'singlet' and sample == 'HTO1'")
    pool.counts = select_barcodes(pool.counts, own.to_numpy())
    fit = pool.fit("genes and tags")
    assert "hashtags_unusable" in [alert.code for alert in fit.alerts]
    assert (fit.droplets["call"] == "singlet").mean() > 0.9


def test_the_antibodies_soup_and_aggregates_are_found():
    pool = Hashed(12, hashtags=0, antibodies=30, aggregates=0.02)
    table = pool.table(pool.fit()).query("true_kind != 'empty' and call.notna()")
    assert ((table["aggregate"] == 1) == table.true_aggregate).all()
    cells = table[~table.true_aggregate & (table.call != "empty")]
    error = cells.rho_adt - cells.true_rho_adt
    assert abs(error.mean()) < 0.015
    assert error.std() < 0.25 * cells.true_rho_adt.std()


def test_a_sample_with_another_donors_name_is_reported(tmp_path):
    pool = Hashed(14, donors=3, hashtags=3, nuclei=200)
    one, two, three = pool.genotypes.donors
    (table := tmp_path / "tags.csv").write_text(f"HTO1,{one}\nHTO2,{three}\nHTO3,{two}\n")
    pool.counts = with_samples(pool.counts, Inputs(hashtag_table=table), Settings(), Report())
    (told,) = (a.message for a in pool.fit().alerts if a.code == "sample_of_other_donor")
    assert f"{two} (whose cells are {three}'s)" in told
    assert one not in told
