"""A slice of the benchmarks' sweep, and the kinds of pool that once misled the model."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from ambiscope.base.counts import Genotypes
from ambiscope.base.settings import Settings
from ambiscope.core.model.demux.class_priors import DoubletPrior
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.genotypes.discovery import Suspects
from ambiscope.core.model.genotypes.prior import GenotypePrior
from ambiscope.core.model.report import tables
from ambiscope.core.model.sources import AlleleSource
from benchmarks.sweep.oracle import proven_singlets
from benchmarks.sweep.plans import Plan, draw_plan
from benchmarks.sweep.sources import SECOND_GENERATOR, make_pool
from benchmarks.sweep.vcf import user_input
from benchmarks.sweep.verdict import judge
from tests.model.pools import SEED, small

PLAIN = Plan(
    seed=SEED,
    source="simulator",
    donors=4,
    cells=300,
    skew=1,
    other_soup=False,
    rho=0.15,
    doublets=0.06,
    depth=3000,
    empty_depth=20,
    kinship="outbred",
    genotypes="right",
    fault=0.75,
    multiome=False,
)
KINDS = {
    "two inbred strains": {"donors": 2, "kinship": "inbred", "doublets": 0.1},
    "a hybrid": {"donors": 3, "kinship": "hybrid"},
    "a hybrid, with no genotypes": {"donors": 3, "kinship": "hybrid", "genotypes": "absent"},
    "heavy soup": {"rho": 0.7, "depth": 8000},
    "heavy soup of two donors": {"rho": 0.6, "donors": 2, "doublets": 0.2, "depth": 5000},
    "one donor with wrong genotypes": {
        "source": "second generator",
        "donors": 1,
        "cells": 900,
        "depth": 1200,
        "empty_depth": 120,
        "fault": 0.6,
        "genotypes": "wrong",
    },
    "calls lost to 0/0": {"genotypes": "lost"},
    "unknown references": {"genotypes": "no reference", "rho": 0.4},
    "a donor who is missing and makes the soup": {"donors": 2, "skew": 25, "genotypes": "absent"},
    "ten strangers, some small": {"donors": 10, "skew": 6, "cells": 400, "genotypes": "absent"},
    "a hybrid among many doublets": {"donors": 3, "kinship": "hybrid", "skew": 10, "doublets": 0.2},
    "a hybrid with wrong genotypes": {
        "donors": 8,
        "kinship": "hybrid",
        "genotypes": "wrong",
        "fault": 0.3,
    },
    "a hybrid with lost calls": {"donors": 5, "kinship": "hybrid", "genotypes": "lost"},
    "empty droplets with no cliff": {"empty_depth": 300},
}


@cache
def tried(plan):
    if plan.source != "simulator" and not SECOND_GENERATOR.exists():
        pytest.skip("The second generator and the real cells are in ../shared")
    given = user_input(plan, make_pool(plan))
    proven, fit = proven_singlets(given), fit_model(given.counts, given.genotypes, given.settings)
    return given, proven, fit, judge(plan, given, proven, fit)


@pytest.mark.parametrize("kind", KINDS)
def test_pools_that_look_like_something_else(kind):
    plan = replace(PLAIN, **KINDS[kind])
    given, _, fit, verdict = tried(plan)
    assert (verdict.faults, verdict.false_alerts) == ([], []), verdict.figures
    assert verdict.figures["donors"] == plan.donors
    assert verdict.figures["recall"] > 0.6
    assert set(fit.donors["status"]) == {"genotyped" if given.genotypes else "learned"}


def test_a_small_donor_who_makes_the_soup_needs_no_genotypes_and_no_empty_droplets():
    kind = {"donors": 2, "skew": 6, "cells": 600, "rho": 0.28, "other_soup": True, "seed": 643}
    kind |= {"source": "second generator", "genotypes": "absent", "empty_depth": 0}
    given, _, fit, verdict = tried(replace(PLAIN, **kind))
    assert given.pool.soup_share[1] > 0.8
    assert fit.donors["soup_share"][np.argmin(fit.donors["cell_share"])] > 0.6
    assert verdict.figures["recall"] > 0.95
    assert abs(verdict.figures["bias_rna"]) < 0.05


@pytest.mark.parametrize("seed", [1206, 1210, 1259])
def test_two_unequal_donors_with_no_empty_droplets(seed):
    kind = {1206: (37, False, 0.5), 1210: (4, True, 0.48), 1259: (25, True, 0.26)}[seed]
    kind = dict(zip(("skew", "other_soup", "rho"), kind, strict=True))
    plan = replace(PLAIN, seed=seed, donors=2, cells=700, empty_depth=0, **kind)
    verdict = tried(plan)[3]
    assert set(verdict.faults) <= {"bias"}, verdict.figures
    assert abs(verdict.figures["bias_rna"]) < 0.1


def test_real_cells_of_learned_donors_leave_no_soup_to_anyone_else():
    kind = {"source": "real alleles", "rho": 0.35, "genotypes": "few donors", "fault": 0.5}
    _, _, fit, verdict = tried(replace(PLAIN, seed=130, **kind))
    assert fit.estimates.alleles.pool.soup_share[-1] < 0.05
    assert verdict.figures["recall"] > 0.88


def test_a_few_cells_of_another_donor_give_a_dominant_ones_level_in_peaks():
    plan = replace(PLAIN, donors=2, skew=30, cells=1000, multiome=True)
    figures = tried(plan)[3].figures
    assert figures["blank_atac"] == 0
    assert abs(figures["bias_atac"]) < 0.03
    assert figures["coverage_atac"] > 0.95


def test_a_large_pool_with_lost_calls_and_heavy_soup_keeps_its_donors():
    kind = {"donors": 26, "cells": 700, "rho": 0.45, "depth": 1500, "fault": 1}
    _, _, fit, verdict = tried(replace(PLAIN, genotypes="lost", **kind))
    assert list(fit.donors["status"]) == ["genotyped"] * 26
    assert verdict.figures["recall"] > verdict.figures["oracle_recall"] - 0.05


def test_people_who_cannot_be_told_apart_are_not_one_donor():
    plan = replace(PLAIN, donors=24, depth=800, rho=0.55, genotypes="absent")
    _, proven, fit, _ = tried(plan)
    assert proven.sum() < 10
    assert "singlet" not in fit.droplets["call"]
    assert "no_singlets" in {alert.code for alert in fit.alerts}


@pytest.mark.parametrize("donors", [4, 6])
def test_donors_of_few_shallow_cells_are_not_taken_for_each_other(donors):
    changes = {"source": "second generator", "cells": 30 * donors, "depth": 1600, "rho": 0.22}
    figures = tried(replace(PLAIN, donors=donors, genotypes="absent", **changes))[3].figures
    assert figures["donors"] == donors
    assert figures["recall"] > 0.75


def test_cell_types_of_one_donor_in_anothers_soup_are_not_kin():
    verdict = tried(plan := draw_plan(94198))[3]
    assert (plan.other_soup, verdict.figures["donors"], verdict.faults) == (True, 2, [])


def test_cell_types_of_a_learned_donor_are_one_person_under_heavy_soup():
    verdict = tried(plan := draw_plan(95087))[3]
    assert (plan.genotypes, verdict.figures["donors"], verdict.faults) == ("few donors", 2, [])


def test_a_dominant_donor_in_the_soup_of_one_who_is_not_found_is_not_split():
    _, _, fit, verdict = tried(plan := draw_plan(92059))
    assert (plan.genotypes, plan.other_soup) == ("absent", True)
    assert "precision" not in verdict.faults
    assert "recall" not in verdict.faults or "unknown_soup" in {alert.code for alert in fit.alerts}


@pytest.mark.parametrize("seed", [96004, 96145])
def test_a_hybrids_name_does_not_go_to_one_of_two_unlisted_parents(seed):
    verdict = tried(plan := draw_plan(seed))[3]
    assert (plan.kinship, plan.genotypes) == ("hybrid", "few donors")
    assert (verdict.figures["donors"], verdict.faults) == (3, [])


def test_a_stranger_does_not_get_the_name_of_a_minor_donor_who_makes_the_soup():
    verdict = tried(plan := draw_plan(98009))[3]
    assert (plan.genotypes, plan.other_soup, verdict.figures["donors"]) == ("few donors", True, 2)
    assert verdict.figures["precision"] > 0.98
    assert verdict.figures["recall"] > 0.9


def test_a_donor_whom_the_features_leave_in_doubt_is_dropped():
    _, _, fit, verdict = tried(plan := draw_plan(94114))
    assert (plan.genotypes, verdict.faults) == ("right", [])
    assert "learned" not in set(fit.donors["status"])


def test_a_stranger_who_is_seeded_twice_does_not_get_a_listed_donors_name():
    verdict = tried(plan := draw_plan(94101))[3]
    assert (plan.genotypes, verdict.figures["donors"], verdict.faults) == ("few donors", 3, [])


def test_a_hybrid_with_wrong_genotypes_is_not_learned_again():
    _, _, fit, _ = tried(plan := draw_plan(94047))
    assert (plan.kinship, plan.genotypes) == ("hybrid", "wrong")
    assert set(fit.donors["status"]) == {"genotyped"}


def test_the_larger_of_two_learned_donors_is_no_blend_for_their_soup():
    verdict = tried(plan := draw_plan(94234))[3]
    assert (plan.genotypes, round(plan.rho, 1), verdict.figures["donors"]) == ("absent", 0.4, 2)


def test_a_hybrid_is_learned_from_few_cells_in_little_soup():
    verdict = tried(plan := draw_plan(94271))[3]
    assert (plan.kinship, verdict.figures["donors"], verdict.faults) == ("hybrid", 3, [])


@pytest.mark.parametrize(("seed", "genotypes"), [(51410, "few donors"), (51455, "absent")])
def test_a_hybrid_is_learned_from_shallow_cells(seed, genotypes):
    changes = {"source": "second generator", "cells": 600, "depth": 1200, "rho": 0.22}
    plan = replace(PLAIN, seed=seed, donors=3, kinship="hybrid", genotypes=genotypes, **changes)
    assert tried(plan)[3].figures["donors"] == 3


@pytest.mark.parametrize(("chance", "status"), [(0.7, "genotyped"), (0.3, "absent")])
def test_a_donor_with_no_sure_cell_is_absent_only_if_they_have_no_likely_one(chance, status):
    fit = tried(replace(PLAIN, kinship="hybrid", donors=3, skew=10, doublets=0.2))[2]
    table = {name: column.copy() for name, column in fit.droplets.items()}
    theirs = (table["donor"] == "donor3") | (table["donor2"] == "donor3")
    table["donor"][theirs] = table["donor2"][theirs] = None
    table["p_best_guess"][table["best_guess"] == "donor3"] = chance
    assert tables.donors(fit.estimates.alleles, table)["status"][-1] == status


def test_alleles_that_overrate_a_minor_donors_soup_do_not_overrule_the_genes():
    verdict = tried(plan := draw_plan(94175))[3]
    assert (plan.genotypes, round(plan.skew), verdict.faults) == ("few sites", 127, [])


def test_calling_again_does_not_list_two_cells_of_one_donor_twice():
    found = tried(replace(PLAIN, genotypes="lost"))[2].estimates
    before = found.identities
    again = before.hypotheses.identify(found.droplets, before.if_empty, before.two_cells)
    assert before.two_cells.visible_share > 0
    np.testing.assert_allclose(again.posterior, before.posterior)


def test_learning_genotypes_settles_under_heavy_soup():
    kind = {"donors": 8, "cells": 400, "rho": 0.65, "depth": 5000, "genotypes": "absent"}
    found = tried(replace(PLAIN, source="second generator", **kind))[2].estimates.alleles
    pool, calls, donor = found.pool, found.data.calls, found.identities.likely_donor
    soups = [(pool := pool.updated(calls, donor, found.rho, 1)).soup for _ in range(12)]
    steps = np.abs(np.diff(soups, axis=0))[:, calls.best_sites[:100]].mean(axis=1)
    assert steps[-1] < 0.005


def test_lost_calls_are_measured():
    given, _, fit, _ = tried(replace(PLAIN, genotypes="lost"))
    assert "genotypes_fit_badly" in {alert.code for alert in fit.alerts}
    assert fit.donors["genotype_error"].max() == pytest.approx(given.wrong, abs=0.05)


@pytest.mark.parametrize("swapped", [False, True])
def test_lost_calls_do_not_lower_the_frequency_of_their_allele(swapped):
    rng, sites = np.random.default_rng(SEED), np.arange(2000)
    copies = rng.binomial(2, rng.uniform(0.05, 0.8, (len(sites), 1)), (len(sites), 20))
    alt = rng.binomial(30, copies.mean(axis=1) / 2)
    given = 255 * np.eye(3, dtype=np.uint8)[copies * (rng.random(copies.shape) > 0.4)]
    calls, order = np.column_stack([30 - alt, alt]), slice(None, None, -1 if swapped else 1)
    prior = GenotypePrior.of(given[..., order], (sites, calls[:, order]))
    assert abs(swapped - prior.frequency.mean()) == pytest.approx(copies.mean() / 2, abs=0.015)
    assert prior.outbred > 0.95


def test_lost_calls_of_many_donors_do_not_feign_soup():
    plan = replace(PLAIN, donors=16, cells=800, depth=1000, rho=0.35, genotypes="lost", fault=1)
    assert abs(tried(plan)[3].figures["bias_rna_alleles"]) < 0.015


def test_a_donor_who_is_most_of_the_pool_keeps_their_name_with_lost_calls():
    plan = draw_plan(71108)
    assert (plan.genotypes, round(plan.skew)) == ("lost", 65)
    _, _, fit, verdict = tried(plan)
    assert (set(fit.donors["status"]), verdict.faults) == ({"genotyped"}, [])


def test_a_donor_with_lost_calls_keeps_their_name_under_heavy_soup():
    _, _, fit, verdict = tried(plan := draw_plan(92251))
    assert (plan.genotypes, round(plan.rho, 1), verdict.faults) == ("lost", 0.5, [])
    assert "learned" not in set(fit.donors["status"])


def test_lost_calls_of_real_donors_do_not_make_one_of_them_the_soup():
    given, _, fit, verdict = tried(plan := draw_plan(71014))
    assert (plan.source, plan.genotypes, verdict.faults) == ("real alleles", "lost", [])
    assert np.abs(fit.donors["soup_share"] - given.pool.soup_share).max() < 0.2


@pytest.mark.parametrize("donors", [3, 6])
def test_a_hybrids_parent_who_is_not_in_the_vcf_does_not_take_its_name(donors):
    plan = replace(PLAIN, donors=donors, kinship="hybrid", cells=80 * donors)
    given = user_input(plan, make_pool(plan))
    listed = Genotypes(given.genotypes.donors[1:], given.genotypes.probability[:, 1:].copy())
    given = replace(given, genotypes=listed)
    fit = fit_model(given.counts, listed, given.settings)
    verdict = judge(plan, given, proven_singlets(given), fit)
    assert (verdict.figures["donors"], verdict.faults) == (donors, [])


def test_a_missing_parent_is_learned_where_the_other_makes_the_soup():
    verdict = tried(plan := draw_plan(92174))[3]
    assert (plan.kinship, plan.genotypes, round(plan.rho, 1)) == ("hybrid", "few donors", 0.4)
    assert (verdict.figures["donors"], verdict.faults) == (4, [])


def test_a_missing_parent_who_makes_the_soup_is_no_blend_of_people():
    given, _, fit, _ = tried(draw_plan(92217))
    donors = pd.DataFrame(fit.donors).set_index("donor")
    assert given.pool.soup_share[1] > 0.5
    assert donors.loc["unknown1", "singlets"] > 70


def test_a_missing_parent_is_found_among_other_strangers():
    verdict = tried(plan := draw_plan(93288))[3]
    assert (plan.kinship, verdict.figures["donors"], verdict.faults) == ("hybrid", 9, [])


def test_strangers_who_cannot_be_learned_get_nobodys_name():
    _, _, fit, verdict = tried(plan := draw_plan(92240))
    assert (plan.genotypes, round(plan.rho, 1)) == ("few donors", 0.7)
    assert fit.estimates.identities.cell_share[-1] > 0.2
    assert verdict.figures["precision"] > 0.95


def test_strangers_are_kept_though_heavy_soup_leaves_most_of_their_cells_in_doubt():
    verdict = tried(plan := draw_plan(93016))[3]
    assert (plan.genotypes, round(plan.rho, 1)) == ("few donors", 0.7)
    assert verdict.figures["donors"] == plan.donors
    assert verdict.figures["precision"] > 0.95


def test_a_copy_of_a_donor_is_not_kept_for_its_few_sure_cells():
    _, _, fit, verdict = tried(plan := draw_plan(92238))
    assert (plan.genotypes, round(plan.rho, 1), verdict.faults) == ("wrong", 0.6, [])
    assert set(fit.donors["status"]) == {"genotyped"}


def test_with_no_features_the_doublets_prior_follows_depth_as_steeply_as_they_do():
    rng, n, spread = np.random.default_rng(SEED), 900, 0.4
    doublet, cell = np.arange(n) % 20 == 0, np.ones(n)
    depth = rng.lognormal(6, spread, n) * (1 + doublet)
    prior = DoubletPrior(depth, TwoCells.of([], n))
    for _ in range(30):
        prior.refit(cell * doublet, cell, prior.probability(1))
    slope = np.polyfit(np.log(depth), np.log(prior.odds), 1)[0]
    assert slope == pytest.approx(np.log(2) / spread**2, rel=0.25)


def test_heavy_soup_of_real_alleles_is_not_blamed_on_the_genotypes():
    verdict = tried(plan := draw_plan(93160))[3]
    assert (plan.source, plan.genotypes, verdict.false_alerts) == ("real alleles", "right", [])


def test_a_soup_share_that_may_be_nothing_leaves_rho_open_upwards():
    plan = Plan(
        7303, "simulator", 2, 800, 30, False, 0.08, 0.05, 2500, 0, "outbred", "right", 0, True
    )
    assert tried(plan)[3].figures["coverage_atac"] > 0.9


def test_the_cells_of_three_donors_show_the_soups_shares_where_no_droplet_is_empty():
    plan = Plan(7304, "simulator", 3, 800, 1, True, 0.3, 0.05, 2500, 0, "outbred", "right", 0, True)
    figures = tried(plan)[3].figures
    assert figures["blank_atac"] == 0
    assert abs(figures["bias_atac"]) < 0.02
    assert figures["coverage_atac"] > 0.9


def test_deep_empty_droplets_do_not_pass_for_doublets_of_learned_donors():
    verdict = tried(plan := draw_plan(81026))[3]
    assert (plan.genotypes, verdict.figures["donors"], verdict.faults) == ("absent", 21, [])


@pytest.mark.parametrize(
    ("seed", "shared"), [(4, 0), (5, 0), (13, 0), (1, 0.5), (2, 0.5), (3, 0.5)]
)
def test_a_stranger_or_a_sibling_in_a_listed_donors_place_is_learned(seed, shared):
    """Some of their cells first go to the listed donor, and seem to fit them."""
    plan = replace(PLAIN, seed=seed, donors=5, rho=0.35, depth=1000)
    given = user_input(plan, make_pool(plan))
    probability, names = given.genotypes.probability.copy(), given.genotypes.donors
    frequency = (given.pool.copies.sum(axis=1) + 1) / (2 * plan.donors + 2)
    rng, own = np.random.default_rng(seed), given.pool.copies[:, 0]
    copies = sum(
        np.where(rng.random(len(own)) < shared, own > n, rng.binomial(1, frequency)) for n in (0, 1)
    )
    probability[:, 0] = (copies[:, None] == range(3)) * probability.max()
    fit = fit_model(given.counts, Genotypes(names, probability), Settings(donors=names))
    donors = pd.DataFrame(fit.donors).set_index("donor")
    theirs = given.pool.droplets.query("kind == 'singlet'")["donor"] == names[0]
    assert donors.loc[names[0], "singlets"] < 0.05 * theirs.sum()
    assert donors.loc["unknown1", "singlets"] > 0.7 * theirs.sum()


def test_a_vcf_of_few_sites_is_only_told_so():
    plan = replace(PLAIN, genotypes="few sites", fault=1)
    _, _, fit, verdict = tried(plan)
    assert {alert.code for alert in fit.alerts} == {"few_informative_molecules"}
    assert set(fit.donors["status"]) == {"genotyped"}
    assert not {"bias", "coverage", "false doublets"} & set(verdict.faults)


def test_many_donors_at_few_sites_do_not_seem_clean():
    """Of so many, some donor fits a droplet's few calls by chance."""
    plan = replace(PLAIN, donors=24, cells=900, rho=0.5, depth=2000, genotypes="few sites")
    given, _, fit, _ = tried(plan)
    both = pd.DataFrame(fit.droplets).merge(given.pool.droplets, on="barcode", suffixes=("", "_"))
    cells = both.query("kind == 'singlet'").dropna(subset="rho_rna_lo")
    assert len(cells) > 700
    assert cells.rho_rna_.between(cells.rho_rna_lo, cells.rho_rna_hi).mean() > 0.85


