"""Lists and tables as they are really saved."""

import gzip
import random

import numpy as np
import pytest

from ambiscope.base import limits
from ambiscope.base.user_files.barcodes import match_barcodes, read_barcode_table
from ambiscope.base.user_files.donors import read_donor_list
from ambiscope.base.user_files.sample_sheet import Library, read_sample_sheet
from ambiscope.base.user_files.tables import read_rows, read_table
from ambiscope.core.checks import lists
from tests.inputs.pool import codes, message, random_barcodes, refusal

BARCODES = random_barcodes(random.Random(0), 30)


def joined(rows, separator=",", end="\n", cell="{}"):
    return "".join(separator.join(cell.format(text) for text in row) + end for row in rows)


SAVED = {
    "csv": lambda rows: joined(rows).encode(),
    "tsv": lambda rows: joined(rows, "\t").encode(),
    "gzip": lambda rows: gzip.compress(joined(rows).encode()),
    "Excel's CSV UTF-8": lambda rows: joined(rows, end="\r\n").encode("utf-8-sig"),
    "Excel in Europe": lambda rows: joined(rows, ";", "\r\n").encode("cp1252"),
    "Excel's Unicode text": lambda rows: joined(rows, "\t", "\r\n").encode("utf-16"),
    "Excel's hint": lambda rows: ("sep=;\r\n" + joined(rows, ";")).encode(),
    "old Mac": lambda rows: joined(rows, end="\r").encode(),
    "quoted": lambda rows: joined(rows, cell='"{}"').encode(),
    "pasted": lambda rows: joined(rows).replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "padded": lambda rows: joined(rows, cell=" {} ").encode(),
    "empty rows and columns": lambda rows: joined(rows, end=",,\n\n,,,\n").encode(),
    "title": lambda rows: ("Pool 7 of March\n\n" + joined(rows)).encode(),
    "comment": lambda rows: ("# made by a script, in March\n" + joined(rows, "\t")).encode(),
    "R's write.table": lambda rows: joined(
        [rows[0], *([str(n), *row] for n, row in enumerate(rows[1:], 1))], " ", cell='"{}"'
    ).encode(),
    "pandas": lambda rows: joined([[str(n or ""), *row] for n, row in enumerate(rows)]).encode(),
}
saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@saved
def test_cell_types(save):
    types = ["naïve T", "B", "NA"] * 5
    rows = [["Barcode", "Cell Type"], *zip(BARCODES[15:], types, strict=True)]
    found = read_barcode_table(save(rows), BARCODES).cell_types()
    assert found.tolist() == [None] * 15 + ["naïve T", "B", None] * 5


@saved
@pytest.mark.parametrize("header", [["barcode"], ["x"]])
def test_barcode_lists(save, header):
    table = read_barcode_table(save([header, *([b] for b in BARCODES[::2])]), BARCODES)
    assert table.index.tolist() == list(range(0, 30, 2))


@saved
def test_donor_lists(save):
    donors = ["007", "Zoë", "NA", "bob", "12"]
    assert read_donor_list(save([["Donor"], ["Zoë"], ["NA"], ["7"]]), donors) == (
        "007",
        "Zoë",
        "NA",
    )
    table = [["age", "sample_id"], ["12", "BOB"], ["40", "Zoë"]]
    assert read_donor_list(save(table), donors) == ("Zoë", "bob")


@saved
def test_sample_sheets(save):
    rows = [["Sample", "RNA BAM", "VCF", "Pool size", "Condition"]]
    rows += [["día 1", r"runs\a b.bam", "d.vcf", "4", "ok"], ["2", "b.bam", "d.vcf", "NA", "ok"]]
    assert read_sample_sheet(save(rows)) == [
        Library(
            "día 1",
            {"rna_bam": [r"runs\a b.bam"], "vcf": ["d.vcf"]},
            {"pool_size": 4},
            {"Condition": "ok"},
        ),
        Library("2", {"rna_bam": ["b.bam"], "vcf": ["d.vcf"]}, {}, {"Condition": "ok"}),
    ]


def test_lists_inside_a_sheet():
    sheet = b'name,from,vcf,vcf,donors,min_r2\na,outs,1.vcf; 2.vcf,3.vcf,"x, y;z","0,5"\n'
    files = {"from": ["outs"], "vcf": ["1.vcf", "2.vcf", "3.vcf"]}
    assert read_sample_sheet(sheet) == [Library("a", files, {"donors": list("xyz"), "min_r2": 0.5})]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (b"name,bam,donnors\na,a.bam,x\n", "donnors"),
        (b"name,reads file\na,a.bam\n", "reads file"),
        (b"bam,vcf\na.bam,a.vcf\n", "name"),
        (b"name,bam\na,a.bam\na,b.bam\n", "repeats the name a"),
        (b"name,bam\n,a.bam\n", "has no name"),
        (b"name,bam\na,\n", "no files"),
        (b"name,bam\n", "no libraries"),
        (b"name,bam,donors\na,a.bam,x,y\n", "more cells"),
        (b"name,bam,donors\na,a.bam,x,y,z\nb,b.bam,x\n", "more cells"),
        (b"name,bam,pool_size\na,a.bam,1\n", "pool_size"),
        (b"name;bam;min_molecules\na;a.bam;1.000\n", "thousands"),
    ],
)
def test_unclear_sheets_are_refused(sheet, cause):
    error = refusal(read_sample_sheet, sheet, "s.csv")
    assert (error.code, error.file) == ("bad_sample_sheet", "s.csv")
    assert cause in error.cause


