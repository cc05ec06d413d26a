"""A fragments file gives what the BAM of the same fragments gives, however it is written."""

import gzip
import random
from dataclasses import replace

import pytest

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs
from ambiscope.core.counting import fragments as counting
from ambiscope.core.counting.fragments import count_fragments
from tests.counting.files import assert_same, bgzf, count, make_sites, write_bed
from tests.counting.test_chromatin import (
    measures_of,
    plain_measures,
    random_fragments,
    write_annotation,
    write_pairs,
)

FRAGMENTS = random_fragments(2, 600)
LINES = [f"{contig}\t{start}\t{end}\t{barcode}\t2" for contig, start, end, barcode in FRAGMENTS]
# Some peaks end within Tn5's shift of many fragments' ends.
PEAKS = [("chr1", 4_700, 4_948), ("chr1", 5_053, 5_300), ("chr1", 6_900, 7_000), ("2", 0, 950)]
HEADER = ["# id=pbmc", "# description=", "#", "# primary_contig=chr1"]


def text(lines, end="\n"):
    return "".join(line + end for line in lines).encode()


FORMS = {
    "Cell Ranger": bgzf(text(HEADER + LINES)),
    "lines across blocks": bgzf(text(HEADER + LINES), 37),
    "blocks shorter than lines": bgzf(text(["chrom\tstart\tend\tcell", *LINES])[:-1], 11),
    "a strand": bgzf(text(f"{line}\t+" for line in LINES), 500),
    "four columns": gzip.compress(text(line[:-2] for line in LINES)[:-1]),
    "unsorted": gzip.compress(text(random.Random(0).sample(LINES, len(LINES)))),
    "from Windows": b"\xef\xbb\xbf"
    + text(["chr\tstart\tend\tbarcode", *(line[:-2] for line in LINES), ""], "\r\n"),
    "Ensembl's names": text(line.removeprefix("chr") for line in LINES),
}


@pytest.fixture(scope="module")
def annotation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annotation")
    return {
        "peaks": write_bed(folder / "peaks.bed", PEAKS),
        "exclude": write_bed(folder / "exclude.bed", [("chr1", 3_103, 3_110)]),
        "gtf": write_annotation(folder / "genes.gtf"),
    }


@pytest.fixture(scope="module")
def from_bam(annotation):
    bam = write_pairs(annotation["gtf"].with_name("a.bam"), FRAGMENTS)
    return count(make_sites([("chr2", 3_000_000)]), atac_bam=bam, **annotation)


@pytest.fixture
def counted(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "_SPAN_BYTES", 100)

    def call(contents, **files):
        (tmp_path / "fragments").write_bytes(contents)
        return count_fragments(Inputs(fragments=tmp_path / "fragments", **files), 2)

    return call


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_counts_of_the_bam(counted, annotation, from_bam, form):
    found, expected = counted(FORMS[form], **annotation), from_bam.modalities["atac"]
    assert 0 < expected.features.counts.sum() < expected.total.sum() < len(FRAGMENTS)
    assert_same(found.barcodes, from_bam.barcodes)
    assert_same(found.modalities["atac"], replace(expected, origin="fragments"))


def test_the_measures_are_the_published_ones(counted, annotation):
    assert measures_of(counted(text(LINES), gtf=annotation["gtf"])) == plain_measures(FRAGMENTS)


def test_a_file_without_mitochondria_does_not_measure_them(counted):
    atac = counted(text(line for line in LINES if "chrM" not in line)).modalities["atac"]
    assert atac.mitochondrial is None and atac.tss_cuts is None


def test_positions_of_every_length_are_read(counted, tmp_path):
    places = [int("1987654321"[:digits]) for digits in range(1, 11)]
    peaks = write_bed(tmp_path / "peaks.bed", [(f"c{at}", at + 4, at + 5) for at in places])
    lines = [f"c{at}\t{at + off}\t{at + off}\tcell{off}" for at in places for off in (-1, 0, 8, 9)]
    assert counted(text(lines), peaks=peaks).modalities["atac"].features.start.tolist() == [
        0,
        0,
        10,
        20,
        20,
    ]


def test_two_species_do_not_share_peaks(counted, annotation):
    lines = [f"{species}_chr1\t4800\t4900\t{species}\t1" for species in ("GRCh38", "mm10")]
    atac = counted(text(lines), peaks=annotation["peaks"]).modalities["atac"]
    assert atac.total.tolist() == [1, 1]
    assert atac.features.start.tolist() == [0, 1, 1]


_WHOLE = bgzf(text(LINES), 2000)
REFUSED = {
    "no end marker": (_WHOLE[:-28], "file_damaged"),
    "a bad block": (_WHOLE[:2000] + bytes(20) + _WHOLE[2020:], "file_damaged"),
    "cut gzip": (gzip.compress(text(LINES))[:-30], "file_damaged"),
    "cut text": (text(LINES)[:-5], "file_damaged"),
    "empty": (b"", "not_fragments"),
    "only a header": (bgzf(text(HEADER)), "not_fragments"),
    "peaks": (text(["chr1\t5\t90"]), "not_fragments"),
    "spaces": (text([*LINES, "chr1 5 90 AAAC 1"]), "not_fragments"),
    "R's round numbers": (text(["chr1\t1e+05\t100090\tAAAC\t1"]), "not_fragments"),
    "backwards": (text(["chr1\t90\t5\tAAAC\t1"]), "not_fragments"),
    "beyond any genome": (text(["chr1\t5\t" + "9" * 20 + "\tAAAC"]), "not_fragments"),
    "binary barcodes": (text(["chr1\t5\t90\t\x01é"]), "not_fragments"),
    "another genome": (text(["scaffold7\t5\t90\tAAAC\t1"]), "annotation_mismatch"),
    "a long barcode": (text(["chr1\t5\t90\t" + "A" * 129]), "over_limit"),
    "no lines": (gzip.compress(bytes(10**6)), "over_limit"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_is_refused(counted, annotation, fault):
    contents, code = REFUSED[fault]
    with pytest.raises(InputError) as caught:
        counted(contents, peaks=annotation["peaks"])
    assert caught.value.code == code
