import numpy as np
import pytest
from scipy import sparse, stats

from ambiscope.base.counts_file import save_counts
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import write_run
from ambiscope.core.simulation import PRESETS, simulate_counts
from ambiscope.qc.differential import wilcoxon
from ambiscope.qc.differential.pseudobulk import pseudobulk_test
from ambiscope.qc.review import Review
from tests.qc.runs import summary_of


def scipy_p(counts, first, second):
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    p = stats.mannwhitneyu(shares[first], shares[second], method="asymptotic").pvalue
    return np.nan_to_num(p, nan=1)


@pytest.mark.parametrize("block", [40, 10**6])
def test_wilcoxon_equals_scipy_in_every_subset(monkeypatch, block):
    monkeypatch.setattr(wilcoxon, "_BLOCK_ENTRIES", block)
    rng = np.random.default_rng(0)
    in_first = rng.random(120) < 0.4
    counts = rng.poisson(
        np.geomspace(0.01, 6, 30) * np.where(in_first[:, None], rng.gamma(2, 0.5, 30), 1)
    )
    counts[:, [0, 7, -1]], counts[5], counts[6, 1:-2] = 0, 0, 0
    subsets = [rng.random(120) < share for share in (0.2, 0.6, 1)]
    blocks = wilcoxon.rank_sum_tests(sparse.csr_matrix(counts), in_first, [*subsets, in_first])
    *p, one_sided = np.hstack(list(blocks))
    for row, subset in zip(p, subsets, strict=True):
        assert row == pytest.approx(
            scipy_p(counts, subset & in_first, subset & ~in_first), rel=1e-8
        )
    assert (one_sided == 1).all()


@pytest.mark.parametrize(
    "depths",
    [[1, 2, 0.5, 1, 1, 0.7, 1.5, 1], [1, 2, 3, 2, 0.02, 0.05, 0.01, 0.1], [0.05] * 8],
    ids=["even", "one condition nearly cut away", "shallow"],
)
def test_pseudobulk_finds_changes_and_holds_its_error_rate(depths):
    rng = np.random.default_rng(0)
    in_first = np.arange(8) < 4
    shape = 25 * rng.lognormal(0, 0.5, 6000)  # features differ in how much donors vary
    mean = np.outer(depths, rng.lognormal(4, 1.5, 6000)) * rng.gamma(shape, 1 / shape, (8, 6000))
    mean[in_first, :300] *= 4
    p = pseudobulk_test(rng.poisson(mean).astype(float), in_first)
    null = p[300:][p[300:] < 1]
    assert 0.025 < (null < 0.05).mean() < 0.065
    assert (null < 0.05 / 6000).sum() <= 1
    assert (p[:300] < 0.05 / 6000).sum() > 40


@pytest.fixture(scope="module")
def disease(tmp_path_factory):
    """The paper's disease cell type, with the true calls and fractions in place of a fit."""
    folder = tmp_path_factory.mktemp("disease")
    scenario = PRESETS["disease"].but(
        modalities="rna", nuclei=1000, depth=3500, empties=0, cell_types=2, genes=3000
    )
    counts, _, truth = simulate_counts(scenario, 11)
    table = truth.droplets | {
        "call": truth.droplets["kind"],
        "cluster": truth.droplets["cell_type"],
    }
    write_run(folder, table, truth.donors, summary_of(table, ["rna"]))
    save_counts(counts, folder)
    rows = zip(truth.donors["donor"], truth.donors["condition"], strict=True)
    (folder / "conditions.csv").write_text("".join(f"{d},{c}\n" for d, c in rows))
    return Review(folder, conditions=folder / "conditions.csv"), truth


