"""A disk with no room at all. Deleting is how a user gets some back, so it must still work."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from ambiscope.store import accounts, attachments, dispatch, files, runs, workers
from ambiscope.store.database import open_store
from ambiscope.store.errors import Refusal
from ambiscope.store.folders import BALLAST_BYTES
from tests.service.disks import fill, wait_for_ballast
from tests.service.pools import row_counts
from tests.service.processes import wait_until
from tests.service.run_folders import write_made_up_run
from tests.service.servers import PASSWORD, Api, isolated_config


@pytest.fixture(params=["sqlite", "postgresql"])
def database_on_the_disk(request, small_disk):
    """The setting that puts the tables on the small disk, as Docker's volumes share one."""
    if request.param == "sqlite":
        yield {}
        return
    postgres, folder = request.getfixturevalue("postgres"), small_disk / "tables"
    folder.mkdir()
    shutil.chown(folder, postgres.options.get("user", os.geteuid()))
    postgres.execute(f"CREATE TABLESPACE small LOCATION '{folder}'")
    postgres.execute("CREATE DATABASE small TABLESPACE small")
    yield {"database_url": postgres.url("small")}
    postgres.execute("DROP DATABASE small WITH (FORCE)")
    postgres.execute("DROP TABLESPACE small")


def test_everything_can_be_deleted_from_a_full_disk(
    new_server, small_disk, database_on_the_disk, tmp_path
):
    filler, data = small_disk / "someone else's", small_disk / "data"
    with new_server("embedded", "--no-worker", data_dir=data, **database_on_the_disk) as server:
        api, store = server.api, server.store
        large = server.import_run(write_made_up_run(tmp_path / "run", 40_000))
        # Its rows now take far more room to delete than its files give back.
        (store.folders.result(large) / "droplets.tsv").unlink()
        run = runs.readable_run(store, accounts.link_user(store), large)
        attachments.put(store, run, "notes", "long", {"text": "x" * 8_000_000})
        tiny, unfinished = api.upload(b"x", "tiny"), api.begin_upload("half.bam", 99)
        stopped = api.start_run({"rna_bam": [api.upload(os.urandom(100_000), "a.bam")]})
        server.add_user("ann")
        wait_for_ballast(server)
        if store.is_sqlite:
            with store.read() as session:  # as after a start: a log with no room of its own
                session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))
        fill(filler)
        Api(server.url).json("POST", "/api/auth/login", {"name": "ann", "password": PASSWORD})
        fill(filler)
        api.json("POST", f"/api/runs/{stopped}/cancel")
        for url in (
            f"/api/files/{tiny}",
            f"/api/runs/{large}",
            f"/api/runs/{stopped}/inputs",
            f"/api/files/{unfinished.headers['Location'].rpartition('/')[2]}",
            f"/api/runs/{stopped}",
        ):
            fill(filler)  # another program takes each byte that is freed
            api.json("DELETE", url)
        assert row_counts(store).keys() == {"users", "tokens"}
        assert [*data.glob("files/*"), *data.glob("runs/*")] == []


def test_a_server_starts_on_a_full_disk(new_server, small_disk):
    with new_server("embedded", "--no-worker", data_dir=small_disk / "data") as server:
        file_id = server.api.upload(b"x", "tiny")
        wait_for_ballast(server)
        server.stop()
        fill(small_disk / "someone else's")
        server.start()
        server.api.json("DELETE", f"/api/files/{file_id}")


def test_a_run_fails_and_says_why_if_the_broker_has_no_room_for_its_job(small_disk):
    store = open_store(isolated_config(data_dir=small_disk / "data", min_free_gb=0))
    user = accounts.link_user(store)
    run = runs.create_demo(store, user)
    workers.report_alive(store, "free")
    store.keep_ballast()
    fill(small_disk / "someone else's")
    dispatch.send(store, "long")
    assert runs.readable_run(store, user, run.id).error["code"] == "disk_full"
    store.engine.dispose()


def test_room_that_an_upload_has_reserved_is_not_promised_again(small_disk):
    store = open_store(isolated_config(data_dir=small_disk / "data", min_free_gb=0))
    ann, bob = accounts.link_user(store), accounts.add_user(store, "bob", PASSWORD)
    reserved = files.create_upload(store, ann, "a.bam", 40_000_000)
    for sent in (0, 30_000_000):  # bytes count once, whether they have arrived or not
        store.folders.upload(reserved.id).write_bytes(bytes(sent))
        with pytest.raises(Refusal) as refusal:
            files.create_upload(store, bob, "b.bam", 40_000_000)
        assert refusal.value.code == "no_room"
        files.delete_file(store, bob, files.create_upload(store, bob, "c.bam", 20_000_000).id)
    store.engine.dispose()


def test_no_other_program_gets_the_ballast_while_a_writer_waits_its_turn(small_disk):
    store = open_store(isolated_config(data_dir=small_disk / "data", min_free_gb=0))
    store.keep_ballast()
    fill(small_disk / "someone else's")
    with ThreadPoolExecutor() as threads, store.read() as other_writer:
        other_writer.execute(text("BEGIN IMMEDIATE"))
        waiting = threads.submit(workers.report_alive, store, "a worker")
        wait_until(lambda: store.engine.pool.checkedout() == 2)
        fill(small_disk / "someone else's")
    waiting.result()
    assert store.folders.ballast.stat().st_size > BALLAST_BYTES / 2
    store.engine.dispose()
