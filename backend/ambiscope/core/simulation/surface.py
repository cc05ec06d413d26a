"""Hashtags and antibodies: what each cell carries, what sticks to it, and what floats."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ambiscope.base.arrays import F64, I64, Array
from ambiscope.base.counts import FeatureCounts
from ambiscope.base.surface import ANTIBODY_TYPE, HASHTAG_TYPE
from ambiscope.core.simulation.droplets import FIRST, NOBODY, SECOND, SimulatedDroplets
from ambiscope.core.simulation.scenario import Scenario

_TAG_SOUP, _ANTIBODY_SOUP = 10, 4  # the median feature's count in an empty droplet
_STRAY_PIECES = 0.2  # of stained cells, for each droplet
_MARKER, _MARKERS_ON = 25, 0.25  # an antibody's count over its soup, in this share of the types
_AGGREGATE = 100  # times the soup

# A feature's counts, as its own and its ambient ones.
_Column = tuple[I64, I64]


@dataclass(frozen=True)
class SimulatedSurface:
    features: FeatureCounts
    truth: dict[str, Array]  # columns of the droplets' truth


def make_surface(
    scenario: Scenario, droplets: SimulatedDroplets, key: int
) -> SimulatedSurface | None:
    if not (scenario.hashtags or scenario.antibodies):
        return None
    for_cells, for_tags, for_antibodies = np.random.default_rng([key, 2**32]).spawn(3)
    is_cell = droplets.donor != NOBODY
    size = is_cell * for_cells.lognormal(0, 0.5, is_cell.shape)
    # Free molecules fill the droplet, and more stick to its cells.
    soup = for_cells.lognormal(0, 0.25, len(size)) * (1 + size.sum(axis=1) / 4)
    truth: dict[str, Array] = {}
    tags = [f"HTO{k + 1}" for k in range(scenario.hashtags)]
    antibodies = [f"CD{g + 1}" for g in range(scenario.antibodies)]
    columns = []
    if tags:
        sample = _samples(scenario, for_tags, droplets.donor)
        names = np.array([*tags, None], object)
        truth |= {"sample": names[sample[:, FIRST]], "sample2": names[sample[:, SECOND]]}
        stain = size * for_tags.lognormal(0, 0.5, size.shape)
        stain *= for_tags.random(size.shape) >= scenario.unstained
        works = (sample < scenario.hashtags - scenario.failed_tags) & (stain > 0)
        truth["stained"] = works[:, FIRST]
        columns += [_column(*each) for each in _tags(scenario, for_tags, sample, stain, soup)]
    if antibodies:
        truth["aggregate"] = is_cell[:, FIRST] & (
            for_antibodies.random(len(size)) < scenario.aggregates
        )
        totals = np.zeros((2, len(size)))
        for each in _antibodies(scenario, for_antibodies, droplets, size, soup, truth["aggregate"]):
            totals += each
            columns.append(_column(*each))
        truth["rho_adt"] = totals[1] / np.where(totals.any(axis=0), totals.sum(axis=0), np.nan)
    matrix, ids = sparse.vstack(columns).T.tocsr(), (*tags, *antibodies)
    types = (HASHTAG_TYPE,) * len(tags) + (ANTIBODY_TYPE,) * len(antibodies)
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data[:, None]
    return SimulatedSurface(FeatureCounts(ids, ids, *arrays, tags={"feature_type": types}), truth)


def _column(own: I64, ambient: I64) -> sparse.csr_array:
    return sparse.csr_array((own + ambient).astype(np.int32)[None])


def _samples(scenario: Scenario, rng: Generator, donor: Array) -> I64:
    """The tags are dealt out in turn. So a donor may have several, or several donors share one."""
    n_tags = np.maximum(-((donor - scenario.hashtags) // scenario.donors), 1)
    sample = (donor + scenario.donors * rng.integers(n_tags)) % scenario.hashtags
    return np.where(donor == NOBODY, NOBODY, sample)


def _counts(rng: Generator, mean: F64) -> I64:
    return rng.poisson(mean * rng.gamma(25, 1 / 25, len(mean)))


def _tags(
    scenario: Scenario, rng: Generator, sample: I64, stain: F64, soup: F64
) -> Iterator[_Column]:
    piece = rng.choice(sample[sample != NOBODY], len(soup))
    piece_size = (rng.random(len(soup)) < _STRAY_PIECES) * rng.beta(0.7, 12, len(soup))
    for tag in range(scenario.hashtags):
        level, signal = rng.lognormal(np.log([_TAG_SOUP, _TAG_SOUP * scenario.tag_signal]), 0.4)
        signal *= tag < scenario.hashtags - scenario.failed_tags
        own = signal * (stain * (sample == tag)).sum(axis=1)
        yield rng.poisson(own), _counts(rng, level * soup + signal * piece_size * (piece == tag))


def _antibodies(
    scenario: Scenario,
    rng: Generator,
    droplets: SimulatedDroplets,
    size: F64,
    soup: F64,
    aggregate: Array,
) -> Iterator[_Column]:
    for _ in range(scenario.antibodies):
        level, types = _ANTIBODY_SOUP * rng.lognormal(0, 0.8), scenario.cell_types
        marker = (rng.random(types) < _MARKERS_ON) * rng.lognormal(np.log(_MARKER), 0.7, types)
        own = marker[droplets.cell_type % types] * size * rng.gamma(6, 1 / 6, size.shape)
        yield (
            rng.poisson(level * (own.sum(axis=1) + _AGGREGATE * aggregate)),
            _counts(rng, level * soup),
        )
