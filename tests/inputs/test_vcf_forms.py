"""The forms that a VCF comes in, read by themselves."""

import gzip
import random

import numpy as np
import pysam
import pytest

from ambiscope.base import limits
from ambiscope.core.inputs.vcf import read_donor_names, read_genotypes, read_sites, text
from ambiscope.core.inputs.vcf.genotypes import read_in_detail
from tests.counting.files import bgzf
from tests.inputs.pool import CONTIGS, DONORS, Record, refusal, vcf_text, write_vcf

UNKNOWN, REF_REF, HET, ALT_ALT = [0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]


def by_site(*paths, donors=None, threads=1):
    sites, _ = read_sites(paths, threads)
    genotypes, _ = read_genotypes(paths, sites, donors, 0.3, threads)
    return {
        (sites.contigs[contig], position + 1, chr(ref), chr(alt)): rows.tolist()
        for contig, position, ref, alt, rows in zip(
            sites.contig, sites.position, sites.ref, sites.alt, genotypes.probability, strict=True
        )
    }


def expected(records):
    rows = REF_REF, HET, ALT_ALT
    return {(r.contig, r.position, r.ref, r.alt): [rows[c] for c in r.copies] for r in records}


def to_bcf(source, target):
    with (
        pysam.VariantFile(str(source)) as vcf,
        pysam.VariantFile(str(target), "wb", header=vcf.header) as bcf,
    ):
        for record in vcf:
            bcf.write(record)
    return target


