"""The counts of an earlier run or count. Kernels trust their indices, so these are checked."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import (
    AMBIGUOUS,
    OTHER,
    TALLIES,
    UNNAMED,
    Counts,
    FeatureCounts,
    ModalityCounts,
)
from ambiscope.base.counts_file import load_counts
from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.streams import damaged
from ambiscope.core.inputs.cut_sites import with_unit


def _within(values: Array, length: int, low: int, high: int) -> bool:
    fits = values.shape == (length,) and values.dtype.kind in "iu"
    blocks = (values[block] for block in spill.blocks(length))
    return fits and all(low <= block.min() and block.max() < high for block in blocks)


def _starts_rows(starts: Array, rows: int, items: int) -> bool:
    ascending = _within(starts, rows + 1, 0, items + 1) and (starts[1:] >= starts[:-1]).all()
    return bool(ascending and starts[0] == 0 and starts[-1] == items)


def _is_sound(modality_counts: ModalityCounts, n_barcodes: int, n_sites: int) -> bool:
    m, features = modality_counts.molecules, modality_counts.features
    n_molecules, n_calls = m.feature.size, m.site.size
    return (
        _starts_rows(m.start, n_barcodes, n_molecules)
        and _starts_rows(m.call_start, n_molecules, n_calls)
        and _within(m.feature, n_molecules, UNNAMED, len(features.ids) if features else 0)
        and _within(m.layer, n_molecules, 0, AMBIGUOUS + 1)
        and _within(m.site, n_calls, 0, n_sites)
        and _within(m.allele, n_calls, 0, OTHER + 1)
        and _within(m.quality, n_calls, 0, 256)
        and all(
            rows.shape == (n_barcodes, *TALLIES[name])
            and _within(rows.ravel(), rows.size, 0, 2**31)
            for name, rows in modality_counts.tallies().items()
        )
        and _has_sound_rows(features, n_barcodes)
    )


def _has_sound_rows(features: FeatureCounts | None, n_barcodes: int) -> bool:
    return features is None or (
        features.counts.ndim == 2
        and _starts_rows(features.start, n_barcodes, len(features.counts))
        and _within(features.feature, len(features.counts), 0, len(features.ids))
        and features.has_labels
    )


def load_stored_counts(folder: Path) -> Counts:
    counts = load_counts(folder)
    sites, n_sites = counts.sites, counts.sites.position.size
    sound = (
        _within(sites.contig, n_sites, 0, len(sites.contigs))
        and all(_within(bases, n_sites, 0, 256) for bases in (sites.ref, sites.alt))
        and all(_is_sound(c, counts.barcodes.size, n_sites) for c in counts.modalities.values())
        and _has_sound_rows(counts.unmodelled, counts.barcodes.size)
        and (counts.unmodelled is None or "feature_type" in counts.unmodelled.tags)
    )
    if not (sound and (counts.modalities or counts.unmodelled)):
        raise damaged(folder, "its arrays of counts do not fit together")
    # Version 0.1.0 stored a matrix's cut sites without saying that they were.
    modalities = {
        m: with_unit(found) if TRAITS[m].features == "peaks" else found
        for m, found in counts.modalities.items()
    }
    return replace(counts, modalities=modalities)


def cellsnp_barcodes(counts: Counts) -> Bool | None:
    """Where cellsnp-lite's counts were joined with a matrix, the barcodes that it had counted."""
    modalities = counts.modalities.values()
    with_matrix = any(c.features for c in modalities)
    if counts.origins - {"matrix"} != {"cellsnp"} or not with_matrix:
        return None
    return np.asarray(np.any([np.diff(c.molecules.start) > 0 for c in modalities], axis=0))
