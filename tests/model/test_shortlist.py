"""The few identities that are fitted, against the true one."""

import numpy as np
import pandas as pd

from ambiscope.base.settings import Settings
from ambiscope.core.model.alleles.shortlist import rival_likelihoods
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts


def test_a_small_second_cell_is_tried_though_others_resemble_the_first_more():
    sizes = {"nuclei": 800, "empties": 2000, "genes": 1500, "depth": 5000, "donors": 20}
    scenario = PRESETS["no-ambient"].but(modalities="rna", doublet_share=0.4, **sizes)
    counts, genotypes, truth = simulate_counts(scenario, 1)
    found = fit_model(counts, genotypes, Settings()).estimates
    true, names = pd.DataFrame(truth.droplets).iloc[found.droplets.tested], genotypes.donors
    one, other = (pd.Index(names).get_indexer(true[name]) for name in ("donor", "donor2"))
    pairs = np.column_stack([one, one, other]).astype(np.int32)
    two, alleles = (other >= 0) & (one != other), found.alleles
    as_true = rival_likelihoods(alleles.data.calls, alleles.pool.model, pairs, alleles.prior)[:, -1]
    best_tried = found.identities.hypotheses.log_likelihood.max(axis=1)
    assert two.sum() > 300
    assert (as_true - best_tried)[two].max() < 3
