"""The checks of a run: on sound runs none may fail, and with halved estimates all must."""

import time
from collections import Counter
from pathlib import Path

import ambiscope
from ambiscope.core.simulation import PRESETS
from ambiscope.core.verification import verify
from benchmarks.accuracy_expression import PUBLIC_DATA
from benchmarks.harness import Bench
from benchmarks.simulated_runs import scaled, simulated_run

_SMALLER = {"nuclei": 1000, "genes": 3000, "peaks": 3000}
POOLS = {
    "mixed": PRESETS["mixed"].but(**_SMALLER, sex_genes=True),
    "rough": PRESETS["rough"].but(**_SMALLER, sex_genes=True),
    "missing-donors": PRESETS["missing-donors"].but(**_SMALLER, sex_genes=True, modalities="rna"),
}
MATRICES = {"hgmm100": "hgmm100/raw.h5", "PBMC 4k": "pbmc4k/raw"}


def run(bench: Bench) -> None:
    for name, scenario in POOLS.items():
        scenario = scenario.but(nuclei=150, genes=300, peaks=300) if bench.tiny else scenario
        made = simulated_run(bench.folder(), scenario, bench.seed, bench.threads)
        _record(bench, name, made.folder, [made.vcf])
    if bench.tiny or not PUBLIC_DATA.is_dir():
        bench.note("Real cells were not checked.")
        return
    for name, matrix in MATRICES.items():
        folder = ambiscope.run(matrix=PUBLIC_DATA / matrix, out=bench.folder()).folder
        _record(bench, name, folder, [])


def _record(bench: Bench, name: str, folder: Path, vcf: list[Path]) -> None:
    for case, factor, right in ((name, 1, "passed"), (f"{name}, halved", 0.5, "failed")):
        started = time.process_time()
        outcomes = verify(scaled(folder, factor), vcf, bench.threads).outcomes
        verdicts = Counter(outcome.verdict for outcome in outcomes)
        for verdict in ("passed", "failed", "inconclusive"):
            bench.record(case, verdict, verdicts[verdict], at_most=None if verdict == right else 0)
        bench.record(case, "not possible", verdicts["not possible"])
        bench.record(case, "CPU seconds", time.process_time() - started)
        for outcome in outcomes:
            if outcome.verdict not in (right, "not possible"):
                bench.note(f"{case}: {outcome.title}, {outcome.verdict}. {outcome.reason}")
