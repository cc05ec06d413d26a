"""A matrix of cut sites gives the result of its fragments, in its own unit."""

import json
import shutil

import h5py
import numpy as np
import pytest

import ambiscope
from ambiscope.base.corrected import load_corrected
from ambiscope.core.inputs.cut_sites import are_cut_sites
from ambiscope.core.simulation import PRESETS, simulate
from ambiscope.core.simulation.files import MATRIX
from ambiscope.qc.integrity import check_run
from ambiscope.qc.matrices import as_matrix


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuts") / "pool"
    scenario = PRESETS["medium"].but(
        modalities="atac", nuclei=80, depth=3000, peaks=2000, cell_types=2, donors=3, empties=3000
    )
    return folder, {role: value for role, value in simulate(scenario, 1, folder) if value}


def corrected(run):
    barcodes, features = load_corrected(run.folder)
    return as_matrix(features["atac"], np.arange(len(barcodes))).toarray()


def rewritten(source, target, change):
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        file["matrix/data"][:] = change(file["matrix/data"][:])
    return target


def test_beside_reads_both_cuts_of_a_fragment_are_removed(files, tmp_path):
    folder, inputs = files
    fragments = ambiscope.run(**inputs, out=tmp_path / "fragments")
    cuts = ambiscope.run(**inputs, matrix=folder / MATRIX, out=tmp_path / "cuts")
    columns = ["n_atac", "n_peaks", "share_in_peaks", "rho_atac"]
    assert cuts.droplets[columns].equals(fragments.droplets[columns])
    assert np.array_equal(corrected(cuts), 2 * corrected(fragments))
    assert (corrected(cuts) > 0).sum() < 0.95 * cuts.droplets.query("call != 'empty'").n_peaks.sum()
    check_run(cuts)


def test_alone_with_lone_cuts_and_from_counts_that_do_not_name_their_unit(files, tmp_path):
    source, rng = files[0] / MATRIX, np.random.default_rng(0)
    halves = rewritten(source, tmp_path / "halves.h5", lambda cuts: cuts // 2)
    odd = rewritten(source, tmp_path / "odd.h5", lambda cuts: cuts - (rng.random(len(cuts)) < 0.3))
    fragments, cuts = (ambiscope.run(matrix=m, out=tmp_path / m.stem) for m in (halves, odd))
    assert cuts.droplets.equals(fragments.droplets)
    assert np.array_equal((corrected(cuts) + 1) // 2, corrected(fragments))
    assert 0.2 < (corrected(cuts)[corrected(cuts) > 0] % 2).mean() < 0.4
    check_run(cuts)

    # As version 0.1.0 stored them.
    stored = cuts.folder / "counts"
    index = json.loads((stored / "index.json").read_text())
    del index["flags"]
    (stored / "index.json").write_text(json.dumps(index))
    np.save(stored / "atac.total.npy", 2 * np.load(stored / "atac.total.npy"))
    again = ambiscope.run(counts=cuts.folder, out=tmp_path / "again")
    assert again.droplets.equals(fragments.droplets)


@pytest.mark.parametrize("mean", [0.01, 0.3, 2, 8])
def test_the_unit_is_told_at_any_depth(mean):
    rng = np.random.default_rng(0)
    fragments = rng.poisson(mean, 100_000)
    cuts = 2 * fragments - rng.binomial(fragments, 0.2)  # some fragments end outside the peak
    assert not are_cut_sites(fragments)
    assert not are_cut_sites(fragments.clip(max=1))
    assert are_cut_sites(np.append(cuts, rng.choice([1, 2], 20_000, p=[0.2, 0.8])))  # and empties
