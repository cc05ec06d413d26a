"""Tables that an owner adds: read by a worker, and never replaced without a word."""

import gzip
import tracemalloc

from ambiscope.base import limits
from ambiscope.qc.annotations import read_labels
from tests.exports.wide_table import wide_table
from tests.qc.oracle import rows_of


def vireo(run, every):
    calls = (f"{row['barcode']}\t{row['donor'] or 'unassigned'}\n" for row in rows_of(run.folder))
    return "cell\tdonor_id\n" + "".join(list(calls)[::every])


def test_a_second_file_of_calls_with_the_same_name_is_kept_beside_the_first(server, url, run):
    def add(every):
        link = f"{url}/tables/calls?file=donor_ids.tsv"
        return server.api.put(link, content=vireo(run, every)).json()["file"]

    def listed():
        return {t["file"]: t["summary"].split()[2] for t in server.api.json("GET", f"{url}/tables")}

    assert [add(1), add(2), add(2), add(1)] == [
        f"donor_ids{n}.tsv" for n in ("", " (2)", " (2)", "")
    ]
    assert listed() == {"donor_ids.tsv": "400", "donor_ids (2).tsv": "200"}
    server.api.json("DELETE", f"{url}/tables/calls?file=donor_ids (2).tsv")
    assert listed() == {"donor_ids.tsv": "400"}


def test_a_table_says_which_it_replaced_and_a_refused_one_replaces_none(server, url):
    def add(file, content):
        return server.api.put(f"{url}/tables/conditions?file={file}", content=content)

    assert add("first.csv", "A,x\nB,y\n").json()["replaced"] is None
    assert add("second.csv", "A,sick\nB,well\n").json()["replaced"] == "first.csv"
    for content, code in (("Z,x\n", "donors_unmatched"), (b"\x1f\x8b", "file_damaged")):
        refused = add("third.csv", content)
        assert (refused.status_code, refused.json()["code"]) == (422, code)
        assert refused.json()["file"] == "third.csv"
    assert server.api.json("GET", f"{url}/dashboard")["conditions"] == ["sick", "well"]
    assert not list(server.store.folders.job("").iterdir())
    server.api.json("DELETE", f"{url}/tables/conditions?file=second.csv")
    assert server.api.json("GET", f"{url}/dashboard")["conditions"] == []


def test_a_wide_table_is_read_in_a_few_times_its_size(run, monkeypatch):
    table = wide_table(run.droplets["barcode"], 10_000)
    size = len(gzip.decompress(table))
    monkeypatch.setattr(limits, "TABLE_BYTES", size)  # so much is set aside, though not touched
    read_labels("cell_types", wide_table(run.droplets["barcode"], 400), "to import all", run)
    tracemalloc.start()
    labels = read_labels("cell_types", table, "wide.tsv.gz", run)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert labels.labels == [f"type {row % 7}" for row in range(400)]
    assert peak < 4 * size
