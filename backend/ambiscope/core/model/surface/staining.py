"""How a run's hashtags stained, learned from their counts alone."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, U8, Bool
from ambiscope.core.jit import float_kernel
from ambiscope.core.model import params
from ambiscope.core.model.empties import typical_depth
from ambiscope.core.model.surface.ladder import Ladder, blocks, shares, smoother

NO_TAG, ONE_TAG, TWO_TAGS = range(3)


@dataclass(frozen=True)
class Staining:
    ladder: Ladder
    classes: F64  # [NO_TAG | ONE_TAG | TWO_TAGS, size]: shares of the droplets
    tags: F64  # shares of the stained cells; 0 for a tag that stained none
    amounts: F64  # [tag, size, step]: of the tag on its own cells
    strays: F64  # per tag: the chance that a droplet holds a piece of one of its cells
    fractions: F64  # shares of the pieces that are over a half of a cell, over a quarter, and so on

    @classmethod
    def of(cls, counts: I32) -> Self:
        """`counts` is [droplet, tag], in an order that their names have no part in."""
        rows, weights = _sampled(counts.sum(axis=1))
        found = cls._first_guess(counts, rows, weights)
        bins = found.ladder.bins(counts[rows])
        for round_ in range(params.MOST_ROUNDS):
            for step in range(4):  # the soup's tables take longest to make, and change least
                found = found._improved(bins, weights, not step)
            if 2 * round_ >= params.MOST_ROUNDS and round_ + 1 < params.MOST_ROUNDS:
                found = replace(found, tags=shares(found.tags * found._stands_out(weights.sum())))
        return found

    @classmethod
    def _first_guess(cls, every: I32, rows: I64, weights: F64) -> Self:
        """A tag's soup is seen where another tag leads, however many cells its sample has."""
        counts = every[rows]
        soup = np.ones(counts.shape[1])
        for _ in range(2):
            leads = (counts / np.sqrt(soup)).argmax(axis=1)[:, None] == np.arange(len(soup))
            others = ~leads | ((~leads).sum(axis=0) < params.PSEUDO_COUNT)
            soup = np.array([np.median(x[at]) for x, at in zip(counts.T, others.T, strict=True)])
            soup += 0.5
        size = ((counts * others).sum(axis=1) + 1) / (others @ soup + 1)
        least, most = np.quantile(size, [params.OUTLIER_SHARE, 1 - params.OUTLIER_SHARE])
        ladder = Ladder.of(every, soup, min(least, 0.5) / 3, max(most, 2) * 4)

        ambient = np.outer(size, soup)
        spread = np.sqrt(ambient + params.SOUP_VARIATION * ambient**2)
        beyond = (counts - ambient) / spread
        stained = (beyond > params.SIGNIFICANT_Z) & (beyond == beyond.max(axis=1, keepdims=True))
        excess = np.maximum(counts - ambient, 1)
        # Among empty droplets, pieces of cells can outnumber the cells, but they hold little.
        bare = _among_empties(1 - np.average(stained.any(axis=1), weights=weights))
        cells = weights[:, None] * stained * _share_of_a_cell(excess, stained) ** bare
        log_own, steps, seen = np.log(ladder.own), np.arange(params.OWN_STEPS), np.log(excess)
        amounts = np.array(
            [
                np.bincount(np.interp(x, own, steps).round().astype(int), n, len(steps))
                for x, own, n in zip(seen.T, log_own, cells.T, strict=True)
            ]
        )
        amounts = shares((shares(amounts)[:, None] @ smoother(log_own)) + 1 / len(steps) ** 2)
        nearest = np.abs(np.log(size[:, None] / ladder.sizes)).argmin(axis=1)
        sizes = [np.bincount(nearest, n, len(ladder.sizes)) for n in (weights, cells.sum(axis=1))]
        classes = np.array([sizes[0] - sizes[1], sizes[1], params.USUAL_DOUBLETS * sizes[1]])
        classes = (classes + params.OUTLIER_SHARE) @ smoother(np.log(ladder.sizes))
        tags = shares(cells.sum(axis=0) + 0.5)
        amounts = amounts.repeat(len(ladder.sizes), axis=1)
        strays, fractions = params.USUAL_DOUBLETS * tags, shares(np.ones(params.PIECE_STEPS))
        return cls(ladder, classes / classes.sum(), tags, amounts, strays, fractions)

    @cached_property
    def _usual_amounts(self) -> F64:
        """[tag, step]"""
        return np.asarray(shares(self.classes[ONE_TAG]) @ self.amounts)

    @cached_property
    def _pieces(self) -> F64:
        """[tag, fraction, step]: the chance that a droplet holds such a piece."""
        cut = (np.arange(params.PIECE_STEPS)[:, None] + 0.5) * np.log(2)
        each = zip(np.log(self.ladder.own), self._usual_amounts, strict=True)
        pieces = np.array([np.interp(x + cut, x, cells, right=0) for x, cells in each])
        pieces = (pieces + params.LEAST_ODDS) * self.fractions[:, None]
        return np.asarray(pieces * (self.strays / pieces.sum(axis=(1, 2)))[:, None, None])

    @cached_property
    def _parts(self) -> tuple[F64, F64, F64]:
        """Equation 46, as [tag, size, bin]: soup alone, with a stray piece, and with a cell."""
        table = self.ladder.likelihood
        return (
            (1 - self.strays[:, None, None]) * table[:, :, 0],
            (self._pieces.sum(axis=1)[:, None, None] @ table[:, :, 1:])[:, :, 0],
            (self.amounts[:, :, None] @ table[:, :, 1:])[:, :, 0],
        )

    @cached_property
    def _densities(self) -> tuple[F64, F64]:
        """[tag, size, bin]: without a cell of the tag, and with one."""
        pure, stray, stained = self._parts
        return pure + stray + params.LEAST_ODDS, stained + params.LEAST_ODDS

    @cached_property
    def _tables(self) -> tuple[F64, F64]:
        """[tag, bin, size]: the log of the first density, and the second over the first."""
        without, stained = (each.swapaxes(1, 2) for each in self._densities)
        return np.ascontiguousarray(np.log(without)), np.ascontiguousarray(stained / without)

    @property
    def two_tags(self) -> float:
        """The chance that two stained cells have different tags."""
        return float(self.tags.sum() - self.tags @ self.tags)

    def _improved(self, bins: U8, weights: F64, with_soup: bool) -> Self:
        """One step of EM."""
        (pure, stray, _), (without, stained) = self._parts, self._densities
        prior = self.classes * [[1], [1], [1 / (self.two_tags + 1e-300)]]
        prior[TWO_TAGS] *= self.two_tags > 0
        # Where most droplets have no tag, they are empty and show the soup. Where few have none,
        # they may be a large sample's weakest cells, which would raise its own tag's soup.
        bare = _among_empties(self.classes[NO_TAG].sum())
        # So may a weak cell of another tag, and only a well-stained one is surely none of them.
        clear = np.minimum(2 * np.cumsum(shares(self.classes[ONE_TAG]) @ stained, axis=1), 1) ** 2
        classes, *tables = _expected(bins, weights, *self._tables, prior, self.tags, clear, bare)
        others, own = (np.maximum(table, 0).swapaxes(1, 2) for table in tables)

        ladder, cells = self.ladder, own.sum(axis=(1, 2))
        seen = self.amounts * (ladder.likelihood[:, :, 1:] @ (own / stained)[..., None])[..., 0]
        seen *= self._plainly_cells()[:, None] ** bare
        seen = smoother(np.log(ladder.sizes)).T @ seen @ smoother(np.log(ladder.own))
        usual = shares(seen.sum(axis=1, keepdims=True) + 1 / params.OWN_STEPS)
        classes += params.OUTLIER_SHARE
        pieces, droplets = (others * stray / without).sum(axis=(1, 2)), others.sum(axis=(1, 2))
        # Each tag's rate leans towards what its share of the cells would give.
        expected = self.tags * pieces.sum() / (droplets @ self.tags + 1) + params.LEAST_ODDS
        strays = expected * (pieces + params.PSEUDO_COUNT)
        strays /= expected * droplets + params.PSEUDO_COUNT
        return type(self)(
            ladder.refitted(others * pure / without) if with_soup else ladder,
            classes / classes.sum(),
            shares((cells + 0.5) * (self.tags > 0)),
            shares(seen + params.PSEUDO_COUNT * usual),
            np.minimum(strays, 0.5),
            # Among cells alone, a large piece cannot be told from a second cell.
            self._refitted_fractions(others, 2 * bare),
        )

    def _plainly_cells(self) -> F64:
        """[tag, step]: how far a droplet with that amount shows what cells are like.

        Where pieces outnumber the cells, whatever their own shape does not fit would otherwise
        grow into a population of weak cells.
        """
        untagged, tagged, _ = self.classes.sum(axis=1)
        cells = tagged * self.tags[:, None] * self._usual_amounts + 1e-300
        pieces = untagged * self._pieces.sum(axis=1)
        excess = max(1 - cells.sum() / pieces.sum(), 0)
        return np.asarray(np.minimum(2 * cells / (cells + pieces), 1) ** excess)

    def _refitted_fractions(self, others: F64, steps: float) -> F64:
        """So many steps of EM at once. `others` is [tag, size, bin], as from `_expected`."""
        table, without = self.ladder.likelihood[:, :, 1:], self._densities[0]
        by_step = (table @ (others / without)[..., None]).sum(axis=(1, 3))
        found = np.einsum("kfl,kl->f", self._pieces, by_step)
        expected = others.sum(axis=(1, 2)) @ self._pieces.sum(axis=2)
        fractions = self.fractions * ((found + 1) / (expected + 1)) ** steps
        # Cells break into more small pieces than large. Large ones alone would be weak cells.
        fractions[3::-1] = np.minimum.accumulate(fractions[3::-1])
        return shares(fractions)

    def _stands_out(self, n_droplets: float) -> Bool:
        """A tag that only varies like soup would be given the cells that have no other."""
        pure, sizes = self.ladder.likelihood[:, :, 0], shares(self.classes[ONE_TAG])
        beyond = np.cumsum(pure, axis=2) - pure > (1 + params.INTERVAL) / 2
        clear = (self._densities[1] * beyond).sum(axis=2) @ sizes
        strong = self.ladder.own > np.maximum(2 * self.background, 1)[:, None]
        most = np.maximum(clear, (self._usual_amounts * strong).sum(axis=1)) > 0.5
        cells = self.tags * (self.classes.sum(axis=1) @ range(3)) * n_droplets
        return np.asarray(most & (cells >= params.LEAST_DONOR_CELLS))

    @property
    def background(self) -> F64:
        """Per tag, its mean ambient count in a droplet with one stained cell."""
        return self.ladder.ambient @ shares(self.classes[ONE_TAG])

    @property
    def signal(self) -> F64:
        """Per tag, the geometric mean of its amount on its own cells."""
        return np.asarray(np.exp((self._usual_amounts * np.log(self.ladder.own)).sum(axis=1)))

    def likelihoods(self, counts: I32) -> tuple[F64, F64]:
        """Equation 47: of one cell, as [droplet, each tag | unstained], and of two tags, as
        [droplet, tag, tag]. A droplet with no count at all is taken for unstained."""
        (log_without, ratio), sizes = self._tables, shares(self.classes)
        places = np.arange(counts.shape[1]), self.ladder.bins(counts)
        log = log_without[places].sum(axis=1)
        base = np.exp(log - log.max(axis=1, keepdims=True))
        ratio = ratio[places] * np.outer(counts.any(axis=1), self.tags > 0)[..., None]
        stained = (ratio @ (base * sizes[ONE_TAG])[..., None])[..., 0]
        pairs = ratio * (base * sizes[TWO_TAGS])[:, None] @ ratio.swapaxes(1, 2)
        return np.column_stack([stained, base @ sizes[NO_TAG]]), pairs * ~np.eye(
            len(self.tags), dtype=bool
        )

    def alone(self, counts: I32) -> tuple[F64, F64]:
        """The likelihoods of one cell; and the posterior of [each tag | no tag | two tags]."""
        none, one, two = self.classes.sum(axis=1)
        singles, pairs = np.empty((len(counts), len(self.tags) + 1)), np.empty(len(counts))
        for rows in blocks(len(counts), len(self.tags)):
            singles[rows], each = self.likelihoods(counts[rows])
            pairs[rows] = each @ self.tags @ self.tags * two / (self.two_tags + 1e-300)
        return singles, shares(np.column_stack([singles * np.append(one * self.tags, none), pairs]))


