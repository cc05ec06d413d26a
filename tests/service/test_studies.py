"""A study over HTTP, on both databases. Its jobs are carried out here, one by one."""

import base64
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from ambiscope.server.app import create_app
from ambiscope.store import accounts, files, housekeeping, jobs, queue, results
from ambiscope.store.folders import size_of
from ambiscope.store.tables import User
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_run
from tests.qc.test_routes import client_of
from tests.service.pools import carry_out, row_counts
from tests.service.processes import wait_until

POOLS = {"../one": ("A", "B"), "two": ("B", "C")}
SECRET = "private-name"


def table(name, text):
    return {"path": name, "content": base64.b64encode(text.encode()).decode()}


DONORS = table("donors.csv", "donor,group\nA,well\nB,well\nC,ill\n")


def ready(store, lane="long"):
    with store.read() as session:
        return session.scalars(queue.ready(lane)).all()


def work(store):
    while waiting := ready(store):
        carry_out(store, waiting[0])


class Lab:
    """An account with a finished run of each of the POOLS."""

    def __init__(self, store, app, name, folders):
        with store.write() as session:  # with no password, which takes long to hash
            session.add(User(name=name))
        self.store, self.user = store, accounts.find_user(store, name)
        self.api = client_of(app, self.user)
        self.runs = [results.add_run(store, self.user, f, n).id for n, f in folders.items()]

    def ask(self, method, path, body=None):
        response = self.api.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refusal(self, method, path, body=None):
        response = self.api.request(method, path, json=body)
        return response.status_code, response.json()["code"]

    def study(self, *more, **body):
        """Gives its address."""
        libraries = [*({"run_id": run} for run in self.runs), *more]
        made = self.ask("POST", "/api/studies", {"name": SECRET, "libraries": libraries} | body)
        return f"/api/studies/{made['id']}"

    def upload(self, name, content):
        file = files.create_upload(self.store, self.user, name, len(content))
        self.store.folders.upload(file.id).write_bytes(content)
        files.finish_upload(self.store, self.user, file.id)
        return file.id


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        name: make_run(tmp_path_factory.mktemp("run"), 80, donors, features=False, seed=seed).folder
        for seed, (name, donors) in enumerate(POOLS.items())
    }


@pytest.fixture(scope="module")
def apps():
    return []


@pytest.fixture
def new_lab(store, apps):
    (app,) = apps[:] = apps or [create_app(store)]  # which takes longer than most tests
    app.state.store = store
    return lambda name, folders=(): Lab(store, app, name, dict(folders))


@pytest.fixture
def lab(new_lab, folders):
    return new_lab("ann", folders)


on_one_database = pytest.mark.parametrize("config", ["sqlite"], indirect=True)


def test_a_study_waits_for_its_libraries_and_outlasts_those_that_stop(lab, store):
    broken = {"rna_bam": [lab.upload("x.bam", b"no reads")]}
    pool = {"inputs": broken, "settings": {"pool_size": 2}}
    url = lab.study({"name": "bad"} | pool, {"name": "late"} | pool, donor_table=DONORS)
    bad, late = (each["run_id"] for each in lab.ask("GET", url)["libraries"][2:])
    assert {job.run_id for job in ready(store)} == {bad, late}  # for two workers at once
    assert lab.refusal("GET", f"{url}/dashboard") == (409, "not_done")
    carry_out(store, next(job for job in ready(store) if job.run_id == bad))
    assert [job.run_id for job in ready(store)] == [late]
    lab.ask("POST", f"/api/runs/{late}/cancel")
    assert lab.refusal("DELETE", f"/api/files/{broken['rna_bam'][0]}") == (409, "file_in_use")
    work(store)

    shown = lab.ask("GET", f"{url}/dashboard")
    problems = {each["name"]: each["problem"] for each in shown["libraries"] if each["problem"]}
    assert list(problems) == ["bad", "late"] and problems["bad"]["file"] == "x.bam"
    assert problems["late"]["message"] == "Its run was cancelled."
    assert shown["conditions"] == ["ill", "well"]
    assert str(store.folders.root) not in json.dumps(shown)

    lab.ask("POST", f"/api/runs/{late}/retry")
    assert lab.ask("GET", url)["state"] == "queued"
    states = [each["state"] for each in lab.ask("POST", f"{url}/cancel")["libraries"]]
    assert states == ["done", "done", "failed", "cancelled"] and not ready(store)
    lab.ask("POST", f"{url}/retry")
    assert {job.run_id for job in ready(store)} == {bad, late}
    work(store)
    assert lab.ask("GET", url)["state"] == "done"


