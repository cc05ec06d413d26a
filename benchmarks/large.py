"""The paper's experiment, 10,000 nuclei, through the command line."""

from ambiscope.core.simulation import simulated_inputs
from benchmarks.harness import Bench
from benchmarks.pools import LARGE, record_scores


def prepare(bench: Bench) -> None:
    bench.pool(LARGE)


def run(bench: Bench) -> None:
    pool = bench.pool(LARGE)
    inputs = simulated_inputs(pool)
    floor = bench.floor(inputs)
    bench.record_timing("floor", floor)
    bench.record_timing("count", bench.ambiscope("count", inputs)[0], floor, floors=1.4)
    timing, out = bench.ambiscope("run", inputs)
    bench.record_timing("run", timing, floor, floors=2.2, gb=1)
    record_scores(bench, "run", out, pool)
    bench.note(f"{floor.reads:,} reads.")
