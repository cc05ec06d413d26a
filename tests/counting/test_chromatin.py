"""TSS enrichment and nucleosome signal, against ArchR's and Signac's rules written plainly."""

import random
from collections import defaultdict

import numpy as np
import pytest

from ambiscope.base.chromatin import chromatin_measures
from tests.counting.files import by_coordinate, count, sam_line, write_bam

# Each line is a contig, a kind, 1-based ends, a strand and a gene.
GTF = [
    ("1", "gene", 5_001, 9_000, "+", "a"),
    ("1", "transcript", 5_001, 9_000, "+", "a"),
    ("1", "transcript", 5_031, 9_000, "+", "a"),
    ("1", "exon", 7_001, 9_000, "+", "a"),
    ("1", "gene", 1_001, 6_950, "-", "b"),
    ("2", "exon", 101, 200, "-", "bare"),
    ("2", "exon", 901, 1_000, "-", "bare"),
    ("2", "gene", 3_001, 4_000, ".", "unstranded"),
    ("MT", "gene", 1_001, 2_000, "+", "mitochondrial"),
]
STARTS = [("chr1", 5_000), ("chr1", 5_030), ("chr1", 6_949), ("chr2", 999)]  # 0-based


def write_annotation(path):
    lines = (
        f'{c}\tx\t{kind}\t{a}\t{b}\t.\t{s}\t.\tgene_id "{g}";\n' for c, kind, a, b, s, g in GTF
    )
    path.write_text("".join(lines))
    return path


def random_fragments(seed, count=1500):
    """Contigs, shifted ends and barcodes, with many cuts and lengths on a definition's edge."""
    rng, fragments = random.Random(seed), set()
    for _ in range(count):
        contig, site = rng.choice([*STARTS, ("chr2", 3_000), ("chr2", 199), ("chrM", 1_000)])
        away = rng.choice([0, 50, 51, 1900, 1901, 2000, 2001, rng.randrange(2100)])
        cut = site + rng.choice([-1, 1]) * away
        length = rng.choice([40, 146, 147, 148, 293, 294, rng.randrange(30, 700)])
        start = rng.choice([cut, cut - length + 1])
        barcode = rng.choices(["AAAC-1", "AAAG-1", "shallow"], [60, 30, 1])[0]
        if start >= 4:
            fragments.add((contig, start, start + length, barcode))
    return [*sorted(fragments), ("chr1", 5_000, 5_200, "long"), ("chrM", 900, 1_000, "mito")]


def write_pairs(path, fragments):
    """Each fragment as a read pair and its duplicate, with the ends that an aligner gives."""
    lines = []
    for contig, start, end, barcode in fragments:
        left, right = start - 4, end + 5
        for flag, at, mate in (
            (99, left, (right - 10, right - left)),
            (147, right - 10, (left, left - right)),
        ):
            lines += [sam_line(at, f"CB:Z:{barcode}", contig=contig, flag=flag, mate=mate)] * 2
    return write_bam(path, by_coordinate(lines))


def plain_scores(cuts):
    distances = [abs(cut - site) for contig, cut in cuts for on, site in STARTS if on == contig]
    window = sum(distance <= 50 for distance in distances)
    flank = sum(1900 < distance <= 2000 for distance in distances)
    return 2 * (window / 101) / max(flank / 100, 0.2)


def plain_measures(fragments):
    own = defaultdict(list)
    for contig, start, end, barcode in fragments:
        own[barcode] += [(contig, start, end)] * (contig != "chrM")
    columns = {"tss_enrichment": [], "nucleosome_signal": []}
    for _, kept in sorted(own.items()):
        cuts = [(contig, cut) for contig, start, end in kept for cut in (start, end - 1)]
        free = sum(end - start < 147 for _, start, end in kept)
        mono = sum(147 < end - start < 294 for _, start, end in kept)
        columns["tss_enrichment"].append(plain_scores(cuts) if kept else np.nan)
        columns["nucleosome_signal"].append(mono / free if free else np.nan)
    return {name: pytest.approx(values, nan_ok=True) for name, values in columns.items()}


def measures_of(counts):
    found = chromatin_measures(counts.modalities["atac"], np.arange(len(counts.barcodes)))
    return {name: values.tolist() for name, values in found.items()}


def test_read_pairs_give_the_published_measures(tmp_path, small_spans):
    fragments = random_fragments(1)
    bam, expected = write_pairs(tmp_path / "a.bam", fragments), plain_measures(fragments)
    gtf = write_annotation(tmp_path / "a.gtf")
    assert measures_of(count(atac_bam=bam, gtf=gtf, threads=2)) == expected
    del expected["tss_enrichment"]
    assert measures_of(count(atac_bam=bam)) == expected


def test_an_unpaired_read_has_one_cut_and_no_length(tmp_path):
    # The 5' ends lie on the edges of the first two sites' centres, and the other ends outside.
    reads = [sam_line(5_076, "CB:Z:A"), sam_line(4_946, "CB:Z:A", flag=16)]
    bam = write_bam(tmp_path / "a.bam", by_coordinate(reads))
    found = measures_of(count(atac_bam=bam, gtf=write_annotation(tmp_path / "a.gtf")))
    assert found["tss_enrichment"] == [pytest.approx(2 / 101 / 0.1)]
    assert np.isnan(found["nucleosome_signal"]).all()
