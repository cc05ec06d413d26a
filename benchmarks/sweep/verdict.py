"""Whether a fit of a random pool is right, and which of its alerts are false."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiscope.base.arrays import Bool
from ambiscope.base.columns import CALL_POSTERIOR
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.simulation import score
from benchmarks.sweep.plans import Plan
from benchmarks.sweep.vcf import UserInput

# The oracle is told that every donor exists. Nobody could find that out from a cell or two, so a
# donor who is not in the VCF has to be found only from this many proven singlets on.
FEWEST_TO_LEARN = 10


@dataclass(frozen=True)
class Verdict:
    figures: dict[str, float]
    faults: list[str]
    false_alerts: list[str]


def judge(plan: Plan, given: UserInput, proven: Bool, fit: ModelFit) -> Verdict:
    """`proven` is the oracle's, per barcode."""
    truth, found = given.pool.droplets, pd.DataFrame(fit.droplets)
    if plan.source == "real cells":
        found = _by_donor_only(found)
    listed = given.genotypes.donors if given.genotypes else ()
    n_proven = truth["donor"][proven].value_counts()
    findable = n_proven.index[n_proven.index.isin(listed) | (n_proven >= FEWEST_TO_LEARN)]
    # A donor with one proven singlet may be missed by a hair, which recall allows for.
    needed = n_proven[findable][n_proven[findable] > 1].index
    pooled = set(truth["donor"][truth["kind"] != "empty"]) | set(truth["donor2"].dropna())
    n_singlets = (truth["kind"] == "singlet").sum()
    scores = score(found, truth)
    figures = {
        "donors": found["donor"][found["call"] == "singlet"].nunique(),
        "least_donors": len(needed),
        "most_donors": len(pooled),
        "oracle_recall": n_proven[findable].sum() / n_singlets,
    } | scores
    each = given.counts.modalities
    # A share of no droplets is NaN, and breaks no rule: recall answers for them.
    broken = {
        "donors": not len(needed) <= figures["donors"] <= len(pooled),
        "precision": scores["precision"] < 0.98,
        "false doublets": scores["singlets_called_doublets"] > 0.02,
        "recall": scores["recall"] < figures["oracle_recall"] - 0.05,
        "bias": any(abs(scores.get(f"bias_{m}", 0)) > 0.02 for m in each),
        "coverage": False,
    }
    called = found[found["call"] == "singlet"]
    both = called.merge(truth, on="barcode", suffixes=("", "_true")).query("kind == 'singlet'")
    for m in each:  # a blank rho may be right, but its interval must hold all the same
        holds = both[f"rho_{m}_true"].between(both[f"rho_{m}_lo"], both[f"rho_{m}_hi"])
        broken["coverage"] |= bool(holds.mean() < 0.85)
        figures[f"blank_{m}"] = both[f"rho_{m}"].isna().mean()
    untrue = _untrue_alerts(given, fit, pooled, set(needed), figures["oracle_recall"])
    false_alerts = sorted({alert.code for alert in fit.alerts if untrue.get(alert.code)})
    return Verdict(figures, [name for name, fault in broken.items() if fault], false_alerts)


def _by_donor_only(found: pd.DataFrame) -> pd.DataFrame:
    """Some real "cells" were doublets already, so two cells of one donor count as a singlet."""
    first, second = (
        found[name].str.split(r" \+ ").map(set, "ignore") for name in ("best_guess", "runner_up")
    )
    chance = found["p_best_guess"] + found["p_runner_up"] * (first == second)
    single = (
        (first.map(len) == 1)
        & (chance >= CALL_POSTERIOR)
        & ~found["best_guess"].str.match("empty|ungenotyped")
    )
    return found.assign(
        call=found["call"].mask(single, "singlet"),
        donor=found["donor"].mask(single, first.map(min)),
    )


def _untrue_alerts(
    given: UserInput, fit: ModelFit, pooled: set[str], needed: set[str], oracle_recall: float
) -> dict[str, bool]:
    """By code: the alert would say something that is not so. The others describe the estimates."""
    truth = given.pool.droplets
    cells = truth[truth["kind"] != "empty"]
    all_listed = pooled <= set(given.genotypes.donors if given.genotypes else ())
    absent = set(fit.donors["donor"][fit.donors["status"] == "absent"])
    medians = [np.nanmedian(cells[f"rho_{m}"]) for m in given.counts.modalities]
    return {
        "no_empty_droplets": len(cells) < len(truth),
        "no_singlets": oracle_recall > 0.05,
        "high_ambient": max(medians) < 0.35,
        "features_disagree": True,
        "many_doublets": (cells["kind"] == "doublet").mean() < 0.15,
        "unknown_donors": all_listed,
        "unassigned_strangers": all_listed,
        "unknown_soup": all_listed,
        "pool_size_differs": len(needed) == given.settings.pool_size,
        "absent_donors": bool(absent & set(cells["donor"][cells["kind"] == "singlet"])),
        "one_donor": len(needed) > 1,
        "genotypes_fit_badly": given.wrong < 0.025,
    }
