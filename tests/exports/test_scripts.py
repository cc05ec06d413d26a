"""load_scanpy.py and load_seurat.R, run as downloaded, beside the files as they download."""

import json
import runpy
import shutil
import subprocess

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ambiscope
from tests.exports.saving import save
from tests.integrity.released import unpack_released_runs
from tests.programs import program
from tests.qc.oracle import kept_barcodes, rows_of

DONORS = {"donor1": "NA", "donor2": "001", "donor3": "1"}
CONDITIONS = {"NA": "+drug", "001": "'+drug", "1": "Zoë, 5 µM"}
CUTOFFS = {"max_rho_rna": 0.2}

# Runs a script in each folder, and reports on the object that it leaves.
R_REPORT = """
for (script in commandArgs(TRUE)) local({
    source(script, local = TRUE, chdir = TRUE, encoding = "UTF-8")
    sums <- lapply(Assays(object), function(a) colSums(GetAssayData(object, "counts", assay = a)))
    found <- list(cells = colnames(object), sums = setNames(sums, Assays(object)), obs = object[[]])
    jsonlite::write_json(found, paste0(script, ".json"), dataframe = "columns", digits = NA)
})
"""


def rename_donors(folder):
    for path in (folder / "droplets.tsv", folder / "donors.tsv"):
        rows = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
        rows.replace(DONORS).to_csv(path, sep="\t", index=False)


@pytest.fixture(scope="module")
def downloads(server, tmp_path_factory):
    """The run's folder and its scripts, for each shape. All runs download into one folder."""
    runs, folder, found = tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("downloads"), {}
    unpack_released_runs(runs)
    shutil.copy(runs / "learned/corrected.h5", folder / "raw_feature_bc_matrix.h5")
    rename_donors(runs / "multiome")
    for shape in ("multiome", "matrix", "cellsnp"):
        url = "/api/runs/" + server.import_run(runs / shape, 'Zoë\'s "pool"')
        if shape == "multiome":
            table = "".join(f'{donor}\t"{name}"\n' for donor, name in CONDITIONS.items())
            server.api.put(f"{url}/tables/conditions?file=c", content=table).raise_for_status()
        if shape != "cellsnp":
            save(server.api.get(f"{url}/results/corrected.h5"), folder)
        files = ("droplets.csv", "load_scanpy.py", "load_seurat.R")
        saved = [save(server.api.get(f"{url}/exports/{f}", params=CUTOFFS), folder) for f in files]
        found[shape] = runs / shape, *saved[1:]
    return found


def corrected_sums(folder, barcodes, kind):
    with h5py.File(folder / "corrected.h5") as file:
        arrays = {name: file[f"matrix/{name}"][:] for name in ("data", "indices", "indptr")}
        matrix = sparse.csc_matrix(tuple(arrays.values()), file["matrix/shape"][:])
        sums = np.ravel(matrix[file["matrix/features/feature_type"][:] == kind].sum(axis=0))
        of_barcode = dict(zip(file["matrix/barcodes"].asstr()[:], sums, strict=True))
    return [of_barcode[barcode] for barcode in barcodes]


def assert_loaded(shape, folder, cells, obs, sums, said):
    kept, rows = kept_barcodes(folder, **CUTOFFS), {row["barcode"]: row for row in rows_of(folder)}
    if shape == "cellsnp":  # it has no counts of its own
        assert set() < set(cells) <= set(kept)
        assert f"Loaded the uncorrected counts of {len(cells)} of the {len(kept)} kept" in said
        return
    assert cells == kept
    assert f"Loaded the corrected counts of {len(kept)} of the {len(kept)} kept" in said
    assert sums == {
        "RNA": corrected_sums(folder, kept, b"Gene Expression"),
        "ATAC": corrected_sums(folder, kept, b"Peaks"),
    }
    assert list(obs["rho_rna"]) == pytest.approx([float(rows[cell]["rho_rna"]) for cell in kept])
    if shape == "multiome":
        assert list(obs["donor"]) == [rows[cell]["donor"] for cell in kept]
        assert dict(zip(obs["donor"], obs["condition"], strict=True)) == CONDITIONS


def test_the_scanpy_script(downloads, monkeypatch, capsys, tmp_path):
    for shape, (folder, script, _) in downloads.items():
        monkeypatch.chdir(script.parent)
        data = runpy.run_path(script)["adata"]
        sums = {
            assay: np.ravel(data[:, data.var["feature_types"] == kind].X.sum(axis=1)).tolist()
            for assay, kind in (("RNA", "Gene Expression"), ("ATAC", "Peaks"))
        }
        assert_loaded(shape, folder, list(data.obs_names), data.obs, sums, capsys.readouterr().out)
        data.write_h5ad(tmp_path / "can_be_saved.h5ad")


def test_the_seurat_script(downloads):
    rscript = program("Rscript", "-e", 'invisible(find.package(c("Seurat", "hdf5r")))')
    scripts = [script for *_, script in downloads.values()]
    (report := scripts[0].with_name("report.R")).write_text(R_REPORT)
    done = subprocess.run(
        ["env", "LC_ALL=C.UTF-8", rscript, report, *scripts], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for shape, (folder, _, script) in downloads.items():
        found = json.loads(script.with_suffix(".R.json").read_bytes())
        assert_loaded(shape, folder, found["cells"], found["obs"], found["sums"], done.stdout)


def test_a_script_from_python_finds_the_counts_in_the_runs_folder(downloads, tmp_path, monkeypatch):
    review = ambiscope.Review(downloads["matrix"][0])
    monkeypatch.chdir(tmp_path)
    review.export("droplets.csv")
    assert (
        list(runpy.run_path(review.export("load_scanpy.py"))["adata"].obs_names) == review.barcodes
    )
