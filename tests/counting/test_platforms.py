"""The tags of each platform, and the files that are refused."""

import gzip
import math
import os
from types import SimpleNamespace

import pytest

from ambiscope.base.counts import AMBIGUOUS, OUTSIDE, REF, SPLICED, UNNAMED, UNSPLICED
from ambiscope.base.errors import InputError
from ambiscope.base.settings import CountSettings
from ambiscope.core.counting import scanner
from ambiscope.core.inputs.alignments import inspection
from ambiscope.core.inputs.alignments.inspection import inspect_alignments
from tests.counting.files import count, make_sites, refusal, sam_header, sam_line, write_bam
from tests.counting.oracle import droplets_of

STAR = "@PG\tID:STAR\tCL:STAR --soloType CB_UMI_Simple\n"
# Each has two reads of one molecule, a second molecule, and reads that are not counted.
PLATFORMS = {
    "Cell Ranger": (
        "AAAC-1",
        ["CB:Z:AAAC-1 UB:Z:A xf:i:25"] * 2
        + ["CB:Z:AAAC-1 UB:Z:C", "CR:Z:AAAC UB:Z:G", "CB:Z:AAAC-1 UR:Z:G"]
        + ["CB:Z:AAAC-1 UB:Z:T fr:Z:ACGT fb:Z:ACGT fx:Z:CD3"],
    ),
    "STARsolo": (
        "AAAC",
        ["CB:Z:AAAC UB:Z:A"] * 2 + ["CB:Z:AAAC UB:Z:C", "CB:Z:- UB:Z:G", "CB:Z:AAAC UB:Z:-"],
    ),
    "Drop-seq or Seq-Well": ("TTTG", ["XC:Z:TTTG XM:Z:A"] * 2 + ["XC:Z:TTTG XM:Z:C"]),
    "BD Rhapsody": (
        "81234",
        [
            "CB:Z:81234 MR:Z:A MA:Z:A",
            "CB:Z:81234 MR:Z:T MA:Z:A",
            "CB:Z:81234 MA:Z:C",
            "CB:Z:0 MA:Z:G",
        ],
    ),
    "BD Rhapsody, integers and raw UMIs": (
        "81230",
        ["CB:i:81230 MR:Z:A"] * 2 + ["CB:i:81230 MR:Z:C", "CB:i:0 MR:Z:G", "CB:i:-1 MR:Z:G"],
    ),
    "Parse": ("83_19_04__s5", ["CB:Z:83_19_04__s5 pN:Z:A"] * 2 + ["CB:Z:83_19_04__s5 pN:Z:C"]),
    "zUMIs": ("TACG", ["BC:Z:TACG UB:Z:A"] * 2 + ["BC:Z:TACG UB:Z:C", "BC:Z:TACG UB:Z:"]),
    "Cell Ranger, with bwa's XC": (
        "AAAC-1",
        ["XC:i:35 XM:i:0 CB:Z:AAAC-1 UB:Z:A"] * 2 + ["XC:i:36 XM:i:1 CB:Z:AAAC-1 UB:Z:C"],
    ),
}


@pytest.fixture
def bam_of(tmp_path):
    def write(tag_lists, header=None, **given):
        lines = [sam_line(100, *tags.split(), **given) for tags in tag_lists]
        return write_bam(tmp_path / "a.bam", lines, header)

    return write


def totals(counts):
    return {barcode: droplet.total for barcode, droplet in droplets_of(counts).items()}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_tags_are_recognised(bam_of, platform):
    barcode, tag_lists = PLATFORMS[platform]
    bam = bam_of(tag_lists, sam_header() + STAR * (platform == "STARsolo"))
    found = inspect_alignments(bam)
    assert (found.platform, found.modality) == (platform.partition(",")[0], "rna")
    assert totals(count(rna_bam=bam)) == {barcode: 2}


def test_tags_can_be_overridden(bam_of):
    bam = bam_of(["CB:Z:A-1 UB:Z:A CR:Z:C UR:Z:A", "CB:Z:A-1 UB:Z:A CR:Z:C UR:Z:T"])
    found = inspect_alignments(bam, CountSettings(barcode_tag="CR", umi_tag="UR"))
    assert (found.barcode_tag, found.umi_tag) == ("CR", "UR")
    assert totals(count(rna_bam=bam, barcode_tag="CR", umi_tag="UR")) == {"C": 2}
    assert refusal(rna_bam=bam, barcode_tag="ZZ").code == "no_barcodes"
    assert refusal(rna_bam=bam, umi_tag="ZZ").code == "no_umis"


