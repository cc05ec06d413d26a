"""Designs that the simulator does not make, from runs that took no fit."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest

import ambiscope
from ambiscope.base.run_folder import Run
from ambiscope.base.summary import Capture, DonorShares
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import study_tally
from ambiscope.study.naming import _pool_size
from benchmarks.made_up_runs import made_up_study

DONORS = [f"donor{number}" for number in range(1, 9)]


@pytest.fixture(scope="module")
def treated(tmp_path_factory):
    """Healthy and ill donors, each in an untreated library and a treated one."""
    folder = tmp_path_factory.mktemp("treated")
    made_up_study(folder, 2, cells=600, genes=60, depth=300)
    (folder / "genes.gtf").write_text(
        "".join(
            f'1\t.\texon\t{n + 1}00\t{n + 1}50\t.\t+\t.\tgene_id "GENE{n}";\n' for n in range(9)
        )
    )
    (folder / "sheet.csv").write_text(
        "name,run,gtf,treatment\none,pool1,genes.gtf,none\ntwo,pool2,genes.gtf,+LPS\n"
    )
    rows = [
        f"{name},{'well' if n % 2 else 'ill'},{n - 3.5},=1+1\n" for n, name in enumerate(DONORS)
    ]
    (folder / "donors.csv").write_text("donor,disease,PC1,note\n" + "".join(rows))
    (folder / "types.csv").write_text(
        "cell,cell_type\n"
        + "".join(f"{name}_{n:016}-1,T\n" for name in ("one", "two") for n in range(600))
    )
    return ambiscope.run_study(
        folder / "sheet.csv",
        out=folder / "study",
        donor_table=folder / "donors.csv",
        cell_types=folder / "types.csv",
        threads=1,
    )


def test_treatments_stay_apart_where_the_donors_have_a_condition_too(treated):
    obs = anndata.read_h5ad(treated.folder / "pseudobulk.h5ad").obs
    assert sorted(zip(obs["donor"], obs["library"], obs["library_condition"], strict=True)) == [
        (donor, *library) for donor in DONORS for library in (("one", "none"), ("two", "+LPS"))
    ]
    assert set(obs["condition"]) == {"ill", "well"}
    for treatment in ("none", "LPS"):
        bed = pd.read_csv(treated.folder / f"pseudobulk/genes/T.{treatment}.bed", sep="\t")
        assert list(bed.columns[4:]) == DONORS


def test_negative_covariates_stay_numbers_and_formulas_stay_text(treated, tmp_path):
    droplets = pd.read_csv(treated.export("droplets.csv", tmp_path / "droplets.csv"))
    samples = pd.read_csv(treated.folder / "pseudobulk/genes/T.samples.tsv", sep="\t")
    for table in (droplets.query("kept"), samples):
        assert list(table.groupby("donor")["PC1"].mean()) == list(np.arange(8) - 3.5)
        assert set(table["note"]) == {"'=1+1"}


def test_saved_cutoffs_drop_no_other_cluster_of_the_same_name(treated, tmp_path):
    review = ambiscope.StudyReview(treated.folder).cut(exclude_cell_types=["cluster 1"])
    saved = review.export("cutoffs.json", tmp_path / "cutoffs.json")
    again = ambiscope.StudyReview(treated.folder, saved).table
    assert again.equals(review.table) and not again.query("cluster == 'cluster 1'")["kept"].any()
    shown = study_tally(StudySelection(Study(treated.folder), StudyCutoffs())).cell_types[0]
    assert json.loads(saved.read_bytes())["exclude_cell_types"] == [shown.key]

    (tmp_path / "sheet").write_text(f"run\n{treated.folder.parent / 'pool2'}\n")
    with pytest.raises(ambiscope.InputError, match="“cluster 1” of other libraries"):
        ambiscope.run_study(tmp_path / "sheet", out=tmp_path / "study", cutoffs=saved, threads=1)


@pytest.mark.parametrize(
    ("given", "captures", "size"),
    [(2, "AB CD", 4), (2, "AB AB", 2), (4, "AB CD", 4), (3, "ABC DE", 6), (6, "ABC DE", 6)],
)
def test_a_pools_size_is_that_of_each_capture_or_of_all(treated, given, captures, size):
    run = Run(treated.folder / "libraries/one")
    run.summary.settings = run.summary.settings.model_copy(update={"pool_size": given})
    run.donors = pd.DataFrame({"singlets": [50] * len({*captures} - {" "})})
    for pool in captures.split():
        donors = [DonorShares(donor=d, cell_share=0, soup_share=0, singlets=50) for d in pool]
        capture = Capture(name=pool, n_barcodes=0, donors=donors, fitted=run.summary.fitted)
        run.summary.captures.append(capture)
    assert _pool_size(run) == size
