"""No words of pydantic's or Starlette's reach users."""

import pytest
from fastapi.testclient import TestClient

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Settings, validated
from ambiscope.qc.cutoffs import Cutoffs, parse_cutoffs
from ambiscope.store import files
from ambiscope.store.config import load_config

ID = "0" * 16


@pytest.mark.parametrize(
    ("route", "body", "ending"),
    [
        ("POST /intake/stored", {"ids": [ID] * 1001}, "ids is too long. Give at most 1,000."),
        ("POST /intake/stored", {"ids": ["0a"]}, "A link may have been cut short."),
        ("POST /intake/stored", {"ids": ID}, "ids cannot be used. Give a list."),
        ("POST /studies", {}, "no value for name. Give it a value."),
        ("POST /account/tokens", {"name": "a\tb"}, "Write it on one line, without tabs."),
        ("POST /account/tokens", {"name": "  "}, "name cannot be used. Fill it in."),
        ("POST /account/tokens", {"name": "a" * 201}, "Use at most 200 characters."),
        ("POST /runs", {"nmae": 1}, "called nmae. Check its spelling, or leave it out."),
        ("POST /runs", {"settings": {"umi_tag": "U"}}, "a letter or digit, such as CB."),
        ("POST /runs", {"settings": {"pool_size": 2.5}}, "Give a whole number."),
        ("POST /runs", {"settings": {"min_r2": 7}}, "Give 1 or less."),
        ("POST /runs", {"settings": {"reads": "x"}}, "Choose 'intra', 'inter' or 'all'."),
        (
            "PUT /runs",
            None,
            "kind of request. Check the address. If the page asked for it, reload the page.",
        ),
        (
            "GET /nothing",
            None,
            "at this address. Check the address. If the page asked for it, reload the page.",
        ),
    ],
)
def test_the_api_says_what_to_do(api, route, body, ending):
    method, path = route.split()
    assert api.request(method, f"/api{path}", json=body).json()["detail"].endswith(ending)


def test_a_setting_is_named_as_the_form_names_it(api):
    problem = api.post("/api/runs", json={"settings": {"umi_tag": "U"}}).json()
    assert problem["cause"] == "The value of settings.umi_tag cannot be used."
    assert problem["parts"]["cause"][1]["title"] == "UMI tag"


def test_a_fault_of_our_own_is_a_problem_too(api, monkeypatch):
    monkeypatch.setattr(files, "list_files", None)
    client = TestClient(api.app, str(api.base_url), False, headers=api.headers)
    response = client.get("/api/files")
    assert (response.status_code, response.json()["code"]) == (500, "server_error")


@pytest.mark.parametrize(
    ("attempt", "remedy"),
    [
        (lambda: validated(Settings, {"pool_size": 1}), "Give 2 or more."),
        (lambda: validated(Settings, {"min_r2": "high"}), "Give a number."),
        (lambda: load_config(quota_gb=0), "Give a number above 0."),
        (lambda: load_config(accounts="maybe"), "Give true or false."),
        (lambda: load_config(public_url="lab.example"), "Write it as https://HOST"),
        (lambda: load_config(browse="/no/such"), "/no/such is not a folder."),
        (lambda: parse_cutoffs("{", Cutoffs), "Write it as JSON."),
        (lambda: parse_cutoffs('{"min_n_rna": 1e10}', Cutoffs), "Give 1,000,000,000 or less."),
    ],
)
def test_flags_variables_and_files_say_what_to_do(attempt, remedy):
    with pytest.raises(InputError) as refused:
        attempt()
    assert refused.value.remedy.startswith(remedy)
