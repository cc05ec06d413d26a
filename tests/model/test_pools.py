"""Pools that are not as planned."""

import numpy as np
import pysam
import pytest

from ambiscope.base import spill
from ambiscope.base.settings import Settings
from ambiscope.core.learned_genotypes import Learned, write_learned
from ambiscope.core.model import params
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts
from tests.model.pools import SEED, fitted, small


@pytest.mark.parametrize("donors", [2, 4, 32])
def test_any_number_of_donors(donors):
    scores = small("mixed", donors=donors).scores
    assert scores["recall"] >= 0.99
    assert scores["precision"] >= 0.997


@pytest.mark.parametrize(("preset", "extra"), [("extra-donors", 4), ("cohort", 192)])
def test_donors_who_were_not_pooled_are_absent_and_cost_nothing(preset, extra):
    pool, plain = small(preset), small("mixed")
    assert sorted(pool.donors.query("status != 'absent'").index) == sorted(
        pool.truth.donors["donor"]
    )
    assert (pool.donors.status == "absent").sum() == extra
    assert pool.alerts == {"absent_donors"}
    assert pool.scores["recall"] >= plain.scores["recall"] - 0.005
    assert pool.scores["mae_rna_alleles"] <= 1.1 * plain.scores["mae_rna_alleles"]


@pytest.mark.parametrize(
    ("preset", "missing"), [("missing-donors", 1), ("missing-donors", 4), ("sibling", 1)]
)
def test_missing_donors_are_learned_and_never_named_as_others(preset, missing):
    pool = small(preset, missing_donors=missing)
    learned = list(pool.donors.query("status == 'learned'").index)
    assert learned == [f"unknown{n + 1}" for n in range(missing)]
    assert "unknown_donors" in pool.alerts
    singlets = pool.droplets.query("kind == 'singlet'")
    theirs = singlets[~singlets.donor_true.isin(pool.donors.index)]
    assert theirs.donor[theirs.call == "singlet"].isin(learned).mean() >= 0.98
    assert pool.scores["recall"] >= 0.97
    assert pool.scores["precision"] >= 0.995


def test_droplets_in_doubt_do_not_seem_full_of_soup():
    """Under a wrong donor they would be, and the reads outside peaks rule that donor out."""
    pool = fitted(
        "medium", modalities="atac", nuclei=200, depth=1000, peaks=2000, donors=3, empties=3000
    )
    doubted = pool.droplets.query("call == 'ambiguous' and kind == 'singlet'")
    assert len(doubted) > 15
    assert abs((doubted.rho_atac - doubted.rho_atac_true).mean()) < 0.1


@pytest.mark.parametrize("preset", ["rough", "missing-donors"])
def test_sites_without_a_call_can_wait_until_the_end(preset, monkeypatch):
    sizes = {"nuclei": 250, "depth": 2500, "genes": 1000, "peaks": 1000, "empties": 5000}
    usual = fitted(preset, **sizes)
    monkeypatch.setattr(params, "MANY_SITES", 0)
    monkeypatch.setattr(spill, "BLOCK", 20_000)
    waited = fitted.__wrapped__(preset, **sizes)
    assert waited.analysis.sites == usual.analysis.sites
    assert (waited.droplets.call == usual.droplets.call).mean() > 0.97
    for column in ("rho_rna", "rho_atac", "rho_atac_inter"):
        assert 0 < (waited.droplets[column] - usual.droplets[column]).abs().median() < 0.01


def test_a_run_with_alleles_is_not_told_to_give_them():
    alerts = small("rough", nuclei=2, empties=0, donors=3, genes=400, peaks=400).analysis.alerts
    remedies = [alert.remedy for alert in alerts if alert.code == "ambient_unsettled"]
    assert remedies
    assert not any("BAM" in remedy for remedy in remedies)


def test_a_missing_donor_of_two_cells_gets_nobodys_name():
    pool = small("missing-donors", missing_donors=1, skew=200, donors=4, nuclei=700)
    singlets = pool.droplets.query("kind == 'singlet'")
    theirs = singlets[~singlets.donor_true.isin(pool.donors.index)]
    assert 0 < len(theirs) < 8
    assert not theirs.donor.isin(pool.donors.query("status == 'genotyped'").index).any()


@pytest.mark.parametrize("wrong", [0.02, 0.1])
def test_wrong_genotypes_invent_no_donor(wrong):
    pool = small("rough", wrong_genotypes=wrong, skew=2)
    assert set(pool.donors.status) == {"genotyped"}
    assert ("genotypes_fit_badly" in pool.alerts) == (wrong > 0.05)


def test_without_genotypes_the_learned_ones_are_the_donors(tmp_path):
    scenario = PRESETS["no-genotypes"].but(nuclei=500, donors=4, genes=1500, peaks=1500)
    counts, _, truth = simulate_counts(scenario, SEED)
    analysis = fit_model(counts, None, Settings(pool_size=4))
    assert not analysis.alerts
    learned = Learned.of(analysis, None, {})
    write_learned(tmp_path / "learned.vcf.gz", learned.donors, [learned], counts.sites, False)

    sites = counts.sites
    row_of = {
        (sites.contigs[contig], position + 1): row
        for row, (contig, position) in enumerate(zip(sites.contig, sites.position, strict=True))
    }
    same, called = np.zeros((4, 4)), np.zeros((4, 1))
    with pysam.VariantFile(tmp_path / "learned.vcf.gz") as vcf:
        assert list(vcf.header.samples) == ["unknown1", "unknown2", "unknown3", "unknown4"]
        for record in vcf:
            row = row_of[record.chrom, record.pos]
            assert record.alleles == (chr(sites.ref[row]), chr(sites.alt[row]))
            for donor, sample in enumerate(record.samples.values()):
                if None not in sample["GT"]:
                    called[donor] += 1
                    same[donor] += sum(sample["GT"]) == truth.genotypes[row]
    assert called.min() > 2000
    assert sorted(same.argmax(axis=1)) == [0, 1, 2, 3]
    assert (same / called).max(axis=1).min() > 0.93


@pytest.mark.parametrize("told", [3, 6])
def test_a_wrong_pool_size_is_named_and_not_obeyed(told):
    pool = small("no-genotypes", pool_size=told, donors=4, ambient="low")
    assert len(pool.donors) == 4
    assert "pool_size_differs" in pool.alerts
    assert pool.scores["precision"] >= 0.99
