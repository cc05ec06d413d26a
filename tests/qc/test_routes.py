"""What the dashboard's routes let each user do. tests/browser uses them as the page does."""

import pytest
from fastapi.testclient import TestClient

from ambiscope.server.app import create_app
from ambiscope.store import accounts, results, shares
from ambiscope.store.database import open_store
from tests.qc.oracle import kept_barcodes
from tests.service.pools import row_counts
from tests.service.servers import PASSWORD, isolated_config


@pytest.fixture(scope="module")
def served(tmp_path_factory, run):
    """Clients of an owner, a reader and a stranger, and the address of the owner's run."""
    store = open_store(isolated_config(data_dir=tmp_path_factory.mktemp("data"), min_free_gb=0))
    users = [accounts.add_user(store, name, PASSWORD) for name in ("ann", "bob", "eve")]
    stored = results.add_run(store, users[0], run.folder, '../a "<b>x')
    shares.share(store, stored, "bob")
    app = create_app(store)
    tokens = [accounts.issue_token(store, user, "api", "tests", None)[1] for user in users]
    clients = [
        TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})
        for token in tokens
    ]
    yield *clients, f"/api/runs/{stored.id}", store
    store.engine.dispose()


def test_a_reader_can_cut_and_download_but_not_change_and_a_stranger_gets_nothing(served, run):
    _, reader, stranger, url, _ = served
    cutoffs = {"max_rho_rna": 0.2}
    tally = reader.post(f"{url}/view", json={"cutoffs": cutoffs}).json()["tally"]
    assert tally["kept"] == len(kept_barcodes(run.folder, **cutoffs))
    assert reader.put(f"{url}/cutoff-sets?name=x", json=cutoffs).status_code == 403
    assert reader.put(f"{url}/tables/conditions?file=x", content=b"A,x").status_code == 403
    comparison = {"runs": [url.rpartition("/")[2]]}
    assert reader.post("/api/comparison", json=comparison).status_code == 200
    assert stranger.post("/api/comparison", json=comparison).status_code == 404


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


def test_exported_cutoffs_leave_out_only_groups_that_the_run_has(served):
    owner, _, _, url, _ = served
    cutoffs = '{"exclude_donors": ["A", "of another pool"]}'
    exported = owner.get(f"{url}/exports/cutoffs.json", params={"cutoffs": cutoffs}).json()
    assert exported["exclude_donors"] == ["A"]


def test_only_an_owner_can_have_a_runs_genotypes_read(served, run):
    _, reader, _, url, store = served
    own = results.add_run(store, accounts.find_user(store, "bob"), run.folder, "Bob's").id
    for path, other in ((url, own), (f"/api/runs/{own}", url.rpartition("/")[2])):
        assert reader.post(f"{path}/identities", json={"other_run": other}).status_code == 403


def test_a_comparison_of_more_droplets_than_can_be_held_is_refused(served, run, monkeypatch):
    owner, _, _, url, store = served
    second = results.add_run(store, accounts.find_user(store, "ann"), run.folder, "Again").id
    monkeypatch.setattr("ambiscope.server.dashboard.comparison.HELD_ROWS", 799)
    response = owner.post("/api/comparison", json={"runs": [url.rpartition("/")[2], second]})
    assert response.json()["code"] == "over_limit"
