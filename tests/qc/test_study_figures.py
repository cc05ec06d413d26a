"""A study's tally, figures and differential curve, against the text of its runs' tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure
from scipy import stats

from ambiscope.base.counts_file import load_counts, save_counts
from ambiscope.base.errors import InputError
from ambiscope.base.study_folder import Identity
from ambiscope.qc.differential.pseudobulk import pseudobulk_test
from ambiscope.qc.study.confounding import confounding_warnings
from ambiscope.qc.study.contrast import StudyContrast
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.differential import study_curve
from ambiscope.qc.study.figures import StudyBoard
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import study_tally
from tests.qc.features import FEATURES
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import SHAPES, make_run
from tests.qc.studies import make_study

POOLS = {"<b>x": "ABC", "two": "BCD", "three": "EFG", "four": "FGH"}
CONDITIONS = dict.fromkeys("ABCD", "well") | dict.fromkeys("EFGH", "ill")
CUTOFFS = {"max_rho_rna": 0.2, "min_n_rna": 900, "exclude_donors": ["C"]}
EXCEPTIONS = {"three": {"max_rho_rna": 0.3, "min_n_rna": None}}
MIX_UPS = [
    Identity(library="two", expected="E", found="D", verdict="swapped", evidence="D is <here>."),
    Identity(library="four", expected="H", found="H", verdict="swapped"),
    Identity(library="four", expected="Z", verdict="missing"),
]
CHANGED_GENES = 3


def _with_disease(run):
    counts = load_counts(run.folder)
    genes = counts.modalities["rna"].features
    genes.counts[genes.feature < CHANGED_GENES] *= 4
    shutil.rmtree(run.folder / "counts")
    save_counts(counts, run.folder)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The ill have more soup in their RNA, and three genes that are four times as high."""
    folder, runs = tmp_path_factory.mktemp("study"), {}
    for seed, (name, donors) in enumerate(POOLS.items()):
        is_ill = CONDITIONS[donors[0]] == "ill"
        rho = np.round(np.random.default_rng(seed).beta(2, 8 if is_ill else 18, 400), 3)
        run = make_run(folder / str(seed), donors=tuple(donors), seed=seed, rho_rna=rho)
        runs[name] = run.folder
        if is_ill:
            _with_disease(run)
    return make_study(folder / "study", runs, CONDITIONS, MIX_UPS)


@pytest.fixture(scope="module")
def table(study):
    parts = []
    for name, droplets in study.libraries.items():
        folder = droplets.run.folder
        rows = pd.read_csv(folder / "droplets.tsv", sep="\t")
        kept = kept_barcodes(folder, **CUTOFFS | EXCEPTIONS.get(name, {}))
        parts.append(rows.assign(library=name, kept=rows["barcode"].isin(kept)))
    rows = pd.concat(parts, ignore_index=True)
    return rows.assign(condition=rows["donor"].map(CONDITIONS)).query("call == 'singlet'")


def select(study, **cutoffs):
    return StudySelection(study, StudyCutoffs(**cutoffs))


def study_frames(selection):
    board = StudyBoard(selection.study)
    frames = [board.grid, *board.ambient(selection, board.donor_means(selection))]
    return [frame.with_lines(selection.cutoffs) for frame in frames if frame]


@pytest.fixture(scope="module")
def frames(study):
    return {f.id: f for f in study_frames(select(study, **CUTOFFS, exceptions=EXCEPTIONS))}


def test_the_tally_counts_what_each_librarys_own_cutoffs_keep(study, table):
    tally = study_tally(select(study, **CUTOFFS, exceptions=EXCEPTIONS))
    assert (tally.kept, tally.dropped) == (table["kept"].sum(), 1600 - table["kept"].sum())
    groups = {"library": tally.libraries, "donor": tally.donors, "cluster": tally.cell_types}
    for column, found in groups.items():
        expected = {k: (g.sum(), (~g).sum()) for k, g in table.groupby(column)["kept"]}
        assert {group.name: (group.kept, group.dropped) for group in found} == expected
    above = table.query("library == 'three' and rho_rna > 0.3")
    reasons = {reason.label: reason.droplets for reason in tally.reasons}
    assert reasons["RNA ambient fraction above 0.3"] == len(above) > 0


def test_the_tally_warns_of_a_cutoff_that_falls_on_one_condition(study):
    assert study_tally(select(study, min_n_rna=900)).warnings == []
    warnings = study_tally(select(study, max_rho_rna=0.25, exclude_libraries=["five"])).warnings
    assert "the library “five”, which this study lacks" in warnings[0]
    assert "% of condition ill, against" in warnings[-1]


def test_libraries_are_drawn_at_their_kept_singlets_quantiles(frames, table):
    frame = frames["rho_rna_by_library"]
    rho = table.query("kept").groupby("library", sort=False)["rho_rna"]
    quartiles = {name: np.quantile(g, [0.25, 0.5, 0.75], method="inverted_cdf") for name, g in rho}
    *lines, medians, own = frame.data
    assert medians["x"] == [each[1] for each in quartiles.values()]
    (ill,) = (line for line in lines if line.get("name") == "ill")
    assert [ill["x"][at] for at in (0, 1, 3, 4)] == [
        *quartiles["three"][::2],
        *quartiles["four"][::2],
    ]
    assert (own["x"], own["y"]) == ([0.3], [2])
    assert frame.layout["shapes"][0]["x0"] == 0.2
    assert frame.layout["yaxis"]["ticktext"][0] == "&lt;b&gt;x"


