"""Renaming an upload changes what is shown, and nothing that was found by its name."""

from tests.page.files import CELLSNP, encoded, upload, vcf


def rename(api, file_id, label):
    return api.patch(f"/api/files/{file_id}", json={"label": label}).raise_for_status().json()


def members(api, row):
    sheet = {"path": "s.csv", "content": encoded(f"name,folder,vcf\na,{row}\n".encode())}
    (library,) = api.post("/api/intake/sheet", json=sheet).json()["libraries"]
    return {entry["role"]: sorted(entry["members"]) for entry in library["stored"]}


def test_roles_sheets_and_runs_find_renamed_uploads_as_before(api):
    folder = sorted(upload(api, f"pool1/counts/{name}", b"1") for name in CELLSNP)
    first, second = (upload(api, f"{name}.vcf", vcf(name)) for name in ("first", "second"))
    for file_id in folder:
        rename(api, file_id, "all the same")
    assert rename(api, second, "first.vcf")["name"] == "second.vcf"
    rename(api, first, "Cohort 2")

    (entry,) = api.post("/api/intake/stored", json={"ids": folder}).json()["entries"]
    assert (entry["role"], sorted(entry["members"])) == ("cellsnp", folder)
    inputs = members(api, "pool1,first.vcf")
    assert inputs == members(api, "pool1,Cohort 2") == {"cellsnp": folder, "vcf": [first]}
    run = api.post("/api/runs", json={"inputs": inputs}).json()
    assert {i["name"].rpartition("/")[2] for i in run["inputs"]} == {*CELLSNP, "first.vcf"}
    assert rename(api, first, None)["label"] is None
