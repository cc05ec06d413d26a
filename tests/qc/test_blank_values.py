"""Peaks alone give rho an interval and no estimate, and a doublet's donors may be unknown."""

import numpy as np
import pytest

from ambiscope.base.errors import InputError
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.donors import doublet_pairs
from ambiscope.qc.integrity.damage import Damage
from ambiscope.qc.integrity.tables import _check_estimates
from ambiscope.qc.listing import ListingOptions, list_droplets
from ambiscope.qc.review import Review
from ambiscope.qc.selection import Selection
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tally import study_tally
from tests.qc.runs import SHAPES, make_run
from tests.qc.studies import make_study
from tests.qc.test_study_figures import study_frames


@pytest.fixture(scope="module")
def bounded(run, tmp_path_factory):
    """As a fit writes it, with a rho of 1 in empty droplets."""
    rho = np.where(run.droplets["call"] == "empty", 1, np.nan)
    without = "atac_ml", "atac_alleles", "_intra", "_inter"
    folder = tmp_path_factory.mktemp("bounded")
    return make_run(folder, without=without, rho_atac=rho, rho_atac_features=rho)


def explained(run, barcode):
    selection = Selection(Droplets(run), Cutoffs())
    return list_droplets(selection, ListingOptions(search=barcode)).droplets[0]


def test_a_cutoff_on_blank_estimates_says_why_it_keeps_nothing(bounded):
    review = Review(bounded).cut(max_rho_atac=0.3)
    assert not review.barcodes
    assert review.tally.warnings == [
        "This run has no ATAC ambient fraction, so the cutoff on it drops every cell. "
        "Lift it, or cut on the upper bound."
    ]
    below = bounded.droplets.query("call == 'singlet' and rho_atac_hi <= 0.3")
    assert review.cut(bound="upper").barcodes == below["barcode"].tolist() != []


def test_the_upper_bound_can_be_cut_on_in_a_run_with_no_empty_droplets(tmp_path):
    run = make_run(tmp_path, features=False, rho_atac=np.full(400, np.nan))
    assert "max_rho_atac" in [limit.name for limit in Droplets(run).limits]


def test_figures_show_the_upper_bounds(bounded):
    singlets = bounded.droplets.query("call == 'singlet'").dropna(subset="rho_atac_hi")
    review = Review(bounded)
    histogram = review.figure("rho_atac")
    assert sum(sum(trace.y) for trace in histogram.data) == len(singlets)
    assert "upper bound" in histogram.layout.xaxis.title.text
    assert "Spearman" in review.figure("rho_atac_by_coverage").layout.title.subtitle.text
    assert "trade_off_atac" not in review.cut(bound="upper").figures()
    observed, ambient, _ = review.feature("ATAC39").data
    assert ambient.name == "expected ambient at most"
    assert min(observed.y) > 0
    atac = explained(bounded, singlets["barcode"].iloc[0]).estimates[-1]
    assert (atac.modality, atac.rho, atac.high) == ("atac", None, singlets["rho_atac_hi"].iloc[0])


def test_exports_and_tests_do_not_rest_on_blank_estimates(bounded, tmp_path):
    review = Review(bounded)
    script = review.export("load_seurat.R", tmp_path / "load.R").read_text()
    assert 'latent.vars = c("rho_rna", "rho_atac_hi")' in script
    methods = review.export("methods.txt", tmp_path / "methods.txt").read_text()
    assert "The ATAC counts gave only an upper bound" in methods
    pairs = review.matched_groups(0.1)
    assert len(pairs) > 20
    assert (pairs["rho_rna"] > 0.1).equals(pairs["ambient"] == "high")
    with pytest.raises(InputError, match="only upper bounds"):
        review.differential("donor", ["A"], ["B"], modality="atac")


def test_a_doublet_of_unknown_donors_is_not_one_of_one_donor(run, tmp_path):
    donors = {name: run.droplets[name].to_numpy(object, copy=True) for name in ("donor", "donor2")}
    neither, one = np.flatnonzero(run.droplets["call"] == "doublet")[:2]
    donors["donor"][neither] = donors["donor2"][[neither, one]] = None
    blank = make_run(tmp_path, features=False, **donors)
    same = (
        blank.droplets.dropna(subset="donor2").eval("call == 'doublet' and donor == donor2").sum()
    )
    assert doublet_pairs(Droplets(blank), [0, 1, 2, 3]).of_one_donor == same
    verdict = explained(blank, blank.droplets["barcode"][one]).verdict
    assert verdict.startswith(f"A doublet of {donors['donor'][one]} and a cell whose donor is")


def test_a_study_draws_no_blank_estimates_and_warns_of_a_cutoff_on_them(bounded, tmp_path):
    study = make_study(tmp_path / "study", {"peaks": bounded.folder}, {"A": "x", "C": "y"})
    selection = StudySelection(study, StudyCutoffs(max_rho_atac=0.3))
    assert "no ATAC ambient fraction in peaks" in study_tally(selection).warnings[0]
    frames = {frame.id: frame for frame in study_frames(selection)}
    assert "rho_rna_by_condition" in frames and "rho_atac_by_condition" not in frames
    bounds = frames["rho_atac_by_library"]
    assert "upper bound" in bounds.layout["xaxis"]["title"]["text"] and not bounds.handles


def test_intervals_alone_need_an_alert_only_where_singlets_could_raise_it(bounded, tmp_path):
    with pytest.raises(Damage, match="outside its interval"):
        _check_estimates(bounded)
    _check_estimates(make_run(tmp_path, **SHAPES["no singlets"], rho_atac=np.full(400, np.nan)))
