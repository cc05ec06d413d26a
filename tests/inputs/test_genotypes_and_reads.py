"""A VCF beside the reads: what is harmless changes nothing, and what is wrong is named."""

import gzip
import random

import numpy as np
import pytest

import ambiscope
from ambiscope.base.counts import CERTAIN
from ambiscope.core.loading import genotyping
from tests.inputs.pool import (
    CALLS,
    CONTIGS,
    DONORS,
    allele_counts,
    codes,
    message,
    refusal,
    vcf_text,
    write_vcf,
)

GRCH37 = {"chr1": 249_250_621, "chr2": 243_199_373, "chrX": 155_270_560, "chrM": 16_571}


def evidence(found):
    """What the model sees, in a form that no order or spelling of contigs can change."""
    sites, molecules = found.counts.sites, found.counts.modalities["rna"].molecules
    owner = np.repeat(found.counts.barcodes, np.diff(molecules.call_start[molecules.start]))
    rows = found.genotypes.probability[molecules.site]
    rows = np.where(molecules.allele[:, None, None] == 1, rows[..., ::-1], rows)
    rows[molecules.allele == 2] = 0
    keys = zip(owner, sites.position[molecules.site], map(bytes, rows), strict=True)
    return found.genotypes.donors, sorted(keys)


def test_clean_files_give_the_truth(pool, clean):
    assert allele_counts(clean.counts) == pool.allele_counts(pool.molecules)
    copies = np.array([record.copies for record in pool.records])
    assert np.array_equal(clean.genotypes.probability, CERTAIN * np.eye(3)[copies])
    assert {finding.level for finding in clean.checks} == {"fine"}
    polymorphic = sum(set(r.samples) not in ({"0/0"}, {"1/1"}) for r in pool.records)
    assert polymorphic < 240
    assert clean.funnel == {
        "records": 240,
        "SNPs": 240,
        "covered": 240,
        "polymorphic in the pool": polymorphic,
    }


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "X", "MT"],
        ["1", "2", "23", "26"],
        ["NC_000001.11", "NC_000002.12", "NC_000023.11", "NC_012920.1"],
        ["HUMAN_1", "HUMAN_2", "HUMAN_X", "HUMAN_M"],
    ],
)
def test_contigs_are_matched_and_the_match_shown(names, pool, gathered, clean, tmp_path):
    spelling = dict(zip(CONTIGS, names, strict=True))
    records = [record.but(contig=spelling[record.contig]) for record in pool.records]
    found = gathered(vcf=write_vcf(tmp_path / "a.vcf", records, contigs={}))
    assert evidence(found) == evidence(clean)
    assert f"4 of its 4 contigs match the reads' ({names[0]} = chr1" in message(
        found.checks, "contigs"
    )


def test_reads_of_two_species(pool, gathered, clean, tmp_path):
    human = {f"GRCh38_{name}": length for name, length in CONTIGS.items()}
    mouse = {"mm10___chr1": 195_471_971, "mm10___chr2": 182_113_224}
    found = gathered(rna_bam=pool.write_rna(tmp_path / "a.bam", human | mouse))
    assert evidence(found) == evidence(clean)
    assert found.counts.sites.contigs == tuple(human)


def test_no_contig_in_common(pool, gathered, tmp_path):
    records = [record.but(contig=f"scaffold_{record.contig[3:]}") for record in pool.records]
    error = refusal(gathered, vcf=write_vcf(tmp_path / "a.vcf", records, contigs={}))
    assert error.code == "contigs_unmatched"
    assert "scaffold_1" in error.cause and "chr1" in error.cause


def elsewhere(pool):
    """SNPs of another build: the reads cover them, with bases that have nothing to do with them."""
    rng = random.Random(3)
    alleles = (dict(zip(("ref", "alt"), rng.sample("ACGT", 2), strict=True)) for _ in pool.records)
    return [r.but(position=r.position + 2, **a) for r, a in zip(pool.records, alleles, strict=True)]


@pytest.mark.parametrize("header", [GRCH37, CONTIGS, {}])
def test_another_build_is_refused_whatever_its_header_says(
    header, pool, gathered, checked, tmp_path
):
    path = write_vcf(tmp_path / "a.vcf", elsewhere(pool), contigs=header)
    error = refusal(gathered, vcf=path)
    assert (error.code, error.file) == ("wrong_build", path)
    assert ("GRCh37" in error.cause) == (header is GRCH37)
    assert codes(checked(vcf=path), "refusal") == ["wrong_build"]


