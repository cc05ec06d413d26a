"""Planted gene-peak links, and the time and memory of a library of a real one's size."""

from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse

import ambiscope
from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites, save_counts
from ambiscope.base.run_folder import write_run
from ambiscope.base.settings import Settings
from ambiscope.base.summary import Fitted, ModalityFit, Summary
from ambiscope.core.simulation import PRESETS
from benchmarks.harness import AMBISCOPE, Bench
from benchmarks.simulated_runs import simulated_run

POOLS = 3
CASES = {
    "within clusters": {},
    "corrected counts": {"counts": "corrected"},
    "signac": {"method": "signac"},
    "low ambient": {"ambient": "low"},
    "high ambient": {"ambient": "high"},
}
_TYPES, _CONTIGS, _GENOME = 12, 22, 3_000_000_000


def run(bench: Bench) -> None:
    _planted(bench)
    large = bench.cached("multiome-run", lambda out: _made_up_run(out, bench))
    for method in ("clusters", "signac"):
        timing = bench.time(AMBISCOPE, "links", large, "--method", method)
        bench.record_timing(f"large, {method}", timing, seconds=60, gb=2)
        bench.record(f"large, {method}", "pairs", timing.output.count("\n") - 1)


def _planted(bench: Bench) -> None:
    scenario = PRESETS["links"]
    if bench.tiny:
        scenario = scenario.but(nuclei=400, depth=1500, genes=300, peaks=300, links=20)
    seeds, tally = range(bench.seed, bench.seed + (1 if bench.tiny else POOLS)), Counter()
    for seed in seeds:
        made = simulated_run(bench.folder(), scenario, seed, bench.threads)
        planted = set(zip(made.truth.links["gene"], made.truth.links["peak"], strict=True))
        for case, settings in CASES.items():
            links = ambiscope.find_links(made.folder, gtf=made.gtf, **settings).found
            found = set(zip(links["gene"], links["peak"], strict=True))
            tally.update({(case, True): len(found & planted), (case, False): len(found - planted)})
    for case, settings in CASES.items():
        true, false = tally[case, True], tally[case, False]
        is_default = settings.keys() <= {"counts"}
        recall = true / (scenario.links * len(seeds))
        bench.record(case, "found", recall, at_least=0.8 if is_default else None)
        wrong = false / max(true + false, 1)
        bench.record(case, "false", wrong, at_most=0.07 if is_default else None)
    more = sum(
        tally["low ambient", right] - tally["high ambient", right] for right in (True, False)
    )
    bench.record("low ambient", "links more than high", more, at_least=1)


def _made_up_run(folder: Path, bench: Bench) -> None:
    """About as deep as 10x Genomics' multiome of 10,000 PBMCs, with no links."""
    shrink = 50 if bench.tiny else 1
    rng, nuclei = np.random.default_rng(bench.seed), 10_000 // shrink
    kind, size = np.sort(rng.integers(_TYPES, size=nuclei)), rng.gamma(4, 1 / 4, nuclei)

    def modality(n: int, depth: int, spread: float, width: int) -> ModalityCounts:
        base, rows = rng.lognormal(0, spread, n), []
        for each in range(_TYPES):
            profile = base * rng.lognormal(0, 0.5, n)
            drawn = rng.choice(n, 1 << 21, p=profile / profile.sum()).astype(np.int32)
            depths = rng.poisson(depth * size[kind == each])
            start = np.append(0, np.cumsum(depths))
            entries = np.ones(start[-1], np.int32), rng.choice(drawn, start[-1]), start
            rows.append(sparse.csr_matrix(entries, (len(depths), n)))
            rows[-1].sum_duplicates()
        matrix = sparse.vstack(rows, "csr")
        contig, at = np.divmod(np.sort(rng.choice(_GENOME // shrink, n)), _GENOME // _CONTIGS)
        places = tuple(f"chr{c + 1}:{a}-{a + width}" for c, a in zip(contig, at, strict=True))
        names = places if width > 1 else tuple(f"GENE{number}" for number in range(n))
        arrays = matrix.indptr.astype(np.int64), matrix.indices, matrix.data[:, None]
        features = FeatureCounts(names, names, *arrays, tags={"interval": places})
        return ModalityCounts(no_molecules(nuclei), features, None, None, "matrix")

    barcodes = np.array([b"%016d-1" % number for number in range(nuclei)])
    modalities = {
        "rna": modality(20_000 // shrink, 5000 // shrink, 1.5, 1),
        "atac": modality(150_000 // shrink, 8500 // shrink, 1, 800),
    }
    save_counts(Counts(barcodes, no_sites(), modalities), folder)
    droplets = {
        "barcode": barcodes.astype(str).astype(object),
        "call": np.full(nuclei, "singlet", object),
        "cluster": np.array([f"cluster {each + 1}" for each in kind], object),
        **{f"rho_{m}": rng.beta(3, 17, nuclei) for m in modalities},
    }
    fits = {m: ModalityFit(reads="intra") for m in modalities}
    summary = Summary(
        versions={},
        inputs={},
        settings=Settings(),
        n_barcodes=nuclei,
        calls={"singlet": nuclei},
        sites={},
        fitted=Fitted(droplet_shares={}, soup_from="cells", modalities=fits),
        checks=[],
        alerts=[],
    )
    write_run(folder, droplets, {"donor": np.zeros(0, object)}, summary)
