"""Adding hashtags and antibodies to a run's counts, and giving each hashtag its sample."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, Bool, row_of_items, starts_of
from ambiscope.base.counts import Counts, FeatureCounts
from ambiscope.base.counts_file import take_features
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.surface import ANTIBODY_TYPE, HASHTAG_TYPE, SAMPLE, Surface, only_features
from ambiscope.base.user_files.barcodes import match_barcodes
from ambiscope.base.user_files.donors import some
from ambiscope.base.user_files.hashtag_table import (
    LIKE_HASHTAG,
    read_hashtag_table,
    tag_finder,
    unknown_tags,
)
from ambiscope.core.checks.overlap import like_cells
from ambiscope.core.checks.report import Report

_FEW_CELLS, _MOST_CELLS = 0.1, 0.8  # shares of the cells that have a count in such a file


def read_surface_files(inputs: Inputs, settings: Settings, report: Report) -> dict[Path, Counts]:
    found: dict[Path, Counts] = {}
    for path, kind in ((inputs.antibodies, ANTIBODY_TYPE), (inputs.hashtags, HASHTAG_TYPE)):
        if not path:
            continue
        from ambiscope.core.inputs.matrices.surface import read_surface  # which imports scipy

        with report.step():
            counts = read_surface(path, kind)
            features = counts.unmodelled
            assert features is not None
            if kind == ANTIBODY_TYPE and kind not in features.tags["feature_type"]:
                cause = f"None of its features is of the type {kind}."
                raise InputError("matrix_empty", path, cause, "Give the antibodies' counts.")
            if kind == HASHTAG_TYPE:
                chosen = _hashtags_of_file(features, inputs, settings)
                types = np.where(chosen, kind, features.tags["feature_type"]).tolist()
                features = replace(features, tags=features.tags | {"feature_type": tuple(types)})
                features = features if path in found else only_features(features, chosen)
            found[path] = replace(counts, unmodelled=features)
    return found


def _named(features: FeatureCounts, inputs: Inputs, settings: Settings) -> dict[int, str]:
    """The features that the user calls hashtags, with their samples."""
    find = tag_finder(features.ids, features.names)
    asked = [] if _are_off(settings) else settings.hashtag_names
    if unknown := [name for name in asked if find(name) is None]:
        raise unknown_tags(unknown, features.names, inputs.hashtags)
    named = {at: features.names[at] for name in asked if (at := find(name)) is not None}
    if inputs.hashtag_table:
        named |= read_hashtag_table(inputs.hashtag_table, features.ids, features.names)
    return named


def _are_off(settings: Settings) -> bool:
    return [name.lower() for name in settings.hashtag_names] == ["none"]


def _hashtags_of_file(features: FeatureCounts, inputs: Inputs, settings: Settings) -> Bool:
    types = np.array(features.tags["feature_type"])
    chosen = types == HASHTAG_TYPE
    chosen[list(_named(features, inputs, settings))] = True
    alike = np.array([bool(LIKE_HASHTAG.search(name)) for name in features.names])
    return np.asarray(
        next((c for c in (chosen, alike, types == ANTIBODY_TYPE) if c.any()), ~chosen)
    )


def with_surface(counts: Counts, files: dict[Path, Counts], report: Report) -> Counts:
    """A file's features replace those of the same IDs, and its hashtags all others."""
    for path, more in files.items():
        added = take_features(more.unmodelled, _rows_in(more, counts, path, report))
        assert added is not None
        if old := counts.unmodelled:
            kept = ~np.isin(old.ids, added.ids) & ~np.isin(old.names, added.names)
            if HASHTAG_TYPE in added.tags["feature_type"]:
                kept &= np.array(old.tags["feature_type"]) != HASHTAG_TYPE
            added = _side_by_side(only_features(old, kept), added)
        counts = replace(counts, unmodelled=added)
    return counts


