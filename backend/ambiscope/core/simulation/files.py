"""A pool as the files that a lab would have, with the truth beside them."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.arrays import I64, Array
from ambiscope.base.counts import FeatureCounts, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.run_folder import new_folder
from ambiscope.base.settings import Inputs
from ambiscope.core.inputs.bgzf import END_MARKER
from ambiscope.core.simulation.bam_file import bam_header, index_bam, read_packer
from ambiscope.core.simulation.fastq_file import write_fastqs
from ambiscope.core.simulation.feature_files import write_gtf, write_matrix, write_peaks
from ambiscope.core.simulation.fragments_file import fragment_packer, fragments_header
from ambiscope.core.simulation.molecules import batches, draw_molecules
from ambiscope.core.simulation.pool import ModalityPlan, Pool, make_pool
from ambiscope.core.simulation.reads import Spool, make_reads
from ambiscope.core.simulation.reference import Reference, with_reference
from ambiscope.core.simulation.reference_files import planted_tables, write_fasta
from ambiscope.core.simulation.scenario import Scenario
from ambiscope.core.simulation.tally import join_features, tally_droplets, tally_features
from ambiscope.core.simulation.truth import Truth, make_truth
from ambiscope.core.simulation.vcf_file import write_vcf
from ambiscope.core.threads import map_in_rounds

BAMS = {"rna": "gex_possorted_bam.bam", "atac": "atac_possorted_bam.bam"}
FRAGMENTS = "atac_fragments.tsv.gz"
VCF, GTF, PEAKS, MATRIX = "donors.vcf.gz", "genes.gtf", "atac_peaks.bed", "raw_feature_bc_matrix.h5"
FASTQS = {
    "rna": ("gex_R1.fastq.gz", "gex_R2.fastq.gz"),
    "atac": ("atac_R1.fastq.gz", "atac_R2.fastq.gz"),
}
FASTA, WHITELIST = "genome.fa", "whitelist.txt"


def simulate(
    scenario: Scenario,
    seed: int,
    out: Path,
    threads: int = 1,
    progress: Progress = silent,
    *,
    bams: bool = True,
    fastq: bool = False,
) -> Inputs:
    """Write the pool of `simulate_counts` into a new folder. Threads do not change the files.

    With `fastq`, unaligned reads and their genome take the place of the BAMs.
    """
    with new_folder(out) as folder:
        progress("Simulating donors", 0)
        pool = make_pool(scenario, seed)
        reference = None
        if fastq:
            pool, reference = with_reference(pool, seed)
            _write_unaligned(folder, pool, reference, threads, progress)
        donors = pool.donors
        listed = (donors.listed, donors.listed_male, donors.listed_copies.__getitem__)
        write_vcf(folder / VCF, pool.genome, donors, *listed)

        tallies: dict[Modality, I64] = {}
        features: dict[Modality, FeatureCounts] = {}
        for plan in pool.plans:
            m = plan.modality
            bam = folder / BAMS[m] if bams and not fastq else None
            tallies[m], features[m] = make_modality(pool, plan, bam, threads, progress)
            if m == "rna":
                write_gtf(folder / GTF, pool.genome)
            elif m == "atac":
                write_peaks(folder / PEAKS, pool.genome, pool.genome.peaks.spans)

        report = partial(progress, "Writing the truth")
        surface = pool.surface.features if pool.surface else None
        write_matrix(folder / MATRIX, pool.droplets.barcodes, features, threads, report, surface)
        write_truth(folder / "truth", pool, make_truth(pool, tallies), seed, reference)
    return simulated_inputs(out)


def simulated_inputs(folder: Path) -> Inputs:
    """What a usual run takes from a simulated folder: the BAMs, the VCF and the peaks."""
    names = {"rna_bam": BAMS["rna"], "atac_bam": BAMS["atac"], "vcf": VCF, "peaks": PEAKS}
    paths = {role: folder / name for role, name in names.items()}
    return Inputs.model_validate({role: path for role, path in paths.items() if path.exists()})


def read_truth(folder: Path) -> pd.DataFrame:
    """`Truth.droplets` from a simulated folder."""
    return pd.read_csv(folder / "truth" / "droplets.tsv", sep="\t", low_memory=False)


def make_modality(
    pool: Pool, plan: ModalityPlan, bam: Path | None, threads: int, progress: Progress
) -> tuple[I64, FeatureCounts]:
    def draw(batch: range) -> tuple[I64, FeatureCounts, Array]:
        molecules = draw_molecules(pool, plan, batch)
        rng = np.random.default_rng([plan.key, batch.start, 1])
        return (
            tally_droplets(molecules, batch, pool.genome.starts[-2]),
            tally_features(molecules, batch, plan.features, layers=1),
            make_reads(pool, plan, molecules, rng) if bam else molecules[:0],
        )

    label = TRAITS[plan.modality].label
    tallies, features = [], []
    # Beside the BAM, since the system's temporary folder may be small or in memory.
    with tempfile.TemporaryFile(dir=bam.parent if bam else None) as scratch:
        spool = Spool(scratch, pool, plan)
        report = partial(progress, f"Simulating {label} molecules")
        for tally, counts, reads in map_in_rounds(draw, batches(pool, plan), threads, report):
            tallies.append(tally)
            features.append(counts)
            spool.add(reads)
        if bam:
            report = partial(progress, f"Writing {label} reads")
            _write_blocks(bam, bam_header(pool), read_packer(pool, plan), spool, threads, report)
            index_bam(bam, threads)
        if bam and plan.modality == "atac":
            path, report = bam.with_name(FRAGMENTS), partial(progress, "Writing ATAC fragments")
            _write_blocks(
                path, fragments_header(pool), fragment_packer(pool), spool, threads, report
            )
    return np.concatenate(tallies), join_features(features)


def _write_blocks(
    path: Path,
    header: bytes,
    pack: Callable[[Array], bytes],
    spool: Spool,
    threads: int,
    report: Callable[[float], None],
) -> None:
    with path.open("wb") as file:
        file.write(header)
        sections = range(spool.sections)
        file.writelines(map_in_rounds(lambda i: pack(spool.section(i)), sections, threads, report))
        file.write(END_MARKER)


def _write_unaligned(
    folder: Path, pool: Pool, reference: Reference, threads: int, progress: Progress
) -> None:
    write_fasta(folder / FASTA, pool.genome, reference.sequence)
    (folder / WHITELIST).write_bytes(b"\n".join(pool.droplets.barcodes.tolist()) + b"\n")
    for plan in pool.plans:
        first, second = FASTQS[plan.modality]
        report = partial(progress, f"Writing {TRAITS[plan.modality].label} reads")
        write_fastqs((folder / first, folder / second), pool, plan, reference, threads, report)


def write_truth(
    folder: Path, pool: Pool, truth: Truth, seed: int, reference: Reference | None
) -> None:
    folder.mkdir()
    droplets, donors = pd.DataFrame(truth.droplets), pd.DataFrame(truth.donors)
    tables = {
        "droplets": droplets,
        "donors": donors,
        "cell_types": droplets.loc[droplets["kind"] != "empty", ["barcode", "cell_type"]],
        "conditions": donors[["donor", "condition"]],
        "features": pd.concat(map(_feature_table, pool.plans)),
        **({"links": pd.DataFrame(truth.links)} if truth.links else {}),
        **(planted_tables(pool, reference) if reference else {}),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.tsv", sep="\t", index=False, float_format="%.6g")
    pooled = (pool.donors.names, pool.donors.male, truth.genotypes.__getitem__)
    write_vcf(folder / "genotypes.vcf.gz", pool.genome, pool.donors, *pooled)
    recipe = {"seed": seed, "scenario": pool.scenario.model_dump(mode="json")}
    (folder / "scenario.json").write_text(json.dumps(recipe, indent=2) + "\n", "utf-8")


def _feature_table(plan: ModalityPlan) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "feature": plan.features.ids,
            "modality": plan.modality,
            "soup_share": plan.profiles.soup,
            "log2_fold_change": plan.profiles.log2_fold_change,
        }
    )
