"""Libraries stay apart, and runs and inputs can be told by where they came from."""

import pytest

from ambiscope.base.user_files.run_names import run_name
from tests.page.files import RNA, encoded, vcf, write
from tests.page.test_roles import roles, sorted_out

BAM = "outs/possorted_genome_bam.bam"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (f"batch/pool 1/{BAM}", "pool 1"),
        ("pool2/Solo.out/GeneFull/raw/matrix.mtx", "pool2"),
        ("pool3/outs/raw_feature_bc_matrix/matrix.mtx.gz", "pool3"),
        ("pool4/cellSNP_mat/cellSNP.base.vcf.gz", "pool4"),
        ("bams/pool5.bam", "bams/pool5.bam"),
        ("GSM1_raw_feature_bc_matrix.h5", "GSM1_raw_feature_bc_matrix.h5"),
        (BAM, "outs"),
    ],
)
def test_a_run_is_named_after_its_folder(path, name):
    assert run_name(path) == name


def test_files_of_one_name_on_the_server_are_told_apart(api, disk):
    for pool in ("pool1", "pool2"):
        path = write(disk / "root", {f"{pool}/{BAM}": RNA}) / pool / BAM
        (entry,) = api.post("/api/intake/stored", json={"paths": [str(path)]}).json()["entries"]
        run = api.post("/api/runs", json={"inputs": {"rna_bam": entry["members"]}}).json()
        assert entry["run_name"] == run["name"] == pool
        assert api.get(f"/api/files/{entry['members'][0]}").json()["server_path"] == str(path)


@pytest.mark.parametrize("inside", ["all/", ""])
def test_the_vcfs_of_two_pools_are_not_merged_unasked(api, inside):
    pools = {f"{inside}pool{n}/{name}": head for n in (1, 2) for name, head in
             {BAM: RNA, "donors.vcf": vcf("A")}.items()}  # fmt: skip
    found = sorted_out(api, pools | {"cohort.vcf": vcf("B")})
    assert roles(found) == dict.fromkeys(pools) | {"cohort.vcf": "vcf"}


def test_the_unknown_columns_of_a_sheet_are_named(api):
    text = b",name,bam,pooled lines,notes,Pathology,profile\n1,a,a.bam,D1;D2,,AD,x\n"
    sheet = api.post("/api/intake/sheet", json={"path": "s.csv", "content": encoded(text)}).json()
    assert sheet["unused_columns"] == ["pooled lines", "Pathology", "profile"]
