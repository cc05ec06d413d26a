import numpy as np
import pytest

from ambiscope.base.run_folder import Run
from ambiscope.qc.matching import DEPTH_RATIO
from ambiscope.qc.review import Review
from tests.qc.runs import make_run


@pytest.mark.parametrize(
    ("a", "b", "lowest", "highest", "words"),
    [
        (1, 200, 0.1, 0.1, "clean"),
        (2, 18, 0.3, 0.45, "far outside"),
        (6, 14, 0.5, 0.5, "more soup than cell"),
        (10, 10, 0.6, 0.7, "a tenth"),
    ],
)
def test_the_suggestion_is_lenient_and_states_its_cost(tmp_path, a, b, lowest, highest, words):
    rho = np.random.default_rng(1).beta(a, b, 400)
    review = Review(make_run(tmp_path, modalities=("rna",), rho_rna=rho, features=False))
    (suggestion,) = review.suggestions
    lost = review.tally.kept - review.cut(max_rho_rna=suggestion.value).tally.kept
    assert lowest <= suggestion.value <= highest
    assert lost <= 0.1 * review.tally.kept
    assert words in suggestion.reason
    assert f"drops {lost} of" in suggestion.reason


def test_too_few_singlets_get_no_suggestion(run_of):
    assert Review(run_of("one droplet")).suggestions == []


def test_no_cutoff_is_suggested_on_estimates_that_the_run_says_not_to_filter_on(tmp_path):
    folder = make_run(tmp_path, features=False).folder
    summary = Run(folder).summary
    summary.alerts[0].code = "ambient_unsettled"
    summary.alerts[0].message = "Capture scRNA: The ATAC data cannot settle the ambient fraction."
    (folder / "summary.json").write_text(summary.model_dump_json())
    assert [each.modality for each in Review(folder).suggestions] == ["rna"]


def test_the_suggestion_fades_out_as_intervals_widen(tmp_path):
    rho, lost = np.random.default_rng(1).beta(6, 10, 400), []
    for wide in (30, 40, 50, 60, 70, 90):
        columns = {"rho_rna": rho, "rho_rna_hi": rho + 0.05}
        columns["rho_rna_lo"] = np.where(np.arange(400) < wide, 0, rho - 0.05)
        shape = {"modalities": ("rna",), "call_shares": (1, 0, 0, 0), "features": False}
        review = Review(make_run(tmp_path / str(wide), **shape, **columns))
        lost += [(rho > each.value).sum() for each in review.suggestions]
    assert lost == sorted(lost, reverse=True)
    assert lost[0] > 30 > 5 > lost[-2] > lost[-1] == 0


def test_matched_groups_differ_in_ambient_and_not_in_depth_or_cell_type(run_of):
    review = Review(run_of("dense")).cut(exclude_donors="A")
    pairs = review.matched_groups(0.1)
    low, high = (pairs[pairs["ambient"] == side].set_index("pair") for side in ("low", "high"))
    rho, depth = ["rho_rna", "rho_atac"], ["n_rna", "n_atac"]
    assert len(low) == len(high) > 150
    assert pairs["barcode"].is_unique
    assert set(pairs["barcode"]) <= set(review.barcodes)
    assert low[rho].max().max() <= 0.1 < high[rho].min().min()
    assert low["cell_type"].equals(high["cell_type"])
    ratios = np.log((low[depth] / high[depth]).to_numpy(float))
    assert np.abs(ratios).max() <= np.log(DEPTH_RATIO) + 1e-9
    assert np.abs(ratios.mean(axis=0)).max() < 0.02


def test_no_pairs_where_one_group_is_empty(run_of):
    assert Review(run_of("both")).matched_groups(1).empty
    assert Review(run_of("no singlets")).matched_groups().empty