def _rows_in(more: Counts, counts: Counts, path: Path, report: Report) -> I64:
    """For each of the run's barcodes, its row in `more`, or -1."""
    if more is counts:
        return np.arange(len(counts.barcodes))
    assert more.unmodelled is not None
    cell, rows = like_cells(counts), np.full(len(counts.barcodes), -1)
    found = match_barcodes(more.barcodes, counts.barcodes, cell)
    rows[found[found >= 0]] = np.flatnonzero(found >= 0)
    counted = np.append(np.diff(more.unmodelled.start) > 0, False)[rows]
    share = counted[cell].mean()
    seen = f"It has counts for {share:.0%} of the droplets that look like cells."
    remedy = (
        "Give the file of this library. With TotalSeq-B or CellPlex on 3' v3, "
        "its barcodes must be translated to those of the genes."
    )
    if counted[cell].sum() < _FEW_CELLS * min(cell.sum(), len(more.barcodes)):
        raise InputError("barcodes_unmatched", path, seen, remedy)
    if share < _MOST_CELLS:
        cause = "It lists only some of the cells, or is another library's."
        report.warn("surface_overlap", path, seen, cause, remedy)
    else:
        report.fine("surface_overlap", path, seen)
    return rows


def _side_by_side(left: FeatureCounts, right: FeatureCounts) -> FeatureCounts:
    order = np.argsort(
        np.concatenate([row_of_items(f.start) for f in (left, right)]), kind="stable"
    )
    tags = {
        tag: sum((f.tags.get(tag, ("",) * len(f.ids)) for f in (left, right)), ())
        for tag in left.tags | right.tags
    }
    return FeatureCounts(
        left.ids + right.ids,
        left.names + right.names,
        starts_of(np.diff(left.start) + np.diff(right.start)),
        np.concatenate([left.feature, right.feature + len(left.ids)])[order],
        np.concatenate([left.counts, right.counts])[order],
        tags=tags,
    )


def with_samples(counts: Counts, inputs: Inputs, settings: Settings, report: Report) -> Counts:
    """A hashtag that no table lists is a sample of its own name."""
    if not (features := counts.unmodelled):
        if inputs.hashtag_table or (settings.hashtag_names and not _are_off(settings)):
            raise unknown_tags(
                settings.hashtag_names or ["as the table has them"], (), inputs.hashtag_table
            )
        return counts
    samples = _named(features, inputs, settings)
    if not settings.hashtag_names:
        typed = np.flatnonzero(np.array(features.tags["feature_type"]) == HASHTAG_TYPE).tolist()
        samples = {at: features.names[at] for at in typed} | samples
    source = inputs.hashtags or inputs.matrix or inputs.counts
    text = tuple(
        "" if _are_off(settings) else samples.get(at, "") for at in range(len(features.ids))
    )
    counts = replace(counts, unmodelled=replace(features, tags=features.tags | {SAMPLE: text}))

    if hashtags := Surface.hashtags(counts):
        remedy = f"Name the hashtags in {option('hashtag_names')}."
        limits.within(len(hashtags.names), limits.SAMPLES, "hashtags", source, remedy)
        seen = f"Hashtags of {len(hashtags.names)} samples: {some(hashtags.names)}."
        report.fine("hashtags", source, seen)
    if antibodies := Surface.antibodies(counts):
        source, names = inputs.antibodies or inputs.matrix or inputs.counts, antibodies.names
        limits.within(len(names), limits.SURFACE_FEATURES, "antibodies", source, "Give fewer.")
        report.fine("antibodies", source, f"{len(names)} antibodies: {some(names)}.")
        if not (hashtags or _are_off(settings)) and (
            alike := [*filter(LIKE_HASHTAG.search, names)]
        ):
            seen = f"{some(alike)} are taken for antibodies, and name no samples."
            cause = "They are named like hashtags, but have the type of antibodies."
            remedy = f"List them in {option('hashtag_names')} or in {option('hashtag_table')}."
            report.warn("hashtags_unnamed", source, seen, cause, remedy)
    return counts
