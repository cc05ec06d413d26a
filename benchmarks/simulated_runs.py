"""Finished runs on simulated counts, with no reads in between."""

from dataclasses import dataclass
from pathlib import Path

import ambiscope
from ambiscope.base.counts_file import save_counts
from ambiscope.core.simulation import Scenario, Truth
from ambiscope.core.simulation.counts import count_pool
from ambiscope.core.simulation.feature_files import write_gtf
from ambiscope.core.simulation.pool import make_pool
from ambiscope.core.simulation.vcf_file import write_vcf


@dataclass(frozen=True)
class SimulatedRun:
    folder: Path
    vcf: Path
    gtf: Path
    truth: Truth


def simulated_run(folder: Path, scenario: Scenario, seed: int, threads: int = 1) -> SimulatedRun:
    pool = make_pool(scenario, seed)
    counts, _, truth = count_pool(pool, threads=threads)
    made = SimulatedRun(folder / "run", folder / "donors.vcf.gz", folder / "genes.gtf", truth)
    save_counts(counts, folder)
    listed = pool.donors.listed, pool.donors.listed_male, pool.donors.listed_copies.__getitem__
    write_vcf(made.vcf, pool.genome, pool.donors, *listed)
    write_gtf(made.gtf, pool.genome)
    ambiscope.run(counts=folder, vcf=made.vcf, out=made.folder, threads=threads)
    return made


def scaled(folder: Path, factor: float) -> ambiscope.Run:
    """The run as it would be if its cells' ambient fractions were wrong by a factor."""
    run = ambiscope.Run(folder)
    columns = [f"rho_{m}{end}" for m in ("rna", "atac") for end in ("", "_lo", "_hi")]
    cells = run.droplets["call"] != "empty"
    run.droplets.loc[cells, columns] = (run.droplets.loc[cells, columns] * factor).clip(upper=1)
    return run
