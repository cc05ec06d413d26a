"""A study whose library holds two captures, each with a soup of its own."""

import anndata
import h5py
import numpy as np
import pysam
import pytest

import ambiscope
from ambiscope.base.errors import InputError
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import study_tally

CALLED, UNCALLED, CELLS, EMPTIES = 120, 20, 60, 500


def write_library(folder, suffixes, n_peaks, seed):
    """The last peaks are only in the soup of capture 1, and only in the cells of the others."""
    rng, lines = np.random.default_rng(seed), []
    for suffix in suffixes:
        types = np.kron(np.eye(2), np.ones(CALLED // 2))
        own = np.column_stack([types, np.full((2, UNCALLED), 0.5 * (suffix != 1))])
        soup = np.append(types.mean(axis=0), np.full(UNCALLED, 0.5 * (suffix == 1)))
        for droplet in range(CELLS + EMPTIES):
            barcode = "".join(rng.choice(list("ACGT"), 16)) + f"-{suffix}"
            mean = 0.2 * soup + (droplet < CELLS) * (2 * soup + 8 * own[droplet % 2])
            peaks = np.repeat(np.arange(len(mean)), rng.poisson(mean))
            starts = 2000 * peaks + 1000 + rng.integers(300, size=len(peaks))
            lines += [(start, barcode) for start in starts.tolist()]
    folder.mkdir()
    text = "".join(f"chr1\t{at}\t{at + 1}\t{barcode}\t1\n" for at, barcode in sorted(set(lines)))
    (folder / "fragments.tsv").write_text(text)
    pysam.tabix_compress(str(folder / "fragments.tsv"), str(folder / "fragments.tsv.gz"))
    peaks = "".join(f"chr1\t{2000 * p + 900}\t{2000 * p + 1500}\n" for p in range(n_peaks))
    (folder / "peaks.bed").write_text(peaks)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    write_library(folder / "both", (1, 2), CALLED, 0)
    write_library(folder / "other", (2, 3), CALLED + UNCALLED, 1)
    rows = (f"{name},{name}/fragments.tsv.gz,{name}/peaks.bed,suffix" for name in ("both", "other"))
    (folder / "sheet").write_text("\n".join(["name,fragments,peaks,captures", *rows]))
    ambiscope.run_libraries(folder / "sheet", ["both"], out=folder / "study", threads=1)
    # Without alleles a run removes nothing, so this takes out the true share in its stead.
    with h5py.File(folder / "study/libraries/both/corrected.h5", "r+") as file:
        file["matrix/data"][:] = np.random.default_rng(0).binomial(file["matrix/data"], 0.8)
    return ambiscope.run_study(folder / "sheet", out=folder / "study", threads=1)


def test_uncalled_peaks_are_corrected_by_each_captures_own_soup(study):
    cells = anndata.read_h5ad(study.folder / "cells.h5ad")
    removed = {}
    for capture in ("1", "2"):
        own = cells[cells.obs.eval(f"library == 'both' and capture == '{capture}'"), CALLED:]
        assert own.shape[0] > CELLS / 2
        removed[capture] = 1 - own.layers["corrected"].sum() / own.X.sum()
    assert removed["1"] > 0.8 and removed["2"] < 0.05


def test_a_capture_is_left_out_of_its_own_library_alone(study):
    cutoffs = StudyCutoffs(exclude_captures=["both/2"])
    tally = study_tally(StudySelection(Study(study.folder), cutoffs))
    singlets = study.table.query("call == 'singlet'").groupby(["library", "capture"]).size()
    expected = {"/".join(key): (size, 0) for key, size in singlets.items()}
    expected["both/2"] = expected["both/2"][::-1]
    assert {each.key: (each.kept, each.dropped) for each in tally.captures} == expected
    with pytest.raises(InputError, match="names like “both/1”"):
        study.cut(exclude_captures=["2"])


def test_without_alleles_each_capture_stands_for_a_donor(study):
    names = ["both/1", "both/2", "other/2", "other/3"]
    samples = anndata.read_h5ad(study.folder / "pseudobulk.h5ad").obs
    assert sorted(set(samples["donor"])) == sorted(study.identities["found"]) == names