def test_a_donor_is_one_replicate_across_its_libraries(study, frames, table):
    means = table.query("kept").groupby("donor")["rho_rna"].mean()
    dots, bars = frames["rho_rna_by_condition"].data
    assert dict(zip(dots["text"], dots["x"], strict=True)) == pytest.approx(dict(means), abs=1e-4)
    sides = [side for _, side in means.groupby(CONDITIONS)]
    assert bars["x"] == pytest.approx([side.mean() for side in sides], abs=1e-4)
    selection = select(study, **CUTOFFS, exceptions=EXCEPTIONS)
    found = StudyBoard(study).donor_means(selection)[0]
    assert found.p == pytest.approx(stats.f_oneway(*sides).pvalue)


def test_confounding_is_warned_of_where_it_is_and_while_it_lasts(study):
    (warning,) = confounding_warnings(select(study))
    assert warning.startswith("The RNA ambient") and "0.205 in ill against 0.097 in well" in warning
    assert len(confounding_warnings(select(study, max_rho_rna=0.2))) == 1  # small, but steady
    assert confounding_warnings(select(study, max_rho_rna=0.08)) == []
    assert confounding_warnings(select(study, exclude_libraries=["three", "four"])) == []


def test_the_grid_marks_each_mix_up_where_it_is(frames):
    grid = frames["identities"]
    donors, libraries = (grid.layout[axis]["ticktext"] for axis in ("xaxis", "yaxis"))
    marks = {
        trace["name"]: [
            (libraries[y], donors[x]) for x, y in zip(trace["x"], trace["y"], strict=True)
        ]
        for trace in grid.data[1:]
    }
    assert len(marks.pop("as expected")) == 10
    assert marks == {
        "missing": [("four", "Z")],
        "swapped in": [("two", "D")],
        "swapped out": [("two", "E")],
        "wrong sex": [("four", "H")],
    }
    assert grid.data[3]["hovertext"] == ["D in two: swapped in<br>D is &lt;here&gt;."]


def test_the_curve_tests_donors_sums_over_all_libraries(study, table):
    cells = table.query("donor != 'C' and cluster == 'NK'")
    dense = []
    for name, own in cells.groupby("library", sort=False):
        counts = load_counts(study.libraries[name].run.folder)
        genes = counts.modalities["rna"].features
        matrix = np.zeros((len(counts.barcodes), FEATURES))
        rows = np.repeat(np.arange(len(matrix)), np.diff(genes.start))
        matrix[rows, genes.feature] = genes.counts.sum(axis=1)
        dense.append(pd.DataFrame(matrix, counts.barcodes.astype(str)).loc[own["barcode"]])
    dense = pd.concat(dense).set_axis(cells.index)

    cutoffs = {
        "exclude_donors": ["C"],
        "max_rho_rna": 0,
        "exceptions": {"two": {"max_rho_rna": 0.1}},
    }
    contrast = StudyContrast(first=["ill"], second=["well"], within="NK", cutoffs=cutoffs)
    curve = study_curve(study, contrast)
    assert curve.untested and len(curve.points) > 4
    for point in curve.points:
        donor = cells.query(f"rho_rna <= {point.cutoff}")["donor"]
        donor = donor[donor.map(donor.value_counts()) >= 10]
        sums = dense.groupby(donor).sum()
        is_ill = sums.index.map(CONDITIONS) == "ill"
        assert point.donors == (list(sums.index[is_ill]), list(sums.index[~is_ill]))
        assert point.first + point.second == len(donor)
        p = pseudobulk_test(sums.to_numpy(), is_ill)
        assert point.differential == (p < 0.05 / FEATURES).sum()
    assert curve.points[-1].differential == CHANGED_GENES
    with pytest.raises(InputError, match="The group fit has 0 singlets"):
        study_curve(study, StudyContrast(first=["ill"], second=["fit"]))


@pytest.mark.parametrize("conditions", [{}, {"A": "x", "B": "y"}], ids=["none", "two"])
def test_libraries_of_every_shape_can_be_drawn_together(run_of, tmp_path, conditions):
    runs = {shape: run_of(shape).folder for shape in SHAPES if shape != "dense"}
    study = make_study(tmp_path / "study", runs, conditions)
    for cutoffs in ({"max_rho_atac": 0.2, "bound": "upper"}, {"calls": []}):
        selection = select(study, **cutoffs)
        for frame in study_frames(selection):
            Figure(frame.titled())  # which refuses what Plotly does not know
            assert "nan" not in frame.note
    warning = study_tally(select(study, max_rho_atac=0.2)).warnings[0]
    assert warning.startswith("There is no ATAC ambient fraction in rna, cellsnp, matrix")


def test_a_library_whose_rho_is_only_bounded_is_never_left_out_in_silence(study, tmp_path):
    runs = {name: droplets.run.folder for name, droplets in study.libraries.items()}
    runs["four"] = make_run(
        tmp_path / "run", donors=tuple("FGH"), rho_rna=np.full(400, np.nan)
    ).folder
    mixed = make_study(tmp_path / "mixed", runs, CONDITIONS)
    assert "only bounded in four" in confounding_warnings(select(mixed))[1]
    assert len(confounding_warnings(select(mixed, exclude_libraries=["four"]))) == 1
    noted = {frame.id for frame in study_frames(select(mixed)) if "bounded in four" in frame.note}
    assert noted == {f"rho_rna_by_{group}" for group in ("condition", "library", "cluster")}
    groups = {"first": ["ill"], "second": ["well"]}
    with pytest.raises(InputError, match="only bounded in four"):
        study_curve(mixed, StudyContrast(**groups))
    curve = study_curve(mixed, StudyContrast(**groups, cutoffs={"bound": "upper"}))
    assert curve.points[-1].donors[0] == list("EFGH")

    alone = make_study(tmp_path / "alone", {"four": runs["four"]}, {"F": "x", "G": "y"})
    assert "could not be checked" in confounding_warnings(select(alone))[0]