def _among_empties(untagged: float) -> float:
    """From 0 to 1: how surely this share of droplets with no tag are empty, and not weak cells."""
    return float(np.interp(untagged, [params.LARGE_SHARE, 1 / 2], [0, 1]))


def _share_of_a_cell(excess: F64, stained: Bool) -> F64:
    """[droplet, tag]: the count beyond the soup over that of the tag's typical cell, up to 1."""
    typical = np.ones(excess.shape[1])
    for tag in np.flatnonzero(stained.any(axis=0)):
        seen = excess[stained[:, tag], tag]
        # One aggregate can hold more molecules than all the cells.
        most = np.quantile(seen, 1 - params.OUTLIER_SHARE, method="lower")
        typical[tag] = typical_depth(np.minimum(seen, most))
    return np.asarray(np.minimum(excess / typical, 1))


def _sampled(depth: I32) -> tuple[I64, F64]:
    """Rows and their weights. Deep ones are taken more often, or empty ones would prevail."""
    order = np.argsort(depth, kind="stable")
    root = np.sqrt(depth[order] + 1.0)
    chance = np.minimum(root * 4 * params.MOST_DROPLETS / root.sum(), 1)
    if len(depth) <= 4 * params.MOST_DROPLETS:
        chance[:] = 1
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return order[taken], 1 / chance[taken]


