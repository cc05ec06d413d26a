"""A wrong file is never called fine, however little of it was seen; and remedies work."""

import pytest

import ambiscope
from ambiscope.base.counts_file import save_counts
from tests.inputs.pool import GENE_ROWS, codes, message, refusal, vcf_text, write_h5, write_vcf
from tests.inputs.test_check import long_bam, stand_in  # noqa: F401
from tests.inputs.test_genotypes_and_reads import elsewhere


def levels_of(findings, name):
    return {finding.level for finding in findings if finding.file == name}


@pytest.fixture
def large_bam(long_bam, tmp_path):  # noqa: F811
    return stand_in(tmp_path / "a.bam", long_bam)


def test_a_filtered_matrix_beside_a_bam_that_is_not_yet_sent(pool, checked, large_bam, tmp_path):
    cells = [pool.barcodes.index(cell) for cell in pool.cells]
    matrix = write_h5(tmp_path / "a.h5", pool.gene_counts()[cells], pool.cells, GENE_ROWS)
    findings = checked(partial=[large_bam], rna_bam=large_bam, matrix=matrix)
    assert codes(findings, "warning") == ["matrix_filtered"]

    for name, start, levels in [
        ("unfiltered.h5", matrix.read_bytes(), {"unchecked"}),
        ("filtered_feature_bc_matrix.h5", matrix.read_bytes(), {"unchecked", "warning"}),
        ("text.h5", b"no matrix" * 100, {"refusal"}),
    ]:
        large = stand_in(tmp_path / name, start[:3000])
        alone = checked(partial=[large], rna_bam=None, vcf=None, matrix=large)
        assert levels_of(alone, name) == levels


def test_snps_past_the_ends_of_the_contigs(pool, checked, gathered, large_bam, tmp_path):
    beyond = [record.but(position=record.position + 250_000_000) for record in pool.records]
    vcf = write_vcf(tmp_path / "a.vcf", beyond, contigs={})
    findings = checked(partial=[large_bam], rna_bam=large_bam, vcf=vcf)
    assert codes(findings, "refusal") == ["wrong_build"]
    assert "236 of 240 SNPs lie past the end" in message(findings, "wrong_build")
    assert refusal(gathered, vcf=vcf).code == "wrong_build"
    mixed = write_vcf(tmp_path / "b.vcf", pool.records + beyond[:9], contigs={})
    assert codes(checked(vcf=mixed), "warning") == ["snps_past_the_end"]


def test_a_build_that_no_read_confirms_is_not_fine(pool, checked, tmp_path):
    uncovered = [record.but(position=record.position + 100) for record in pool.records]
    findings = checked(vcf=write_vcf(tmp_path / "a.vcf", uncovered))
    assert "build" in codes(findings, "unchecked") and "build" not in codes(findings, "fine")


def test_earlier_counts_judge_a_vcf_by_its_start(pool, clean, checked, tmp_path):
    save_counts(clean.counts, tmp_path / "run")
    (strangers := tmp_path / "cells.txt").write_text("AAAACCCCGGGGTTTT-1\n")

    def check(records, **more):
        vcf = stand_in(tmp_path / "a.vcf", vcf_text(records).encode())
        return checked(partial=[vcf], rna_bam=None, counts=tmp_path / "run", vcf=vcf, **more)

    assert codes(check(elsewhere(pool)), "refusal") == ["sites_unmatched"]
    assert levels_of(check(pool.records), "a.vcf") == {"fine", "unchecked"}
    assert not codes(check(elsewhere(pool)[::-1]), "refusal")  # unsorted: the rest may fit
    assert codes(check(pool.records, barcodes=strangers), "refusal") == ["barcodes_unmatched"]


def test_the_remedy_for_a_vcf_without_a_known_genotype_works(pool, files, tmp_path):
    vcf = write_vcf(tmp_path / "a.vcf", [r.but(samples=("./.",) * 4) for r in pool.records])
    given = files | {"vcf": vcf, "out": tmp_path / "out", "threads": 1}
    assert "set pool_size" in refusal(ambiscope.run, **given).remedy
    run = ambiscope.run(**given, pool_size=4, donors="ann,bob")
    singlets = run.droplets.query("call == 'singlet'")
    pairs = set(zip(singlets.barcode.map(pool.donor), singlets.donor, strict=True))
    assert len(singlets) >= 36 and len(pairs) == singlets.donor.nunique() == 4
    assert "genotypes_unused" in [alert.code for alert in run.summary.alerts]
