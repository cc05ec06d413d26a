import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambiscope.base.columns import CALLS, DROPLET_COLUMNS
from ambiscope.base.errors import InputError
from ambiscope.qc.cutoffs import LIMITS
from ambiscope.qc.review import Review
from tests.qc.oracle import kept_barcodes
from tests.qc.runs import make_run

SHARES = st.integers(0, 100).map(lambda n: n / 100)
CUTOFFS = st.fixed_dictionaries(
    {},
    optional={
        **{
            name: st.integers(0, 4000) if limit.is_count else SHARES
            for name, limit in LIMITS.items()
            if limit.is_usual or name in ("min_rho_rna", "max_rho_rna_lo")
        },
        "bound": st.sampled_from(["estimate", "upper"]),
        "keep_missing": st.booleans(),
        "calls": st.lists(st.sampled_from(CALLS), unique=True),
        "exclude_donors": st.lists(st.sampled_from("ABCD"), max_size=2),
        "exclude_cell_types": st.lists(st.sampled_from(["T cell", "NK"])),
    },
)


@settings(max_examples=80)
@given(CUTOFFS)
def test_the_rule_equals_a_plain_loop_and_accounts_for_every_droplet(run, cutoffs):
    review = Review(run).cut(**cutoffs)
    assert review.barcodes == kept_barcodes(run.folder, **cutoffs)
    tally, table = review.tally, review.table
    assert tally.kept + tally.dropped == tally.tested == len(table)
    assert table["reason"].isna().equals(table["kept"])
    by_reason = {reason.label: reason.droplets for reason in tally.reasons if reason.droplets}
    assert by_reason == table["reason"].value_counts().to_dict()
    singlets = table[table["call"] == "singlet"]
    for donor in tally.donors:
        kept = singlets["kept"][singlets["donor"] == donor.name]
        assert (donor.kept, donor.dropped) == (kept.sum(), (~kept).sum())


def test_every_numeric_column_has_limits_that_keep_a_droplet_that_lies_on_them(tmp_path):
    rng = np.random.default_rng(0)
    numbers = {
        column.name: rng.integers(100, size=400) / (1 if column.kind == "integer" else 100)
        for column in DROPLET_COLUMNS
        if column.kind != "text"
    }
    run = make_run(tmp_path, features=False, **numbers)
    review, singlets = Review(run), run.droplets[run.droplets["call"] == "singlet"]
    for column in numbers:
        row = singlets.sort_values(column).iloc[len(singlets) // 4]
        for name in (f"min_{column}", f"max_{column}"):
            limit = {name: float(row[column])}
            kept = review.cut(**limit).barcodes
            assert row["barcode"] in kept
            assert len(kept) < len(singlets)
            assert kept == kept_barcodes(run.folder, **limit)


def test_a_missing_estimate_has_its_own_reason_and_a_switch(run):
    missing = (run.droplets["call"] == "singlet") & run.droplets["rho_rna"].isna()
    review = Review(run).cut(max_rho_rna=1)
    assert missing.any()
    assert set(review.table["reason"][missing]) == {"No value for RNA ambient fraction"}
    assert review.cut(keep_missing=True).table["kept"][missing].all()
    assert Review(run).table["kept"][missing].all()


def test_a_cutoff_on_a_modality_that_the_run_lacks_says_so(run_of):
    tally = Review(run_of("rna")).cut(max_rho_atac=0.5).tally
    assert tally.kept == 0
    assert "no ATAC ambient fraction" in tally.warnings[0]


def test_a_cutoff_that_falls_on_one_group_is_named_and_a_fair_one_is_not(run, tmp_path):
    table = run.droplets
    for column, name, noun in (("donor", "C", "donor"), ("cluster", "NK", "cluster")):
        rho = table["rho_rna"].to_numpy() + 0.2 * (table[column] == name).to_numpy()
        skewed = make_run(tmp_path / column, rho_rna=rho)
        (warning,) = Review(skewed).cut(max_rho_rna=0.25).tally.warnings
        assert f"of {noun} {name}," in warning
    for cutoff in np.arange(0.02, 0.5, 0.02):
        assert Review(run).cut(max_rho_rna=cutoff, max_rho_atac=cutoff).tally.warnings == []


@pytest.mark.parametrize(
    "cutoffs",
    [{"max_rho_rna": 20}, {"max_rho_rna": float("nan")}, {"exclude_donors": "Z"}, {"calls": "x"}],
)
def test_cutoffs_that_cannot_be_meant_are_refused(run, cutoffs):
    with pytest.raises(InputError):
        Review(run).cut(**cutoffs)