def test_contig_lengths_decide_where_no_read_covers_a_snp(pool, gathered, tmp_path):
    records = [record.but(position=record.position + 200) for record in pool.records]
    assert (
        refusal(gathered, vcf=write_vcf(tmp_path / "a", records, contigs=GRCH37)).code
        == "wrong_build"
    )
    assert refusal(gathered, vcf=write_vcf(tmp_path / "b", records)).code == "no_covered_sites"


def test_only_plinks_short_lengths_prove_nothing(pool, checked, tmp_path):
    records = [record.but(position=record.position + 200) for record in pool.records]
    for length, refused in ((60_000, []), (300_000_000, ["wrong_build"])):
        findings = checked(vcf=write_vcf(tmp_path / "a", records, contigs={"chr1": length}))
        assert codes(findings, "refusal") == refused
        assert ("header_lengths" in codes(findings, "warning")) == (not refused)


def test_a_stale_header_is_only_a_warning(pool, gathered, clean, tmp_path):
    found = gathered(vcf=write_vcf(tmp_path / "a.vcf", pool.records, contigs=GRCH37))
    assert evidence(found) == evidence(clean)
    assert codes(found.checks, "warning") == ["header_lengths"]


def test_reads_on_two_builds(pool, gathered, tmp_path):
    assert (
        refusal(gathered, atac_bam=pool.write_atac(tmp_path / "a.bam", GRCH37)).code
        == "wrong_build"
    )


def test_ref_and_alt_swapped(pool, gathered, clean, tmp_path):
    records = [record.swapped() if n % 2 else record for n, record in enumerate(pool.records)]
    assert evidence(gathered(vcf=write_vcf(tmp_path / "a.vcf", records))) == evidence(clean)


@pytest.mark.parametrize("every", [2, 10])
def test_sites_on_the_other_strand_are_left_out_and_counted(every, pool, gathered, tmp_path):
    records = [r if n % every else r.flipped() for n, r in enumerate(pool.records)]
    sound = [r for n, r in enumerate(pool.records) if n % every and not r.palindromic]
    found = gathered(vcf=write_vcf(tmp_path / "a.vcf", records))
    assert evidence(found) == evidence(gathered(vcf=write_vcf(tmp_path / "b.vcf", sound)))
    assert found.funnel["fitting the reads' bases"] == len(sound)
    assert codes(found.checks, "warning") == ["strand_flips"]


def test_all_sites_on_the_other_strand(pool, gathered, tmp_path):
    records = [r.flipped() for n, r in enumerate(pool.records) if n % 3 == 0 or not r.palindromic]
    assert refusal(gathered, vcf=write_vcf(tmp_path / "a.vcf", records)).code == "wrong_strand"


@pytest.mark.parametrize("key", ["R2", "DR2", "INFO"])
def test_poorly_imputed_sites_are_left_out_and_counted(key, pool, gathered, clean, tmp_path):
    poor = np.arange(len(pool.records)) % 4 == 0
    records = [
        record.but(info=f"AF=0.1;ER2=0.01;{key}={0.2 if is_poor else 0.95};IMPUTED")
        for record, is_poor in zip(pool.records, poor, strict=True)
    ]
    path = write_vcf(tmp_path / "a.vcf", records)
    found = gathered(vcf=path)
    assert np.array_equal(
        found.genotypes.probability, clean.genotypes.probability * ~poor[:, None, None]
    )
    assert found.funnel["well imputed"] == 180
    assert "min_r2" in refusal(gathered, vcf=path, min_r2=0.99).cause


def test_format_changing_by_record_is_reported(pool, gathered, clean, tmp_path):
    spellings = {
        "GT": CALLS,
        "GP": ("1,0,0", "0,1,0", "0,0,1"),
        "DS": "012",
        "PL": ("0,99,99", "99,0,99", "99,99,0"),
    }
    records = [
        r.but(format=key, samples=tuple(spellings[key][c] for c in r.copies))
        for r, key in zip(pool.records, list(spellings) * 60, strict=True)
    ]
    found = gathered(vcf=write_vcf(tmp_path / "a.vcf", records))
    assert evidence(found) == evidence(clean)
    assert all(f"{key} (25%)" in message(found.checks, "genotype_fields") for key in spellings)


