"""Where a pipeline counts only exons, introns call the droplets but do not dilute their rho."""

from dataclasses import replace

import numpy as np
import pytest

from ambiscope.base.counts import OUTSIDE, SPLICED
from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts


@pytest.fixture(scope="module")
def pool():
    scenario = PRESETS["medium"].but(
        modalities="rna", nuclei=150, depth=3000, genes=1000, cell_types=3, donors=4, empties=8000
    )
    counts, genotypes, _ = simulate_counts(scenario, 1)
    rna = counts.modalities["rna"]
    feature = np.where(rna.molecules.layer == SPLICED, rna.molecules.feature, np.int32(OUTSIDE))
    exons = replace(
        rna,
        molecules=replace(rna.molecules, feature=feature),
        features=replace(rna.features, counts=rna.features.counts[:, :1].copy()),
    )
    return replace(counts, modalities={"rna": exons}), genotypes


def test_introns_help_the_calls_and_stay_out_of_rho(pool):
    counts, genotypes = pool
    usual, inside, everything = (
        fit_model(counts, genotypes, Settings(reads=reads)) for reads in (None, "intra", "all")
    )
    assert np.array_equal(usual.droplets["call"], everything.droplets["call"])
    assert usual.fitted.modalities["rna"].reads == "intra"
    singlet = (usual.droplets["call"] == "singlet") & (inside.droplets["call"] == "singlet")
    for column in ("rho_rna", "rho_rna_ml"):
        ours, exonic, diluted = (
            f.droplets[column][singlet].mean() for f in (usual, inside, everything)
        )
        assert ours == pytest.approx(exonic, abs=0.008)
        assert ours > diluted + 0.02


def test_learned_donors_droplets_are_held_out_of_these_molecules_too(pool):
    counts, _ = pool
    usual, inside = (fit_model(counts, None, Settings(reads=r)).droplets for r in (None, "intra"))
    singlet = (usual["call"] == "singlet") & (inside["call"] == "singlet")
    assert singlet.sum() > 100
    for column in ("rho_rna", "rho_rna_ml"):
        ours, exonic = (found[column][singlet].mean() for found in (usual, inside))
        assert ours == pytest.approx(exonic, abs=0.01)