def test_a_study_counts_against_the_quota_and_is_deleted_whole(lab, store):
    alone = lab.ask("GET", "/api/account/usage")["results"]
    url, other = lab.study(donor_table=DONORS), lab.study(libraries=[{"run_id": lab.runs[0]}])
    work(store)
    sizes = [size_of(store.folders.run(each.rpartition("/")[2])) for each in (url, other)]
    used = lab.ask("GET", "/api/account/usage")["results"]
    assert 0 < used - alone - sum(sizes) < 200 < min(sizes)  # the donor table is the rest
    assert [run["id"] for run in lab.ask("GET", "/api/runs")] == lab.runs[::-1]
    assert lab.refusal("GET", url.replace("studies", "runs")) == (404, "not_found")
    assert lab.refusal("GET", f"/api/studies/{lab.runs[0]}") == (404, "not_found")
    with store.write() as session:
        session.get_one(User, lab.user.id).quota_bytes = used
    assert lab.refusal("POST", "/api/studies/demo") == (413, "over_quota")
    assert lab.refusal("POST", f"{url}/change", {}) == (413, "over_quota")

    assert lab.refusal("DELETE", f"/api/runs/{lab.runs[1]}") == (409, "run_in_use")
    lab.ask("DELETE", f"{url}?with_runs=true")
    assert [run["id"] for run in lab.ask("GET", "/api/runs")] == lab.runs[:1]
    lab.ask("DELETE", other)
    lab.ask("DELETE", f"/api/runs/{lab.runs[0]}")
    assert row_counts(store).keys() == {"users", "tokens"}
    assert not any(store.folders.run("").iterdir())


def test_sharing_a_study_shares_its_runs_for_reading_and_no_genotypes(lab, new_lab, store):
    reader, url, run = new_lab("bob"), lab.study(), f"/api/runs/{lab.runs[0]}"
    work(store)
    (store.folders.result(lab.runs[0]) / "learned_genotypes.vcf.gz").touch()
    borrowed = {"name": "x", "libraries": [{"run_id": lab.runs[0]}]}
    assert reader.refusal("POST", "/api/studies", borrowed) == (404, "not_found")
    lab.ask("PUT", f"{url}/cutoff-sets?name=Strict", {"exceptions": {"two": {"min_n_rna": 9}}})
    lab.ask("PUT", f"{url}/shares/bob")

    assert [(s["name"], s["mine"]) for s in reader.ask("GET", "/api/studies")] == [(SECRET, False)]
    (saved,) = reader.ask("GET", f"{url}/cutoff-sets")
    assert saved["cutoffs"]["exceptions"] == {"two": {"min_n_rna": 9}}
    assert reader.ask("GET", run)["studies"] == reader.ask("GET", "/api/runs") == []
    assert lab.ask("GET", run)["studies"][0]["readers"] == ["bob"]
    assert reader.refusal("GET", f"{run}/results/learned_genotypes.vcf.gz") == (404, "not_found")
    assert reader.refusal("POST", "/api/studies", borrowed) == (403, "read_only")
    job = reader.ask("POST", f"{url}/exports/droplets.csv")["id"]

    lab.ask("POST", f"{url}/change", {"libraries": [{"run_id": lab.runs[1]}]})
    assert reader.refusal("GET", run) == (404, "not_found") and jobs.find(store, job) is None
    lab.ask("DELETE", f"{url}/shares/bob")
    for path in (url, f"/api/runs/{lab.runs[1]}"):
        assert reader.refusal("GET", path) == (404, "not_found")


@on_one_database
def test_cutoffs_and_their_exceptions_reach_the_downloads(lab, store, folders, monkeypatch):
    url = lab.study(donor_table=DONORS)
    work(store)
    cutoffs = {"max_rho_rna": 0.1, "exceptions": {"two": {"max_rho_rna": None, "min_n_rna": 2000}}}
    one, two = folders.values()
    kept = [kept_barcodes(one, max_rho_rna=0.1), kept_barcodes(two, min_n_rna=2000)]
    view = lab.ask("POST", f"{url}/view", {"cutoffs": cutoffs})
    assert [each["kept"] for each in view["tally"]["libraries"]] == [*map(len, kept)]

    link, query = f"{url}/exports/barcodes.zip", {"cutoffs": json.dumps(cutoffs)}
    carry_out(store, jobs.find(store, lab.api.post(link, params=query).json()["id"]))
    with zipfile.ZipFile(io.BytesIO(lab.api.get(link, params=query).content)) as archive:
        assert [archive.read(name).decode().split() for name in archive.namelist()] == kept
    link = f"{url}/exports/cutoffs.json?exclude_libraries="
    assert lab.ask("GET", f"{link}two")["exclude_libraries"] == ["two"]
    assert lab.refusal("GET", f"{link}tow") == (422, "unknown_name")
    wrong = {"cutoffs": {"exceptions": {"two": {"max_rho_rna": 7}}}}
    assert lab.refusal("POST", f"{url}/view", wrong) == (422, "bad_request")

    assert len(store.folders.all_exports()) == 1
    monkeypatch.setattr("ambiscope.store.export_cache._KEPT_SECONDS", -1)
    housekeeping.tidy(store)
    assert not store.folders.all_exports()


