"""Counting a fragments file, against inflating it."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from ambiscope.base.settings import Inputs
from ambiscope.core.simulation.files import FRAGMENTS, GTF, PEAKS
from benchmarks.harness import Bench
from benchmarks.pools import LARGE


def prepare(bench: Bench) -> Path:
    return bench.pool(LARGE)


def run(bench: Bench) -> None:
    pool = prepare(bench)
    inflate = ("sh", "-c", f'bgzip -dc -@{bench.threads} "$0" >{os.devnull}', pool / FRAGMENTS)
    bench.time(*inflate)  # into the page cache
    floor = bench.time(*inflate)
    bench.record_timing("bgzip", floor)
    for case, gtf in (("peaks", None), ("peaks and TSS", pool / GTF)):
        inputs = Inputs(fragments=pool / FRAGMENTS, peaks=pool / PEAKS, gtf=gtf)
        script = (sys.executable, "-m", "benchmarks.scripts.count_fragments")
        timing = bench.time(*script, inputs.model_dump_json(), bench.threads)
        wall, cpu, fragments = map(float, timing.output.split())
        bench.record_timing(case, replace(timing, wall=wall, cpu=cpu), floor, floors=2)
    bench.note(
        f"{fragments:,.0f} fragments. Python's start is not timed; reading the annotation is."
    )
