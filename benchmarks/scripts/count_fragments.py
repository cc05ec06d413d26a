"""Prints the seconds and CPU seconds that counting a fragments file takes, and its fragments."""

import sys
import time

from ambiscope.base.settings import Inputs
from ambiscope.core.counting.fragments import count_fragments, sample_fragments

if __name__ == "__main__":
    inputs, threads = Inputs.model_validate_json(sys.argv[1]), int(sys.argv[2])
    sample_fragments(inputs, threads)  # as a run's checks do, which loads the kernels
    wall, cpu = time.perf_counter(), time.process_time()
    total = count_fragments(inputs, threads).modalities["atac"].total
    assert total is not None
    print(time.perf_counter() - wall, time.process_time() - cpu, total.sum())
