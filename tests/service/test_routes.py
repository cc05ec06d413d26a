"""Every route of the schema: as nobody, as another user, and with generated requests."""

import re
import tempfile
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings

from ambiscope.store import accounts, jobs, runs, studies
from ambiscope.store.studies import WantedLibrary
from ambiscope.store.tables import Job
from tests.qc.studies import make_study
from tests.service.servers import TUS, Api

SECRET = "private-name"
NEED_WORKER = [
    ("PUT", "/api/runs/{run_id}/tables/{kind}"),
    ("PUT", "/api/studies/{study_id}/tables/{kind}"),
]

schemathesis.serializer.alias(TUS["Content-Type"], "application/octet-stream")


def operations(server):
    paths = server.api.json("GET", "/openapi.json")["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def is_public(path):
    return path.startswith(("/api/auth", "/api/health"))


def made_up_study(server, user, library, folder):
    """Finished with no worker's help. Gives its id."""
    with tempfile.TemporaryDirectory(dir=server.store.folders.scratch("")) as scratch:
        made = make_study(Path(scratch, "study"), {"L": folder}, {}).folder
        with server.store.write() as session:
            study = studies._new_study(server.store, session, user, SECRET, "files")
            studies.set_libraries(session, study, [WantedLibrary("L", library)])
            studies.store_assembled(server.store, session, study, made)
    return study.id


def belongings(server, owner, folder):
    """One of each thing that a user can own, as the values of the routes' parameters."""
    user = accounts.find_user(server.store, owner.user)
    run_id = server.import_run(folder, SECRET, owner.user)
    run = runs.readable_run(server.store, user, run_id)
    job = jobs.submit(server.store, user, "differential", {}, run)
    library = server.import_run(folder, SECRET, owner.user)
    with server.store.write() as session:
        session.get(Job, job.id).state = "done"
    return {
        "run_id": run_id,
        "study_id": made_up_study(server, user, library, folder),
        "file_id": owner.upload(b"genotypes", SECRET),
        "job_id": job.id,
        "token_id": owner.json("POST", "/api/account/tokens", {"name": SECRET})["id"],
        "name": "droplets.tsv",
        "user_name": owner.user,
    }


def call(api, method, path, values):
    url = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], "x"), path)
    return api.request(method, url, json={}, headers={"Upload-Offset": "0", "Upload-Length": "1"})


def holdings(api):
    lists = ("/api/runs", "/api/studies", "/api/files", "/api/account/tokens")
    return [api.json("GET", path) for path in lists]


def test_nobody_gets_anything(idle_server, new_user, made_up_run):
    values = belongings(idle_server, new_user(), made_up_run)
    private = [(method, path) for method, path in operations(idle_server) if not is_public(path)]
    assert len(private) > 25
    for stranger in (Api(idle_server.url), Api(idle_server.url, "wrong")):
        statuses = {route: call(stranger, *route, values).status_code for route in private}
        assert statuses == dict.fromkeys(private, 401)


def test_another_user_gets_nothing(idle_server, new_user, made_up_run):
    owner, other = new_user(), new_user()
    values = belongings(idle_server, owner, made_up_run)
    before = holdings(owner)
    for method, path in operations(idle_server):
        response = call(other, method, path, values)
        assert SECRET not in response.text, (method, path)
        if re.search(r"\{\w+_id\}", path):
            assert response.status_code == 404, (method, path)
    borrowed = {"inputs": {"rna_bam": [values["file_id"]]}}
    assert other.post("/api/runs", json=borrowed).status_code == 404
    assert other.patch(f"/api/uploads/{values['file_id']}", headers=TUS).status_code == 404
    assert holdings(owner) == before


def test_a_shared_run_or_study_can_be_read_and_not_changed(idle_server, new_user, made_up_run):
    owner, reader = new_user(), new_user()
    values = belongings(idle_server, owner, made_up_run)
    url = f"/api/runs/{values['run_id']}"
    (idle_server.store.folders.result(values["run_id"]) / "learned_genotypes.vcf.gz").touch()
    assert owner.json("PUT", f"{url}/shares/{reader.user}") == [reader.user]
    owner.json("PUT", f"/api/studies/{values['study_id']}/shares/{reader.user}")
    before = holdings(owner)

    assert [(run["name"], run["mine"]) for run in reader.json("GET", "/api/runs")] == [
        (SECRET, False)
    ]
    table = reader.get(f"{url}/results/droplets.tsv").content
    assert table == (made_up_run / "droplets.tsv").read_bytes()
    genotypes = f"{url}/results/learned_genotypes.vcf.gz"
    assert [api.get(genotypes).status_code for api in (owner, reader)] == [200, 404]
    changes = [
        (method, path)
        for method, path in operations(idle_server)
        if re.search("{(run|study)_id}", path)
        and (
            method in ("PUT", "PATCH", "DELETE") or re.search("(cancel|retry|refit|change)$", path)
        )
    ]
    statuses = {route: call(reader, *route, values).status_code for route in changes}
    assert statuses == dict.fromkeys(changes, 403)
    assert holdings(owner) == before

    owner.json("DELETE", f"{url}/shares/{reader.user}")
    assert reader.get(url).status_code == 404


def generated_requests(server, api, ids, routes):
    """Sends some to each route, and gives the statuses. None may be a server error."""
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    # Valid requests on one database, and invalid ones on the other, to halve the time.
    valid, invalid = schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE
    mode = invalid if server.store.is_sqlite else valid
    statuses = set()
    for method, path in sorted(routes, key=lambda route: route[0] == "DELETE"):
        operation = schema[path][method]
        takes_input = operation.body or operation.query or operation.headers

        @settings(max_examples=6, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode if takes_input else valid))
        def send(case):
            for name in case.path_parameters or {}:
                if name.endswith("_id"):  # a made-up id would get no further than its 404
                    case.path_parameters[name] = ids.get(name, "x")
            response = case.call(headers={"Authorization": api.headers["Authorization"]})
            assert response.status_code < 500, (case.as_curl_command(), response.text)
            statuses.add(response.status_code)

        send()
    return statuses


def test_schemathesis_finds_no_server_error(idle_server, new_user, made_up_run):
    api = new_user()
    routes = [route for route in operations(idle_server) if route not in NEED_WORKER]
    ids = belongings(idle_server, api, made_up_run)
    assert {200, 201, 204, 422} <= generated_requests(idle_server, api, ids, routes)


def test_schemathesis_finds_none_in_adding_a_table(server, made_up_run):
    user = accounts.link_user(server.store)
    ids = {"run_id": server.import_run(made_up_run)}
    ids["study_id"] = made_up_study(server, user, ids["run_id"], made_up_run)
    for route in NEED_WORKER:
        assert 422 in generated_requests(server, server.api, ids, [route])
        address = route[1].format(kind="cell_types", **ids) + "?file=t.csv"
        for body in (b"", b"\x00\xff\xfe", b"barcode,type\nnobody,T\n"):  # these reach the worker
            assert server.api.put(address, content=body).status_code == 422
    server.api.json("DELETE", f"/api/studies/{ids['study_id']}")
    server.api.json("DELETE", f"/api/runs/{ids['run_id']}")
