"""How stored-0.1.0.tar.xz was made. Run it in a checkout of 0.1.0, with that checkout's Python:

PYTHONPATH=. .venv/bin/python PATH/TO/make_fixtures.py ARCHIVE
"""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import ambiscope
from ambiscope.core.simulation import PRESETS, simulate
from tests.service.processes import AMBISCOPE
from tests.service.servers import Server

POOL = {"nuclei": 60, "depth": 800, "empties": 400, "donors": 3, "genes": 150, "peaks": 150}
CUTOFFS = {"max_rho_rna": 0.2}


def output_of(*arguments):
    return subprocess.check_output([*AMBISCOPE, *map(str, arguments)], text=True)


def write_runs(work, out):
    """Run folders and counts. Gives the pool's inputs and its matrix."""
    inputs = simulate(PRESETS["demo"].but(**POOL, skew=1, missing_donors=1), 7, work / "pool")
    (matrix,) = (work / "pool").glob("raw*.h5")
    ambiscope.run(out=out / "multiome", pool_size=3, **dict(inputs))
    ambiscope.run(out=out / "matrix", matrix=matrix)
    ambiscope.count(out=work / "counted", **dict(inputs))
    ambiscope.count(out=work / "joined", cellsnp=work / "counted" / "rna", matrix=matrix)
    shutil.copytree(work / "joined" / "counts", out / "cellsnp-and-matrix" / "counts")
    return inputs, matrix


def write_data_folder(work, data, inputs, matrix):
    """Ada has a finished run, which she shares with Ben, and a queued one."""
    with Server(work, data_dir=data, accounts=True) as server:
        ada, ben = server.add_user("ada"), server.add_user("ben")
        paths = {"rna_bam": inputs.rna_bam, "atac_bam": inputs.atac_bam, "vcf": inputs.vcf}
        files = {role: [ada.upload(path)] for role, (path,) in paths.items()}
        done = ada.start_run(files | {"peaks": [ada.upload(inputs.peaks)]}, "Pool 1", pool_size=3)
        ada.ended(done)
        url = f"/api/runs/{done}"
        ada.json("DELETE", f"{url}/inputs")  # the BAMs are most of a megabyte
        ada.json("PUT", f"{url}/cutoff-sets?name=Strict", CUTOFFS)
        donors = ada.get(f"{url}/results/donors.tsv").text.splitlines()[1:]
        rows = [f"{row.split()[0]},{'ill' if i else 'well'}" for i, row in enumerate(donors)]
        table = "\n".join(["donor,condition", *rows])
        ada.put(f"{url}/tables/conditions?file=groups.csv", content=table).raise_for_status()
        ada.json("PUT", f"{url}/shares/ben")
        tally = ada.json("POST", f"{url}/view", {"cutoffs": CUTOFFS})["tally"]
        tables = ada.json("GET", f"{url}/tables")
    with Server(work, "--no-worker", data_dir=data, accounts=True) as server:
        ada.base_url = server.url
        upload = ada.upload(matrix)
        queued = ada.start_run({"matrix": [upload]}, "Waiting")
    (data / "ballast").unlink()  # megabytes of random bytes, which the server writes again
    with closing(sqlite3.connect(data / "ambiscope.db")) as connection:
        connection.execute("VACUUM")  # deleted rows hold the name of the host
    for message in (data / "broker").glob("*.msg"):
        message.write_text(message.read_text().replace(f"@{socket.gethostname()}", "@host"))
    tokens = {api.user: api.headers["Authorization"].split()[1] for api in (ada, ben)}
    ids = {"done": done, "queued": queued, "upload": upload}
    return ids | {"tokens": tokens, "cutoffs": CUTOFFS, "kept": tally["kept"], "tables": tables}


def main(archive):
    with tempfile.TemporaryDirectory() as scratch:
        work, out = Path(scratch), Path(scratch, "out")
        answers = write_data_folder(work, out / "data", *write_runs(work, out))
        answers["filter"] = {
            name: output_of("filter", out / name, "--max-rho-rna", CUTOFFS["max_rho_rna"])
            for name in ("multiome", "matrix")
        }
        answers["match"] = output_of("match", out / "multiome", "--run", out / "multiome")
        (out / "answers.json").write_text(json.dumps(answers, indent=1))
        with tarfile.open(archive, "w:xz") as packed:
            for entry in sorted(out.iterdir()):
                packed.add(entry, entry.name)


if __name__ == "__main__":
    main(sys.argv[1])
