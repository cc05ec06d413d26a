"""Accuracy of calls and donors. Each case takes a seed and returns named figures."""

import contextlib
import io
import time
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import ambiscope
from ambiscope.base.arrays import row_of_items
from ambiscope.base.counts import ALT, OTHER, Counts
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, score, simulate_counts
from ambiscope.qc.figures.statistics import spearman_without_noise
from benchmarks.accuracy_expression import PUBLIC_DATA, Figures


def pool(preset: str, seed: int, settings: Settings | None = None, **changes: Any) -> Figures:
    """Every score of a simulated pool."""
    counts, genotypes, truth = simulate_counts(PRESETS[preset].but(**changes), seed)
    started = time.process_time()
    found = fit_model(counts, genotypes if genotypes.donors else None, settings or Settings())
    figures = {"fit_seconds": time.process_time() - started}
    figures |= score(found.droplets, truth.droplets)

    both = pd.DataFrame(found.droplets).merge(
        pd.DataFrame(truth.droplets), on="barcode", suffixes=("", "_true")
    )
    donors = pd.DataFrame(found.donors).set_index("donor")
    figures |= _of_donors(both, donors, pd.DataFrame(truth.donors).set_index("donor"))
    figures["hidden_doublets"] = found.fitted.hidden_doublets or 0
    hidden = both.query("kind == 'doublet' and donor_true == donor2_true and call == 'singlet'")
    figures["hidden_doublets_true"] = len(hidden)
    for m in counts.modalities:
        figures |= _of_fractions(both[both["kind"] == "singlet"], m)
        for other in ("ml", "alleles"):
            figures[f"{m}_over_{other}"] = figures[f"mae_{m}"] / figures[f"mae_{m}_{other}"]
    return figures


def _of_donors(both: pd.DataFrame, donors: pd.DataFrame, true: pd.DataFrame) -> Figures:
    learned = donors.index[donors["status"] == "learned"]
    called = both[both["call"] == "singlet"]
    named = called[~called["donor"].isin(learned)]
    theirs = both[(both["kind"] == "singlet") & ~both["donor_true"].isin(donors.index)]
    grouped = theirs[(theirs["call"] == "singlet") & theirs["donor"].isin(learned)]
    table = pd.crosstab(grouped["donor"], grouped["donor_true"])
    return {
        "learned": len(learned),
        "named_precision": (
            (named["kind"] == "singlet") & (named["donor"] == named["donor_true"])
        ).mean(),
        # The lesser of the two, so that neither a split donor nor two merged ones count.
        "grouped": min(table.max(axis=axis).sum() for axis in (0, 1)) / max(len(theirs), 1),
        **{
            f"{share}_error": (donors[share] - true[share]).abs().max()
            for share in ("cell_share", "soup_share")
        },
    }


def _of_fractions(singlets: pd.DataFrame, m: str) -> Figures:
    found = singlets[singlets["call"] == "singlet"].dropna(subset=f"rho_{m}_ml")
    true, depth = found[f"rho_{m}_true"], found[f"n_{m}"]
    holds = true.between(found[f"rho_{m}_lo"], found[f"rho_{m}_hi"])
    estimate = (found[f"rho_{m}{end}"].to_numpy() for end in ("", "_lo", "_hi"))
    shown = {
        "correlation": spearman_without_noise(depth.to_numpy(float), *estimate) or 0,
        "ml_correlation": found[f"rho_{m}_ml"].corr(depth, "spearman"),
    }
    correlation = true.corr(depth, "spearman") if true.std() else 0
    soupy = singlets[singlets[f"rho_{m}_true"].between(0.55, 0.65)]
    return {
        f"median_{m}": found[f"rho_{m}"].median(),
        f"least_donor_coverage_{m}": holds.groupby(found["donor"]).mean().min(),
        f"donor_mean_error_{m}": (found[f"rho_{m}"] - true)
        .groupby(found["donor"])
        .mean()
        .abs()
        .max(),
        **{f"{name}_error_{m}": abs(value - correlation) for name, value in shown.items()},
        f"recall_at_60_{m}": (
            (soupy["call"] == "singlet") & (soupy["donor"] == soupy["donor_true"])
        ).mean(),
    }


def vireo_without_genotypes(seed: int, **changes: Any) -> Figures:
    """vireo's defaults on both libraries' counts, given the true list of cells."""
    from vireoSNP import vireo_wrap

    scenario = PRESETS["no-genotypes"].but(**changes)
    counts, _, truth = simulate_counts(scenario, seed)
    cells = np.flatnonzero(truth.droplets["kind"] != "empty")
    alt, depth = (_calls(counts, alleles)[:, cells] for alleles in ([ALT], list(range(OTHER))))
    # cellsnp-lite's usual filter; with every site, vireo does worse.
    total, of_alt = (np.asarray(calls.sum(axis=1)).ravel() for calls in (depth, alt))
    covered = np.flatnonzero((total >= 20) & (np.minimum(of_alt, total - of_alt) >= 0.1 * total))
    with contextlib.redirect_stdout(io.StringIO()):
        found = vireo_wrap(
            alt[covered], depth[covered], n_donor=scenario.donors, random_seed=seed, nproc=2
        )
    singlet, doublet = found["ID_prob"], found["doublet_prob"].max(axis=1)
    sure = [doublet >= 0.9, singlet.max(axis=1) >= 0.9]
    called = {
        "barcode": truth.droplets["barcode"][cells],
        "call": np.select(sure, ["doublet", "singlet"], "ambiguous"),
        "donor": [f"unknown{donor}" for donor in singlet.argmax(axis=1)],
    }
    return score(called, truth.droplets)


def _calls(counts: Counts, alleles: list[int]) -> sparse.csc_matrix:
    total = sparse.csc_matrix((len(counts.sites), len(counts.barcodes)))
    for library in counts.modalities.values():
        m = library.molecules
        chosen = np.isin(m.allele, alleles)
        places = m.site[chosen], row_of_items(m.call_start[m.start])[chosen]
        total += sparse.csc_matrix((np.ones(chosen.sum()), places), total.shape)
    return total


def real_pool(out: Any, vcf: str | None = None, **settings: Any) -> Figures:
    """Of vireo's singlets among its four real donors."""
    folder = PUBLIC_DATA / "vireo-4donor"
    run = ambiscope.run(
        cellsnp=folder / "cellSNP_mat", vcf=vcf and folder / vcf, out=out, **settings
    )
    theirs = pd.read_csv(folder / "vireo_calls.tsv", sep="\t")
    theirs = theirs[~theirs["donor_id"].isin(["doublet", "unassigned"])]
    both = run.droplets.merge(theirs, left_on="barcode", right_on="cell")
    ours = both["donor"].where(both["call"] == "singlet")
    named = run.donors.query("status == 'genotyped'")["donor"]
    others = ours[~both["donor_id"].isin(named)]
    return {
        "same_donor": (ours == both["donor_id"]).mean(),
        "same_group": pd.crosstab(both["donor_id"], ours).max(axis=1).sum() / len(both),
        "others_named": others.isin(named).mean(),
    }
