"""A run of like cells tests no doublets. 0.1.0 wrote zeros for it, and later versions blanks."""

import csv

import numpy as np
import pytest

from ambiscope.qc.review import Review
from ambiscope.store import accounts, results
from ambiscope.store.tables import RunRow
from tests.qc.runs import SHAPES, make_run
from tests.qc.test_routes import served  # noqa: F401


@pytest.mark.parametrize("p_doublet", [0, np.nan])
def test_untested_doublets_are_blank(served, tmp_path, p_doublet):  # noqa: F811
    owner, _, _, tested_url, store = served
    run = make_run(
        tmp_path / "run",
        **SHAPES["matrix"],
        p_doublet=np.full(400, p_doublet),
        doublet_score=np.full(400, np.nan),
    )
    stored = results.add_run(store, accounts.find_user(store, "ann"), run.folder, "matrix")
    if p_doublet == 0:
        with store.write() as session:
            row = session.get(RunRow, stored.id)
            row.overview = row.overview | {"calls": run.summary.calls}
    url = f"/api/runs/{stored.id}"
    assert owner.get(url).json()["overview"]["calls"] == run.summary.calls | {"doublet": None}
    assert owner.get(tested_url).json()["overview"]["calls"]["doublet"] > 0

    dashboard = owner.get(f"{url}/dashboard").json()
    assert {h["label"]: h["value"] for h in dashboard["headlines"]}["Doublets"] == "–"
    assert "p_doublet" not in {column["name"] for column in dashboard["columns"]}
    assert "p_doublet" not in owner.post(f"{url}/droplets", json={}).json()["droplets"][0]["values"]

    review = Review(run)
    with review.export("droplets.csv", tmp_path / "d.csv").open() as table:
        assert {row["p_doublet"] for row in csv.DictReader(table)} == {""}
    report = review.export("report.html", tmp_path / "r.html").read_text()
    assert "<dt>Doublets</dt><dd><strong>–</strong>" in report
    assert "not tested for doublets" in report


def test_a_run_that_found_no_doublets_has_still_tested_for_them(tmp_path):
    run = make_run(
        tmp_path, **SHAPES["matrix"], p_doublet=np.zeros(400), doublet_score=np.zeros(400)
    )
    assert "not tested" not in Review(run).export("methods.txt", tmp_path / "m.txt").read_text()
