"""Simulated pools with hashtags, fitted from some or all of their sources."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ambiscope.base.counts import Counts, FeatureCounts
from ambiscope.base.counts_file import no_molecules, no_sites, select_barcodes
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.surface import HASHTAG_TYPE, SAMPLE, Surface
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.surface import with_samples
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts

SMALL = PRESETS["hashed"].but(nuclei=700, genes=500, depth=800, empties=1500, antibodies=0)


def no_alleles(counts):
    molecules = no_molecules(len(counts.barcodes))
    return {m: replace(each, molecules=molecules) for m, each in counts.modalities.items()}


class Hashed:
    def __init__(self, seed=1, base=SMALL, **changes):
        counts, self.genotypes, truth = simulate_counts(base.but(**changes), seed)
        self.counts = with_samples(counts, Inputs(), Settings(), Report())
        self.truth = pd.DataFrame(truth.droplets).set_index("barcode")

    def fit(self, source="both"):
        counts, genotypes = self.counts, self.genotypes
        if source == "alleles":
            counts = replace(counts, unmodelled=None)
        if source == "genes and tags":
            counts, genotypes = (
                replace(counts, sites=no_sites(), modalities=no_alleles(counts)),
                None,
            )
        if source in ("tags", "raw tags"):
            counts, genotypes = replace(counts, modalities={}, sites=no_sites()), None
        if source == "tags":
            counts = select_barcodes(counts, (self.truth.kind != "empty").to_numpy())
        return fit_model(counts, genotypes, Settings())

    def tag_counts(self):
        """As a real capture's: [droplet, tag], and each droplet's tag or kind."""
        tags, truth = Surface.hashtags(self.counts), self.truth
        counts = pd.DataFrame(tags.dense(np.arange(len(truth))), truth.index, list(tags.names))
        one = (truth.kind == "singlet") | (truth["sample"] == truth.sample2)
        return counts, truth["sample"].where(one & (truth.kind != "empty"), truth.kind)

    def table(self, fit):
        """Of all barcodes, with the truth's columns as true_*."""
        found = pd.DataFrame(fit.droplets).set_index("barcode")
        return self.truth.add_prefix("true_").join(found)


def tags_alone(counts):
    """The singlets' samples, from a table of [droplet, tag]."""
    matrix, tags = sparse.csr_array(counts.to_numpy(np.int32)), tuple(counts.columns)
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data[:, None]
    notes = {"feature_type": (HASHTAG_TYPE,) * len(tags), SAMPLE: tags}
    barcodes = np.array([b"%08d" % row for row in range(len(counts))])
    every = Counts(barcodes, no_sites(), {}, FeatureCounts(tags, tags, *arrays, tags=notes))
    found = pd.DataFrame(fit_model(every, None, Settings()).droplets).query("call == 'singlet'")
    return found.get("sample", found.call).set_axis(counts.index[found.barcode.astype(int)])


def f_score(table, column):
    """Howitt et al.'s. Two cells of one label may count either way."""
    true, second = table[f"true_{column}"], table[f"true_{column}2"]
    table = table[true != second]
    true = true.where(table.true_kind == "singlet")[table.index]
    called = table[column].where(table.call == "singlet")
    return np.mean(
        [
            2 * ((called == name) & (true == name)).sum() / ((called == name).sum() + n)
            for name, n in true.value_counts().items()
        ]
    )
