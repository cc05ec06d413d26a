"""Where the files of a sample sheet are found."""

import pytest

from tests.page.files import ATAC, CELLSNP, RNA, encoded, upload, vcf, with_heads, write

ARC = {"outs/gex_possorted_bam.bam": RNA, "outs/atac_possorted_bam.bam": ATAC}


@pytest.fixture(scope="module")
def root(disk, store):
    write(disk / "root" / "project" / "pool1", ARC | {"old.vcf": vcf("Old")})
    write(disk / "root" / "project" / "counts", dict.fromkeys(CELLSNP, b"1"))
    return write(disk / "root", {"all.vcf": vcf("A"), "project/all.vcf": vcf("B")})


def read(api, text, dropped=None, encoding="utf-8"):
    def ask(local):
        sheet = {"path": "sheet.csv", "content": encoded(text.encode(encoding)), "local": local}
        return api.post("/api/intake/sheet", json=sheet).raise_for_status().json()

    return with_heads(ask, dropped or {})["libraries"]


def roles(entries):
    return {entry["role"]: entry["name"] for entry in entries}


def test_paths_start_beside_a_sheet_on_the_server_and_columns_outrank_its_folder(api, root):
    write(root, {"project/sheet.tsv": b"name\tfolder\tvcf\tcellsnp\na\tpool1\tall.vcf\tcounts\n"})
    sheet = {"path": str(root / "project" / "sheet.tsv")}
    (library,) = api.post("/api/intake/sheet", json=sheet).json()["libraries"]
    assert len(library["stored"]) == 3
    assert roles(library["stored"]) == {
        "atac_bam": "pool1/outs/atac_possorted_bam.bam",
        "vcf": str(root / "project" / "all.vcf"),
        "cellsnp": "counts",
    }


def test_each_library_gets_its_own_dropped_folder(api):
    dropped = {f"batch/pool{n}/{name}": head for n in (1, 2) for name, head in ARC.items()}
    libraries = read(api, "name,folder\na,pool1\nb,pool2\\outs\\\n", dropped)
    assert [roles(library["local"]) for library in libraries] == [
        {"rna_bam": f"{outs}/gex_possorted_bam.bam", "atac_bam": f"{outs}/atac_possorted_bam.bam"}
        for outs in ("batch/pool1/outs", "batch/pool2/outs")
    ]


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("gex.bam,", "sheet_file_ambiguous"),
        ("pool3/gex.bam,", "sheet_file_missing"),
        (",batch", "bad_sample_sheet"),
        (",batch/pool1/gex.bam", "bad_sample_sheet"),
    ],
)
def test_no_file_is_guessed(api, row, code):
    dropped = {f"batch/pool{n}/gex.bam": RNA for n in (1, 2)}
    (library,) = read(api, f"name,bam,folder\na,{row}\n", dropped)
    assert (library["local"], [p["code"] for p in library["problems"]]) == ([], [code])


def test_a_sheet_saved_by_excel_gives_the_clean_ones_libraries(api, root):
    clean = read(api, 'name,bam,donors\nBär,all.vcf,"A,B"\n')
    assert clean[0]["settings"]["donors"] == ["A", "B"]
    assert read(api, "Name;BAM;Donors\r\n;;\r\nBär;all.vcf;A, B\r\n", None, "utf-8-sig") == clean


def test_one_uploaded_vcf_serves_all_runs_and_they_are_queued_whole_or_not_at_all(api, root):
    shared = upload(api, "cohort.vcf", vcf("A"))
    libraries = read(
        api, "name,folder,vcf\na,project/pool1,cohort.vcf\nb,project/counts,cohort.vcf"
    )
    runs = [
        {"name": library["name"], "inputs": {e["role"]: e["members"] for e in library["stored"]}}
        for library in libraries
    ]
    assert [run["inputs"]["vcf"] for run in runs] == [[shared], [shared]]
    assert api.post("/api/intake/runs", json=[*runs, {"name": "empty"}]).status_code == 422
    assert api.get("/api/runs").json() == []
    ids = api.post("/api/intake/runs", json=runs).json()
    assert [api.get(f"/api/runs/{run_id}").json()["name"] for run_id in ids] == ["a", "b"]


def test_a_name_with_a_line_break_cannot_fail_the_runs_after_their_upload(api, root):
    (library,) = read(api, f'name,folder\n"pool\n1{"0" * 300}",project/pool1\n')
    assert library["name"] == "pool 1".ljust(200, "0")


def test_a_sheet_names_hashtags_as_a_table_or_a_cite_seq_count_folder(api):
    parts = "barcodes.tsv.gz", "features.tsv.gz", "matrix.mtx.gz"
    dropped = {f"all/b/{kind}_count/{part}": b"1" for kind in ("umi", "read") for part in parts}
    dropped |= dict.fromkeys(["all/a.csv", "all/samples.csv"], b"1")
    text = "name,hashtags,hashtag_table\na,a.csv,samples.csv\nb,b,\nc,b/umi_count,\n"
    assert [roles(library["local"]) for library in read(api, text, dropped)] == [
        {"hashtags": "all/a.csv", "hashtag_table": "all/samples.csv"},
        *[{"hashtags": "all/b/umi_count"}] * 2,
    ]
    (library,) = read(api, "name,antibodies\nb,b\n", dropped)
    assert roles(library["local"]) == {"antibodies": "all/b/umi_count"}
