"""One gene or peak in every droplet: as observed, as the soup predicts, and after correction.

Counts are stored by droplet and may not fit in a server's memory, so they are scanned in blocks.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.base.corrected import CORRECTED_H5, open_corrected
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.profiles import Profiles, load_profiles
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.matrices import corrected_rows, rows_among

TOP_FEATURES = 15
_BLOCK = 1 << 22
_MOST_HELD = 4 * TOP_FEATURES


@dataclass(frozen=True)
class FeatureInDroplets:
    name: str
    modality: Modality
    observed: F32
    ambient: F64  # N rho a_g; NaN where there is no estimate
    corrected: F32 | None


def top_features(profiles: Profiles) -> list[int]:
    return [int(index) for index in np.argsort(-profiles.soup, kind="stable")[:TOP_FEATURES]]


def feature_columns(start: I64, feature: Any, counts: Any, wanted: Sequence[int], rows: I64) -> F32:
    """[wanted feature, row] of compressed sparse rows that can be sliced. Row -1 is empty."""
    place = np.full(len(start), len(rows))
    place[rows] = np.arange(len(rows))
    columns = np.zeros((len(wanted), len(rows) + 1), np.float32)
    order = np.argsort(wanted)
    for first in range(0, len(feature), _BLOCK):
        block = feature[first : first + _BLOCK]
        if len(found := np.flatnonzero(np.isin(block, wanted, kind="table"))):
            values = counts[first : first + _BLOCK][found].reshape(len(found), -1).sum(axis=1)
            column = order[np.searchsorted(wanted, block[found], sorter=order)]
            columns[column, place[np.searchsorted(start, first + found, "right") - 1]] = values
    return columns[:, :-1]


def soup_share(droplets: Droplets, profiles: Profiles, features: list[int]) -> F32:
    """Per droplet: the share of its own capture's soup that these features have together."""
    soups = [profiles.soups.get(name, profiles.soup) for name in droplets.capture.names]
    return np.array([soup[features].sum() for soup in (*soups, profiles.soup)])[
        droplets.capture.code
    ]


class Soup:
    def __init__(self, droplets: Droplets) -> None:
        self.droplets = droplets
        self._held: dict[tuple[Modality, int], tuple[F32, F32 | None]] = {}
        self._molecules: dict[Modality, Array] = {}
        self._lock = threading.Lock()

    @cached_property
    def profiles(self) -> dict[Modality, Profiles]:
        found = load_profiles(self.droplets.run.folder)
        return {m: profiles for m, profiles in found.items() if m in self.droplets.features}

    @cached_property
    def _ranked(self) -> list[tuple[str, str, Modality, int]]:
        """Each feature's name and id, genes first, the soup's most abundant first."""
        return [
            (self.droplets.features[m].names[i], self.droplets.features[m].ids[i], m, i)
            for m, profiles in self.profiles.items()
            for i in np.argsort(-profiles.soup, kind="stable").tolist()
        ]

    def search(self, text: str) -> list[str]:
        needle = text.strip().casefold()
        names = (name for name, *_ in self._ranked if needle in name.casefold())
        return list(dict.fromkeys(islice(names, TOP_FEATURES)))

    def _find(self, text: str) -> tuple[str, str, Modality, int]:
        for spelling in (str, str.casefold):
            wanted = spelling(text.strip())
            for feature in self._ranked:
                if wanted in (spelling(feature[0]), spelling(feature[1])):
                    return feature
        cause = f"The soup of this run has no gene or peak called {text[:60]!r}."
        raise InputError("unknown_name", None, cause, "Give its name or its ID.")

    def feature(self, text: str) -> FeatureInDroplets:
        name, _, m, index = self._find(text)
        with self._lock:
            if (m, index) not in self._held:
                self._read(m, index)
            observed, corrected = self._held[m, index]
        share = soup_share(self.droplets, self.profiles[m], [index])
        ambient = self._molecules[m] * self.droplets.values(self.droplets.rho_column(m)) * share
        return FeatureInDroplets(name, m, observed, ambient, corrected)

    def _read(self, m: Modality, index: int) -> None:
        """The soup's top features come in the same scan, since they are asked for next."""
        if len(self._held) > _MOST_HELD:
            self._held.clear()
        wanted = [i for i in {index, *top_features(self.profiles[m])} if (m, i) not in self._held]
        features = self.droplets.features[m]
        rows = rows_among(self.droplets.counted, self.droplets.barcodes)
        if m not in self._molecules:
            ends = zip(features.start[rows], features.start[rows + 1], strict=True)
            counts = np.asarray(features.counts)
            self._molecules[m] = np.array([counts[first:last].sum() for first, last in ends])
        observed = feature_columns(features.start, features.feature, features.counts, wanted, rows)
        corrected = self._corrected(m, wanted)
        for at, each in enumerate(wanted):
            self._held[m, each] = observed[at], None if corrected is None else corrected[at]

    def _corrected(self, m: Modality, wanted: list[int]) -> F32 | None:
        folder = self.droplets.run.folder
        if not (folder / CORRECTED_H5).exists():
            return None
        with open_corrected(folder) as matrix:
            # The file holds the modalities' features one after another, in the table's order.
            ahead, features = MODALITIES[: MODALITIES.index(m)], self.droplets.features
            first = sum(len(features[other].ids) for other in ahead if other in features)
            rows = corrected_rows(self.droplets, matrix["barcodes"][:])
            shifted = [first + index for index in wanted]
            return feature_columns(
                matrix["indptr"][:], matrix["indices"], matrix["data"], shifted, rows
            )
