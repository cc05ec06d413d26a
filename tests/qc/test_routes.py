"""What the dashboard's routes let each user do. tests/browser uses them as the page does."""

import pytest
from fastapi.testclient import TestClient

from ambiscope.qc.annotations import read_labels
from ambiscope.server.app import create_app
from ambiscope.store import accounts, boards, jobs, labels, results, runs, shares, workers
from ambiscope.store.database import open_store
from tests.qc.oracle import kept_barcodes
from tests.service.pools import carry_out, row_counts
from tests.service.processes import Redis
from tests.service.servers import PASSWORD, isolated_config


def client_of(app, user):
    token = accounts.issue_token(app.state.store, user, "api", "tests", None)[1]
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


@pytest.fixture(scope="module")
def served(tmp_path_factory, run):
    """Clients of an owner, a reader and a stranger, and the address of the owner's run."""
    store = open_store(isolated_config(data_dir=tmp_path_factory.mktemp("data"), min_free_gb=0))
    users = [accounts.add_user(store, name, PASSWORD) for name in ("ann", "bob", "eve")]
    stored = results.add_run(store, users[0], run.folder, '../a "<b>x')
    shares.share(store, stored, "bob")
    app = create_app(store)
    yield *(client_of(app, user) for user in users), f"/api/runs/{stored.id}", store
    store.engine.dispose()


def test_a_reader_can_cut_and_download_but_not_change_and_a_stranger_gets_nothing(served, run):
    _, reader, stranger, url, _ = served
    cutoffs = {"max_rho_rna": 0.2}
    tally = reader.post(f"{url}/view", json={"cutoffs": cutoffs}).json()["tally"]
    assert tally["kept"] == len(kept_barcodes(run.folder, **cutoffs))
    assert reader.put(f"{url}/cutoff-sets?name=x", json=cutoffs).status_code == 403
    assert reader.put(f"{url}/tables/conditions?file=x", content=b"A,x").status_code == 403
    assert stranger.post(f"{url}/view", json={"cutoffs": cutoffs}).status_code == 404


def test_a_download_with_misspelt_cutoffs_is_refused_rather_than_uncut(served):
    owner, _, _, url, _ = served
    response = owner.get(f"{url}/exports/barcodes.txt", params={"cutoffs": '{"max_rho": 0.1}'})
    assert (response.status_code, response.json()["code"]) == (422, "bad_cutoffs")


def test_heavy_work_is_refused_where_no_worker_runs(served, monkeypatch):
    owner, _, _, url, store = served
    monkeypatch.setattr("ambiscope.server.waiting._NO_WORKER_SECONDS", 0)
    for response in (
        owner.put(f"{url}/tables/conditions?file=c.csv", content=b"A,sick\nB,well\n"),
        owner.get(f"{url}/exports/filtered.h5ad"),
    ):
        assert (response.status_code, response.json()["code"]) == (503, "no_worker")
    assert "jobs" not in row_counts(store)
    assert not [*store.folders.job("").iterdir(), *store.folders.scratch("").iterdir()]
    prepared = owner.post(f"{url}/exports/filtered.h5ad").json()
    assert owner.get(f"/api/jobs/{prepared['id']}").json()["no_worker"]


def test_a_download_does_not_wait_for_ever_for_a_broker_that_is_away(tmp_path, run, monkeypatch):
    monkeypatch.setattr("ambiscope.server.waiting._NO_WORKER_SECONDS", 0)
    with Redis(tmp_path) as redis:
        settings = {"data_dir": tmp_path / "data", "broker_url": redis.new_database()}
        store = open_store(isolated_config(min_free_gb=0, **settings))
        user = accounts.link_user(store)
        link = f"/api/runs/{results.add_run(store, user, run.folder, 'A').id}/exports/report.html"
        client = client_of(create_app(store), user)
        workers.report_alive(store, "idle")
        job = f"/api/jobs/{client.post(link).json()['id']}"
        assert not client.get(job).json()["no_worker"]
    assert client.get(job).json()["no_worker"]
    assert client.get(link).json()["code"] == "no_worker"
    store.engine.dispose()


def test_what_was_built_with_a_later_table_is_not_served_without_it(served):
    owner, _, _, url, store = served
    link, table = f"{url}/exports/droplets.csv", f"{url}/tables/conditions?file=c.csv"
    waiting = jobs.find(store, owner.post(link).json()["id"])
    stored = runs.readable_run(store, accounts.find_user(store, "ann"), waiting.run_id)
    result = boards.board_of(store, stored).droplets.run
    labels.add_table(store, stored, read_labels("conditions", b"A,x\nB,y\n", "c.csv", result))
    carry_out(store, waiting)
    owner.delete(table).raise_for_status()
    carry_out(store, jobs.find(store, owner.post(link).json()["id"]))
    assert "condition" not in owner.get(link).raise_for_status().text


def test_exported_cutoffs_leave_out_only_groups_that_the_run_has(served):
    owner, _, _, url, _ = served
    cutoffs = '{"exclude_donors": ["A", "of another pool"]}'
    link, query = f"{url}/exports/cutoffs.json", {"cutoffs": cutoffs}
    assert owner.get(link, params=query).json()["code"] == "unknown_name"
    exported = owner.get(link, params=query | {"missing_groups": "ignore"}).json()
    assert exported["exclude_donors"] == ["A"]
    local = {"cutoffs": '{"exclude_donors": ["A", "unknown1@5f3a09c2"]}'}  # of another run
    assert owner.get(link, params=local).json()["exclude_donors"] == ["A"]


def test_only_an_owner_can_have_a_runs_genotypes_read(served, run):
    _, reader, _, url, store = served
    own = results.add_run(store, accounts.find_user(store, "bob"), run.folder, "Bob's").id
    for path, other in ((url, own), (f"/api/runs/{own}", url.rpartition("/")[2])):
        assert reader.post(f"{path}/identities", json={"other_run": other}).status_code == 403