@pytest.mark.parametrize("by", ["donor", "condition"])
def test_the_disease_shows_in_its_cell_type_alone_and_strict_cutoffs_lose_it(disease, by):
    review, truth = disease
    sides = [[name] for name in ("disease", "healthy")]
    if by == "donor":
        sides = [list(truth.donors["donor"][truth.donors["condition"] == c]) for (c,) in sides]
    curve, figure = review.differential(by, *sides, within="type1")
    found = [point.differential for point in curve.points]
    assert curve.test == {"donor": "wilcoxon", "condition": "pseudobulk"}[by]
    assert 100 < found[-1] <= np.count_nonzero(truth.profiles["rna"].log2_fold_change)
    assert found[0] < found[-1] / 2
    assert list(figure.data[0].y) == found
    unaffected, _ = review.differential(by, *sides, within="type2")
    assert max(point.differential for point in unaffected.points) <= 1


def test_each_point_equals_scipy_on_the_cells_that_its_cutoff_keeps(disease):
    review = disease[0].cut(min_n_rna=2000, max_rho_rna=0.01)
    curve, _ = review.differential("cell_type", ["type1"], ["type2"])
    point = curve.points[1]
    data = review.cut(max_rho_rna=point.cutoff).anndata()
    first = (data.obs["cluster"] == "type1").to_numpy()
    p = scipy_p(data.X.toarray(), first, ~first)
    assert (point.first, point.second) == (first.sum(), (~first).sum())
    assert point.differential == (p < 0.05 / curve.features).sum() > 0


def test_cutoffs_that_leave_too_few_donors_are_left_out_with_the_reason(run, tmp_path):
    (tmp_path / "c.csv").write_text("A,x\nB,x\nC,y\nD,y\n")
    review = Review(run, conditions=tmp_path / "c.csv")
    curve, figure = review.differential("condition", ["x"], ["y"], within="NK")
    cells = run.droplets.query("call == 'singlet' and cluster == 'NK'")
    assert curve.points
    assert curve.untested
    for outcome in (*curve.points, *curve.untested):
        sizes = cells["donor"][cells["rho_rna"] <= outcome.cutoff].value_counts()
        assert ((sizes >= 10).sum() == 4) == (outcome in curve.points)
    assert list(figure.data[0].x) == [point.cutoff for point in curve.points]
    note = figure.layout.title.subtitle.text.replace("<br>", " ")
    assert "Used: A, B against C, D." in note
    assert f"Not tested at ρ ≤ {curve.untested[-1].cutoff} or stricter: each condition" in note


def test_a_type_with_two_usable_donors_is_refused_and_few_cells_are_not_tested(run, tmp_path):
    singlets = run.droplets.query("call == 'singlet'").dropna(subset="rho_rna")
    sizes = {"A": 20, "B": 5, "C": 20, "D": 5}
    rare = [b for d, n in sizes.items() for b in singlets["barcode"][singlets["donor"] == d][:n]]
    (tmp_path / "t.csv").write_text("".join(f"{barcode},rare\n" for barcode in rare))
    (tmp_path / "c.csv").write_text("A,x\nB,x\nC,y\nD,y\n")
    review = Review(run, cell_types=tmp_path / "t.csv", conditions=tmp_path / "c.csv")
    with pytest.raises(InputError, match=r"two donors with 10 cells \(x has A; y has C\)"):
        review.differential("condition", ["x"], ["y"], within="rare")
    curve, _ = review.differential("donor", ["A"], ["C"], within="rare")
    assert curve.untested
    for point in curve.points:
        perfect = stats.mannwhitneyu([1] * point.first, [0] * point.second, method="asymptotic")
        assert perfect.pvalue < 0.05 / curve.features


def test_comparisons_that_cannot_be_made_are_refused(run_of, tmp_path):
    (tmp_path / "c.csv").write_text("A,x\nB,y\nC,y\n")
    review = Review(run_of("both"), conditions=tmp_path / "c.csv")
    for refused, arguments, words in (
        (review, ("donor", ["A"], ["A", "B"]), "both groups"),
        (review, ("donor", ["A"], ["Z"]), "0 singlets"),
        (review, ("condition", ["x"], ["y"]), "only one donor"),
        (Review(run_of("cellsnp")), ("donor", ["A"], ["B"]), "no RNA feature counts"),
    ):
        with pytest.raises(InputError, match=words):
            refused.differential(*arguments)
