"""Hashtags against genetic donors, the joint call on random pools, and real antibodies."""

import numpy as np
import pandas as pd

import ambiscope
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from benchmarks.harness import ROOT, Bench
from tests.surface import real
from tests.surface.pools import Hashed, f_score, tags_alone

_DATA = ROOT.parent / "shared" / "data"
_POOLS, _POSTERIORS = 32, [0.5, 0.7, 0.9, 0.97, 1]


def run(bench: Bench) -> None:
    _pools(bench)
    _raw_pools(bench)
    if (_DATA / "hashtags").is_dir():
        _captures(bench)
        _harder_captures(bench)
        _antibodies(bench)
    else:
        bench.note("The real hashtags and antibodies are not in ../shared/data.")


def _captures(bench: Bench) -> None:
    gains, calls = [], []
    for name, peer in list(real.PEER.items())[: 1 if bench.tiny else None]:
        counts, truth = real.capture(_DATA, name)
        timing, out = bench.ambiscope("run", Inputs(hashtags=_DATA / f"hashtags/{name}.csv.gz"))
        droplets = Run(out).droplets
        score = real.f_score(real.singlets(droplets), truth, counts.columns)
        strict = real.singlets(droplets.query("p_sample > 0.9"))
        bench.record(name, "F-score", score, at_least=peer)
        bench.record(name, "F-score at 0.9", real.f_score(strict, truth, counts.columns))
        bench.record(name, "deMULTIplex2", peer)
        bench.record_timing(name, timing, seconds=3)
        gains.append(score - peer)
        called = droplets.query("call == 'singlet'").join(truth, on="barcode")
        calls.append(called.query("truth != 'unassigned'").eval("right = sample == truth"))
    bench.record("all captures", "F-score over the peer's", np.mean(gains), at_least=0.02)
    every = pd.concat(calls)
    for span, cells in every.groupby(pd.cut(every["p_sample"], _POSTERIORS), observed=True):
        bench.record(f"posterior {span}", "claimed", cells["p_sample"].mean())
        bench.record(f"posterior {span}", "right", cells["right"].mean())
    bench.note("deMULTIplex2 1.0.2 is not run here: its scores, with its defaults, are stored.")


def _pools(bench: Bench) -> None:
    """The joint call has to find the cells. The tags alone are scored with and without them."""
    rng, found = np.random.default_rng(bench.seed), []
    for _ in range(1 if bench.tiny else _POOLS):
        donors = int(rng.choice([2, 4, 8, 16]))
        pool = Hashed(
            int(rng.integers(2**31)),
            nuclei=900,
            donors=donors,
            hashtags=max(2, int(donors * rng.choice([0.5, 1, 1.5, 2, 3]))),
            depth=int(rng.choice([150, 300, 800])),
            min_depth=100,
            tag_signal=float(rng.choice([4, 8, 20, 60])),
            unstained=float(rng.choice([0, 0.03, 0.2])),
            deep_doublets=bool(rng.integers(2)),
        )
        sources = "both", "alleles", "tags", "raw tags"
        both, alleles, *tags = (pool.table(pool.fit(each)) for each in sources)
        cells = both.query("true_kind == 'singlet' and true_stained")
        cells = cells[cells.groupby("true_donor")["true_sample"].transform("nunique") == 2]
        by_donor = f_score(both, "donor") - f_score(alleles, "donor")
        by_sample = (f_score(both, "sample") - f_score(each, "sample") for each in tags)
        found.append((by_donor, *by_sample, (cells["sample"] == cells["true_sample"]).mean()))
    cases = {
        "donors, over alleles": 0,
        "samples, over tags that are told the cells": 0,
        "samples, over tags": 0,
        "donors with two tags": 0.95,
    }
    for (case, least), values in zip(cases.items(), np.array(found).T, strict=True):
        if len(values := values[~np.isnan(values)]):
            bench.record(case, "mean", values.mean())
            bench.record(case, "worst pool", values.min(), at_least=least)


def _raw_pools(bench: Bench) -> None:
    """Tags alone, among empty droplets that hold nearly as much soup as the cells."""
    rng, tables = np.random.default_rng([bench.seed, 1]), []
    for _ in range(1 if bench.tiny else _POOLS // 2):
        tags = int(rng.choice([2, 4, 8, 16]))
        pool = Hashed(
            int(rng.integers(2**31)),
            nuclei=1000,
            empties=int(rng.choice([2000, 5000, 10_000, 20_000])),
            donors=tags,
            hashtags=tags,
            depth=100,
            min_depth=50,
            tag_signal=float(rng.choice([8, 20, 60])),
        )
        tables.append(pool.tag_counts())
    _beside_the_taught(bench, "simulated, among empty droplets", tables)


def _harder_captures(bench: Bench) -> None:
    rng, raw, large = np.random.default_rng([bench.seed, 2]), [], []
    for name in list(real.PEER)[: 1 if bench.tiny else None]:
        counts, truth = real.capture(_DATA, name)
        some = rng.random(len(truth)) < 1 / 3
        raw.append(real.among_empties(counts[some], truth[some], rng, 5))
        stain = {tag: c[truth == tag].median() / c.median() for tag, c in counts.items()}
        weakest = sorted(stain, key=lambda tag: stain[tag])[:2]
        large += [real.one_large_sample(counts, truth, tag, rng) for tag in weakest]
    _beside_the_taught(bench, "real, among simulated empty droplets", raw)
    _beside_the_taught(bench, "real, mostly of one weak tag", large)


def _beside_the_taught(
    bench: Bench, case: str, tables: list[tuple[pd.DataFrame, pd.Series]]
) -> None:
    ours = np.array([real.f_score(tags_alone(c), truth, c.columns) for c, truth in tables])
    taught = np.array([real.taught_score(*table) for table in tables])
    bench.record(case, "mean F-score", ours.mean())
    bench.record(case, "lowest F-score", ours.min())
    bench.record(case, "mean F-score of a classifier taught the truth", taught.mean())
    bench.record(case, "most below that classifier", (taught - ours).max())


def _antibodies(bench: Bench) -> None:
    (cells, empties), folder = real.antibodies(_DATA), bench.folder()
    pd.concat([cells, empties]).to_csv(folder / "adt.csv")
    ambiscope.run(antibodies=folder / "adt.csv", captures="none", out=folder / "run")
    for case, kept in real.kept_shares(cells, real.corrected_table(folder / "run")).items():
        if case in ("CD3 in T", "CD19 in B"):
            bench.record(case, "kept", kept, at_least=0.9)
        else:
            bench.record(case, "removed", 1 - kept, at_least=0.7)
