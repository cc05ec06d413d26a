"""Heavy exports are built by workers: once, and only while someone wants them."""

import csv
import io
import os
import time

import anndata
from sqlalchemy import text

from ambiscope.store import exports
from ambiscope.store.export_cache import trim_exports
from tests.exports.clients import ask, export_jobs
from tests.exports.saving import save
from tests.integrity.damages import halved
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_run
from tests.service.disks import fill, small_disk, wait_for_ballast  # noqa: F401
from tests.service.processes import wait_until


def kept_in(table):
    return [row["barcode"] for row in csv.DictReader(io.StringIO(table)) if row["kept"] == "True"]


def test_an_export_is_built_once_until_what_it_holds_changes(server, url, run, tmp_path):
    def h5ad():
        response = server.api.get(f"{url}/exports/filtered.h5ad?max_rho_rna=0.1")
        return anndata.read_h5ad(save(response, tmp_path))

    prepared = server.api.json("POST", f"{url}/exports/filtered.h5ad?max_rho_rna=0.1")
    for _ in range(2):
        assert list(h5ad().obs_names) == kept_barcodes(run.folder, max_rho_rna=0.1)
    assert [job.id for job in export_jobs(server, url)] == [prepared["id"]]

    server.api.put(f"{url}/tables/conditions?file=c", content="A,sick\nB,well\n").raise_for_status()
    assert set(h5ad().obs["condition"].dropna()) == {"sick", "well"}
    exports.path_of(server.store, export_jobs(server, url)[-1]).unlink()
    assert set(h5ad().obs["condition"].dropna()) == {"sick", "well"}

    built = list(server.store.folders.exports(url.rpartition("/")[2]).iterdir())
    server.api.json("DELETE", url)
    assert [path.exists() for path in built] == [False, False]


def test_the_cache_keeps_what_was_last_asked_for_and_fits(server, url, monkeypatch):
    for path in server.store.folders.all_exports():
        path.unlink()
    links = [f"{url}/exports/droplets.csv?min_n_rna={n}" for n in range(4)]
    (size,) = {len(server.api.get(link).content) for link in links}
    paths = [exports.path_of(server.store, job) for job in export_jobs(server, url)]

    def left_after_trimming(room, hours_old):
        for path, hours in zip(paths, hours_old, strict=False):
            os.utime(path, (time.time() - hours * 3600,) * 2)
        server.api.get(links[0])
        config = server.store.config.model_copy(update={"export_cache_gb": room * size / 1e9})
        monkeypatch.setattr(server.store, "config", config)
        trim_exports(server.store)
        return [path.exists() for path in paths]

    assert left_after_trimming(9, [30, 2, 1, 25]) == [True, True, True, False]
    assert left_after_trimming(2.5, [3, 2, 1]) == [True, False, True, False]
    assert left_after_trimming(0, []) == [True, False, False, False]


def test_a_failed_export_is_an_error_that_shows_no_server_path(server, url):
    halved("corrected.h5")(server.store.folders.result(url.rpartition("/")[2]))
    response = server.api.get(f"{url}/exports/filtered.h5ad")
    assert (response.status_code, response.json()["file"]) == (422, "This run")
    assert response.json()["cause"] == "Its corrected.h5 is missing or damaged."


def test_abandoned_downloads_are_dropped_and_patient_ones_served(new_server, run):
    with new_server("embedded", "--no-worker") as server:
        url = f"/api/runs/{server.import_run(run.folder)}"
        leaving = [ask(server, f"{url}/exports/filtered.h5ad?min_n_rna={n}") for n in range(45)]
        wait_until(lambda: len(export_jobs(server, url)) == 8)
        assert server.api.get("/api/health").is_success
        assert server.api.get(f"{url}/exports/barcodes.txt").is_success
        assert server.api.post(f"{url}/exports/report.html").json()["code"] == "too_many_jobs"
        for connection in leaving:
            connection.close()
        wait_until(lambda: not export_jobs(server, url))

        waiting = ask(server, f"{url}/exports/filtered.h5ad")
        wait_until(lambda: export_jobs(server, url))
        server.stop()
        waiting.close()
        assert server.popen.returncode == 0
        assert not export_jobs(server, url)

        server.start()
        links = {n: f"{url}/exports/droplets.csv?min_n_rna={n}" for n in range(0, 3000, 300)}
        patient = {n: ask(server, link) for n, link in links.items()}
        wait_until(lambda: len(export_jobs(server, url)) == 8)
        server.add_worker()
        for n, connection in patient.items():
            table = connection.getresponse().read().decode()
            assert kept_in(table) == kept_barcodes(run.folder, min_n_rna=n)
            connection.close()
        assert len(server.store.folders.all_exports()) == len(patient)


def test_an_h5ad_on_a_full_disk_is_an_error_that_passes(new_server, small_disk, tmp_path):  # noqa: F811
    run, filler = make_run(tmp_path / "run", 10_000), small_disk / "someone else's"
    with new_server(data_dir=small_disk / "data") as server:
        link = f"/api/runs/{server.import_run(run.folder)}/exports/filtered.h5ad"
        server.api.get(link, params={"max_rho_rna": 0.01}).raise_for_status()  # starts its lane
        processes = server.family()
        wait_for_ballast(server)
        with server.store.read() as session:  # or the database itself takes the room that is left
            session.execute(text("PRAGMA wal_checkpoint(RESTART)"))
        fill(filler)
        os.truncate(filler, filler.stat().st_size - 1_200_000)  # room for half the file
        refused = server.api.get(link)
        assert (refused.status_code, refused.json()["code"]) == (507, "disk_full")
        assert "failed: disk_full" in server.log.read_text()
        filler.unlink()
        data = anndata.read_h5ad(save(server.api.get(link), tmp_path))
        assert list(data.obs_names) == kept_barcodes(run.folder)
        assert server.family() == processes
    assert server.popen.returncode == 0