def test_lists_without_a_header():
    assert read_donor_list(b"bob, ann\n", ["ann", "bob", "cy"]) == ("ann", "bob")
    assert read_donor_list(b"Donor 2\nDonor 1\n", ["Donor 1", "Donor 2"]) == ("Donor 1", "Donor 2")
    text = joined([[BARCODES[0], "B cell"], [BARCODES[1], "T"]], "\t").encode()
    assert read_barcode_table(text, BARCODES[:2]).cell_types().tolist() == ["B cell", "T"]


@pytest.mark.parametrize("text", [b"anne\nbob\n", b"bob\nanne\n", b"donor\nanne\nbob\n"])
def test_a_misspelt_donor_is_never_taken_for_a_heading(text):
    assert "called anne." in refusal(read_donor_list, text, ["ann", "bob"]).cause


@pytest.mark.parametrize(
    "spell",
    [
        lambda b: b[:-2],
        lambda b: f"pbmc_day_1_{b}",
        lambda b: f"pbmc#{b[:-2]}",
        lambda b: f"{b}_2",
        lambda b: f"{b}-batch0",
        lambda b: b.replace("-", "."),
        str.lower,
    ],
)
def test_spellings_of_barcodes(spell):
    names = [spell(barcode) for barcode in BARCODES]
    assert match_barcodes(names, BARCODES[:0:-1]).tolist() == [-1, *range(28, -1, -1)]
    assert match_barcodes(names, [b[:-2] for b in BARCODES]).tolist() == list(range(30))


def test_barcodes_that_are_not_dna():
    parse = ["83_19_04__s5", "01_02_03__s1"]
    assert match_barcodes(["lib_a_01_02_03__s1"], parse).tolist() == [1]
    table = read_barcode_table(
        b"row,Cell_Index\n1,886\n2,14\n3,52011\n", ["1", "14", "52011", "886"]
    )
    assert table.index.tolist() == [3, 1, 2]


def test_gem_wells_are_different_droplets():
    assert match_barcodes(["ACGTACGTAC-2", "s_ACGTACGTAC-2"], ["ACGTACGTAC-1"]).tolist() == [-1, -1]
    assert match_barcodes(["s_ACGTACGTAC-2"], ["ACGTACGTAC-1", "ACGTACGTAC-2"]).tolist() == [1]


def test_a_merged_table_gives_only_this_librarys_rows():
    is_cell = np.arange(30) < 10
    names = [f"ours_{b}" for b in BARCODES[:10]] + [f"theirs_{b}" for b in BARCODES[9:]]
    assert match_barcodes(names, BARCODES, is_cell).tolist() == [*range(10), *[-1] * 21]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "table_empty"),
        (b",,\r\n", "table_empty"),
        (b"PK\x03\x04" + bytes(50), "not_a_table"),
        (bytes(range(256)), "not_a_table"),
        (b'a,"b\nc,d\n', "not_a_table"),
        (b"x" * 200_000, "not_a_table"),
        (gzip.compress(b"a\n" * 999)[:-9], "file_damaged"),
    ],
    ids=range(7),
)
def test_what_is_no_table(data, code):
    assert refusal(read_table, data).code == code


@pytest.mark.parametrize("limit", ["TABLE_BYTES", "TABLE_ROWS", "TABLE_CELLS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 50)
    assert refusal(read_rows, gzip.compress(b"a,b\n" * 51)).code == "over_limit"


def test_unclear_cell_types_are_refused():
    def cell_types(rows):
        return read_barcode_table(joined(rows).encode(), BARCODES).cell_types()

    assert (
        refusal(cell_types, [["id", "a", "b"], [BARCODES[0], 1, 2]]).code == "no_cell_type_column"
    )
    assert refusal(cell_types, [[BARCODES[0], "B"], [BARCODES[0], "T"]]).code == "barcode_repeated"


def test_a_list_keeps_the_bams_spelling_and_reports_its_overlap(pool, gathered, tmp_path):
    strangers = random_barcodes(random.Random(9), 2)
    rows = [[f"s1_{cell[:-2]}", pool.donor.get(cell)] for cell in pool.cells + strangers]
    (path := tmp_path / "cells.csv").write_text(joined([["", "celltype"], *rows]))
    found = gathered(barcodes=path, cell_types=path)
    assert found.counts.barcodes[found.tested].astype(str).tolist() == pool.cells
    assert found.cell_types[found.tested].tolist() == [str(pool.donor[c]) for c in pool.cells]
    assert message(found.checks, "list_overlap").startswith("40 of its 42 ")


def test_cell_rangers_metrics_name_the_cells(pool, gathered, tmp_path):
    rows = [[b, b, b[::-1], int(b in pool.donor)] for b in pool.barcodes]
    (path := tmp_path / "m.csv").write_text(
        joined([["barcode", "gex_barcode", "atac_barcode", "is_cell"], *rows])
    )
    found = gathered(barcodes=path)
    assert found.counts.barcodes[found.tested].astype(str).tolist() == pool.cells


def test_another_librarys_list_is_refused_before_counting(checked, tmp_path):
    (path := tmp_path / "cells.txt").write_text("\n".join(random_barcodes(random.Random(9), 300)))
    assert codes(checked(barcodes=path), "refusal") == ["barcodes_unmatched"]


def test_the_raw_list_is_recognised(pool, gathered, checked, tmp_path, monkeypatch):
    others = np.random.default_rng(0).choice(list(b"ACGT"), (100_000, 16)).astype(np.uint8)
    lines = [*pool.barcodes, *(f"{b.decode()}-1" for b in others.view("S16").ravel())]
    (path := tmp_path / "cells.txt").write_text("\n".join(lines))
    found = gathered(barcodes=path)
    assert found.tested is None
    assert codes(found.checks, "warning") == ["raw_barcode_list"]
    monkeypatch.setattr(lists, "_SURELY_RAW_ROWS", 100_000)
    assert codes(checked(barcodes=path), "warning") == ["raw_barcode_list"]
