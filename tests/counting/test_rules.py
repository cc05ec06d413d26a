"""Random reads against the oracle, and the same result however the work is cut up."""

import json
import random
import string

import pytest

from ambiscope.base.errors import InputError
from ambiscope.base.settings import CountSettings, Inputs
from ambiscope.core.counting import Part, count_part, merge_parts, plan_parts, sample_alignments
from ambiscope.core.counting.alignments import ModalityAlignments
from ambiscope.core.counting.count import count_modality
from ambiscope.core.counting.work import Buffers, Work
from tests.counting.files import (
    SITES,
    SPOTS,
    assert_same,
    count,
    make_sites,
    random_atac,
    random_genes,
    random_rna,
    sam_line,
    write_bam,
    write_bed,
    write_gtf,
)
from tests.counting.oracle import annotated_gene, count_slowly, droplets_of

pytestmark = pytest.mark.usefixtures("small_spans")
TINY = Buffers(data=1, rows=2, names=1, batch=16)


def count_in_parts(inputs, folder, part_bytes, threads=1):
    settings = CountSettings()
    planned = json.dumps([part.model_dump() for part in plan_parts(inputs, settings, part_bytes)])
    files = []
    for number, part in enumerate(json.loads(planned)):
        files.append(folder / f"{number}.part")
        count_part(inputs, settings, SITES, Part.model_validate(part), files[-1], threads)
    return merge_parts(inputs, settings, SITES, files[::-1], threads), files


def assert_any_split_agrees(expected, modality, **files):
    counts = count(**files)
    assert droplets_of(counts) == expected
    library = ModalityAlignments(modality, Inputs(**files), CountSettings())
    for threads in (1, 4):
        assert_same(count_modality(Work(library, SITES, threads, False, TINY), print), counts)


@pytest.mark.parametrize("seed", range(6))
def test_random_rna_with_gene_tags(tmp_path, seed):
    bam = write_bam(tmp_path / "a.bam", random_rna(seed), block=97 + 200 * seed)
    assert_any_split_agrees(count_slowly([bam], SITES), "rna", rna_bam=bam)


@pytest.mark.parametrize("seed", range(6))
def test_random_rna_with_a_gtf(tmp_path, seed):
    bam, genes = write_bam(tmp_path / "a.bam", random_rna(seed, 300), block=500), random_genes(seed)
    expected = count_slowly([bam], SITES, gene_of=annotated_gene(genes))
    assert_any_split_agrees(expected, "rna", rna_bam=bam, gtf=write_gtf(tmp_path / "gtf", genes))


@pytest.mark.parametrize("seed", range(6))
def test_random_atac_with_peaks(tmp_path, seed):
    bam = write_bam(tmp_path / "a.bam", random_atac(seed), block=97 + 200 * seed)
    peaks = [
        (contig, spot + a, spot + b) for contig, spot in SPOTS for a, b in [(29, 55), (55, 80)]
    ]
    excluded = [("chr1", 220, 221), ("chr2", 0, 501)]
    files = {
        "peaks": write_bed(tmp_path / "peaks.bed", peaks[::-1]),
        "exclude": write_bed(tmp_path / "exclude.bed", excluded),
    }
    expected = count_slowly([bam], SITES, umi_tag=None, peaks=peaks, excluded=excluded)
    assert_any_split_agrees(expected, "atac", atac_bam=bam, **files)


@pytest.mark.parametrize("limits", [(0, 0), (61, 14), (255, 38)])
def test_quality_settings(tmp_path, limits):
    bam = write_bam(tmp_path / "a.bam", random_rna(7))
    settings = dict(zip(("min_mapq", "min_base_quality"), limits, strict=True))
    assert droplets_of(count(rna_bam=bam, **settings)) == count_slowly([bam], SITES, **settings)


@pytest.mark.parametrize(
    ("strand", "flags"), [("sense", [0]), ("antisense", [16]), ("none", [0, 16])]
)
def test_the_kits_strand_is_found(tmp_path, strand, flags):
    genes = [("g", "chr1", "+", [(0, 500)])]
    flags = [16 - flags[0]] * 20 + flags * 300
    lines = [sam_line(100, "CB:Z:A", f"UB:Z:{i}", flag=flag) for i, flag in enumerate(flags)]
    bam = write_bam(tmp_path / "a.bam", lines)
    counts = count(rna_bam=bam, gtf=write_gtf(tmp_path / "gtf", genes))
    assert droplets_of(counts) == count_slowly([bam], SITES, gene_of=annotated_gene(genes, strand))
    assert counts.modalities["rna"].features.counts.sum() >= 300


def test_a_spliced_read_joins_one_that_starts_in_another_part(tmp_path):
    filler = [sam_line(at, "CB:Z:B", f"UB:Z:{at}") for at in range(200, 999_000, 5000)]
    spliced = sam_line(100, "CB:Z:A", "UB:Z:U", cigar="5M999895N5M")
    bam = write_bam(
        tmp_path / "a.bam", [spliced, *filler, sam_line(10**6, "CB:Z:A", "UB:Z:U")], block=200
    )
    assert droplets_of(count(rna_bam=bam, threads=4))["A"].total == 1


