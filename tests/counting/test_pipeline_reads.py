"""Reads as Cell Ranger, BD Rhapsody and the tools that rename reads write them."""

import pysam
import pytest

from ambiscope.base.counts import REF, SPLICED
from ambiscope.base.settings import CountSettings, Inputs, Settings
from ambiscope.base.user_files.folders import inputs_from
from ambiscope.core.checks.alignments import check_alignments
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import count_part, merge_parts, plan_parts
from tests.counting.files import (
    CONTIGS,
    assert_same,
    count,
    make_sites,
    refusal,
    sam_header,
    sam_line,
    write_bam,
    write_gtf,
)
from tests.counting.oracle import droplets_of

SITE = make_sites([("chr1", 100)])  # A or C
CALL = (("chr1", 100, REF, 37),)
WITH_ALT = "CCGTACGTAC"


def tagged(umi, *tags, **given):
    usual = "CR:Z:AAAC", "CB:Z:AAAC-1", f"UB:Z:{umi}", "GX:Z:g", "RE:A:E"
    return sam_line(100, *usual, *tags, mapq=255, **given)


def described(inputs):
    report = Report()
    check_alignments(inputs, Settings(), (), report)
    return " ".join(finding.message for finding in report.findings)


@pytest.mark.parametrize("with_gtf", [False, True])
def test_low_support_umis_are_left_out_and_rescued_multimappers_do_not_vote(tmp_path, with_gtf):
    lines = [
        tagged("AA", "xf:i:25"),
        tagged("CC", "xf:i:19", bases=WITH_ALT),
        tagged("GG", "NH:i:2", "mm:i:1", "xf:i:25", bases=WITH_ALT),
    ]
    gtf = write_gtf(tmp_path / "a.gtf", [("g", "chr1", "+", [(50, 200)])]) if with_gtf else None
    bam = write_bam(tmp_path / "a.bam", lines)
    droplet = droplets_of(count(SITE, rna_bam=bam, gtf=gtf))["AAAC-1"]
    assert (droplet.total, droplet.features) == (2, {("g", SPLICED): 2})
    assert droplet.molecules == {("g", SPLICED, CALL): 1}


def test_abseq_and_sample_tags_are_not_rna(tmp_path):
    oligos = {"CD3:SK7|CD3E|AHS0033|pAbO": 36, "SampleTag01_hs|stAbO": 70}
    lines = [
        sam_line(0, f"CB:Z:{cell}", f"MR:Z:{umi}", f"MA:Z:{umi}", "CN:Z:T", contig=contig)
        for contig, cell, umi in zip(["chr1", *oligos], [81, 81, 95], "ACG", strict=True)
    ]
    bam = write_bam(tmp_path / "a.bam", lines, sam_header(CONTIGS | oligos))
    assert {cell: d.total for cell, d in droplets_of(count(rna_bam=bam)).items()} == {"81": 1}


def test_a_multi_folder_with_an_empty_sample_and_no_unassigned_barcodes(tmp_path):
    uncorrected = sam_line(100, "CR:Z:NNAC", "UR:Z:AA", "UB:Z:AA", "RE:A:E", "xf:i:17")
    files = {
        "multi/count/unassigned_alignments.bam": [uncorrected],
        "per_sample_outs/a/count/sample_alignments.bam": [],
        "per_sample_outs/b/count/sample_alignments.bam": [tagged("AA"), tagged("CC")],
    }
    for name, lines in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        write_bam(tmp_path / name, lines)
    inputs, settings = inputs_from(tmp_path, {}), CountSettings()
    unassigned, empty, cells = inputs.rna_bam
    expected = count(SITE, rna_bam=cells)
    assert_same(count(SITE, 2, rna_bam=inputs.rna_bam), expected)
    parts = {tmp_path / f"part{i}": part for i, part in enumerate(plan_parts(inputs, settings))}
    for path, part in parts.items():
        count_part(inputs, settings, SITE, part, path)
    assert_same(merge_parts(inputs, settings, SITE, list(parts))["rna"], expected)
    assert "It holds no aligned reads" in described(inputs)

    assert "sample_alignments.bam" in refusal(rna_bam=[unassigned, empty]).remedy
    untagged = write_bam(tmp_path / "lane.bam", [sam_line(100, "NH:i:1")])
    assert refusal(rna_bam=[cells, untagged]).file == untagged


@pytest.mark.parametrize("barcode", ["AGCGATAGAACGAATTCGAAGCCTACGACCTATCCT", "ACGTACGT+TTGCAAGG"])
@pytest.mark.parametrize("kind", ["bam", "cram"])
def test_atac_barcodes_before_the_read_name(tmp_path, barcode, kind):
    other = "T" + barcode[1:]
    names = [
        f"{cell}:7001113:968:HMN2MBCX2:1:{i}" for i, cell in enumerate([barcode] * 2 + [other])
    ]
    lines = [sam_line(100, name=name, flag=99, mate=(130, 40)) for name in names]
    lines += [sam_line(130, name=name, flag=147, mate=(100, -40)) for name in names]
    path = write_bam(tmp_path / "a.bam", lines)
    if kind == "cram":
        options = "-C", "--output-fmt-option", "no_ref", "-o", str(tmp_path / "a.cram")
        pysam.view(*options, str(path), catch_stdout=False)
        path = tmp_path / "a.cram"
    droplets = droplets_of(count(SITE, atac_bam=path))
    assert {cell: d.total for cell, d in droplets.items()} == {barcode: 1, other: 1}
    assert "barcodes in the read names" in described(Inputs(atac_bam=path))


def test_barcodes_and_umis_after_the_read_name(tmp_path):
    ends = ["AAACCTGAGC_ACGTAC"] * 18 + ["AAACCTGAGC_TTGTAC", "CAACCTGAGC_ACGTAC"]
    names = [f"SRR_1.{i}_{end}" for i, end in enumerate(ends)] + ["plain", "only_ACGTAC"]
    bam = write_bam(tmp_path / "a.bam", [sam_line(100, name=name) for name in names])
    droplets = droplets_of(count(SITE, rna_bam=bam))
    assert {cell: d.total for cell, d in droplets.items()} == {"AAACCTGAGC": 2, "CAACCTGAGC": 1}


@pytest.mark.parametrize("name", ["A00228:279:HFWFVDMXX:1:1101", "SRR1.7_ACGTACGTAC"])
def test_an_instrument_or_a_lone_umi_is_no_barcode(tmp_path, name):
    bam = write_bam(tmp_path / "a.bam", [sam_line(100, name=name)])
    assert refusal(rna_bam=bam).code == "no_barcodes"