def test_cell_types_replace_the_clusters_and_outlast_a_change_of_libraries(lab, store, folders):
    def shown():
        return lab.ask("GET", f"{url}/dashboard")

    def exported():
        link = f"{url}/exports/droplets.csv"
        if (job := lab.ask("POST", link))["state"] != "done":
            carry_out(store, jobs.find(store, job["id"]))
        cells = pd.read_csv(io.BytesIO(lab.api.get(link).content)).dropna(subset="cluster")
        return set(zip(cells["library"], cells["barcode"], cells["cluster"], strict=True))

    url = lab.study()
    work(store)
    before, clusters = shown(), exported()
    first, second = kept_barcodes(folders["two"])[:2]
    other = kept_barcodes(folders["../one"])[0]
    text = f"cell,cell_type\ntwo_{first},T\ntwo_{second},B\n../one_{other},NK\n"
    with ThreadPoolExecutor(1) as pool:  # the answer waits for the job
        added = pool.submit(lab.api.put, f"{url}/tables/cell_types?file=t.csv", content=text)
        wait_until(lambda: ready(store, "quick"))
        carry_out(store, ready(store, "quick")[0])
    assert added.result().json()["summary"].startswith("3 cell types, for 3 of")
    assert shown()["cell_types"] == ["B", "NK", "T"] and shown()["labelling"] != before["labelling"]
    in_two = {("two", first, "T"), ("two", second, "B")}
    assert exported() == {*in_two, ("../one", other, "NK")}

    lab.ask("POST", f"{url}/change", {"libraries": [{"run_id": lab.runs[1]}]})
    work(store)
    assert (shown()["cell_types"], exported()) == (["B", "T"], in_two)
    lab.ask("DELETE", f"{url}/tables/cell_types?file=t.csv")
    assert (shown()["cell_type_noun"], exported()) == ("cluster", clusters)


@on_one_database
def test_a_sheet_names_finished_runs_and_a_change_keeps_what_it_does_not_name(lab, store):
    def from_sheet(text):
        return {"name": "x", "sheet": table("sheet.csv", text), "donor_table": DONORS}

    def verdicts():
        work(store)
        shown = lab.ask("GET", f"{url}/dashboard")
        odd = [each for each in shown["identities"] if each["verdict"] != "as expected"]
        return [(each["library"], each["expected"], each["found"]) for each in odd], shown

    lab.upload("gone.vcf", b"")
    sheet = f"name,run,donors,vcf,batch\nL1,{lab.runs[0]},B;C,gone.vcf,1\nL2,out/two,A;B,,2\n"
    url = f"/api/studies/{lab.ask('POST', '/api/studies', from_sheet(sheet))['id']}"
    mix_ups, shown = verdicts()
    assert mix_ups == [("L1", "C", None), ("L1", None, "A"), ("L2", "A", None), ("L2", None, "C")]
    assert [each["covariates"] for each in shown["libraries"]] == [{"batch": "1"}, {"batch": "2"}]
    assert lab.ask("GET", "/api/studies")[0]["overview"] == {"donors": 3, "mix_ups": 4}
    assert [file["name"] for file in lab.ask("GET", f"{url}/inputs")] == ["gone.vcf"]
    lab.ask("DELETE", f"{url}/inputs")

    lab.ask("POST", f"{url}/change", {"donor_table": table("d.tsv", "donor\tcondition\nA\tnew\n")})
    again, shown = verdicts()
    assert (again, shown["conditions"]) == (mix_ups, ["new"])
    lab.ask("POST", f"{url}/change", {"libraries": [{"run_id": lab.runs[0]}]})
    assert verdicts()[1]["conditions"] == ["new"]

    before = row_counts(store)
    for body, code in (
        (from_sheet("name,run\nL1,two\nL2,three\n"), "sheet_file_missing"),
        (from_sheet("name,run\nL1,two\nL2,two\n"), "bad_request"),
        (from_sheet("run\ntwo\n") | {"donor_table": table("d.csv", "sex\nf\n")}, "bad_donor_table"),
        ({"name": "x", "libraries": [{"run_id": lab.runs[0]}, {"name": "bare"}]}, "no_input"),
    ):
        assert lab.refusal("POST", "/api/studies", body) == (422, code)
    assert row_counts(store) == before