def test_sites_may_be_empty(tmp_path):
    bam, sites = write_bam(tmp_path / "a.bam", random_rna(8)), make_sites([])
    assert droplets_of(count(sites, rna_bam=bam, threads=2)) == count_slowly([bam], sites)


def test_no_read_passes(tmp_path):
    bam = write_bam(tmp_path / "a.bam", [sam_line(100, "CB:Z:A", "UB:Z:U", mapq=3)])
    assert droplets_of(count(rna_bam=bam)) == {}


@pytest.mark.parametrize(("part_bytes", "threads"), [(10**9, 1), (9000, 2), (2500, 1)])
def test_parts_merge_to_the_one_process_result(tmp_path, part_bytes, threads):
    rna = write_bam(tmp_path / "rna.bam", random_rna(9, 300), block=900)
    atac = write_bam(tmp_path / "atac.bam", random_atac(9, 100), block=900)
    peaks = write_bed(tmp_path / "peaks.bed", [("chr1", 0, 150)])
    inputs = Inputs(rna_bam=rna, atac_bam=atac, peaks=peaks)
    merged, files = count_in_parts(inputs, tmp_path, part_bytes, threads)
    assert len(files) >= (rna.stat().st_size + atac.stat().st_size) // part_bytes
    assert_same(merged, {"rna": count(rna_bam=rna), "atac": count(atac_bam=atac, peaks=peaks)})


def test_parts_that_do_not_add_up_are_refused(tmp_path):
    inputs = Inputs(rna_bam=write_bam(tmp_path / "rna.bam", random_rna(9, 200), block=900))
    _, files = count_in_parts(inputs, tmp_path, 5000)
    cut = tmp_path / "cut"
    cut.write_bytes(files[0].read_bytes()[:-100])
    for settings, sites, given in [
        (CountSettings(), SITES, files[1:]),
        (CountSettings(), SITES, [*files, files[1]]),
        (CountSettings(), SITES, [cut, *files[1:]]),
        (CountSettings(min_mapq=1), SITES, files),
        (CountSettings(), make_sites([("chr1", 5)]), files),
    ]:
        with pytest.raises(InputError, match="counted parts"):
            merge_parts(inputs, settings, sites, given)


@pytest.mark.parametrize("by", ["barcode", "contig", "lane", "lane, unseen in the samples"])
def test_several_files_count_as_one(tmp_path, monkeypatch, by):
    lines = random_rna(10, 300)
    second = {"barcode": lambda line: "CB:Z:AAAC" in line, "contig": lambda line: "chr2" in line}
    second = second.get(by, lambda line: len(line) % 2 == 1)
    if "unseen" in by:
        monkeypatch.setattr(ModalityAlignments, "files_overlap", lambda _: False)
    bams = [
        write_bam(tmp_path / f"{side}.bam", [x for x in lines if second(x) == side], block=900)
        for side in (False, True)
    ]
    whole = count(rna_bam=write_bam(tmp_path / "whole.bam", lines))
    assert_same(count(rna_bam=bams, threads=2), whole)
    assert_same(count_in_parts(Inputs(rna_bam=bams), tmp_path, 8000)[0]["rna"], whole)


def test_a_sample_reads_windows_from_across_the_file(tmp_path):
    lines = random_rna(11)
    inputs = Inputs(rna_bam=write_bam(tmp_path / "a.bam", lines, block=400))
    everything = sample_alignments(inputs, CountSettings(), SITES)["rna"]
    assert_same(everything.counts, count(rna_bam=inputs.rna_bam))
    assert (everything.share, sum(everything.reads.values())) == (1, len(lines))
    some = sample_alignments(inputs, CountSettings(), SITES, windows=20, window_bytes=500)["rna"]
    assert some.share == pytest.approx(sum(some.reads.values()) / len(lines), rel=0.1)
    assert some.share < 0.4
    assert set(some.counts.sites.contig) == {0, 1, 2}


def test_many_long_barcodes_of_any_letters(tmp_path):
    rng = random.Random(0)
    names = ["".join(rng.choices(string.printable[:94], k=rng.randint(2, 128))) for _ in range(200)]
    lines = [sam_line(100 + i, f"CB:Z:{rng.choice(names)}", "UB:Z:A") for i in range(400)]
    bam = write_bam(tmp_path / "a.bam", lines, block=2000)
    assert_any_split_agrees(count_slowly([bam], SITES), "rna", rna_bam=bam)


def test_a_deep_gene_outgrows_every_buffer(tmp_path):
    bases = ["A" * 10, "C" * 10]
    lines = [
        sam_line(100, f"CB:Z:{i % 4}", f"UB:Z:{i % 20_000}", "GX:Z:g", bases=bases[i % 2])
        for i in range(50_000)
    ]
    inputs = Inputs(rna_bam=write_bam(tmp_path / "a.bam", lines))
    counts = count(rna_bam=inputs.rna_bam, threads=2)
    rna = counts.modalities["rna"]
    assert rna.total.tolist() == rna.features.counts.sum(axis=1).tolist() == [5000] * 4
    assert rna.molecules.call_start[-1] == 2 * 20_000
    assert_same(count_in_parts(inputs, tmp_path, 100_000)[0]["rna"], counts)
