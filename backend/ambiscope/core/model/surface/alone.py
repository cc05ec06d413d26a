"""Which droplets hold cells, in a run that has only hashtags or antibodies."""

import numpy as np

from ambiscope.base.arrays import I64, Bool
from ambiscope.base.counts import Counts
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.surface import Surface
from ambiscope.core.model import params
from ambiscope.core.model.empties import DropletChoice, typical_depth
from ambiscope.core.model.surface.soup import AntibodySoup


def surface_droplets(
    counts: Counts, listed: Bool | None, min_molecules: int | None
) -> DropletChoice:
    """An empty droplet has as many antibodies as a small cell, so depth alone cannot tell."""
    antibodies, hashtags = Surface.antibodies(counts), Surface.hashtags(counts)
    depth = np.zeros(len(counts.barcodes))
    if surface := antibodies or hashtags:
        depth += surface.totals()
    deep = depth >= (min_molecules or min(params.FEW, typical_depth(depth) / params.FEW))
    if not min_molecules and (~deep).mean() < params.LARGE_SHARE:
        deep[:] = True  # they are poor cells, in a file of cells
    if antibodies and not min_molecules:
        deep[_empty_by_profile(antibodies, np.flatnonzero(deep & (depth > 0)))] = False
    tested = deep if listed is None else listed
    if not depth[tested].any():
        cause = "None of the droplets to be tested has a count of a hashtag or an antibody."
        remedy = f"Check {option('hashtag_names')}, {option('barcodes')} and "
        raise InputError("no_droplets", None, cause, f"{remedy}{option('min_molecules')}.")
    rows = np.flatnonzero(tested)
    rows = rows[np.argsort(depth[rows], kind="stable")]
    empty = np.flatnonzero(~deep & ~tested & (depth > 0))
    return DropletChoice(rows, empty, np.zeros(len(rows), np.bool_), True, {}, depth)


def _empty_by_profile(antibodies: Surface, rows: I64) -> I64:
    """Those like the shallowest, if they are many and far shallower than the rest."""
    depth = antibodies.totals()[rows]
    if len(rows) < 2 * params.FEW:
        return rows[:0]
    like = AntibodySoup.of(antibodies, rows, depth <= np.quantile(depth, 1 / 4)).like
    if like.mean() < 1 / 3:
        return rows[:0]
    empty = like | (depth < 2 * typical_depth(depth[like]))
    if empty.all() or np.median(depth[~like]) < 2 * np.median(depth[like]):
        return rows[:0]
    return rows[empty]