@float_kernel
def _expected(
    bins: U8,
    weights: F64,
    log_without: F64,
    ratio: F64,
    prior: F64,
    tags: F64,
    clear: F64,
    bare: float,
) -> tuple[F64, F64, F64]:
    """Droplets by [class, size]; and by [tag, bin, size], without a cell of the tag and with one.

    The pairs of a tag add up to its ratio times the sum of the others', so none is listed.
    In the second table, a cell of another tag counts as that tag's `clear` at its bin, and a
    droplet with no tag as `bare`. In the third, a droplet with two tags counts as `bare`, or the
    pieces on a large sample's cells would pass for weak cells of the small samples.
    """
    n_tags, _, n_sizes = ratio.shape
    classes, others, own = np.zeros(prior.shape), np.zeros(ratio.shape), np.zeros(ratio.shape)
    base, sure = np.zeros(n_sizes), np.zeros(n_sizes)
    one, two = np.zeros(n_sizes), np.zeros(n_sizes)
    for d in range(len(bins)):
        for s in range(n_sizes):
            base[s] = one[s] = two[s] = sure[s] = 0
        for k in range(n_tags):
            b = bins[d, k]
            for s in range(n_sizes):
                base[s] += log_without[k, b, s]
                two[s] += 2 * one[s] * tags[k] * ratio[k, b, s]
                one[s] += tags[k] * ratio[k, b, s]
                sure[s] += tags[k] * ratio[k, b, s] * clear[k, b]
        top, total = base[0], 0.0
        for s in range(n_sizes):
            top = max(top, base[s])
        for s in range(n_sizes):
            base[s] = math.exp(base[s] - top)
            total += base[s] * (prior[0, s] + prior[1, s] * one[s] + prior[2, s] * two[s])
        for s in range(n_sizes):
            base[s] *= weights[d] / total
            classes[0, s] += base[s] * prior[0, s]
            classes[1, s] += base[s] * prior[1, s] * one[s]
            classes[2, s] += base[s] * prior[2, s] * two[s]
        for k in range(n_tags):
            b = bins[d, k]
            for s in range(n_sizes):
                mine = tags[k] * ratio[k, b, s]
                rest, second = sure[s] - mine * clear[k, b], 2 * (one[s] - mine)
                others[k, b, s] += base[s] * (bare * prior[0, s] + prior[1, s] * rest)
                own[k, b, s] += base[s] * mine * (prior[1, s] + bare * prior[2, s] * second)
    return classes, others, own