def test_suffixes_are_different_droplets(bam_of):
    bam = bam_of(["CB:Z:AAAC-1 UB:Z:A", "CB:Z:AAAC-2 UB:Z:A"])
    assert totals(count(rna_bam=bam)) == {"AAAC-1": 1, "AAAC-2": 1}


def test_zumis_without_any_umi_collapses_by_position(tmp_path):
    lines = [sam_line(at, "BC:Z:TACG", "UB:Z:", "GE:Z:g") for at in (100, 100, 101)]
    droplets = droplets_of(count(rna_bam=write_bam(tmp_path / "a.bam", lines)))
    assert droplets["TACG"].features == {("g", SPLICED): 2}


def test_the_duplicate_flag_does_not_collapse_rna(bam_of):
    bam = bam_of(["CB:Z:A UB:Z:A", "CB:Z:A UB:Z:A", "CB:Z:A UB:Z:C"], flag=0x400)
    assert totals(count(rna_bam=bam)) == {"A": 2}


@pytest.mark.parametrize(
    ("reads", "feature", "layer"),
    [
        (["GX:Z:g GN:Z:Name RE:A:E"], "g", SPLICED),
        (["GX:Z:g RE:A:N", "RE:A:E"], "g", UNSPLICED),
        (["GX:Z:g RE:A:E", "GX:Z:g RE:A:N"], "g", AMBIGUOUS),
        (["GX:Z:g"], "g", AMBIGUOUS),
        (["GX:Z:g RE:A:E xf:i:25", "GX:Z:h RE:A:E xf:i:19"], "g", SPLICED),
        (["GX:Z:g RE:A:E", "GX:Z:h RE:A:E"], UNNAMED, 0),
        ([f"GX:Z:{'g' * 40};h RE:A:E"], UNNAMED, 0),
        (["RE:A:N"], OUTSIDE, 0),
        (["RE:A:I"], OUTSIDE, 0),
        (["GE:Z:g GI:Z:h"], "g", SPLICED),
        (["GI:Z:g", "GE:Z:-"], "g", UNSPLICED),
        (["gn:Z:f,g,h gs:Z:-,+,+ gf:Z:CODING,UTR,INTRONIC"], "g", SPLICED),
    ],
)
def test_gene_tags(bam_of, reads, feature, layer):
    bam = bam_of([f"CB:Z:A UB:Z:A {tags}" for tags in reads])
    droplet = droplets_of(count(make_sites([("chr1", 100)]), rna_bam=bam))["A"]
    assert droplet.molecules == {(feature, layer, (("chr1", 100, REF, 37),)): 1}
    assert droplet.features == ({(feature, layer): 1} if feature == "g" else {})


def test_genes_keep_their_names(bam_of):
    bam = bam_of(["CB:Z:A UB:Z:A GX:Z:id2 GN:Z:Two", "CB:Z:A UB:Z:C GX:Z:id1"])
    features = count(rna_bam=bam).modalities["rna"].features
    assert (features.ids, features.names) == (("id1", "id2"), ("id1", "Two"))


def test_atac_counts_a_fragment_and_its_overlap_once(tmp_path):
    def pair(length, duplicate=0):
        tags, mate = ("CB:Z:A-1", "BC:Z:GTTGGTCC", "XC:i:9"), 100 + length - 10
        yield sam_line(100, *tags, flag=99 | duplicate, mate=(mate, length))
        yield sam_line(mate, *tags, flag=147 | duplicate, mate=(100, -length))

    lines = sorted([*pair(14), *pair(14, 0x400), *pair(30)], key=lambda line: line.split("\t")[3])
    bam = write_bam(tmp_path / "a.bam", lines)
    found = inspect_alignments(bam)
    assert (found.platform, found.barcode_tag, found.umi_tag) == ("Cell Ranger ATAC", "CB", None)
    droplet = droplets_of(count(make_sites([("chr1", 104)]), atac_bam=bam))["A-1"]
    assert (droplet.total, droplet.molecules) == (2, {(OUTSIDE, 0, (("chr1", 104, REF, 37),)): 2})


def test_sites_are_found_under_another_contig_name(bam_of):
    counts = count(make_sites([("1", 100)], ("MT", "1")), rna_bam=bam_of(["CB:Z:A UB:Z:A"]))
    assert counts.modalities["rna"].molecules.allele.tolist() == [REF]


