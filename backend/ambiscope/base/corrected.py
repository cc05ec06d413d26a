"""Reading a run's corrected counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ambiscope.base.arrays import Bytes
from ambiscope.base.counts import FeatureCounts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS

CORRECTED_FOLDER = "corrected"
CORRECTED_H5 = "corrected.h5"
FEATURE_TYPES: dict[Modality, str] = {m: traits.feature_type for m, traits in TRAITS.items()}


@contextmanager
def open_corrected(folder: Path) -> Iterator[Any]:
    """The file's group `matrix`. What goes wrong in the block is taken for damage to the file."""
    import h5py  # slow to import

    try:
        with h5py.File(folder / CORRECTED_H5) as file:
            yield file["matrix"]
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise InputError(
            "not_a_run",
            folder,
            f"Its {CORRECTED_H5} is missing or damaged.",
            "Copy the run's folder again, or fit the run again with gene or peak counts.",
        ) from error


def load_corrected(folder: Path) -> tuple[Bytes, dict[Modality, FeatureCounts]]:
    """The sorted barcodes of all droplets not called empty, and their counts in one layer.

    Features are those of the run's own counts. A modality with no feature counts is left out.
    """
    with open_corrected(folder) as matrix:
        barcodes, start = matrix["barcodes"][:], matrix["indptr"][:]
        feature, counts = matrix["indices"].astype(np.int32)[:], matrix["data"][:]
        ids, names, kinds = (
            np.strings.decode(matrix[f"features/{name}"][:], "utf-8")
            for name in ("id", "name", "feature_type")
        )
        of_kind = {m: kinds == kind for m, kind in FEATURE_TYPES.items()}
        entries = {m: np.flatnonzero(chosen[feature]) for m, chosen in of_kind.items()}
    return barcodes, {
        m: FeatureCounts(
            tuple(ids[chosen].tolist()),
            tuple(names[chosen].tolist()),
            np.searchsorted(entries[m], start),
            feature[entries[m]] - np.int32(chosen.argmax()),
            counts[entries[m], None],
        )
        for m, chosen in of_kind.items()
        if chosen.any()
    }
