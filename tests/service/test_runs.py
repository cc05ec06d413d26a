"""Runs through a real server and worker, embedded and on PostgreSQL with Redis."""

import gzip
import re
import shutil
import stat

import pytest

import ambiscope
from ambiscope.base.run_folder import Run
from ambiscope.store.errors import Refusal
from tests.service.pools import Pool, in_place, jobs_of, only_deployed
from tests.service.processes import wait_until


def test_a_run_counted_in_parts_equals_one_counted_whole(server, pool):
    run_id = server.api.start_run(pool.uploaded(server.api))
    pool.assert_stored(server, run_id)
    assert len(jobs_of(server, run_id)) > 6
    overview = server.api.run(run_id)["overview"]
    assert overview["calls"]["singlet"] == Run(pool.expected).summary.calls["singlet"] > 40
    assert (
        str(server.data_dir) not in server.api.get(f"/api/runs/{run_id}/results/summary.json").text
    )
    paths = [server.data_dir, *server.data_dir.rglob("*")]
    assert [
        path for path in paths if path.exists() and stat.S_IMODE(path.stat().st_mode) & 0o077
    ] == []


@only_deployed
def test_snps_found_in_parts_equal_those_found_whole(server, pool, tmp_path):
    alone = Pool(pool.inputs.model_copy(update={"vcf": []}), tmp_path / "whole")
    ambiscope.run(**dict(alone.inputs), pool_size=4, threads=2, out=alone.expected)
    run_id = server.api.start_run(alone.uploaded(server.api), pool_size=4)
    alone.assert_stored(server, run_id)
    assert len(jobs_of(server, run_id, "search")) == len(jobs_of(server, run_id)) > 6


def test_a_new_fit_needs_neither_the_bams_nor_its_parent(server, pool):
    api, inputs = server.api, pool.uploaded(server.api)
    parent = api.start_run(inputs)
    api.ended(parent)
    donors = list(Run(pool.expected).donors["donor"][:3])
    url = f"/api/runs/{parent}"
    assert api.post(f"{url}/refit", json={"settings": {"min_mapq": 1}}).status_code == 422
    fewer = api.json("POST", f"{url}/refit", {"settings": {"donors": donors}})["id"]
    left = api.json("DELETE", f"{url}/inputs")["inputs"]
    assert [item["role"] for item in left if item["file_id"]] == ["vcf"]  # the new fit uses it
    assert not server.store.folders.upload(inputs["rna_bam"][0]).exists()
    same = api.json("POST", f"{url}/refit", {})["id"]
    api.json("DELETE", url)
    api.ended(fewer)
    fitted = Run(server.store.folders.result(fewer)).donors
    assert list(fitted["donor"][fitted["status"] == "genotyped"]) == donors
    pool.assert_stored(server, same)


def test_files_in_place_are_only_read(server, pool):
    folder = pool.inputs.peaks.parent

    def listing():
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*")}

    before = listing()
    inputs = {role: [in_place(server, p) for p in paths] for role, paths in pool.paths().items()}
    run_id = server.api.start_run(inputs)
    pool.assert_stored(server, run_id)
    server.api.json("DELETE", f"/api/runs/{run_id}/inputs")
    server.api.json("DELETE", f"/api/files/{inputs['vcf'][0]}")
    server.api.json("DELETE", f"/api/runs/{run_id}")
    assert listing() == before


def test_a_link_out_of_the_browsable_folder_is_not_followed(server, pool, browsable, tmp_path):
    outside = shutil.copy(pool.inputs.rna_bam[0], tmp_path)
    picked = browsable / f"{server.port}.bam"
    picked.touch()
    file_id = in_place(server, picked)
    picked.unlink()
    picked.symlink_to(outside)
    with pytest.raises(Refusal):
        in_place(server, picked)
    run = server.api.ended(server.api.start_run({"rna_bam": [file_id]}), "failed")
    assert (run["error"]["code"], run["error"]["file"]) == ("input_missing", picked.name)


def test_a_bad_file_is_named_as_the_user_named_it(server, pool):
    name = "../my <b>reads##idx##x.bam"
    inputs = pool.uploaded(server.api)
    inputs["rna_bam"] = [server.api.upload(pool.inputs.rna_bam[0].read_bytes()[:500_000], name)]
    error = server.api.ended(server.api.start_run(inputs), "failed")["error"]
    assert error["detail"].startswith(f"{name}: ")
    assert error["code"] != "internal_error" and str(server.data_dir) not in str(error)


def test_neither_genotypes_nor_tokens_reach_a_log(server, pool):
    lines = gzip.decompress(pool.inputs.vcf[0].read_bytes()).splitlines()
    lines[-5] = lines[-5].replace(b"\t", b"\tnot a position", 1)
    inputs = pool.uploaded(server.api) | {"vcf": [server.api.upload(b"\n".join(lines), "a.vcf")]}
    assert server.api.ended(server.api.start_run(inputs), "failed")["error"]["file"] == "a.vcf"
    logged = "".join(process.log.read_text() for process in (server, *server.workers))
    assert "failed" in logged and not re.search(r"\b[01][/|][01]\b|not a position", logged)
    assert server.token not in logged.replace(server.link, "")


def test_a_folder_is_uploaded_as_its_files(server, public_data):
    source = public_data / "vireo-4donor"
    parts = (source / "cellSNP_mat").iterdir()
    inputs = {
        "cellsnp": [server.api.upload(path, f"counts/{path.name}") for path in parts],
        "vcf": [server.api.upload(source / "donors.cellSNP.vcf.gz")],
    }
    assert server.api.ended(server.api.start_run(inputs))["overview"]["droplets"] == 952


def test_the_demo_shows_its_stages_and_can_be_cancelled(server):
    """It is retried and fitted again in browser/test_first_run.py, which runs it to its end."""
    api = server.api
    run_id = api.json("POST", "/api/runs/demo")["id"]
    stages = wait_until(lambda: api.run(run_id)["progress"]["stages"])
    assert stages[0]["name"].startswith("Simulating")
    assert api.json("POST", f"/api/runs/{run_id}/cancel")["state"] == "cancelled"
    wait_until(lambda: not any(server.store.folders.scratch("").iterdir()))
    assert api.run(run_id)["state"] == "cancelled"


def test_import_copies_a_run_and_refuses_what_is_not_one(server, pool, tmp_path):
    imported = server.cli("import", pool.expected, "--name", "From the cluster")
    pool.assert_stored(server, imported.stdout.strip())
    refused = server.cli("import", tmp_path)
    assert refused.returncode == 1
    assert "summary.json is missing" in refused.stderr and "Traceback" not in refused.stderr
