"""The figures of docs/accuracy.md: each the mean over several pools, on consecutive seeds."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from ambiscope.base.settings import Settings
from benchmarks import accuracy_alleles as alleles
from benchmarks import accuracy_expression as expression
from benchmarks.harness import Bench

POOLS = 3
TINY = {"nuclei": 80, "empties": 2000, "genes": 500, "peaks": 500}
Bounds = tuple[float | None, float | None]
FREE: Bounds = (None, None)


def least(value: float) -> Bounds:
    return value, None


def most(value: float) -> Bounds:
    return None, value


class Cases:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.pool = cache(self._pool)

    def mean(self, case: Callable[..., expression.Figures], pools: int = POOLS) -> pd.Series:
        sizes = TINY if self.bench.tiny else {}
        seeds = range(self.bench.seed, self.bench.seed + (1 if sizes else pools))
        return pd.DataFrame([case(seed, **sizes) for seed in seeds]).mean()

    def _pool(self, preset: str, pools: int = POOLS, **changes: object) -> pd.Series:
        chosen = {name: changes.pop(name) for name in ("reads", "pool_size") if name in changes}
        case = partial(alleles.pool, preset, settings=Settings(**chosen), **changes)
        return self.mean(case, pools)

    def features(self, name: str, pools: int = POOLS) -> pd.Series:
        return self.mean(expression.CASES[name], pools)

    def record(self, case: str, figures: pd.Series | dict[str, float], **wanted: Bounds) -> None:
        """A name with `_M` stands for that figure of each modality that has one."""
        for pattern, (low, high) in wanted.items():
            names = dict.fromkeys(pattern.replace("M", m) for m in ("rna", "atac"))
            for name in (name for name in names if name in figures):
                self.bench.record(case, name, figures[name], at_least=low, at_most=high)


def run(bench: Bench) -> None:
    cases = Cases(bench)
    for table in (calls, counts, pools, tissue):
        table(cases)
    if expression.PUBLIC_DATA.is_dir():
        real_data(cases)
    else:
        bench.note("The public data is not in ../shared/data.")


def calls(c: Cases) -> None:
    for preset, targets in (("mixed", (0.998, 0.999, 0.98)), ("rough", (0.997, 0.995, 0.95))):
        names = ("recall", "precision", "doublet_recall")
        c.record(preset, c.pool(preset), **dict(zip(names, map(least, targets), strict=True)))
        c.record(preset, c.pool(preset), bias_M=(-0.01, 0.01), coverage_M=(0.92, 0.98))
        c.record(preset, c.pool(preset), mae_M_alleles=most(0.038), mae_M_ml=FREE)
    for case, found, (rna, atac, rna_ratio, atac_ratio) in (
        ("mixed", c.pool("mixed"), (0.018, 0.031, 0.45, 0.75)),
        ("rough", c.pool("rough"), (0.025, 0.029, 0.5, 0.55)),
    ):
        c.record(case, found, mae_rna=most(rna), mae_atac=most(atac))
        c.record(case, found, rna_over_ml=most(rna_ratio), atac_over_ml=most(atac_ratio))
    for case, found in (
        ("mixed, all reads", c.pool("mixed", reads="all")),
        ("rough, all reads", c.pool("rough", reads="all")),
        ("rough, even doublets", c.pool("rough", unequal_doublets=False)),
    ):
        c.record(case, found, recall=FREE, precision=FREE, doublet_recall=FREE)
        c.record(case, found, mae_M=FREE, mae_M_alleles=FREE, mae_M_ml=FREE)
    c.record("mixed, RNA alone", c.pool("mixed", modalities="rna"), recall=least(0.97))
    c.record("half-ambient", c.pool("half-ambient"), recall_at_60_M=FREE)


def counts(c: Cases) -> None:
    safe = {"rna_over_alleles": most(1.03), "coverage_rna": (0.9, 0.98), "mae_rna": FREE}
    c.record("cell-line", c.features("cell-line"), **safe)
    if expression.PUBLIC_DATA.is_dir():
        c.record("real-cells", c.features("real-cells"), **safe)
    c.record("matrix rough", c.features("matrix rough"), mae_rna=most(0.03), coverage_rna=FREE)
    c.record("matrix cell-line", c.features("matrix cell-line"), unsettled_alert=least(1))
    c.record("correction", c.features("rough"), closer_M_least=least(0.7), closer_M_mean=FREE)
    c.record("correction, against the true amount", c.features("rough"), gain_M=least(0.95))
    c.record("correction, no ambient", c.features("no-ambient", 1), removed_M=most(0.01))


def pools(c: Cases) -> None:
    plain = c.pool("mixed")
    rates = {"recall": least(0.998), "precision": least(0.999)}

    def beside_plain(found: pd.Series) -> pd.Series:
        ratios = (found / plain)[["mae_rna", "mae_atac", "fit_seconds"]]
        return pd.concat([found, ratios.add_suffix("_over_plain")])

    for donors in (2, 4, 16, 32, 64):
        found = beside_plain(c.pool("mixed", donors=donors))
        c.record(f"{donors} donors", found, **rates, fit_seconds_over_plain=most(3), mae_M=FREE)
    c.record("skewed", c.pool("skewed"), cell_share_error=most(0.01), soup_share_error=most(0.01))
    for extra in (1, 4, 192):
        found = beside_plain(c.pool("mixed", extra_donors=extra))
        c.record(f"{extra} extra donors", found, **rates, mae_M_over_plain=FREE)
    missing = {"named_precision": least(0.995), "grouped": least(0.97)}
    for case, found, n in (
        *((f"{n} missing", c.pool("mixed", missing_donors=n), n) for n in (1, 2, 3, 4)),
        ("sibling", c.pool("sibling"), 1),
    ):
        c.record(case, beside_plain(found), **missing, learned=(n, n), mae_M_over_plain=most(1.2))
    found = c.pool("no-genotypes", pool_size=8)
    c.record("no genotypes", found, recall=least(0.98), precision=least(0.995), mae_M=FREE)
    found = c.mean(alleles.vireo_without_genotypes, 1)
    c.record("no genotypes: vireo", found, recall=FREE, precision=FREE)
    c.record("rough", c.pool("rough"), learned=most(0))


def tissue(c: Cases) -> None:
    no_false_cells = {"empties_called_cells": most(0.001)}
    found = c.pool("deep-empties", 1)
    shallow = c.pool("deep-empties", 1, empty_depth=2, empty_size=0.1)
    c.record("deep-empties", found, **no_false_cells, recall=least(0.99), bias_M=(-0.01, 0.01))
    c.record("deep-empties", (found / shallow).add_suffix("_ratio"), fit_seconds_ratio=most(2))
    for preset in ("two-donors", "two-donors-skewed"):
        c.record(preset, c.pool(preset), **no_false_cells, recall=least(0.9))
        c.record(preset, c.pool(preset), least_donor_coverage_M=least(0.9))
    case = "same-donor-doublets"
    c.record(case, c.pool(case), hidden_doublets=FREE, hidden_doublets_true=FREE)
    c.record(case, c.features(case), bias_M=most(0.01))
    found = c.pool("allele-quirks")
    c.record("allele-quirks", found, median_M=most(0.01), singlets_called_doublets=most(0.01))
    for case in ("cytoplasm", "shifted-soup", "rare-type", "one-type-soup"):
        c.record(case, c.features(case), M_over_alleles=most(1.05), markers_kept=FREE)
    for case in ("rough", "flat-rho", "bimodal-rho", "rho-by-donor", "rho-by-type"):
        close = most(0.05)
        c.record(case, c.pool(case), correlation_error_M=close, ml_correlation_error_M=close)
    c.record("rho-by-donor", c.pool("rho-by-donor"), donor_mean_error_M=most(0.015))
    c.record("rho-by-type", c.features("rho-by-type"), type_error_M_most=most(0.015))
    c.record("few-cells", c.pool("few-cells", 10), coverage_M=least(0.9), M_over_ml=FREE)
    c.record("half-ambient", c.pool("half-ambient"), coverage_M=least(0.9))
    c.record("outside-peaks", c.features("outside-peaks"), coverage_M=least(0.9))


def real_data(c: Cases) -> None:
    def vireo(vcf: str | None, **settings: int) -> expression.Figures:
        return alleles.real_pool(c.bench.folder(), vcf, **settings)

    c.record("vireo-4donor", vireo("donors.cellSNP.vcf.gz"), same_donor=least(0.99))
    c.record("vireo-4donor, two", vireo("donors.two.cellSNP.vcf.gz"), others_named=most(0.01))
    c.record("vireo-4donor, none", vireo(None, pool_size=4), same_group=least(0.97))
    c.record("pbmc4k", expression.pbmc4k(), mean_rho=(0.03, 0.09))
    mix = expression.hgmm100()
    c.record("hgmm100", mix, median_rho=(0.002, 0.015))
    c.record("hgmm100", mix, cross_species_removed=least(0.7), rest_removed=most(0.015))
