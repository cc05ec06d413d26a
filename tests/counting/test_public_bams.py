from collections import Counter

import pysam
import pytest

from tests.counting.files import assert_same, count, make_sites
from tests.counting.oracle import count_slowly, drop_seq_gene, droplets_of

DROP_SEQ = {"barcode_tag": "XC", "umi_tag": "XM", "gene_of": drop_seq_gene}
BAMS = {
    "bams/cellranger_gex.bam": {},
    "bams/cellranger_atac.bam": {"umi_tag": None},
    "bams/starsolo.bam": {"starsolo": True},
    "vartrix/test.bam": {},
    "demuxalot-synthetic/test_bamfile.bam": {},
    "dropseq-doublet/reads.bam": DROP_SEQ,
}


def sites_under_reads(path):
    with pysam.AlignmentFile(str(path)) as file:
        ends = [(r.reference_name, r.reference_end) for r in file if not r.is_unmapped]
        return make_sites(
            [(contig, max(end - 20, 0) // 41 * 41) for contig, end in ends], file.references
        )


@pytest.mark.parametrize("name", BAMS)
def test_counts_equal_a_pysam_loop(public_data, name, small_spans):
    path = public_data / name
    sites = sites_under_reads(path)
    role = "atac_bam" if "atac" in name else "rna_bam"
    counts = count(sites, **{role: path})
    expected = count_slowly([path], sites, **BAMS[name])
    assert sum(droplet.molecules.total() for droplet in expected.values()) > 100
    assert droplets_of(counts) == expected
    assert_same(count(sites, threads=3, **{role: path}), counts)


def test_gene_counts_are_those_of_cell_rangers_matrix(public_data):
    """Cell Ranger sets bit 8 of xf on one read of each molecule in its matrix."""
    path = public_data / "bams/cellranger_gex.bam"
    reads = [read for read in pysam.AlignmentFile(str(path)) if read.has_tag("GX")]
    counted = {
        (read.get_tag("CB"), read.get_tag("GX"), read.get_tag("UB"))
        for read in reads
        # The file is a cut of a larger one, which holds the marked read of some duplicates.
        if read.get_tag("xf") & 8 or read.is_duplicate
    }
    ours = Counter()
    for barcode, droplet in droplets_of(count(make_sites([]), rna_bam=path)).items():
        for (gene, _), molecules in droplet.features.items():
            ours[barcode, gene] += molecules
    assert ours == Counter(key[:2] for key in counted)
    assert ours.total() > 300