def test_two_people_who_were_learned_as_one_are_parted():
    found = tried(replace(PLAIN, genotypes="absent", rho=0.05))[2].estimates.alleles
    person, data = found.identities.singlet_donor, found.data
    pool = found.pool.with_learned(np.arange(3))
    pool = pool.updated(data.calls, person.clip(max=2), found.rho, 1)
    joined = AlleleSource.called(data, pool, found.prior)
    (seed,) = Suspects.of(joined, 4).merged()
    assert len(seed) > 30
    assert np.bincount(person[seed] + 1)[3:].max() > 0.9 * len(seed)
    assert Suspects.of(joined, 3).merged() == []


def test_ten_cells_of_a_learned_donor_have_intervals_that_hold():
    plan = replace(PLAIN, source="second generator", donors=2, cells=500, skew=49)
    given, _, fit, _ = tried(replace(plan, genotypes="absent"))
    both = pd.DataFrame(fit.droplets).merge(given.pool.droplets, on="barcode", suffixes=("", "_"))
    minor = both.query("kind == 'singlet' and donor_ == 'D2'")
    assert 8 <= (minor.call == "singlet").sum() == len(minor) <= 12
    assert minor.rho_rna_.between(minor.rho_rna_lo, minor.rho_rna_hi).mean() >= 0.8
    assert abs((minor.rho_rna - minor.rho_rna_).mean()) < 0.03


