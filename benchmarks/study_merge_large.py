"""The merge of 100 libraries of 10,000 cells. It needs 10 GB of disk."""

from benchmarks.harness import Bench
from benchmarks.study_merge import merge


def run(bench: Bench) -> None:
    merge(bench, (10, 100))
