"""Runs whose ATAC BAM is gone."""

import shutil

import numpy as np
import pandas as pd
import pytest

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.folders import inputs_from
from ambiscope.base.user_files.roles import role_of
from ambiscope.base.user_files.sample_sheet import read_sample_sheet
from ambiscope.core.gather import gather
from ambiscope.core.preflight import check_inputs
from ambiscope.core.simulation import PRESETS, read_truth, score, simulate
from ambiscope.core.simulation.files import BAMS, FRAGMENTS, GTF, MATRIX, PEAKS, VCF
from ambiscope.qc.integrity import check_run
from tests.counting.files import assert_same, bgzf

POOL = PRESETS["demo"].but(nuclei=200, depth=1500, empties=1500, genes=300, peaks=600, donors=3)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    simulate(POOL, 3, folder, 1)
    return folder


@pytest.fixture(scope="module")
def atac(pool):
    return {"fragments": pool / FRAGMENTS, "peaks": pool / PEAKS, "gtf": pool / GTF}


@pytest.fixture(scope="module")
def multiome(pool, atac):
    return atac | {"rna_bam": pool / BAMS["rna"], "vcf": pool / VCF}


@pytest.fixture(scope="module")
def run(multiome, tmp_path_factory):
    return ambiscope.run(**multiome, out=tmp_path_factory.mktemp("run") / "out", threads=1)


def assert_honest(run, pool):
    singlets = run.droplets[run.droplets["call"] == "singlet"].set_index("barcode")
    truth = read_truth(pool).set_index("barcode").loc[singlets.index, "rho_atac"]
    assert len(singlets) > 150
    assert truth.between(singlets["rho_atac_lo"], singlets["rho_atac_hi"]).mean() > 0.95
    assert singlets["rho_atac_hi"].corr(truth) > 0.4
    assert singlets[["rho_atac", "rho_atac_features"]].isna().all(axis=None)
    (alert,) = run.summary.alerts
    assert alert.code == "ambient_unsettled" and "Without alleles" in alert.cause
    assert singlets[["rho_atac_ml", "rho_atac_alleles", "donor_atac"]].isna().all(axis=None)
    assert singlets["n_atac_informative"].isna().all()


def test_rna_names_the_donors_and_peaks_give_the_atac_fraction(run, pool, tmp_path):
    scores = score(run.droplets, read_truth(pool))
    assert scores["recall"] > 0.9 and scores["precision"] > 0.99  # some cells are shallow in RNA
    assert_honest(run, pool)
    check_run(run)
    ambiscope.Review(run).cut(min_tss_enrichment=1).export("methods.txt", tmp_path / "methods")
    text = (tmp_path / "methods").read_text("utf-8")
    assert "ATAC estimates rest on counts in peaks" in text and "as in ArchR" in text


def test_the_simulated_bam_and_fragments_agree(run, pool, multiome, tmp_path):
    files = multiome | {"fragments": None, "atac_bam": pool / BAMS["atac"]}
    counts = gather(Inputs(**files), Settings(), 1).counts
    rows = np.isin(counts.barcodes, run.counts.barcodes)
    ours, bam = run.counts.modalities["atac"], counts.modalities["atac"]
    assert_same(ours.features.counts, bam.features.counts)
    assert_same(ours.features.feature, bam.features.feature)
    assert_same(ours.total, (bam.total - bam.mitochondrial)[rows])
    assert_same(ours.tss_cuts, bam.tss_cuts[rows])
    assert run.droplets[["tss_enrichment", "nucleosome_signal"]].gt(0).any().all()


def test_a_new_fit_of_the_counts_is_the_same(run, pool, tmp_path):
    again = ambiscope.run(counts=run.folder, vcf=pool / VCF, out=tmp_path / "out", threads=1)
    pd.testing.assert_frame_equal(again.droplets, run.droplets)


def test_fragments_alone(pool, atac, tmp_path):
    run = ambiscope.run(**atac, out=tmp_path / "out", threads=1)
    assert run.donors.empty
    assert_honest(run, pool)


def test_a_folder_gives_its_fragments_only_in_place_of_the_bam(pool, tmp_path):
    assert inputs_from(pool, {}).fragments is None
    assert inputs_from(pool, {"fragments": pool / FRAGMENTS}).atac_bam == []
    for name in (FRAGMENTS, MATRIX):
        shutil.copy(pool / name, tmp_path)
    assert inputs_from(tmp_path, {}) == Inputs(matrix=tmp_path / MATRIX)
    shutil.copy(pool / PEAKS, tmp_path)
    inputs = inputs_from(tmp_path, {})
    assert inputs.fragments == tmp_path / FRAGMENTS
    counts = gather(inputs, Settings(), 1).counts
    assert {m: each.origin for m, each in counts.modalities.items()} == {
        "rna": "matrix",
        "atac": "fragments",
    }


def test_the_role_is_found_by_content_and_in_a_sheet(pool):
    assert role_of("a.gz", (pool / FRAGMENTS).read_bytes()[:50_000]) == "fragments"
    assert role_of("s1.fragments.bed", b"chr1\t5\t90\t83_19_04\t1\n") == "fragments"
    assert role_of("s1.bed", b"chr1\t5\t90\tpeak_1\t1\n") == "peaks"
    (library,) = read_sample_sheet(b"name,ATAC fragments,peaks\na,f.tsv.gz,p.bed\n")
    assert library.files == {"fragments": ["f.tsv.gz"], "peaks": ["p.bed"]}


def levels(files, partial=()):
    return {f.code: f.level for f in check_inputs(Inputs(**files), Settings(), 1, partial)}


def test_checks_before_and_after_an_upload(pool, atac, multiome, tmp_path):
    assert levels(atac) == {"fragments": "fine"}
    assert levels(multiome).items() >= {"fragments": "fine", "barcode_overlap": "fine"}.items()
    whole, ends = (pool / FRAGMENTS).read_bytes(), tmp_path / FRAGMENTS
    ends.write_bytes(whole[:200_000] + bytes(len(whole) - 201_000) + whole[-1000:])
    for files in (atac, multiome):
        found = levels(files | {"fragments": ends}, [ends])
        assert found["fragments"] == "fine" and "refusal" not in found.values()


def test_what_does_not_fit_is_refused_before_counting(pool, atac, multiome, tmp_path):
    lines = (f"chr1\t{i}\t{i + 99}\tOTHER{i % 9}-1\t1\n" for i in range(2000))
    (other := tmp_path / "other.gz").write_bytes(bgzf("".join(lines).encode()))
    (scaffold := tmp_path / "other.bed").write_text("scaffold9\t5\t900\n")
    for code, files in (
        ("no_peaks", atac | {"peaks": None}),
        ("inputs_conflict", atac | {"vcf": pool / VCF}),
        ("inputs_conflict", multiome | {"atac_bam": pool / BAMS["atac"]}),
        ("annotation_mismatch", atac | {"peaks": scaffold}),
        ("libraries_unmatched", multiome | {"fragments": other}),
    ):
        assert levels(files)[code] == "refusal"
        with pytest.raises(InputError) as caught:
            gather(Inputs(**files), Settings(), 1)
        assert caught.value.code == code
