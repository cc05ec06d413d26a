"""`ambiscope study` on finished runs of 10,000 cells, whose time should be linear in the cells."""

import shutil
from pathlib import Path

from benchmarks.harness import AMBISCOPE, Bench
from benchmarks.made_up_runs import made_up_study

_CELLS = 10_000


def made_up(bench: Bench, libraries: int) -> Path:
    sizes = {"cells": 300, "genes": 500, "depth": 500} if bench.tiny else {"cells": _CELLS}
    return bench.cached(
        f"made-up-{libraries}", lambda out: made_up_study(out, libraries, seed=bench.seed, **sizes)
    )


def merge(bench: Bench, sizes: tuple[int, int]) -> None:
    seconds = []
    for libraries in sizes:
        runs, out = made_up(bench, libraries), bench.folder()
        timing = bench.time(
            *(AMBISCOPE, "study", runs / "sheet.tsv", "--out", out, "--threads", bench.threads),
            *("--donor-table", runs / "donor_table.tsv"),
        )
        case = f"{libraries} libraries"
        bench.record_timing(case, timing, gb=3)
        bench.record(case, "cells.h5ad GB", (out / "cells.h5ad").stat().st_size / 1e9)
        seconds.append(timing.wall / libraries)
        shutil.rmtree(out)
    bench.record(case, "time per cell, over the smaller's", seconds[1] / seconds[0], at_most=1.1)


def run(bench: Bench) -> None:
    merge(bench, (4, 10))
