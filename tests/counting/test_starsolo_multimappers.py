"""tests/simulation/test_aligners.py holds the same rule against the real STARsolo."""

import pytest

from tests.counting.files import count, make_sites, sam_header, sam_line, write_bam, write_gtf
from tests.counting.oracle import droplets_of


def read(umi, gene, **given):
    return sam_line(100, "CB:Z:AAAC", f"UB:Z:{umi}", f"GX:Z:{gene}", **given)


@pytest.mark.parametrize("with_gtf", [False, True])
@pytest.mark.parametrize(
    ("program", "molecules"),
    [
        ("STAR\tVN:2.7.10b\tCL:STAR --soloType CB_UMI_Simple", 3),
        ("STAR\tVN:2.7.9a\tCL:STAR --soloType CB_UMI_Simple", 2),
        ("other\tVN:3.0.0", 1),
    ],
    ids=["recent", "older", "other"],
)
def test_a_multimapper_in_one_gene_counts_but_does_not_vote(tmp_path, program, molecules, with_gtf):
    lines = [
        read("AA", "g", mapq=255),
        read("AC", "g", mapq=3),
        read("AG", "g", mapq=3, flag=256),
        read("AT", "-", mapq=3),
        read("CA", "-", mapq=3, flag=256),
        read("CC", "g", mapq=3, flag=512),
    ]
    bam = write_bam(tmp_path / "a.bam", lines, f"{sam_header()}@PG\tID:a\tPN:{program}\n")
    gtf = write_gtf(tmp_path / "a.gtf", [("g", "chr1", "+", [(50, 200)])]) if with_gtf else None
    droplet = droplets_of(count(make_sites([("chr1", 100)]), rna_bam=bam, gtf=gtf))["AAAC"]
    assert droplet.total == sum(droplet.features.values()) == molecules
    assert sum(droplet.molecules.values()) == 1
