"""The Python of 0.1.0's user docs, used as they show it."""

import json

import numpy as np
import pytest

import ambiscope
from ambiscope.base.profiles import load_profiles
from ambiscope.base.settings import Settings
from ambiscope.core.counting import count_alignments, count_part, merge_parts, plan_parts
from ambiscope.core.simulation import PRESETS, read_truth, score, simulate, simulate_counts

SCORES = {
    *("recall", "precision", "doublet_recall", "singlets_called_doublets", "empties_called_cells"),
    *("mae_rna", "bias_rna", "coverage_rna", "mae_rna_ml"),
}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documented")
    scenario = PRESETS["demo"].but(
        nuclei=60, depth=600, empties=600, donors=4, genes=300, peaks=300
    )
    inputs = simulate(scenario, 7, folder / "pool")
    return folder, inputs, {"rna_bam": inputs.rna_bam[0], "vcf": inputs.vcf[0], "threads": 1}


def test_run_check_and_score(pool):
    folder, _, options = pool
    assert "fine" in {finding.level for finding in ambiscope.check(**options)}
    shares = []
    run = ambiscope.run(out=folder / "results", progress=lambda _, s: shares.append(s), **options)
    assert shares[-1] == 1
    assert run.summary.calls["singlet"] == run.donors["singlets"].sum() > 0
    assert set(run.droplets["barcode"]) <= set(run.counts.barcodes.astype(str))
    scores = score(ambiscope.Run(folder / "results").droplets, read_truth(folder / "pool"))
    assert scores.keys() >= SCORES and scores["precision"] > 0.9
    with pytest.raises(ambiscope.InputError):
        ambiscope.run(folder=folder / "nowhere", out=folder / "nothing")


def test_count_and_counting_in_parts(pool):
    folder, inputs, options = pool
    counts, settings = ambiscope.count(out=folder / "counts", **options), Settings()
    parts = plan_parts(inputs, settings)
    paths = [folder / f"part{number}" for number in range(len(parts))]
    for part, path in zip(parts, paths, strict=True):
        assert json.dumps(part.model_dump())
        count_part(inputs, settings, counts.sites, part, path)
    merged = merge_parts(inputs, settings, counts.sites, paths)
    for counted in (merged, count_alignments(inputs, settings, counts.sites, 1)):
        found, expected = (c.modalities["rna"] for c in (counted["rna"], counts))
        np.testing.assert_array_equal(found.total, expected.total)
        np.testing.assert_array_equal(found.molecules.allele, expected.molecules.allele)


def test_simulate_counts():
    scenario = PRESETS["rough"].but(nuclei=20, empties=100, genes=100, peaks=100)
    counts, genotypes, truth = simulate_counts(scenario, seed=1)
    assert len(truth.droplets["barcode"]) == len(counts.barcodes)
    assert genotypes.probability.shape == (len(counts.sites), len(genotypes.donors), 3)


def test_profiles(stored):
    run, profiles = ambiscope.Run(stored / "multiome"), load_profiles(stored / "multiome")
    assert list(profiles) == ["rna", "atac"]
    for modality, found in profiles.items():
        n_features = len(run.counts.modalities[modality].features.ids)
        assert set(found.groups) >= set(run.droplets["cluster"].dropna())
        assert found.own.shape == (len(found.groups), n_features)
        assert found.soup.shape == (n_features,) and found.soup.sum() == pytest.approx(1, abs=1e-4)
        assert found.sources.shape == (len(found.groups),)


def test_review(stored, answers, tmp_path):
    run, conditions = ambiscope.Run(stored / "multiome"), tmp_path / "conditions.csv"
    conditions.write_text("donor,condition\ndonor1,disease\ndonor2,healthy\n")
    review = ambiscope.Review(run.folder, conditions=conditions).cut(**answers["cutoffs"])
    kept = answers["filter"]["multiome"].split()
    assert review.barcodes == kept == ambiscope.Review(run).cut(**answers["cutoffs"]).barcodes
    assert review.tally.kept == review.table["kept"].sum() == len(kept)
    assert {each.modality for each in review.suggestions} == {"rna", "atac"}
    name = "rho_rna_by_donor"
    assert review.figure(name).to_json() == review.figures()[name].to_json()
    assert review.feature(run.counts.modalities["rna"].features.names[0]).data
    assert set(review.table["condition"].dropna()) == {"disease", "healthy"}
    curve, figure = review.differential("donor", ["donor1"], ["donor2"], within=None)
    assert curve.points and figure.data
    assert set(review.matched_groups(0.05)["barcode"]) <= set(kept)
    assert list(review.anndata().obs_names) == kept
    review.export("barcodes.csv", tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_text().split() == ["Barcode", *kept]
