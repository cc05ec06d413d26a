"""A library of real size, on the command line and through the server. It takes 32 GB of disk."""

from functools import partial

from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Inputs
from benchmarks.harness import Bench
from benchmarks.pools import SMALL
from benchmarks.reshape import inputs_in
from benchmarks.tiling import CHROMOSOMES, tile
from benchmarks.web import run_in_place

# Repeated, it has 500M reads, 2M barcodes, 60,000 genes, 150,000 peaks and 3.1 Gb with their SNPs.
_CHROMOSOME = SMALL.but(
    nuclei=10_000,
    depth=5100 // CHROMOSOMES,
    min_depth=200 // CHROMOSOMES,
    empties=2_020_000,
    empty_depth=2.5 / CHROMOSOMES,
    empty_size=1,
    reads_per_molecule=3,
    contigs=1,
    genome_mb=3100 // CHROMOSOMES,
    genes=60_300 // CHROMOSOMES,
    peaks=150_020 // CHROMOSOMES,
    mito_share=0,
)


def prepare(bench: Bench) -> Inputs:
    pool = bench.pool(_CHROMOSOME)
    n_barcodes = 0 if bench.tiny else _CHROMOSOME.nuclei + _CHROMOSOME.empties
    tiled = bench.cached(f"{pool.name}-tiled", partial(tile, pool, n_barcodes, bench.threads))
    return inputs_in(tiled, pool)


def run(bench: Bench) -> None:
    inputs = prepare(bench)
    floor = bench.floor(inputs)
    bench.record_timing("floor", floor)
    timing, out = bench.ambiscope("run", inputs)
    bench.record_timing("run", timing, floor, floors=1.15, gb=2)
    timing = run_in_place(bench, inputs.vcf[0].parent)
    bench.record_timing("through the server", timing, floor, floors=1.15, gb=2)
    bench.note(f"{floor.reads:,} reads of {Run(out).summary.n_barcodes:,} barcodes.")
