"""The h5ad is written a block at a time, and a full disk ends it cleanly."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy

import ambiscope
from ambiscope.qc.exports import h5ad, tables
from tests.integrity.released import unpack_released_runs

# A limit on the size of files makes writes fail as a full disk does.
FILL_DISK = """
import resource, sys
from pathlib import Path
import ambiscope
from ambiscope.qc.exports import h5ad
from ambiscope.store.errors import is_disk_full

h5ad._BLOCK_ENTRIES = 3000
review, path = ambiscope.Review(sys.argv[1]), Path(sys.argv[2])
size = review.export("filtered.h5ad", path).stat().st_size
for limit in (0, *range(100, size, size // 8), size - 1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, size))
    try:
        review.export("filtered.h5ad", path)
    except OSError as error:
        left = [(file, file.stat().st_size) for file in path.parent.iterdir()]
        print(is_disk_full(error) and left == [(path, size)])
"""


def test_a_full_disk_gives_an_error_and_no_crash_and_leaves_the_earlier_file(run, tmp_path):
    command = [sys.executable, "-c", FILL_DISK, run.folder, tmp_path / "kept.h5ad"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, ["True"] * 10, "")


@pytest.mark.parametrize("calls", [["singlet"], ["singlet", "empty"], ["empty"], []])
def test_small_blocks_give_the_runs_own_corrected_counts(run, tmp_path, monkeypatch, calls):
    review = ambiscope.Review(run).cut(calls=calls, max_rho_rna=0.15, keep_missing=True)
    whole = review.anndata()
    monkeypatch.setattr(h5ad, "_BLOCK_ENTRIES", 2000)
    data = anndata.read_h5ad(review.export("filtered.h5ad", tmp_path / "kept.h5ad"))
    assert list(data.obs_names) == review.barcodes
    np.testing.assert_array_equal(data.X.toarray(), whole.X.toarray())
    is_cell = (data.obs["call"] != "empty").to_numpy()[:, None]
    np.testing.assert_array_equal(
        data.layers["corrected"].toarray(), data.X.toarray() // 2 * is_cell
    )


def test_the_corrected_layer_of_a_real_run_is_what_scanpy_reads(tmp_path):
    folder = unpack_released_runs(tmp_path) / "multiome"
    data = ambiscope.Review(folder).anndata()
    expected = scanpy.read_10x_h5(folder / "corrected.h5", gex_only=False)[data.obs_names]
    np.testing.assert_array_equal(data.layers["corrected"].toarray(), expected.X.toarray())


def test_the_droplet_table_is_the_same_in_small_blocks(run, tmp_path, monkeypatch):
    review = ambiscope.Review(run).cut(max_rho_rna=0.15)
    whole = review.export("droplets.csv", tmp_path / "whole")
    monkeypatch.setattr(tables, "_BLOCK_ROWS", 70)
    assert review.export("droplets.csv", tmp_path / "blocks").read_bytes() == whole.read_bytes()
    assert list(pd.read_csv(whole)["barcode"]) == list(run.droplets["barcode"])
