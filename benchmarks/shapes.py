"""Inputs of other shapes than the one that the code was tuned on."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import Scenario, simulated_inputs
from benchmarks import reshape
from benchmarks.harness import Bench
from benchmarks.pools import SMALL

_SIMULATED: dict[str, Scenario] = {
    "four reads per molecule": SMALL.but(depth=1250, reads_per_molecule=4),
    "a fifth on chrM, a fifth of RNA in one gene": SMALL.but(mito_share=0.25, top_gene_share=0.2),
    "1.4M barcodes": SMALL.but(empties=1_400_000, empty_size=20),
    "3,000 contigs": SMALL.but(contigs=3000),
    "8M SNPs": SMALL.but(genome_mb=4000),
    "150-base pairs": SMALL.but(atac_read_length=150),
    "non-DNA barcodes": SMALL.but(barcode_style="wells"),
    "64 donors": SMALL.but(donors=64),
    "50,000 cells (RNA)": SMALL.but(nuclei=50_000, depth=1000, empties=700_000, modalities="rna"),
}
# These shapes also weigh on the model.
_ALSO_RUN = ("1.4M barcodes", "64 donors", "50,000 cells (RNA)")
_SMALL_CRAM = "a CRAM of 100 nuclei"  # where start-up and sampling weigh most
_DERIVED: dict[str, tuple[Scenario, Callable[[Path, Path], None]]] = {
    "records across BGZF blocks": (SMALL, reshape.across_blocks),
    "no index": (SMALL, reshape.without_index),
    "CRAM": (SMALL, reshape.as_cram),
    _SMALL_CRAM: (SMALL.but(nuclei=100, empties=3000), reshape.as_cram),
    "a full-size GTF": (SMALL.but(genes=60_000), reshape.with_full_gtf),
}


def prepare(bench: Bench) -> None:
    list(_shapes(bench))


def run(bench: Bench) -> None:
    for case, inputs in _shapes(bench):
        floor = bench.floor(inputs)
        bench.record(case, "M reads", floor.reads / 1e6)
        bench.record(case, "floor seconds", floor.wall)
        timing, _ = bench.ambiscope("count", inputs)
        bench.record_timing(case, timing, floor, floors=None if case == _SMALL_CRAM else 2.5)
        if case == _SMALL_CRAM and timing.cpu and floor.cpu:
            bench.record(case, "x floor in CPU", timing.cpu / floor.cpu, at_most=3)
        if case in _ALSO_RUN:
            timing, _ = bench.ambiscope("run", inputs)
            bench.record(case, "run seconds", timing.wall)
            bench.record(case, "run peak GB", timing.peak_gb or 0)
    bench.note("Figures are of `count` unless they say otherwise.")
    bench.note("To count a CRAM's reads, samtools decodes no bases, qualities or tags.")


def _shapes(bench: Bench) -> Iterator[tuple[str, Inputs]]:
    for case, scenario in _SIMULATED.items():
        yield case, simulated_inputs(bench.pool(scenario))
    for case, (scenario, derive) in _DERIVED.items():
        source = bench.pool(scenario)
        folder = bench.cached(f"{source.name}-{derive.__name__}", partial(derive, source))
        yield case, reshape.inputs_in(folder, source)
