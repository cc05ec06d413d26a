"""counts/: sound in itself, and the counts from which the droplet table was made."""

from typing import Any

import numpy as np

from ambiscope.base.arrays import I64, Array, starts_of
from ambiscope.base.chromatin import chromatin_measures
from ambiscope.base.counts import (
    OTHER,
    TALLIES,
    UNNAMED,
    Counts,
    FeatureCounts,
    Modality,
    ModalityCounts,
    Sites,
)
from ambiscope.base.counts_file import load_counts
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.qc.integrity.damage import ROUNDING, refuse_rows, require, require_files
from ambiscope.qc.matrices import rows_among

_FOREIGN = "Its counts are another run's, or droplets.tsv was edited"
_LARGEST = np.iinfo(np.int32).max


def check_counts(run: Run) -> Counts:
    require_files(run, "counts/index.json")
    counts = load_counts(run.folder, mapped=True)
    barcodes, summary = counts.barcodes, run.summary
    require(
        barcodes.dtype.kind == "S" and barcodes.ndim == 1 and (barcodes[1:] > barcodes[:-1]).all(),
        "Its counts/barcodes.npy is not a sorted list of distinct barcodes.",
    )
    _check_sites(counts.sites)
    for m, modality_counts in counts.modalities.items():
        _check_modality(m, modality_counts, len(barcodes), len(counts.sites))
    if counts.unmodelled:
        check_features("counts/unmodelled.{}.npy", counts.unmodelled, len(barcodes))

    lacking = ~np.isin(as_bytes(run.droplets["barcode"].tolist()), barcodes)
    refuse_rows(run.droplets, lacking, f"{_FOREIGN}: {{barcode}} is not among the counted barcodes")
    require(
        len(barcodes) == summary.n_barcodes,
        f"Its counts have {len(barcodes):,} barcodes; summary.json says {summary.n_barcodes:,}.",
    )
    rows = rows_among(barcodes, run.droplets["barcode"].to_numpy())
    for m in summary.fitted.modalities:
        require(m in counts.modalities, f"{_FOREIGN}: they have no {TRAITS[m].label} counts.")
        _check_measures(run, m, counts.modalities[m], rows)
    return counts


def _check_array(name: str, values: Array, length: int, low: int = 0, high: int = _LARGEST) -> None:
    """The kernels of a new fit index by these without looking."""
    is_sound = values.dtype.kind in "iu" and values.shape == (length,)
    require(
        is_sound and (not length or (values.min() >= low and values.max() <= high)),
        f"Its {name} has the wrong length, or values that cannot be.",
    )


def _check_starts(name: str, starts: Array, rows: int, items: int) -> None:
    _check_array(name, starts, rows + 1, high=items)
    is_sound = starts[0] == 0 and starts[-1] == items and (np.diff(starts) >= 0).all()
    require(is_sound, f"Its {name} does not fit the arrays beside it.")


def _check_sites(sites: Sites) -> None:
    size = sites.position.size
    _check_array("counts/sites.contig.npy", sites.contig, size, high=len(sites.contigs) - 1)
    for name in ("position", "ref", "alt"):
        _check_array(f"counts/sites.{name}.npy", getattr(sites, name), size)


def check_features(name: str, features: FeatureCounts, n_barcodes: int) -> None:
    """`name` is the file's, with `{}` for the array."""
    entries, values = features.feature.size, features.counts
    _check_starts(name.format("start"), features.start, n_barcodes, entries)
    _check_array(name.format("feature"), features.feature, entries, high=len(features.ids) - 1)
    layers = values.shape[1] if values.ndim == 2 else 0
    _check_array(name.format("counts"), values.ravel(), entries * layers)
    require(
        features.has_labels, "In counts/index.json, the features' names do not match their IDs."
    )


def _check_modality(
    m: Modality, modality_counts: ModalityCounts, n_barcodes: int, n_sites: int
) -> None:
    molecules, features, name = (
        modality_counts.molecules,
        modality_counts.features,
        f"counts/{m}.molecules.{{}}.npy",
    )
    size, calls = molecules.feature.size, molecules.site.size
    _check_starts(name.format("start"), molecules.start, n_barcodes, size)
    _check_starts(name.format("call_start"), molecules.call_start, size, calls)
    last_feature = len(features.ids) - 1 if features else _LARGEST
    _check_array(name.format("feature"), molecules.feature, size, UNNAMED, last_feature)
    _check_array(name.format("layer"), molecules.layer, size)
    _check_array(name.format("site"), molecules.site, calls, high=n_sites - 1)
    _check_array(name.format("allele"), molecules.allele, calls, high=OTHER)
    _check_array(name.format("quality"), molecules.quality, calls)
    for kind, rows in modality_counts.tallies().items():
        fits = rows.shape == (n_barcodes, *TALLIES[kind])
        _check_array(f"counts/{m}.{kind}.npy", rows.ravel(), rows.size if fits else -1)
    if features:
        check_features(f"counts/{m}.features.{{}}.npy", features, n_barcodes)


def _check_measures(run: Run, m: Modality, modality_counts: ModalityCounts, rows: I64) -> None:
    """The columns that were read off the counts, read off them again."""
    noun = TRAITS[m].features
    expected: dict[str, Any] = chromatin_measures(modality_counts, rows)
    total: Any = np.nan
    if modality_counts.total is not None:
        expected[f"n_{m}"] = modality_counts.total[rows]
        total = np.where(modality_counts.total[rows] > 0, modality_counts.total[rows], np.nan)
    if modality_counts.mitochondrial is not None:
        expected[f"mito_{m}"] = modality_counts.mitochondrial[rows] / total
    if features := modality_counts.features:
        molecules = features.as_molecules(features.counts.sum(axis=1, dtype=np.int32))
        inside = np.diff(starts_of(molecules)[features.start])
        expected[f"n_{noun}"] = np.diff(features.start)[rows]
        expected[f"share_in_{noun}"] = np.minimum(inside[rows] / total, 1)
    else:
        require(run.droplets[f"n_{noun}"].isna().all(), f"{_FOREIGN}: they have no {noun}.")
    for column, values in expected.items():
        cause = (
            f"{_FOREIGN}: {column} of {{barcode}} is {{{column}}}, but {{counted}} in the counts"
        )
        wrong = (run.droplets[column] - values).abs() > ROUNDING
        refuse_rows(run.droplets.assign(counted=values), wrong, cause)
    refuse_rows(
        run.droplets,
        run.droplets[f"n_{m}_informative"] > np.diff(modality_counts.molecules.start)[rows],
        f"{_FOREIGN}: {{barcode}} has more informative molecules than were counted",
    )
