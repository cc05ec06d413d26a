"""One pool through STARsolo and bwa, beside the BAMs that the simulator writes for it."""

import shutil
from pathlib import Path

import ambiscope
from ambiscope.base.counts import MODALITIES
from ambiscope.base.run_folder import Run
from ambiscope.core.simulation import PRESETS, read_truth, score, simulated_inputs
from ambiscope.core.simulation.files import GTF
from benchmarks.aligning import PROGRAMS, align, aligned_inputs, beside_starsolo, disagreement
from benchmarks.harness import Bench

POOL = PRESETS["mixed"].but(
    nuclei=600, empties=40_000, genes=1000, peaks=1000, intergenic_share=0.05
)


def prepare(bench: Bench) -> tuple[Path, Path, Path] | None:
    if absent := [name for name in PROGRAMS if not shutil.which(name)]:
        bench.note(f"{' and '.join(absent)} not on PATH.")
        return None
    direct, reads = bench.pool(POOL), bench.pool(POOL, fastq=True)
    aligned = bench.cached(f"{reads.name}-aligned", lambda out: align(reads, out, bench.threads))
    return direct, reads, aligned


def run(bench: Bench) -> None:
    if not (folders := prepare(bench)):
        return
    direct, reads, aligned = folders
    inputs = aligned_inputs(reads, aligned)
    plain = score(
        Run(bench.ambiscope("run", simulated_inputs(direct))[1]).droplets, read_truth(direct)
    )
    real = score(Run(bench.ambiscope("run", inputs)[1]).droplets, read_truth(reads))
    for case, scores in (("Simulated BAMs", plain), ("STARsolo and bwa", real)):
        for name in ("recall", "precision"):
            bench.record(case, name, scores[name], at_least=0.995)
        for m in MODALITIES:
            bench.record(case, f"bias_{m}", scores[f"bias_{m}"], at_least=-0.01, at_most=0.01)
            bench.record(case, f"mae_{m}", scores[f"mae_{m}"])
            bench.record(case, f"coverage_{m}", scores[f"coverage_{m}"])
    for m in MODALITIES:
        ratio = real[f"mae_{m}"] / plain[f"mae_{m}"]
        bench.record("STARsolo and bwa", f"mae_{m}_over_simulated", ratio, at_most=1.15)

    rna = {"rna_bam": inputs.rna_bam, "vcf": inputs.vcf, "threads": bench.threads}
    for case, gtf in (("Genes from tags", None), ("Genes from the GTF", reads / GTF)):
        table = beside_starsolo(ambiscope.count(**rna, gtf=gtf, out=bench.folder()), aligned)
        bench.record(case, "unlike_starsolo", disagreement(table), at_most=0.02)
