"""The checks before a run, on whole files and on their two ends."""

import copy
import gzip
import json
import random
import re

import pytest
from click.testing import CliRunner

from ambiscope.cli import main
from tests.counting.files import assert_same, bgzf
from tests.inputs.pool import (
    GENE_ROWS,
    codes,
    message,
    random_barcodes,
    refusal,
    vcf_text,
    write_h5,
    write_vcf,
)
from tests.inputs.test_folders import GTF
from tests.inputs.test_genotypes_and_reads import elsewhere
from tests.inputs.test_vcf_forms import to_bcf


def check(*flags, **files):
    flags += tuple(f"--{role.replace('_', '-')}={path}" for role, path in files.items())
    return CliRunner().invoke(main, ["check", *flags], catch_exceptions=False)


def test_clean_files(files, atac_bam):
    result = check("--json", atac_bam=atac_bam, **files)
    findings = json.loads(result.output)
    assert result.exit_code == 0
    assert {finding["level"] for finding in findings} == {"fine"}
    assert {finding["code"] for finding in findings} == {
        *("reads", "donors", "contigs", "barcode_overlap", "build", "genotype_fields"),
        *("snp_funnel", "informative_molecules"),
    }
    assert "Cell Ranger" in findings[0]["message"] and "UMIs in UB" in findings[0]["message"]
    expected = re.search(r"about (\d+) informative", findings[-1]["message"])
    assert 90 <= int(expected[1]) <= 130  # a cell has 130 molecules, each on a SNP


def test_only_a_refusal_fails(pool, files, atac_bam, tmp_path):
    sparse = check(rna_bam=files["rna_bam"], vcf=write_vcf(tmp_path / "a.vcf", pool.records[:9]))
    assert sparse.exit_code == 0 and "[sparse_snp_overlap]" in sparse.output
    both = check("--donors=ann,rob", rna_bam=atac_bam, vcf=files["vcf"])
    assert both.exit_code == 1
    assert "[wrong_modality]" in both.output and "[donor_unknown]" in both.output


def test_combinations_that_make_no_sense(files, gathered, checked, tmp_path):
    for changes, code in [
        ({"rna_bam": None}, "no_input"),
        ({"vcf": None}, "no_vcf"),
        ({"cellsnp": tmp_path}, "inputs_conflict"),
        ({"counts": tmp_path}, "inputs_conflict"),
        ({"rna_bam": [files["rna_bam"]] * 2}, "inputs_conflict"),
        ({"rna_bam": None, "matrix": tmp_path}, "inputs_conflict"),
        ({"donors": "ann", "donor_list": tmp_path}, "inputs_conflict"),
        ({"donors": "ann,bob,cy", "pool_size": 2}, "inputs_conflict"),
        ({"barcodes": tmp_path / "absent"}, "file_missing"),
        ({"vcf": tmp_path}, "not_a_file"),
    ]:
        assert refusal(gathered, **changes).code == code
        assert codes(checked(**changes), "refusal") == [code]
    assert codes(checked(peaks=files["vcf"]), "warning") == ["file_unused"]


@pytest.fixture(scope="module")
def separate(pool, tmp_path_factory):
    """ATAC reads under barcodes of their own, and those barcodes by RNA barcode."""
    rng = random.Random(4)
    names = dict(zip(pool.barcodes, rng.sample(random_barcodes(rng, 440), 440), strict=True))
    return pool.write_atac(tmp_path_factory.mktemp("atac") / "a.bam", spell=names.get), names


@pytest.fixture(scope="module")
def multiome(gathered, atac_bam):
    return gathered(atac_bam=atac_bam)


@pytest.fixture
def metrics(separate, tmp_path):
    rows = [f"{rna},{rna},{atac},1,{rna}\n" for rna, atac in separate[1].items()]
    path = tmp_path / "per_barcode_metrics.csv"
    path.write_text("barcode,gex_barcode,atac_barcode,is_cell,other\n" + "".join(rows))
    return path


def test_separate_pipelines_need_a_map(separate, gathered, checked):
    assert "barcode_map" in refusal(gathered, atac_bam=separate[0]).remedy
    assert codes(checked(atac_bam=separate[0]), "refusal") == ["libraries_unmatched"]


def test_translation_by_metrics(separate, metrics, gathered, multiome):
    found = gathered(atac_bam=separate[0], barcode_map=metrics)
    assert_same(found.counts, multiome.counts)
    assert message(found.checks, "barcode_overlap").endswith("once translated.")


@pytest.mark.parametrize("step", [1, -1])
def test_translation_by_two_lists(step, separate, gathered, multiome, tmp_path):
    bam, names = separate
    lists = [tmp_path / "a.txt.gz", tmp_path / "b.txt"]
    lists[0].write_bytes(gzip.compress("\n".join(b[:-2] for b in names.values()).encode()))
    lists[1].write_text("\r\n".join(b[:-2] for b in names))
    assert_same(gathered(atac_bam=bam, barcode_map=lists[::step]).counts, multiome.counts)
    lists[1].write_text("\n".join(list(names)[1:]))
    assert refusal(gathered, atac_bam=bam, barcode_map=lists).code == "barcode_map_unusable"


def test_arcs_own_bams_are_not_translated(atac_bam, metrics, gathered, multiome):
    assert_same(gathered(atac_bam=atac_bam, barcode_map=metrics).counts, multiome.counts)


def test_a_suffix_on_one_side_only(pool, gathered, multiome, tmp_path):
    bam = pool.write_atac(tmp_path / "a.bam", spell=lambda barcode: barcode[:-2])
    assert_same(gathered(atac_bam=bam).counts, multiome.counts)