FORMS = {
    "plain": lambda data: data,
    "gzip": gzip.compress,
    "bgzip": lambda data: bgzf(data, 700),
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "no last newline": bytes.rstrip,
    "empty lines": lambda data: data.replace(b"\nchr2", b"\n\nchr2") + b"\n\n",
    "trailing tabs": lambda data: data.replace(b"\n", b"\t\n"),
    "phased": lambda data: data.replace(b"0/1", b"1|0").replace(b"/", b"|"),
    "lower case": lambda data: data.replace(b"\tA\t", b"\ta\t").replace(b"\tG\t", b"\tg\t"),
    "twice over": lambda data: data + data,
    "Minimac's filters": lambda data: data.replace(b"PASS", b"PASS;GENOTYPED", 50).replace(
        b"PASS\t", b"GENOTYPED\t", 50
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_harmless_forms(form, pool, tmp_path):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(FORMS[form](vcf_text(pool.records).encode()))
    assert by_site(path) == expected(pool.records)


def test_bcf_whatever_it_is_called(pool, files, tmp_path):
    path = to_bcf(files["vcf"], tmp_path / "donors.bcf").rename(tmp_path / "a##idx##elsewhere")
    assert by_site(path) == expected(pool.records)


@pytest.mark.parametrize("contigs", [{}, {"other": 5}, dict(reversed(CONTIGS.items()))])
def test_unsorted_with_any_header(contigs, pool, tmp_path):
    records = random.Random(0).sample(pool.records, len(pool.records))
    path = write_vcf(tmp_path / "a.vcf", records, contigs=contigs)
    assert by_site(path) == expected(pool.records)
    sites, _ = read_sites([path])
    keys = list(zip(sites.contig, sites.position, strict=True))
    assert keys == sorted(keys)


@pytest.mark.parametrize("threads", [1, 3])
def test_tiny_chunks(threads, pool, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1)
    monkeypatch.setattr(text, "MAX_BLOCK", 37)
    assert by_site(write_vcf(tmp_path / "a.vcf", pool.records), threads=threads) == expected(
        pool.records
    )


@pytest.mark.parametrize(
    ("keys", "sample", "probability", "field"),
    [
        ("GT", "1|0", HET, "GT"),
        ("GP", "0.1,0.7,0.2", [26, 179, 51], "GP"),
        ("GP", "1e-1,7E-1,.2", [26, 179, 51], "GP"),
        ("GP", "10,0,20", [23, 230, 2], "GP"),
        ("HDS", "0.9,0.2", [20, 189, 46], "HDS"),  # all that Minimac4 writes by default
        ("HDS", "0,1", HET, "HDS"),
        ("HDS", "0.8", [51, 0, 204], "HDS"),  # a man's X
        ("GT:HDS:DS", "1|0:0.9,0.2:1.1", [20, 189, 46], "HDS"),
        ("GT:HDS", "1|1:.,.", ALT_ALT, "GT"),
        ("HDS", "0.5,1.5", UNKNOWN, None),
        ("DS", "0.2", [204, 51, 0], "DS"),
        ("DS", "1.8", [0, 51, 204], "DS"),
        ("PL", "10,0,20", [23, 230, 2], "PL"),
        ("PL", "4010,4000,4020", [23, 230, 2], "PL"),
        ("GL", "-1,0,-2", [23, 230, 2], "GL"),
        ("GT:PL:DS:GP", "0/1:10,0,20:0.2:0.1,0.7,0.2", [26, 179, 51], "GP"),
        ("GT:PL:DS:GP", "0/1:10,0,20:0.2", [204, 51, 0], "DS"),
        ("GT:PL:DS:GP", "0/1:10,0,20:.:.,.,.", [23, 230, 2], "PL"),
        ("GT:PL:DS:GP", "0/1", HET, "GT"),
        ("DP:GT", "7:1/1", ALT_ALT, "GT"),
        ("GT:GL", "1/1:-0.4,-0.3,-0.5", ALT_ALT, "GT"),  # refined by imputation
        ("GT:DS", "./.:0.6", [102, 153, 0], "DS"),  # PLINK, where it is unsure
        ("GT:DS", "0/1:7", HET, "GT"),
        ("GT", "1", ALT_ALT, "GT"),
        ("GT", "0", REF_REF, "GT"),
        ("GT:PL", "1:10,0", [23, 0, 232], "PL"),
        ("GT:DS", "1:0.8", [51, 0, 204], "DS"),
        ("GT:GP", "1:0.2,0.8", [51, 0, 204], "GP"),
        *[
            ("GT", call, UNKNOWN, None)
            for call in ("./.", ".", "0/.", ".|1", "0/2", "0/10", "0/0/1")
        ],
        ("GT:PL", "./.:0,30,300", UNKNOWN, None),  # masked by a filter
        ("GT:DP:PL", "0/0:0:0,0,0", UNKNOWN, None),  # GATK's way to write no reads
        ("GP", "0,0,0", UNKNOWN, None),
        ("DP", "7", UNKNOWN, None),
    ],
)
def test_the_best_field_is_used(keys, sample, probability, field, tmp_path):
    records = [Record("chr1", 5, "A", "C", (sample,), keys), Record("chr1", 9, "A", "C", (".",))]
    paths = [write_vcf(tmp_path / "a.vcf", records, ["ann"])]
    reading = read_in_detail(paths, read_sites(paths)[0], ["ann"], 0.3, 1)
    assert np.abs(reading.genotypes.probability[0, 0] - np.array(probability)).max() <= 1
    assert reading.genotypes.probability[0, 0].any() == (field is not None)
    assert list(reading.fields) == [field] * (field is not None)


def test_what_is_no_usable_snp_is_counted_by_reason(pool, tmp_path):
    odd = pool.records[0].but(contig="chr2", ref="A", alt="C")
    others = [
        odd.but(position=0),
        *(odd.but(position=n, filter=name) for n, name in ((1, "LowQual"), (2, "PASSED"))),
        *(odd.but(position=3 + n, alt=alt) for n, alt in enumerate([".", "<NON_REF>", "0"])),
        *(
            odd.but(position=10 + n, alt=a)
            for n, a in enumerate(["<DEL>", "*", "A]2:5]", "[1:2[A"])
        ),
        *(odd.but(position=20 + n, alt=alt) for n, alt in enumerate(["AT", "N", "A", "-"])),
        pool.records[0].but(ref="AT", alt="A"),
        odd.but(position=30, alt="C,G"),
        odd.but(position=30),
        odd.but(position=40),
        odd.but(position=40, alt="T"),
    ]
    path = write_vcf(tmp_path / "a.vcf", others + pool.records)
    assert by_site(path) == expected(pool.records)
    assert {step: n - len(pool.records) for step, n in read_sites([path])[1].items()} == {
        "records": 19,
        "with a position": 18,
        "passing FILTER": 16,
        "with an ALT allele": 13,
        "without symbolic alleles": 9,
        "without indels": 4,
        "with one ALT allele": 3,
        "SNPs": 3,
        "distinct biallelic sites": 0,
    }


def test_repeats_that_disagree_are_unknown(tmp_path):
    record = Record("chr1", 5, "A", "C", ("0/0", "0/1", "./.", "1/1"))
    again = record.but(samples=("0/0", "1/1", "0/1", "./."))
    path = write_vcf(tmp_path / "a.vcf", [record, again, record])
    assert list(by_site(path).values()) == [[REF_REF, UNKNOWN, HET, ALT_ALT]]


def test_one_file_per_chromosome_with_donors_in_any_order(pool, tmp_path):
    paths = []
    for step, contig in zip((1, -1, 1, -1), CONTIGS, strict=True):
        records = [r.but(samples=r.samples[::step]) for r in pool.records if r.contig == contig]
        paths.append(write_vcf(tmp_path / f"{contig}.vcf", records, DONORS[::step]))
    assert by_site(*paths) == expected(pool.records)


def own_variants(pool, donor):
    return [r.but(samples=(r.samples[donor],)) for r in pool.records if r.copies[donor]]


def test_one_file_per_donor_leaves_absent_sites_unknown(pool, tmp_path):
    paths = [
        write_vcf(tmp_path / name, own_variants(pool, n), [name]) for n, name in enumerate(DONORS)
    ]
    carried = expected(r for r in pool.records if any(r.copies))
    assert read_donor_names(paths) == DONORS
    assert by_site(*paths) == {
        site: [UNKNOWN if row == REF_REF else row for row in rows] for site, rows in carried.items()
    }


@pytest.mark.parametrize("any_other", ["<NON_REF>", "<*>"])
def test_gvcf_blocks_give_the_reference(any_other, pool, tmp_path):
    likelihoods = {"0/1": "90,0,90,99,99,99", "1/1": "99,90,0,99,99,99"}
    paths = []
    for n, name in enumerate(DONORS):
        records = []
        for contig in CONTIGS:
            start = 1
            block = Record(contig, 1, "N", any_other, ("0/0:0,90,99",), "GT:PL", ".")
            for r in (r for r in own_variants(pool, n) if r.contig == contig):
                samples = (f"{r.samples[0]}:{likelihoods[r.samples[0]]}",)
                records.append(block.but(position=start, info=f"SVEND=1;END={r.position - 1}"))
                records.append(r.but(alt=f"{r.alt},{any_other}", samples=samples, format="GT:PL"))
                start = r.position + 1
            records.append(block.but(position=start, info="END=999999"))
        paths.append(write_vcf(tmp_path / name, records, [name]))
    assert by_site(*paths) == expected(r for r in pool.records if any(r.copies))


def test_a_gvcf_block_ends_where_it_says(tmp_path):
    snps = [Record("chr1", position, "A", "C", ("0/1",)) for position in (9, 10, 20, 21)]
    block = Record("chr1", 10, "A", "<NON_REF>", ("0/0",), info="END=20")
    paths = write_vcf(tmp_path / "a", snps, ["ann"]), write_vcf(tmp_path / "b", [block], ["bob"])
    assert [rows[1] for rows in by_site(*paths).values()] == [UNKNOWN, REF_REF, REF_REF, UNKNOWN]


def test_blocks_heaped_on_each_other_are_refused(pool, tmp_path):
    block = pool.records[0].but(position=1, alt="<*>", info="END=999999")
    path = write_vcf(tmp_path / "a.vcf", pool.records + [block] * 100)
    assert refusal(by_site, path).code == "over_limit"


def test_two_people_under_one_name(pool, tmp_path):
    paths = [write_vcf(tmp_path / f"{n}.vcf", own_variants(pool, n), ["SAMPLE"]) for n in (0, 1)]
    assert refusal(by_site, *paths).code == "vcf_donor_names"
    twice = write_vcf(tmp_path / "twice.vcf", pool.records, ["a", "b", "a", "c"])
    assert "called a" in refusal(by_site, twice).cause


BROKEN = {
    "not_a_vcf": [lambda data: b"", lambda data: data.replace(b"\t", b" "), lambda data: data[:60]],
    "file_damaged": [
        lambda data: gzip.compress(data)[:-20],
        lambda data: bgzf(data, 700)[:-28],
        lambda data: bgzf(data, 700)[:1500] + bytes(9) + bgzf(data, 700)[1509:],
    ],
    "vcf_malformed": [
        lambda data: data[:-5],
        lambda data: data + bytes(100),
        lambda data: data.replace(b"\t1500\t", b"\t1.5e3\t"),
        lambda data: data.replace(b"\t0/1\t", b"\t", 1),
        lambda data: data.replace(b"\t0/1\t", b"\t0/1\t0/1\t", 1),
    ],
    "vcf_joined": [lambda data: data + data.replace(b"ann\tbob", b"bob\tann")],
    "vcf_no_snps": [lambda data: data.replace(b"PASS", b"q10"), lambda data: vcf_text([]).encode()],
}


@pytest.mark.parametrize(("code", "damage"), [(c, d) for c in BROKEN for d in BROKEN[c]])
def test_broken_files_are_named(code, damage, pool, tmp_path):
    path = tmp_path / "a.vcf"
    path.write_bytes(damage(vcf_text(pool.records).encode()))
    error = refusal(by_site, path, threads=2)
    assert (error.code, error.file) == (code, path)


def test_a_bcf_that_ends_inside_a_record(files, tmp_path):
    path = to_bcf(files["vcf"], tmp_path / "a.bcf")
    path.write_bytes(bgzf(gzip.decompress(path.read_bytes())[:-7]))
    assert refusal(by_site, path).code == "file_damaged"


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("VCF_HEADER_BYTES", 99),
        ("VCF_RECORDS", 99),
        ("VCF_BYTES", 99),
        ("VCF_CONTIGS", 3),
        ("DONORS", 3),
        ("GENOTYPES", 99),
    ],
)
def test_limits(limit, value, files, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    assert refusal(by_site, files["vcf"]).code == "over_limit"


def test_an_endless_line_is_refused_early(tmp_path):
    path = tmp_path / "a.vcf.gz"
    endless = gzip.compress(b"A" * limits.MB) * 10_000
    path.write_bytes(gzip.compress(vcf_text([]).encode()) + endless)
    assert refusal(by_site, path).code == "over_limit"


def htslib_calls(path):
    """The hard calls at biallelic SNPs that stand alone."""
    calls, repeated = {}, set()
    with pysam.VariantFile(str(path)) as vcf:
        for r in vcf:
            if len(r.ref) == 1 and r.alts and len(r.alts[0]) == 1:
                repeated |= {(r.contig, r.pos)} & calls.keys()
                copies = [s["GT"] for s in r.samples.values()[:6]]
                calls[r.contig, r.pos] = (r.alleles, copies)
    return {
        (*place, *alleles): [None if None in gt else 2 * sum(gt) // len(gt) for gt in copies]
        for place, (alleles, copies) in calls.items()
        if place not in repeated and len(alleles) == 2
    }


@pytest.mark.parametrize(
    "name",
    [
        "vcfs/small.chrX.unphased.vcf.gz",
        "vcfs/hapmap_r22.chr20.CEU.hg38.bcf",
        "dropseq-doublet/cohort.vcf.gz",
        "dropseq-doublet/donors.vcf",
        "demuxalot-synthetic/test_genotypes.vcf",
        "vartrix/test.vcf",
    ],
)
def test_public_files_against_htslib(name, public_data):
    path = public_data / name
    ours = by_site(path, donors=read_donor_names([path])[:6], threads=2)
    theirs = htslib_calls(path)
    assert ours.keys() == theirs.keys()
    pairs = [pair for site in ours for pair in zip(ours[site], theirs[site], strict=True)]
    assert all(row[call] == max(row) if call is not None else not any(row) for row, call in pairs)
    assert sum(call is not None and not any(row) for row, call in pairs) <= 0.002 * len(pairs)


def test_public_files_without_hard_calls(public_data):
    imputed = by_site(public_data / "vcfs/pgs-calc_small.vcf")
    assert imputed["20", 61795, "G", "T"][0] == [26, 172, 58]  # GP is 0.100,0.673,0.226
    assert list(by_site(public_data / "vcfs/bcftools.vcf").values()) == [[ALT_ALT]] * 2
    assert len(by_site(public_data / "vcfs/1kg.vcf.gz")) == 381
