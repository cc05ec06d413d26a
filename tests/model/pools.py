"""Simulated pools, fitted once for all the tests that look at them."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from ambiscope.base.settings import Settings
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.simulation import PRESETS, Truth, score, simulate_counts

SEED = 4101  # the model was developed on others


@dataclass
class Fitted:
    analysis: ModelFit
    truth: Truth

    @property
    def scores(self):
        return score(self.analysis.droplets, self.truth.droplets)

    @property
    def droplets(self):
        """The tested droplets beside their truth, whose columns end in _true where they clash."""
        called = pd.DataFrame(self.analysis.droplets)
        return called.merge(pd.DataFrame(self.truth.droplets), on="barcode", suffixes=("", "_true"))

    @property
    def donors(self):
        return pd.DataFrame(self.analysis.donors).set_index("donor")

    @property
    def alerts(self):
        return {alert.code for alert in self.analysis.alerts}


@cache
def fitted(preset, pool_size=None, reads=None, **changes):
    counts, genotypes, truth = simulate_counts(PRESETS[preset].but(**changes), SEED)
    settings = Settings(pool_size=pool_size, reads=reads)
    return Fitted(fit_model(counts, genotypes if genotypes.donors else None, settings), truth)


def small(preset, **changes):
    """About a third of the paper's size, on a smaller genome."""
    sizes = {"nuclei": 500, "genes": 2500, "peaks": 2500}
    sizes["empties"] = min(PRESETS[preset].empties, 20_000)
    return fitted(preset, **sizes | changes)
