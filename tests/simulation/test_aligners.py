"""A small pool through the real STARsolo and bwa. `benchmarks/aligners.py` has a larger one."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pysam
import pytest

import ambiscope
from ambiscope.core.simulation import Scenario, read_truth, score, simulate
from ambiscope.core.simulation.files import GTF
from benchmarks.aligning import align, aligned_inputs, beside_starsolo, disagreement
from tests.programs import program

POOL = Scenario(
    nuclei=40,
    depth=1700,
    min_depth=1500,
    ambient="low",
    donors=4,
    empties=2000,
    genes=100,
    peaks=100,
    contigs=3,
    reads_per_molecule=1.05,
    intergenic_share=0.05,
)
SEED = 1


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    program("STAR"), program("samtools")
    program("bwa", "shm", "-l")  # it has no --version, and this only lists
    reads, aligned = tmp_path_factory.mktemp("reads"), tmp_path_factory.mktemp("aligned")
    simulate(POOL, SEED, reads, fastq=True)
    align(reads, aligned, threads=2)
    return SimpleNamespace(reads=reads, aligned=aligned, inputs=aligned_inputs(reads, aligned))


def test_calls_and_rho_are_as_good_as_from_simulated_bams(pool, tmp_path):
    def scores(name, inputs, folder):
        run = ambiscope.run(out=tmp_path / name, **inputs.model_dump(exclude_defaults=True))
        return score(run.droplets, read_truth(folder))

    real = scores("real", pool.inputs, pool.reads)
    plain = scores("plain", simulate(POOL, SEED, tmp_path / "pool"), tmp_path / "pool")
    assert min(real["recall"], real["precision"]) >= 0.995
    # The mean of 36 singlets strays by 0.01 or more with no aligner, but alike in both pools.
    for m in ("rna", "atac"):
        assert real[f"bias_{m}"] == pytest.approx(plain[f"bias_{m}"], abs=0.01)
    assert real["mae_rna"] + real["mae_atac"] <= 1.15 * (plain["mae_rna"] + plain["mae_atac"])


@pytest.mark.parametrize(("gtf", "most"), [(False, 0.002), (True, 0.02)], ids=["tags", "gtf"])
def test_gene_counts_are_starsolos(pool, tmp_path, gtf, most):
    files = {"rna_bam": pool.inputs.rna_bam, "vcf": pool.inputs.vcf}
    counts = ambiscope.count(out=tmp_path, gtf=pool.reads / GTF if gtf else None, **files)
    table = beside_starsolo(counts, pool.aligned)
    assert table["theirs"].sum() > 0.8 * read_truth(pool.reads)["n_rna"].sum()
    assert disagreement(table) <= most


@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_the_aligners_find_the_planted_indels_and_paralogues(pool, modality):
    planted = pd.read_csv(pool.reads / "truth" / "indels.tsv", sep="\t")
    changes = planted["alt"].str.len() - planted["ref"].str.len()
    places = {
        (contig, position + shift, change)
        for contig, position, change in zip(
            planted["contig"], planted["position"], changes, strict=True
        )
        for shift in range(-12, 13)  # in a repeat, an aligner may put it to one side
    }
    indels, unsure = [], []
    with pysam.AlignmentFile(pool.inputs.alignments(modality)[0]) as bam:
        for read in bam:
            if read.is_mapped and not read.is_secondary:
                unsure.append(read.mapping_quality < 30)
                at = read.reference_start
                for operation, length in read.cigartuples:
                    if sign := {pysam.CINS: 1, pysam.CDEL: -1}.get(operation):
                        indels.append((read.reference_name, at, sign * length) in places)
                    at += length * (operation in (pysam.CMATCH, pysam.CDEL, pysam.CREF_SKIP))
    assert len(indels) > 100
    assert np.mean(indels) > 0.9
    assert 0.005 < np.mean(unsure) < 0.2
