"""Hashtags and antibodies among a run's counts."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from ambiscope.base.arrays import I32, I64, Array, Bool, row_of_items, starts_of, take_rows
from ambiscope.base.counts import Counts, FeatureCounts

HASHTAG_TYPE, ANTIBODY_TYPE = "Multiplexing Capture", "Antibody Capture"  # as 10x names them
SAMPLE = "sample"  # among the features' tags: a hashtag's sample, and blank for any other


def only_features(features: FeatureCounts, kept: Bool) -> FeatureCounts:
    entries = kept[features.feature]
    return replace(
        features,
        ids=tuple(compress(features.ids, kept)),
        names=tuple(compress(features.names, kept)),
        start=starts_of(entries)[features.start],
        feature=(kept.cumsum(dtype=np.int32) - 1)[features.feature[entries]],
        counts=features.counts[entries],
        tags={tag: tuple(compress(text, kept)) for tag, text in features.tags.items()},
    )


@dataclass(frozen=True)
class Surface:
    """Some of a run's feature barcodes, as columns. The hashtags of one sample are one column."""

    features: FeatureCounts
    names: tuple[str, ...]
    column: I64  # per feature, or -1

    @classmethod
    def hashtags(cls, counts: Counts) -> Self | None:
        if not (features := counts.unmodelled):
            return None
        samples = features.tags.get(SAMPLE, ())
        place = {name: at for at, name in enumerate(dict.fromkeys(filter(None, samples)))}
        column = np.array([place.get(name, -1) for name in samples])
        return cls(features, tuple(place), column) if place else None

    @classmethod
    def antibodies(cls, counts: Counts) -> Self | None:
        if not (features := counts.unmodelled):
            return None
        chosen = np.array(features.tags["feature_type"]) == ANTIBODY_TYPE
        chosen &= np.array(features.tags.get(SAMPLE, "")) == ""
        names = tuple(features.names[at] for at in np.flatnonzero(chosen))
        return cls(features, names, np.where(chosen, chosen.cumsum() - 1, -1)) if names else None

    @property
    def own(self) -> FeatureCounts:
        return only_features(self.features, self.column >= 0)

    def features_in(self, column: int) -> list[int]:
        return list(np.flatnonzero(self.column == column).tolist())

    def entries(self, rows: Array) -> tuple[I64, I32, I64]:
        """Its entries in these rows, each with its place among the rows and its column."""
        start, entries = take_rows(self.features.start, rows)
        column = self.column[self.features.feature[entries]]
        return entries[column >= 0], row_of_items(start)[column >= 0], column[column >= 0]

    def dense(self, rows: Array) -> I32:
        entries, row, column = self.entries(rows)
        table = np.zeros((len(rows), len(self.names)), np.int32)
        np.add.at(table, (row, column), self.features.counts[entries, 0])
        return table

    def totals(self) -> I64:
        """Per barcode."""
        counts = self.features.counts[:, 0] * (self.column >= 0)[self.features.feature]
        return np.diff(starts_of(counts)[self.features.start])
