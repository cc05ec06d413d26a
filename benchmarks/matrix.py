"""Runs on a matrix alone."""

from pathlib import Path

from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import PRESETS, read_truth, score
from ambiscope.core.simulation.files import MATRIX
from benchmarks.harness import ROOT, Bench

_PBMC = ROOT.parent / "shared" / "data" / "pbmc4k" / "raw"
_MANY = PRESETS["rough"].but(
    modalities="rna", nuclei=50_000, depth=5000, empties=700_000, genes=20_000
)


def prepare(bench: Bench) -> Path:
    return bench.pool(_MANY, bams=False)


def run(bench: Bench) -> None:
    # Its kernels are not all among those of a run on BAMs.
    warm_up = bench.pool(_MANY.but(nuclei=300, empties=3000, genes=500), bams=False)
    bench.ambiscope("run", Inputs(matrix=warm_up / MATRIX))
    if _PBMC.is_dir():
        timing, _ = bench.ambiscope("run", Inputs(matrix=_PBMC))
        bench.record_timing("PBMC 4k", timing, seconds=15)
    else:
        bench.note("PBMC 4k is not in ../shared/data.")
    pool = prepare(bench)
    timing, out = bench.ambiscope("run", Inputs(matrix=pool / MATRIX))
    bench.record_timing("50,000 cells", timing, seconds=30, gb=1.2)
    scores = score(Run(out).droplets, read_truth(pool))
    bench.record("50,000 cells", "RNA error", scores["mae_rna"])
