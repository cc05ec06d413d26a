"""A pool's FASTQ files through STARsolo and bwa, as docs/simulator.md tells users to run them."""

import math
import subprocess
from pathlib import Path

import pandas as pd
import scipy.io

from ambiscope.base.counts import Counts
from ambiscope.base.settings import Inputs
from ambiscope.core.simulation import simulated_inputs
from ambiscope.core.simulation.fastq_file import UMI_LENGTH
from ambiscope.core.simulation.files import FASTA, FASTQS, GTF, WHITELIST

PROGRAMS = ("STAR", "bwa", "samtools")
RNA_BAM, ATAC_BAM = "Aligned.sortedByCoord.out.bam", "atac.bam"
FEATURES = "GeneFull_Ex50pAS"  # with introns, as Cell Ranger counts


def align(pool: Path, out: Path, threads: int) -> None:
    index_for_star(pool, out / "index", threads)
    starsolo(pool, out / "index", out, threads, FEATURES)
    bwa(pool, out, threads)


def aligned_inputs(pool: Path, out: Path) -> Inputs:
    bams = {"rna_bam": [out / RNA_BAM], "atac_bam": [out / ATAC_BAM]}
    return simulated_inputs(pool).model_copy(update=bams)


def index_for_star(pool: Path, index: Path, threads: int) -> None:
    # STAR's manual gives this rule for small genomes.
    prefix = min(14, int(math.log2((pool / FASTA).stat().st_size) / 2 - 1))
    _run(
        *("STAR", "--runMode", "genomeGenerate", "--genomeDir", index, "--runThreadN", threads),
        *("--genomeFastaFiles", pool / FASTA, "--sjdbGTFfile", pool / GTF),
        *("--genomeSAindexNbases", prefix, "--outFileNamePrefix", f"{index}/"),
    )


def starsolo(pool: Path, index: Path, out: Path, threads: int, *features: str) -> None:
    labels, cdna = (pool / name for name in FASTQS["rna"])
    _run(
        *("STAR", "--genomeDir", index, "--runThreadN", threads, "--outFileNamePrefix", f"{out}/"),
        *("--readFilesIn", cdna, labels, "--readFilesCommand", "zcat"),
        *("--soloType", "CB_UMI_Simple", "--soloCBwhitelist", pool / WHITELIST),
        *("--soloUMIlen", UMI_LENGTH, "--soloFeatures", *features, "--soloCellFilter", "None"),
        *("--outSAMtype", "BAM", "SortedByCoordinate", "--limitBAMsortRAM", 2 * 10**9),
        *("--outSAMattributes", "NH", "HI", "AS", "nM", "CB", "UB", "GX", "GN"),
    )


def bwa(pool: Path, out: Path, threads: int) -> None:
    index, sam = out / "bwa", out / "atac.sam"
    _run("bwa", "index", "-p", index, pool / FASTA)
    # -C makes a tag of each read's comment. With -K, threads do not change the result.
    mates = (pool / name for name in FASTQS["atac"])
    _run("bwa", "mem", "-C", "-K", 10**7, "-t", threads, "-o", sam, index, *mates)
    _run("samtools", "sort", "-l", 1, "-@", threads, "-o", out / ATAC_BAM, sam)
    sam.unlink()


def beside_starsolo(counts: Counts, out: Path, features: str = FEATURES) -> pd.DataFrame:
    """Our count and STARsolo's, for each barcode and gene that has either."""
    raw = out / "Solo.out" / features / "raw"
    genes, barcodes = (
        pd.read_csv(raw / f"{name}.tsv", sep="\t", header=None)[0].to_numpy()
        for name in ("features", "barcodes")
    )
    matrix = scipy.io.mmread(raw / "matrix.mtx")
    theirs = pd.Series(matrix.data, [barcodes[matrix.col], genes[matrix.row]])
    counted = counts.modalities["rna"].features
    rows = counts.barcodes.astype(str).repeat(counted.start[1:] - counted.start[:-1])
    ours = pd.Series(counted.counts.sum(axis=1), [rows, pd.Index(counted.ids)[counted.feature]])
    table = pd.concat({"ours": ours, "theirs": theirs}, axis=1).fillna(0)
    return table.rename_axis(["barcode", "gene"])


def disagreement(table: pd.DataFrame) -> float:
    """Differences entry by entry, so that none cancel, as a share of STARsolo's molecules."""
    return (table["ours"] - table["theirs"]).abs().sum() / table["theirs"].sum()


def _run(*words: object) -> None:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{words[0]} failed:\n{done.stderr[-2000:]}")