def test_many_missing_genotypes_are_a_warning(pool, checked, tmp_path):
    records = [
        r.but(samples=("./.", *r.samples[1:])) if n % 2 else r for n, r in enumerate(pool.records)
    ]
    findings = checked(vcf=write_vcf(tmp_path / "a.vcf", records))
    assert (codes(findings, "warning"), codes(findings, "refusal")) == (["missing_genotypes"], [])
    assert message(findings, "missing_genotypes").endswith("ann 50%.")


def cohort(pool, path, size=60):
    rng = random.Random(2)
    names = [f"other{n}" for n in range(size - len(DONORS))]
    records = []
    for r in pool.records:
        others = rng.choices(CALLS, k=len(names))
        records.append(r.but(samples=(*others[:20], *r.samples, *others[20:])))
    return write_vcf(path, records, [*names[:20], *DONORS, *names[20:]])


def test_donors_ticked_in_a_cohort(pool, gathered, clean, tmp_path):
    path = cohort(pool, tmp_path / "a.vcf")
    assert evidence(gathered(vcf=path, donors="dee, cy,bob,ann")) == evidence(clean)
    (tmp_path / "pool.csv").write_bytes(
        b"\xef\xbb\xbfDonor;Age\r\nDee;1\r\ncy;2\r\nbob;3\r\nann;4\r\n"
    )
    assert evidence(gathered(vcf=path, donor_list=tmp_path / "pool.csv")) == evidence(clean)
    assert len(gathered(vcf=path).genotypes.donors) == 60
    error = refusal(gathered, vcf=path, donors="ann,rob")
    assert error.code == "donor_unknown" and "rob" in error.cause


def test_a_cohort_too_large_to_hold_is_screened(pool, gathered, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(genotyping, "_HELD_GENOTYPES", 150 * 200)
    found = gathered(vcf=cohort(pool, tmp_path / "a.vcf", 150))
    assert evidence(found) == evidence(clean)
    assert "4 of its 150 donors" in message(found.checks, "cohort_screen")


def test_no_samples(pool, gathered, clean, tmp_path):
    path = write_vcf(tmp_path / "a.vcf", [r.but(samples=()) for r in pool.records], ())
    assert "no samples" in refusal(gathered, vcf=path).cause
    found = gathered(vcf=path, pool_size=4)
    assert found.genotypes is None
    assert allele_counts(found.counts) == allele_counts(clean.counts)


def test_one_donor_and_identical_donors_are_named(pool, checked, tmp_path):
    assert message(checked(donors="bob"), "one_genotyped_donor").startswith("bob ")
    records = [
        r.but(samples=(*r.samples, r.samples[1] if n % 50 else "0/1"))
        for n, r in enumerate(pool.records)
    ]
    findings = checked(vcf=write_vcf(tmp_path / "a.vcf", records, [*DONORS, "rob"]))
    assert codes(findings, "warning") == ["identical_donors"]
    assert message(findings, "identical_donors").startswith("bob and rob ")


def test_harmless_variants_give_the_clean_droplet_table(pool, files, tmp_path):
    rng = random.Random(5)
    records = [r.but(contig=r.contig[3:], samples=("0/1", *r.samples)) for r in pool.records]
    records += [records[0].but(position=7, alt="<DEL>"), records[0].but(position=0), *records[:9]]
    rng.shuffle(records)
    text = vcf_text(records, ["other", *DONORS], {}).replace("0/1", "1|0").replace("\n", "\r\n")
    (tmp_path / "odd.vcf.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "donors.txt").write_text("Sample ID\n" + "\n\n".join(DONORS), "utf-16")
    (tmp_path / "cells.txt").write_text("\n".join(pool.cells))
    rows = [f'"{n}","pbmc_{cell[:-2]}"\r\n' for n, cell in enumerate(reversed(pool.cells))]
    (tmp_path / "cells.csv").write_text('"","x"\r\n' + "".join(rows), "utf-8-sig")

    clean = ambiscope.run(**files, barcodes=tmp_path / "cells.txt", out=tmp_path / "a", threads=1)
    ambiscope.run(
        rna_bam=files["rna_bam"],
        vcf=tmp_path / "odd.vcf.gz",
        donor_list=tmp_path / "donors.txt",
        barcodes=tmp_path / "cells.csv",
        out=tmp_path / "b",
    )
    assert (tmp_path / "b/droplets.tsv").read_text() == (tmp_path / "a/droplets.tsv").read_text()
    assert list(clean.droplets.best_guess) == [DONORS[pool.donor[cell]] for cell in pool.cells]