def test_a_cohort_names_nobody_who_was_not_pooled():
    changes = {"extra_donors": 492, "modalities": "rna", "depth": 1000, "genes": 1000}
    pool = small("rough", min_depth=100, empties=5000, **changes)
    named = {*pool.droplets.donor.dropna(), *pool.droplets.donor2.dropna()}
    assert named == set(pool.truth.donors["donor"])


def test_a_slice_of_the_sweep():
    plans = (draw_plan(seed) for seed in range(SEED, SEED + 200))
    cheap = [
        plan for plan in plans if plan.cells * plan.depth < 500_000 and "real" not in plan.source
    ]
    verdicts = [tried(plan)[3] for plan in cheap[:8]]
    assert len(verdicts) == 8
    assert sum(not verdict.faults for verdict in verdicts) >= 6, verdicts


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("bias", lambda d: {"rho_rna": d["rho_rna"] + 0.03}),
        ("coverage", lambda d: {"rho_rna_lo": d["rho_rna"], "rho_rna_hi": d["rho_rna"]}),
        ("recall", lambda d: {"call": np.where(d["n_rna"] % 8, d["call"], "ambiguous")}),
        ("false doublets", lambda d: {"call": np.where(d["n_rna"] % 20, d["call"], "doublet")}),
        ("precision", lambda d: {"donor": np.where(d["n_rna"] % 20, d["donor"], "donor1")}),
        ("donors", lambda d: {"donor": np.where(d["n_rna"] % 50, d["donor"], "unknown1")}),
    ],
)
def test_the_verdict_sees_each_fault(fault, spoil):
    plan = replace(PLAIN, genotypes="lost")
    given, proven, fit, _ = tried(plan)
    spoiled = replace(fit, droplets=fit.droplets | spoil(fit.droplets))
    assert fault in judge(plan, given, proven, spoiled).faults
