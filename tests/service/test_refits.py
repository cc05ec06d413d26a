"""A new fit is checked first, takes the tables and saved sets along, and can be mended."""

import json

import pandas as pd
import pysam
import pytest

from ambiscope.base.run_folder import Run
from ambiscope.store import boards, runs
from ambiscope.store.accounts import link_user
from tests.page.files import encoded
from tests.qc.runs import add_map

pytestmark = pytest.mark.parametrize("server", ["deployed"], indirect=True)


def refusals(api, **request):
    job = api.json("POST", "/api/intake/checks", request)
    while job["state"] in ("queued", "running"):
        job = api.json("GET", f"/api/jobs/{job['id']}?wait=5")
    return [found["code"] for found in job["result"]["findings"] if found["level"] == "refusal"]


def test_tables_and_sets_outlast_a_failed_fit_and_the_earlier_run(server, pool):
    api, inputs, earlier = server.api, pool.uploaded(server.api), Run(pool.expected)
    first = api.ended(api.start_run(inputs, "Pool"))["id"]
    cells = earlier.droplets.query("call == 'singlet'")
    donors = sorted(cells["donor"].unique())
    type_of = {barcode: str(row % 3) for row, barcode in enumerate(cells["barcode"])}
    condition_of = {donor: f"group {donor}" for donor in donors}
    calls = cells[["barcode", "donor"]].set_axis(["cell", "donor_id"], axis=1)
    tables = {
        "cell_types": pd.DataFrame(type_of.items(), columns=["barcode", "cell_type"]),
        "conditions": pd.DataFrame(condition_of.items(), columns=["donor", "condition"]),
        "calls": calls.assign(prob_max=1, prob_doublet=0, n_vars=9, best_singlet=calls.donor_id),
    }
    for kind, table in tables.items():
        address = f"/api/runs/{first}/tables/{kind}?file={kind}.tsv"
        api.put(address, content=table.to_csv(sep="\t", index=False)).raise_for_status()
    api.json("PUT", f"/api/runs/{first}/cutoff-sets?name=no 2", {"exclude_cell_types": ["2"]})

    strangers = b"AAAACCCCGGGGTTTT-1\n"
    sample = {"role": "barcodes", "name": "a.txt", "size": len(strangers), "tail": ""}
    samples = [sample | {"head": encoded(strangers)}]
    assert refusals(api, run_id=first) == []
    assert refusals(api, run_id=first, samples=samples) == ["barcodes_unmatched"]
    assert refusals(api, run_id=first, settings={"donors": ["nobody"]}) == ["donor_unknown"]
    wrong = {"inputs": {"barcodes": [api.upload(strangers, "a.txt")]}}
    failed = api.ended(api.json("POST", f"/api/runs/{first}/refit", wrong)["id"], "failed")["id"]
    api.json("DELETE", f"/api/runs/{first}")

    # Fewer droplets, in other rows; and the first donor is in no VCF, and so gets another name.
    listed = earlier.droplets["barcode"][3:]
    mended = {"barcodes": [api.upload("\n".join(listed).encode(), "b.txt")]}
    with pysam.VariantFile(str(pool.inputs.vcf[0])) as vcf:
        vcf.subset_samples(donors[1:])
        others = api.upload("".join(map(str, [vcf.header, *vcf])).encode(), "others.vcf")
    request = {"inputs": mended | {"vcf": [others]}, "settings": {"pool_size": len(donors)}}
    assert refusals(api, run_id=failed, stored=mended) == []
    run = api.ended(api.json("POST", f"/api/runs/{failed}/refit", request)["id"])
    assert run["name"] == "Pool (new fit)"

    row = runs.readable_run(server.store, link_user(server.store), run["id"])
    droplets = boards.load_droplets(server.store, row)
    new, added = droplets.run.droplets, droplets.annotations
    assert list(new["barcode"]) == list(listed)
    assert list(added.cell_types) == [type_of.get(barcode) for barcode in listed]
    condition_of["unknown1"] = condition_of.pop(donors[0])
    assert added.conditions == condition_of
    kept = boards.tables_of(server.store, row)
    (other,) = (table for table in kept.values() if table.kind == "calls")
    assert other.labels == [dict(calls.values).get(barcode) for barcode in listed]

    (saved,) = api.json("GET", f"/api/runs/{run['id']}/cutoff-sets")
    address = f"/api/runs/{run['id']}/exports/barcodes.txt"
    barcodes = api.get(
        address, params={"exclude_cell_types": saved["cutoffs"]["exclude_cell_types"]}
    )
    singlets = new.query("call == 'singlet'")["barcode"]
    assert barcodes.text.split() == [b for b in singlets if type_of.get(b) != "2"]


def test_a_lasso_cuts_the_same_droplets_two_fits_later_and_its_link_stays_short(server, pool):
    api = server.api
    run = api.ended(api.start_run(pool.uploaded(api), "Pool"))["id"]
    add_map(Run(server.store.folders.result(run)))
    mark = api.json("GET", f"/api/runs/{run}/map")["places"]["mark"]
    cutoffs = {"lassos": [f"drop.{mark}_-9_-9_950_-9_950_4009_-9_4009"]}
    api.json("PUT", f"/api/runs/{run}/cutoff-sets?name=drawn", cutoffs)

    def kept(cutoffs):
        address = f"/api/runs/{run}/exports/barcodes.txt"
        return api.get(address, params={"cutoffs": json.dumps(cutoffs)}).raise_for_status().text

    drawn = kept(cutoffs)
    assert 0 < len(drawn) < len(kept({}))
    for _ in range(2):
        earlier, run = run, api.ended(api.json("POST", f"/api/runs/{run}/refit", {})["id"])["id"]
        api.json("DELETE", f"/api/runs/{earlier}")
    (saved,) = api.json("GET", f"/api/runs/{run}/cutoff-sets")
    assert saved["cutoffs"]["lassos"] == cutoffs["lassos"]
    assert kept(cutoffs) == drawn
    assert api.json("GET", f"/api/runs/{run}/map")["places"] is None
