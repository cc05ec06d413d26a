"""The checks pass sound runs, fail wrong ones, and say when they cannot tell."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import ambiscope
from ambiscope.base.counts_file import save_counts, select_sites
from ambiscope.base.progress import silent
from ambiscope.cli import main
from ambiscope.core.simulation import PRESETS, simulate_counts
from ambiscope.core.verification import verify
from ambiscope.core.verification.cells import Cells
from ambiscope.core.verification.dose import check_dose, with_droplets
from ambiscope.core.verification.foreign import check_sex, check_species
from ambiscope.core.verification.halves import check_halves
from ambiscope.core.verification.refitting import Refitter
from ambiscope.core.verification.verdicts import Comparison
from benchmarks.simulated_runs import scaled


def verdicts(outcomes):
    return {outcome.title: outcome.verdict for outcome in outcomes}


def cells_of(run):
    return Cells.of(run, run.counts, np.zeros(len(run.counts.barcodes), np.int32))


@pytest.fixture(autouse=True)
def one_dose(monkeypatch):
    monkeypatch.setattr("ambiscope.core.verification.dose.MOST_DROPLETS", 1)


MADE = ["Two halves (RNA)", "Two halves (ATAC)", "Sex (RNA)"]
MADE += ["A dose of soup (RNA)", "A dose of soup (ATAC)"]


def test_a_sound_run_passes_and_a_halved_one_fails(multiome, tmp_path):
    folder = shutil.copytree(multiome.folder, tmp_path / "run")

    def report():
        return ambiscope.Review(folder).export("report.html", tmp_path / "r.html").read_text()

    found = ambiscope.verify(folder, vcf=multiome.vcf, threads=1)
    assert verdicts(found.outcomes) == dict.fromkeys(MADE, "passed") | {"Species": "not possible"}
    assert len(ambiscope.Review(folder).verification_figures()) == len(MADE)
    assert "Sex (RNA): passed" in report()
    assert "rank correlation" in report() and "trust the mean" not in report()

    scaled(folder, 0.5).droplets.to_csv(folder / "droplets.tsv", sep="\t", index=False)
    assert "have not been checked" in report()
    done = CliRunner().invoke(main, ["verify", str(folder), "--threads", "1"])
    assert done.exit_code == 1
    # This pool's hundred foreign molecules may leave Sex undecided. It has its own test below.
    assert all(f"{title}: failed." in done.stdout for title in MADE if title != "Sex (RNA)")
    assert "Sex (RNA): passed" not in done.stdout
    assert "learned the donors' genotypes" in done.stdout


@pytest.mark.parametrize(
    "changes, halves, dose",
    [
        ({"": 0.5, "_lo": 0.5, "_hi": 0.5}, "passed", "failed"),
        ({"_lo": None, "_hi": None}, "failed", "passed"),
    ],
    ids=["a model that halves", "a model that is sure of itself"],
)
def test_a_fault_of_the_model_shows_in_the_check_that_can_see_it(
    multiome, monkeypatch, changes, halves, dose
):
    refitter = Refitter.of(scaled(multiome.folder, changes.get("", 1)), [multiome.vcf], 1, silent)
    cells, fit = refitter.cells, Refitter.droplets
    counts = replace(cells.counts, modalities={"rna": cells.counts.modalities["rna"]})
    refitter = replace(refitter, cells=replace(cells, counts=counts, rho={"rna": cells.rho["rna"]}))

    def faulty(*given):
        table = fit(*given)
        rho = table["rho_rna"]
        for end, factor in changes.items():
            own = table[f"rho_rna{end}"]
            table[f"rho_rna{end}"] = own * factor if factor else rho + (own - rho) / 2.5
        return table

    monkeypatch.setattr(Refitter, "droplets", faulty)
    assert check_halves(refitter, iter([silent] * 2))[0].verdict == halves
    assert check_dose(refitter, silent)[0].verdict == dose


def test_the_real_species_mixture(public_data, tmp_path, monkeypatch):
    monkeypatch.undo()
    run = ambiscope.run(matrix=public_data / "hgmm100/raw.h5", out=tmp_path / "run")
    checked = [verify(scaled(run.folder, by)).outcomes for by in (1, 0.5)]
    sound, halved = map(verdicts, checked)
    made = "Two halves (RNA)", "Species (RNA)", "A dose of soup (RNA)"
    assert sound == dict.fromkeys(made, "passed") | {"Sex": "not possible"}
    assert halved == dict.fromkeys(made, "failed") | {"Sex": "not possible"}
    # So small a run is dosed many times, and its plot must show what its verdict rests on.
    dose = checked[0][-1]
    missed = np.mean(dose.points[0].y) - np.mean(dose.points[0].x)
    assert missed == pytest.approx(dose.shown - dose.predicted, abs=1e-5)


def test_foreign_molecules_show_the_true_ambient_fraction():
    base = PRESETS["rough"].but(modalities="rna", nuclei=500, genes=200, skew=2, ambient="high")
    for changes, check in (
        ({"two_species": True}, check_species),
        ({"sex_genes": True}, check_sex),
    ):
        counts, _, truth = simulate_counts(base.but(**changes, empties=10_000), 31)
        table = truth.droplets
        rows = np.flatnonzero(table["kind"] == "singlet")
        capture, empty = np.zeros(len(counts.barcodes), np.int32), table["kind"] == "empty"

        def outcome(factor, rows=rows, given=(counts, capture, empty), table=table, check=check):
            rho = {"rna": table["rho_rna"][rows] * factor}
            return check(Cells(*given, rows, table["donor"][rows], 0 * rows, rho, {}))[0]

        sound = outcome(1)
        assert sound.verdict == "passed"
        assert sound.shown_lo < sound.predicted < sound.shown_hi
        assert [outcome(factor).verdict for factor in (0.5, 2)] == ["failed"] * 2
        one_kind = rows[np.isin(table["donor"][rows], ["donor1", "donor3"])]
        assert outcome(1, one_kind).verdict == "not possible"


@pytest.mark.parametrize(
    "shown, error, verdict",
    [
        (0.11, 1e-6, "passed"),  # however many cells show that it is not exactly 0.1
        (0.1, 0.03, "inconclusive"),  # it agrees, but would have with half as much
        (0.2, 0.05, "inconclusive"),
        (0.15, 0.01, "inconclusive"),
        (0.2, 0.01, "failed"),
        (0.05, 0.005, "failed"),
        (np.nan, np.nan, "inconclusive"),
    ],
)
def test_a_verdict_needs_power(shown, error, verdict):
    assert Comparison.around(0.1, shown, error).verdict == verdict


def test_a_pass_says_how_close_the_agreement_is():
    assert "a factor of 1.4" in Comparison.around(0.1, 0.13, 1e-3).conclusion
    assert "within 0.0008" in Comparison.around(0.0005, 0.001, 1e-5).conclusion


def test_a_dose_adds_exactly_the_droplets_that_were_dealt(multiome):
    cells = cells_of(ambiscope.Run(multiome.folder))
    before, empty = cells.counts.modalities["rna"], np.flatnonzero(cells.empty)
    to, added = cells.rows[[3, 3, 1, 1]], empty[[0, 1, 2, 0]]
    after = with_droplets(cells, "rna", to, added, np.random.default_rng(0))

    def contents(counts, row):
        features, dense = counts.features, np.zeros((len(counts.features.ids), 3))
        entries = slice(*features.start[row : row + 2])
        dense[features.feature[entries]] = features.counts[entries]
        return np.append(dense, [counts.total[row], np.diff(counts.molecules.start)[row]])

    for row in (*cells.rows[:5], *empty[:3]):
        expected = sum(contents(before, each) for each in (row, *added[to == row]))
        np.testing.assert_array_equal(contents(after, row), expected)


def test_a_run_with_no_estimates_passes_nothing(tmp_path):
    scenario = PRESETS["cell-line"].but(nuclei=100, genes=200, depth=1000, empties=5000)
    counts = simulate_counts(scenario, 1)[0]
    counts = select_sites(counts, np.zeros(len(counts.sites), bool))
    rna = replace(counts.modalities["rna"], origin="matrix")
    save_counts(replace(counts, modalities={"rna": rna}), tmp_path)
    run = ambiscope.run(counts=tmp_path, out=tmp_path / "run")
    found = ambiscope.verify(run.folder)
    assert {outcome.verdict for outcome in found.outcomes} == {"not possible"}
    assert found.conclusion.startswith("No check could be made")