@pytest.mark.parametrize(
    ("role", "tags", "given", "code", "words"),
    [
        ("rna_bam", "NH:i:1 CR:Z:A", {}, "no_barcodes", "--outSAMattributes"),
        ("rna_bam", "CB:Z:- UB:Z:-", {}, "no_barcodes", "--outSAMattributes"),
        ("rna_bam", "XC:i:35 XM:i:2", {}, "no_barcodes", "XC, XM"),
        ("atac_bam", "BC:Z:GTTGGTCC", {"flag": 99}, "no_barcodes", "--barcode-tag"),
        ("rna_bam", "CB:Z:A", {}, "no_umis", "--umi-tag"),
        ("rna_bam", "CB:Z:A UB:Z:A", {"bases": "*", "cigar": "9M"}, "no_bases", "SEQ"),
        ("rna_bam", "CB:Z:A UB:Z:A pr:Z:ENSG1|A|1a", {}, "probe_reads", "--matrix"),
        ("rna_bam", "CB:Z:A UB:Z:A", {"flag": 4}, "no_aligned_reads", "aligner"),
        ("atac_bam", "CB:Z:A UB:Z:A", {}, "wrong_modality", "as RNA"),
        ("atac_bam", "CB:Z:A", {"cigar": "5M99N5M"}, "wrong_modality", "as RNA"),
        ("rna_bam", "CB:Z:A", {"flag": 99, "mate": (100, 10)}, "wrong_modality", "as ATAC"),
        ("rna_bam", f"CB:Z:{'A' * 129} UB:Z:A", {}, "over_limit", "128 bytes in a barcode"),
        ("rna_bam", f"CB:Z:A UB:Z:A GX:Z:{'g' * 257}", {}, "over_limit", "256 bytes in a gene"),
        ("rna_bam", "CB:Z:é UB:Z:A", {}, "bad_barcodes", "ASCII"),
    ],
)
def test_refusals_name_file_cause_and_remedy(bam_of, role, tags, given, code, words):
    bam = bam_of([tags], **given)
    error = refusal(**{role: bam})
    assert (error.code, error.file) == (code, bam)
    assert words in error.worded("cli")


def test_too_many_barcodes_are_refused(bam_of, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_BARCODES", 4000)
    assert "4,000 barcodes" in str(refusal(rna_bam=bam_of(f"CB:Z:{i} UB:Z:A" for i in range(4200))))


def test_sorting_by_name_is_refused(bam_of):
    error = refusal(rna_bam=bam_of(["CB:Z:A UB:Z:A"], sam_header(order="queryname")))
    assert (error.code, error.remedy) == (
        "unsorted_alignments",
        "Sort it by coordinate with `samtools sort`.",
    )


def test_sorted_reads_need_no_word_from_the_header(bam_of):
    assert totals(count(rna_bam=bam_of(["CB:Z:A UB:Z:A"], sam_header(order="unsorted")))) == {
        "A": 1
    }


def test_what_is_not_alignments_is_refused(tmp_path):
    path = tmp_path / "a.bam"
    for contents in (b"", b"@read\nACGT\n+\nFFFF\n", gzip.compress(b"##fileformat=VCFv4.2\n")):
        path.write_bytes(contents)
        assert refusal(rna_bam=path).code == "not_alignments"
    os.mkfifo(tmp_path / "pipe")
    assert refusal(rna_bam=tmp_path / "pipe").code == "not_a_file"
    assert refusal(rna_bam=tmp_path / "absent").code == "file_missing"


@pytest.mark.parametrize("name", ["no_barcodes.bam", "record_across_blocks.bam"])
def test_public_bams_without_barcodes(public_data, name):
    with pytest.raises(InputError) as caught:
        inspect_alignments(public_data / "bams" / name)
    assert caught.value.code == "no_barcodes"


def test_an_inspection_is_remembered_until_the_file_changes(bam_of, monkeypatch):
    monkeypatch.setattr(inspection, "time", SimpleNamespace(time=lambda: math.inf))
    bam = bam_of(["CB:Z:A UB:Z:A"])
    assert inspect_alignments(bam) is inspect_alignments(bam)
    assert inspect_alignments(bam_of(["XC:Z:ACGTTGCATTAGC XM:Z:A"])).barcode_tag == "XC"
