"""Named scenarios. docs/simulator.md says what each is for."""

from pathlib import Path

from ambiscope.core.simulation.scenario import Scenario

_MIXED = Scenario()
_ROUGH = Scenario(
    depth=2500,
    ambient="low",
    ambient_by="depth",
    empties=30_000,
    empty_depth=25,
    empty_size=4,
    wrong_genotypes=0.02,
    cell_variation=0.5,
    unequal_doublets=True,
    skew=10,
    independent_soup=True,
)
_DEMO = _ROUGH.but(
    nuclei=400,
    depth=2200,
    linked_depths=True,
    ambient="medium",
    donors=6,
    skew=2.5,
    empties=6000,
    empty_depth=15,
    genes=2000,
    peaks=2000,
    cell_types=6,
    wrong_genotypes=0.002,
    mito_share=0.01,
    soup_mito_share=0.1,
    intergenic_share=0.08,
)

PRESETS: dict[str, Scenario] = {
    # The paper's
    "low": Scenario(ambient="low"),
    "medium": Scenario(ambient="medium"),
    "high": Scenario(ambient="high"),
    "mixed": _MIXED,
    "disease": Scenario(disease=True),
    # Less kind
    "rough": _ROUGH,
    "demo": _DEMO,
    "no-ambient": _ROUGH.but(ambient="none"),
    "cell-line": Scenario(modalities="rna", cell_types=1, cell_variation=0.5, ambient="low"),
    "real-cells": Scenario(
        source_matrix=Path("raw_feature_bc_matrix"),  # to be replaced by the user's
        modalities="rna",
        ambient="low",
        empties=30_000,
        empty_depth=25,
        empty_size=4,
    ),
    "links": _ROUGH.but(
        nuclei=3000,
        depth=5000,
        linked_depths=True,
        ambient="mixed",
        ambient_by=None,
        genes=3000,
        peaks=4000,
        cell_types=3,
        links=100,
    ),
    # Pools that are not as planned
    "skewed": Scenario(donors=16, skew=10, independent_soup=True),
    "missing-donors": Scenario(missing_donors=4),
    "sibling": Scenario(missing_donors=1, sibling=True),
    "extra-donors": Scenario(extra_donors=4),
    "cohort": Scenario(extra_donors=192),
    "no-genotypes": Scenario(sites_only=True, ambient="high"),
    "hashed": _DEMO.but(
        modalities="rna",
        nuclei=1200,
        hashtags=8,
        antibodies=30,
        same_donor_doublets=True,
        deep_doublets=True,
    ),
    # Real tissue
    "deep-empties": Scenario(depth=10_000, min_depth=2000, empty_depth=950, empty_size=8),
    "two-donors": Scenario(donors=2, empties=30_000, empty_depth=50, empty_size=2),
    "two-donors-skewed": Scenario(donors=2, skew=9, empties=30_000, empty_depth=50, empty_size=2),
    "same-donor-doublets": Scenario(donors=4, same_donor_doublets=True, doublet_share=0.2),
    "allele-quirks": Scenario(allele_quirks=True, ambient="none"),
    "cytoplasm": _ROUGH.but(cytoplasm_share=0.15),
    "shifted-soup": _ROUGH.but(soup_shift=0.7),
    "rare-type": _ROUGH.but(rare_type_share=0.015),
    "one-type-soup": _ROUGH.but(soup_from_one_type=0.8),
    "flat-rho": _ROUGH.but(ambient_by=None),
    "bimodal-rho": _ROUGH.but(ambient="bimodal", ambient_by=None),
    "rho-by-donor": _ROUGH.but(ambient="medium", ambient_by="donor"),
    "rho-by-type": _ROUGH.but(ambient="medium", ambient_by="cell_type"),
    "few-cells": Scenario(nuclei=30),
    "half-ambient": Scenario(ambient="half"),
    "outside-peaks": Scenario(ambient="medium", soup_outside_peaks=True),
}
