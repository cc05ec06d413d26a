"""A data folder that 0.1.0 wrote opens whole, and so do its rows in PostgreSQL."""

import io
from pathlib import Path

import anndata
import pandas as pd
import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from ambiscope.base.run_folder import Run
from ambiscope.store import (
    accounts,
    attachments,
    database,
    droplets,
    files,
    labels,
    runs,
    shares,
    studies,
)
from tests.service.processes import wait_until
from tests.service.servers import PASSWORD, Api, Server, isolated_config


def test_the_server_goes_on_where_the_release_stopped(stored, answers, tmp_path):
    url, cutoffs = f"/api/runs/{answers['done']}", answers["cutoffs"]
    result = stored / "data" / "runs" / answers["done"] / "result"
    table = (result / "droplets.tsv").read_bytes()
    with (
        Server(tmp_path, data_dir=stored / "data", accounts=True, threads=1) as server,
        Api(server.url, answers["tokens"]["ada"]) as ada,
        Api(server.url, answers["tokens"]["ben"]) as ben,
        Api(server.url) as browser,
    ):
        login = browser.json("POST", "/api/auth/login", {"name": "ada", "password": PASSWORD})
        assert login["user"] == "ada"
        assert {run["name"] for run in ada.json("GET", "/api/runs")} == {"Pool 1", "Waiting"}
        assert [run["name"] for run in ben.json("GET", "/api/runs")] == ["Pool 1"]
        assert ben.get(f"{url}/results/droplets.tsv").content == table
        assert ada.json("GET", f"/api/files/{answers['upload']}")["complete"]

        (saved,) = ada.json("GET", f"{url}/cutoff-sets")
        assert saved["name"] == "Strict" and saved["cutoffs"].items() >= cutoffs.items()
        (added,) = ada.json("GET", f"{url}/tables")
        assert added.items() >= answers["tables"][0].items()
        dashboard = ben.json("GET", f"{url}/dashboard")
        assert sorted(dashboard["conditions"]) == ["ill", "well"]
        drawn = set()
        for section in dashboard["sections"]:
            view = ben.json(
                "POST", f"{url}/view", {"cutoffs": saved["cutoffs"], "section": section}
            )
            frames = ben.json("GET", f"{url}/frames?section={section}")
            assert view["tally"]["kept"] == answers["kept"]
            drawn |= {frame["id"] for frame in frames}
        assert "rho_rna_by_donor" in drawn

        exported = {
            file: ben.get(f"{url}/exports/{file}", params=cutoffs).raise_for_status().content
            for file in (export["file"] for export in dashboard["exports"])
        }
        kept = exported["barcodes.txt"].decode().split()
        assert len(kept) == answers["kept"]
        assert pd.read_csv(io.BytesIO(exported["droplets.csv"]))["kept"].sum() == len(kept)
        (tmp_path / "kept.h5ad").write_bytes(exported["filtered.h5ad"])
        assert list(anndata.read_h5ad(tmp_path / "kept.h5ad").obs_names) == kept

        body = {"name": "Study", "libraries": [{"run_id": answers["done"]}]}
        study = f"/api/studies/{ada.json('POST', '/api/studies', body)['id']}"
        wait_until(lambda: ada.json("GET", study)["finished_at"], 300, 0.15)
        view = ada.json("POST", f"{study}/view", {"cutoffs": cutoffs})
        assert view["tally"]["kept"] == answers["kept"]

        ada.ended(answers["queued"])
        for shape in ("multiome", "matrix"):
            imported = server.cli("import", stored / shape, "--user", "ben")
            assert imported.returncode == 0, imported.stderr
            view = ben.json(
                "POST", f"/api/runs/{imported.stdout.strip()}/view", {"cutoffs": cutoffs}
            )
            assert view["tally"]["kept"] == len(answers["filter"][shape].split())


def copy_rows(source, target):
    """Give an empty database the release's tables, and the rows of another."""
    settings, tables = Config(), MetaData()
    settings.set_main_option("script_location", str(Path(database.__file__).parent / "migrations"))
    tables.reflect(source.engine)
    with target.write() as session, source.engine.connect() as old:
        settings.attributes["connection"] = session.connection()
        command.upgrade(settings, "1")
        for table in tables.sorted_tables:
            rows = old.execute(table.select()).mappings().all()
            if rows and table.name != "alembic_version":
                session.execute(table.insert(), rows)
    for each in (source, target):
        each.engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, stored):
    config = isolated_config(data_dir=stored / "data", min_free_gb=0)
    if request.param == "postgresql":
        url, old = request.getfixturevalue("postgres").new_database(), database.Store(config)
        config = isolated_config(data_dir=stored / "data", database_url=url, min_free_gb=0)
        copy_rows(old, database.Store(config))
    store = database.open_store(config)
    yield store
    store.engine.dispose()


def test_its_rows_outlast_the_migrations_and_a_new_droplet_column(store, answers, monkeypatch):
    ada = accounts.find_user(store, "ada")
    by_state = {run.state: run for run in runs.list_runs(store, ada)}
    done = by_state["done"]
    assert (done.id, by_state["queued"].id) == (answers["done"], answers["queued"])
    assert [file.id for file in files.list_files(store, ada)] == [answers["upload"]]
    assert shares.readers(store, done) == ["ben"]
    study = studies.create_study(store, ada, "Study", [studies.WantedLibrary(None, done.id)], None)
    assert [each.id for each in runs.list_runs(store, ada, kind="study")] == [study.id]
    saved = attachments.get(store, done, attachments.CUTOFF_SETS, "Strict")
    assert saved.items() >= answers["cutoffs"].items()
    assert [table.file for table in labels.list_tables(store, done)] == ["groups.csv"]

    with store.write() as session:
        session.execute(text("ALTER TABLE droplets ADD COLUMN later INTEGER"))
    monkeypatch.setitem(droplets._DTYPES, "later", "Int64")
    rows = droplets.read_droplets(store, done.id)
    assert rows.pop("later").isna().all()
    written = Run(store.folders.result(done.id)).droplets
    pd.testing.assert_frame_equal(rows, written, check_exact=True)
