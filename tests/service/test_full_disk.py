"""A disk with no room at all. Deleting is how a user gets some back, so it must still work."""

import os

import pytest
from sqlalchemy import text

from ambiscope.store import accounts, attachments, dispatch, runs, workers
from ambiscope.store.database import open_store
from tests.service.disks import fill
from tests.service.pools import row_counts
from tests.service.processes import wait_until
from tests.service.run_folders import write_made_up_run
from tests.service.servers import isolated_config


@pytest.mark.parametrize("form", ["embedded", "deployed"])
def test_everything_can_be_deleted_from_a_full_disk(new_server, small_disk, tmp_path, form):
    filler, data = small_disk / "someone else's", small_disk / "data"
    with new_server(form, "--no-worker", workers=0, data_dir=data) as server:
        api, store = server.api, server.store
        large = server.import_run(write_made_up_run(tmp_path / "run", 40_000))
        # Its rows now take far more room to delete than its files give back.
        (store.folders.result(large) / "droplets.tsv").unlink()
        run = runs.readable_run(store, accounts.link_user(store), large)
        attachments.put(store, run, "notes", "long", {"text": "x" * 8_000_000})
        tiny, unfinished = api.upload(b"x", "tiny"), api.begin_upload("half.bam", 99)
        stopped = api.start_run({"rna_bam": [api.upload(os.urandom(100_000), "a.bam")]})
        api.json("POST", f"/api/runs/{stopped}/cancel")
        if store.is_sqlite:
            wait_until(store.folders.ballast.exists)
            with store.read() as session:  # as after a start: a log with no room of its own
                session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))
        for url in (
            f"/api/files/{tiny}",
            f"/api/runs/{large}",
            f"/api/runs/{stopped}/inputs",
            f"/api/files/{unfinished.headers['Location'].rpartition('/')[2]}",
            f"/api/runs/{stopped}",
        ):
            fill(filler)  # another program takes each byte that is freed
            api.json("DELETE", url)
        assert row_counts(store) == {"users": 1}
        assert [*data.glob("files/*"), *data.glob("runs/*")] == []


def test_a_server_starts_on_a_full_disk(new_server, small_disk):
    with new_server("embedded", "--no-worker", data_dir=small_disk / "data") as server:
        file_id = server.api.upload(b"x", "tiny")
        wait_until((server.data_dir / "ballast").exists)
        server.stop()
        fill(small_disk / "someone else's")
        server.start()
        server.api.json("DELETE", f"/api/files/{file_id}")


def test_a_run_fails_and_says_why_if_the_broker_has_no_room_for_its_job(small_disk):
    store = open_store(isolated_config(data_dir=small_disk / "data", min_free_gb=0))
    user = accounts.link_user(store)
    run = runs.create_demo(store, user)
    workers.report_alive(store, "free")
    with store.read() as session:  # the database has room in its log, as on a server in use
        session.execute(text("PRAGMA wal_checkpoint(RESTART)"))
    fill(small_disk / "someone else's")
    dispatch.send(store, "long")
    assert runs.readable_run(store, user, run.id).error["code"] == "disk_full"
    store.engine.dispose()