def test_libraries_that_share_only_empties_are_a_warning(pool, checked, tmp_path):
    empties = [barcode for barcode in pool.barcodes if barcode not in pool.donor]
    moved = dict(zip(pool.cells, empties, strict=False))
    bam = pool.write_atac(tmp_path / "a.bam", spell=lambda barcode: moved.get(barcode, barcode))
    assert codes(checked(atac_bam=bam), "warning") == ["sparse_barcode_overlap"]


def test_a_thin_sample_refuses_no_barcodes(pool, checked, tmp_path):
    thin = copy.copy(pool)
    thin.molecules, thin.fragments = pool.molecules[:3], pool.fragments[-3:]
    (cells := tmp_path / "cells.txt").write_text("\n".join(pool.barcodes[100:400]))
    rna, atac = thin.write_rna(tmp_path / "a.bam"), thin.write_atac(tmp_path / "b.bam")
    findings = checked(partial=[rna, atac], rna_bam=rna, atac_bam=atac, barcodes=cells)
    assert not codes(findings, "refusal") and "checked_later" in codes(findings, "unchecked")


def stand_in(path, data, cut=0):
    """The start and the end of a much larger file."""
    with path.open("wb") as file:
        file.write(data)
        file.seek(10**9)
        file.write(data[-100 : len(data) - cut])
    return path


@pytest.fixture(scope="module")
def long_bam(files):
    """Stored without compression, so that its head is as long as a real one."""
    data = gzip.decompress(files["rna_bam"].read_bytes())
    header = data.index(b"chrM\0") + 9
    records, at = [], header
    while at < len(data):
        size = 4 + int.from_bytes(data[at : at + 4], "little")
        noise = b"ZZZ" + random.Random(at).randbytes(300).hex().encode() + b"\0"
        records.append(
            (size - 4 + len(noise)).to_bytes(4, "little") + data[at + 4 : at + size] + noise
        )
        at += size
    return bgzf(data[:header] + b"".join(records))


@pytest.mark.parametrize("form", ["text", "bgzip", "bcf"])
def test_the_two_ends_of_good_files(form, pool, files, long_bam, checked, tmp_path):
    text = vcf_text(pool.records).encode()
    if form == "bcf":
        text = gzip.decompress(to_bcf(files["vcf"], tmp_path / "a.bcf").read_bytes())
    head = text[:-11]  # the gap begins inside a record
    matrix = write_h5(tmp_path / "a.h5", pool.gene_counts(), pool.barcodes, GENE_ROWS)
    given = {
        "rna_bam": stand_in(tmp_path / "a.bam", long_bam),
        "vcf": stand_in(tmp_path / "a.vcf", head if form == "text" else bgzf(head, 999)),
        "matrix": stand_in(matrix, matrix.read_bytes()[:3000]),
        "gtf": stand_in(tmp_path / "a.gtf", 2 * GTF + GTF[:30]),
        "barcodes": stand_in(tmp_path / "cells.txt", "\n".join(pool.cells).encode()[:-5]),
    }
    findings = checked(partial=given.values(), **given)
    assert {finding.level for finding in findings} == {"fine", "unchecked"}
    assert "at 100% of" in message(findings, "build")
    assert "239 records" in message(findings, "snp_funnel")
    assert {f.file for f in findings if f.level == "unchecked"} == {"a.h5", "a.gtf", "cells.txt"}


def test_the_two_ends_of_bad_files(pool, long_bam, checked, tmp_path):
    def refusals(records=pool.records, bam_cut=0, vcf_cut=0, **header):
        bam = stand_in(tmp_path / "a.bam", long_bam, bam_cut)
        vcf = stand_in(tmp_path / "a.vcf.gz", bgzf(vcf_text(records, **header).encode()), vcf_cut)
        return codes(checked(partial=[bam, vcf], rna_bam=bam, vcf=vcf), "refusal")

    assert len(refusals(bam_cut=9)) == 1
    assert refusals(vcf_cut=9) == ["file_damaged"]
    assert refusals(elsewhere(pool)) == ["wrong_build"]
    scaffold = [record.but(contig="scaffold_7") for record in pool.records]
    assert refusals(scaffold, contigs={"scaffold_7": 10**6}) == ["contigs_unmatched"]
    assert refusals(scaffold) == []  # the chromosomes may follow


@pytest.mark.parametrize(
    ("files_", "refused"),
    [
        ({"rna_bam": "dropseq-doublet/reads.bam", "vcf": "dropseq-doublet/donors.vcf"}, []),
        ({"rna_bam": "dropseq-doublet/reads.bam", "vcf": "dropseq-doublet/cohort.vcf.gz"}, []),
        (
            {"rna_bam": "dropseq-doublet/reads.bam", "vcf": "vcfs/hapmap_r22.chr20.CEU.hg38.bcf"},
            ["wrong_build"],
        ),
        ({"rna_bam": "vartrix/test.bam", "vcf": "vartrix/test.vcf"}, ["no_genotypes"]),
        (
            {
                "rna_bam": "demuxalot-synthetic/test_bamfile.bam",
                "vcf": "demuxalot-synthetic/test_genotypes.vcf",
                "barcodes": "demuxalot-synthetic/test_barcodes.csv",
            },
            [],
        ),
        ({"cellsnp": "vireo-4donor/cellSNP_mat", "vcf": "vireo-4donor/donors.cellSNP.vcf.gz"}, []),
        (
            {"cellsnp": "vireo-4donor/cellSNP_mat", "vcf": "dropseq-doublet/donors.vcf"},
            ["sites_unmatched"],
        ),
    ],
)
def test_public_files(files_, refused, public_data, checked):
    findings = checked(
        **{"rna_bam": None} | {role: public_data / name for role, name in files_.items()}
    )
    assert codes(findings, "refusal") == refused
