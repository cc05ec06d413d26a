"""Each stage, from Python, as the pool grows tenfold to the paper's size; and a projection."""

import pysam

from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import simulated_inputs
from benchmarks.harness import Bench, load
from benchmarks.pools import LARGE, run_in_python

_TENTH = LARGE.but(nuclei=LARGE.nuclei // 10, empties=LARGE.empties // 10)
_NOISE = 0.05  # seconds; the growth of a shorter stage means nothing


def prepare(bench: Bench) -> None:
    bench.pool(_TENTH)
    bench.pool(LARGE)


def run(bench: Bench) -> None:
    pools = (_TENTH.but(nuclei=6, empties=200) if bench.tiny else _TENTH, LARGE)
    measured = []
    for scenario in pools:
        inputs = simulated_inputs(bench.pool(scenario))
        load(inputs)
        timing, stages = run_in_python(bench, inputs)
        measured.append(
            (_reads(inputs), timing.peak_gb or 0, stages | {"Whole process": timing.wall})
        )
    (few, gb_of_few, short), (many, gb_of_many, long) = measured

    for stage, seconds in long.items():
        bench.record(stage, "seconds, a tenth", short.get(stage, 0))
        bench.record(stage, "seconds", seconds)
        if short.get(stage, 0) > _NOISE:
            bench.record(stage, "growth", seconds / short[stage], at_most=many / few)
    bench.record("Whole process", "peak GB", gb_of_many)

    def at_a_billion(of_few: float, of_many: float) -> float:
        return of_many + (of_many - of_few) / (many - few) * (1e9 - many)

    case = "A billion reads (projection)"
    bench.record(case, "seconds", at_a_billion(short["Whole process"], long["Whole process"]))
    bench.record(case, "peak GB", at_a_billion(gb_of_few, gb_of_many))
    bench.note(
        f"{few:,} and {many:,} reads. The projection is the line through both, so it has a "
        "molecule for nearly every read; a real library has fewer, and needs less memory."
    )


def _reads(inputs: Inputs) -> int:
    bams = [pysam.AlignmentFile(str(path)) for path in inputs.alignments()]
    return sum(bam.mapped + bam.unmapped for bam in bams)
