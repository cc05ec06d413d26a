"""The database and the data folder, on SQLite and on PostgreSQL."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import Run
from ambiscope.store import (
    attachments,
    deletion,
    droplets,
    files,
    housekeeping,
    jobs,
    results,
    runs,
    tables,
)
from ambiscope.store.config import Config, load_config
from ambiscope.store.database import open_store
from tests.programs import postgres_programs
from tests.service.pools import row_counts
from tests.service.processes import AMBISCOPE, clean_environment
from tests.service.run_folders import write_made_up_run
from tests.service.servers import isolated_config


def test_the_migration_makes_the_tables_of_the_models(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.Base.metadata) == []


def test_several_processes_can_set_up_one_store_at_once(config):
    environment = clean_environment(
        data_dir=config.data_dir, database_url=config.database_url or ""
    )
    command = [*AMBISCOPE, "user", "list"]
    started = [subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) for _ in range(3)]
    assert [(process.communicate()[1], process.returncode) for process in started] == [(b"", 0)] * 3


def test_a_newer_database_is_refused(store):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(InputError, match="newer Ambiscope"):
        open_store(store.config)


@pytest.mark.parametrize("entry", ["scratch", "ambiscope-format-2"])
def test_a_folder_that_is_not_ours_is_refused(tmp_path, entry):
    (tmp_path / entry).mkdir()
    with pytest.raises(InputError, match="belongs to something else"):
        open_store(isolated_config(data_dir=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == [entry]


def test_a_bad_setting_is_named_and_a_password_is_not(tmp_path):
    with pytest.raises(InputError, match="AMBISCOPE_QUOTA_GB"):
        load_config(quota_gb="lots")
    with pytest.raises(InputError, match="AMBISCOPE_DATABASE_URL") as error:
        open_store(isolated_config(data_dir=tmp_path, database_url="mysql://me:hunter2@/db"))
    assert "hunter2" not in str(error.value)


def test_the_manual_lists_every_setting():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    assert [name for name in Config.model_fields if f"| `{name.upper()}` |" not in page] == []


@pytest.mark.parametrize("n_droplets", [0, 250])
def test_droplets_come_back_from_the_rows_as_from_the_file(
    store, user, tmp_path, monkeypatch, n_droplets
):
    monkeypatch.setattr(droplets, "_BATCH", 100)
    folder = write_made_up_run(tmp_path / "run", n_droplets)
    run = results.add_run(store, user, folder, "A run")
    table = droplets.read_droplets(store, run.id)
    pd.testing.assert_frame_equal(table, Run(folder).droplets, check_exact=True)
    assert row_counts(store).get("droplets", 0) == n_droplets


def test_a_run_that_cannot_be_stored_whole_leaves_no_rows(store, user, made_up_run):
    shutil.rmtree(store.folders.root / "runs")
    (store.folders.root / "runs").touch()  # its folder is moved here after its rows are written
    with pytest.raises(OSError):
        results.add_run(store, user, made_up_run, "A run")
    assert row_counts(store) == {"users": 1}


@pytest.mark.parametrize("config", ["postgresql"], indirect=True)
def test_a_backup_restores_elsewhere(store, user, made_up_run, postgres, tmp_path):
    run = results.add_run(store, user, made_up_run, "A run")
    programs, url = postgres_programs(), postgres.new_database()
    dump = subprocess.check_output([programs / "pg_dump", "-Fc", store.config.database_url])
    copy = shutil.copytree(store.folders.root, tmp_path / "restored")
    subprocess.run([programs / "pg_restore", "-d", url], input=dump, check=True)
    restored = open_store(isolated_config(data_dir=copy, database_url=url))
    housekeeping.tidy(restored)
    assert [found.name for found in runs.list_runs(restored, user)] == ["A run"]
    table = droplets.read_droplets(restored, run.id)
    pd.testing.assert_frame_equal(table, Run(restored.folders.result(run.id)).droplets)
    restored.engine.dispose()


def test_deleting_a_run_leaves_nothing_of_it(store, user, made_up_run):
    kept = results.add_run(store, user, made_up_run, "Kept")
    rows, paths = row_counts(store), set(store.folders.root.glob("*/*"))
    run = results.add_run(store, user, made_up_run, "Deleted")
    attachments.put(store, run, "cutoffs", "strict", {"max_rho_rna": 0.1})
    jobs.submit(store, user, "check", {}, run, prepare=lambda folder: (folder / "input").touch())
    deletion.delete_run(store, run)
    assert (row_counts(store), set(store.folders.root.glob("*/*"))) == (rows, paths)
    assert len(droplets.read_droplets(store, kept.id)) == 300


def test_housekeeping_deletes_only_abandoned_uploads_and_scratch(store, user):
    abandoned, fresh, whole = (files.create_upload(store, user, "a", size) for size in (9, 9, 0))
    unknown, orphan = store.folders.upload("of-another-database"), store.folders.scratch("old")
    unknown.touch()
    orphan.mkdir()
    long_ago = time.time() - 73 * 3600
    for path in (
        store.folders.upload(abandoned.id),
        store.folders.upload(whole.id),
        unknown,
        orphan,
    ):
        os.utime(path, (long_ago, long_ago))
    housekeeping.tidy(store)
    assert {file.id for file in files.list_files(store, user)} == {fresh.id, whole.id}
    assert {path.name for path in unknown.parent.iterdir()} == {fresh.id, whole.id, unknown.name}
    assert not orphan.exists()
