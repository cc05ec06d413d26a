"""The addresses of downloads, and their names."""

import json
import re

import pytest

from tests.exports.saving import name_of
from tests.qc.oracle import kept_barcodes


@pytest.mark.parametrize(
    "cutoffs",
    [
        {"max_rho_rna": 0.1},
        {"max_rho_rna": 0.15, "bound": "upper", "keep_missing": True, "min_n_atac": 1500},
        {"calls": ["singlet", "doublet"], "exclude_donors": ["A", "C"]},
        {"exclude_cell_types": ["T cell"]},
    ],
)
def test_cutoffs_work_as_plain_parameters_and_as_json(server, url, run, cutoffs):
    expected = kept_barcodes(run.folder, **cutoffs)
    assert 0 < len(expected) < len(kept_barcodes(run.folder))
    for query in (cutoffs, {"cutoffs": json.dumps(cutoffs)}):
        assert server.api.get(f"{url}/exports/barcodes.txt", params=query).text.split() == expected
        matched = server.api.get(f"{url}/matched.csv", params=query | {"threshold": 0.05}).text
        assert {line.split(",")[0] for line in matched.splitlines()[1:]} <= set(expected)


def test_a_plain_parameter_overrides_only_its_own_part_of_the_json(server, url, run):
    saved = {"max_rho_rna": 0.05, "max_rho_atac": 0.2, "exclude_donors": ["A"]}
    query = {"cutoffs": json.dumps(saved), "max_rho_rna": 0.2}
    found = server.api.get(f"{url}/exports/barcodes.txt", params=query).text.split()
    assert found == kept_barcodes(run.folder, **saved | {"max_rho_rna": 0.2})


def test_a_cutoff_that_cannot_be_applied_is_refused(server, url):
    for query, words in {
        "max_rho=0.1": "no parameter 'max_rho'",
        "max_rho_rna=10": "max_rho_rna",
        "max_rho_rna=": "max_rho_rna",
        "max_rho_rna=nan": "max_rho_rna",
        "max_rho_rna=0.1&max_rho_rna=0.9": "given twice",
        "exclude_donors=A,B": "'A,B', which this run lacks",
        "calls=singlets": "calls",
    }.items():
        response = server.api.get(f"{url}/exports/barcodes.txt?{query}")
        assert (response.status_code, words in response.text) == (422, True), query


def test_every_route_refuses_an_unknown_parameter(server):
    paths = server.api.json("GET", "/openapi.json")["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if method != "head"]
    assert len(routes) > 40
    for method, path in routes:
        response = server.api.request(method, re.sub(r"\{\w+\}", "x", path) + "?colour=red")
        assert (response.status_code, "'colour'" in response.text) == (422, True), path


def test_no_two_downloads_share_a_name_even_of_runs_that_do(server, run):
    names = []
    for _ in range(2):
        url = "/api/runs/" + server.import_run(run.folder, '../a "<b>x')
        links = [f"results/{file}" for file in server.api.json("GET", f"{url}/results")]
        links += ["exports/barcodes.txt", "exports/droplets.csv", "matched.csv?threshold=0.1"]
        names += [name_of(server.api.get(f"{url}/{link}")) for link in links]
    assert len(set(names)) == len(names) == 14
    assert all(re.fullmatch(r"a_b_x_[0-9a-f]{8}_\w+\.\w+", name) for name in names)
