"""One call from hashtags and all other sources: each droplet's class, donors and samples."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Bool
from ambiscope.base.columns import TAGGED_POSTERIOR
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, SINGLET, Hypotheses, Identities
from ambiscope.core.model.surface.ladder import blocks, shares
from ambiscope.core.model.surface.staining import Staining


@dataclass(frozen=True)
class TaggedIdentities(Identities):
    @property
    def tested_doublets(self) -> bool:
        return True

    @cached_property
    def singlet_donor(self) -> I32:
        donor, single = self.best_cells[:, 0], self.hypotheses.classes == SINGLET
        sure = (self.posterior * single).max(axis=1) > TAGGED_POSTERIOR
        return np.where(sure & (donor < self.hypotheses.n_named), donor, np.int32(-1))


@dataclass(frozen=True)
class _Others:
    """What the sources other than hashtags say, of every donor and pair."""

    found: Identities
    scores: F32  # [droplet, donor], from the alleles' screen

    def _spread(self, rows: slice, kind: int, place: I32, weights: F64) -> F64:
        """The fitted identities of a class, and the rest of its posterior by `weights`."""
        fits = self.found.hypotheses
        listed = (fits.classes[rows] == kind) & np.isfinite(fits.log_likelihood[rows])
        at, table = (np.nonzero(listed)[0], place[listed]), np.zeros(weights.shape)
        table[at], weights[at] = self.found.posterior[rows][listed], 0
        rest = np.maximum(self.found.p_class[rows, kind] - table.sum(axis=1), 0)
        return np.asarray(table + rest[:, None] * shares(weights))

    def _by_screen(self, rows: slice, power: float) -> F64:
        scores = self.scores[rows].astype(np.float64)
        weights = np.exp(power * (scores - scores.max(axis=1, keepdims=True)))
        return np.asarray(weights * np.append(self.found.cell_share[:-1], 0))

    def singlets(self, rows: slice) -> F64:
        """[droplet, donor]"""
        donor = self.found.hypotheses.donors[rows, :, 0]
        return self._spread(rows, SINGLET, donor, self._by_screen(rows, 1))

    def doublets(self, rows: slice) -> F64:
        """[droplet, donor, the same or a later donor]"""
        donors, root = self.found.hypotheses.donors[rows], self._by_screen(rows, 0.5)
        pairs = np.triu(root[:, :, None] * root[:, None], 1)
        place = donors.min(axis=2) * root.shape[1] + donors.max(axis=2)
        return self._spread(rows, DOUBLET, place, pairs.reshape(len(root), -1)).reshape(pairs.shape)


@dataclass(frozen=True)
class _Pairing:
    cells: F64  # [donor, each tag | unstained]

    @classmethod
    def of(cls, donors: F64, tags: F64, weights: F64, start: F64) -> Self:
        """Equation 48, by EM. Rows are singlets: their donors' posteriors and tags' likelihoods."""
        found = cls(np.outer(np.ones(donors.shape[1]), start))
        for _ in range(params.MOST_STEPS):
            total = (donors @ found.chances * tags).sum(axis=1) + 1e-300
            found = cls(found.chances * ((donors.T * (weights / total)) @ tags))
        return found

    @cached_property
    def chances(self) -> F64:
        """Pairings of a cell or two are pooled over the donors, or each would vouch for itself."""
        cells, few = self.cells, range(params.LEAST_DONOR_CELLS)
        by_chance = cells * np.exp(-cells) * sum(cells**n / math.factorial(n) for n in few)
        of_donor, usual = (
            cells.sum(axis=1, keepdims=True),
            shares(cells.sum(axis=0) + params.LEAST_ODDS),
        )
        loose = (by_chance.sum(axis=0) + usual / 2) * of_donor / (of_donor.sum() + 1)
        return shares(np.maximum(cells - by_chance, 0) + loose + np.exp(-of_donor) * usual)

    def samples(self, all_stained: bool) -> F64:
        """Equation 49, as [donor, tag | unstained, sample | none]: whose cell it then is."""
        cells, stained = self.cells, self.cells[:, :-1]
        largest = np.minimum(cells.max(axis=1, keepdims=True), stained.max(axis=0))
        real = stained >= np.maximum(params.NOTABLE_SHARE * largest, params.LEAST_DONOR_CELLS - 0.5)
        real[-1] = True  # anyone's cells, whose alleles say nothing of their sample
        own = stained * real
        odds = (cells.sum(axis=1) - own.sum(axis=1)) / (own.sum(axis=1) + 1e-9)
        # Where a tag failed, a donor's unstained cells may be a sample of their own.
        usual = 1.0
        if not all_stained and (tagged := real[:-1].any(axis=1)).any():
            usual = min(2 * np.quantile(odds[:-1][tagged], 1 / 4) + params.OUTLIER_SHARE, 1)
        guess = shares(own) * np.minimum(usual / (odds + 1e-9), 1)[:, None]
        guess *= guess >= params.CALL_POSTERIOR
        guess[-1] = 0
        guess = np.column_stack([guess, 1 - guess.sum(axis=1)])
        as_tagged = np.pad(real, ((0, 0), (0, 1)))[..., None]
        return np.where(as_tagged, np.eye(cells.shape[1]), guess[:, None])


@dataclass(frozen=True)
class Samples:
    """Per tested droplet. A sample is a column of the tags' counts, or -1."""

    identities: TaggedIdentities
    singlet: I64  # its likeliest sample, if it is one cell
    p_singlet: F64  # that it is one cell, and of that sample
    doublet: I64  # [droplet, 2]: its likeliest samples, if it is two
    hidden: float  # the odds that a singlet is two like cells of one donor and one sample

    @classmethod
    def of(
        cls,
        staining: Staining,
        counts: I32,
        alone: tuple[F64, F64],
        found: Identities,
        scores: F32 | None,
    ) -> Self:
        """`alone` is the staining's of `counts`, and `found` is from all other sources."""
        (singles, by_tags), two = alone, found.two_cells
        others = _Others(
            found, np.zeros((len(counts), 1), "f4") if scores is None else scores.sum(axis=1)
        )
        weights = found.p_class[:, SINGLET] * (1 - by_tags[:, -1])
        start = weights @ shares(by_tags[:, :-1])
        pairing = _Pairing.of(others.singlets(slice(None)), singles, weights, start)
        chances, samples = pairing.chances, pairing.samples(bool(staining.tags.all()))

        odds, odds_before = _odds_of_two(found, by_tags, staining)
        like_one = np.maximum(np.exp(two.log_ratio) * (1 - two.visible), 1 - two.visible_share)
        prior = (
            np.full(len(counts), odds_before) if found.doublet_odds is None else found.doublet_odds
        )
        doublets = (1 - found.p_class[:, EMPTY]) * by_tags[:, -1]
        at_depth = odds * _borne_out(prior / odds_before, doublets)
        unseen, revised = at_depth * like_one, at_depth / (prior + 1e-300)
        width, parts = max(chances.shape), []
        for rows in blocks(len(counts), width):
            one = others.singlets(rows)
            twins = one * found.cell_share * unseen[rows, None]
            before = one, others.doublets(rows) * revised[rows, None, None], twins
            each = staining.likelihoods(counts[rows])
            parts.append(_joined(found, rows, before, each, chances, samples))
        donors, posterior, p_class, by_sample, pair = map(np.concatenate, zip(*parts, strict=True))

        fits, more = found.hypotheses, ((0, 0), (0, 2))
        log_likelihood = np.pad(fits.log_likelihood, more, constant_values=-np.inf)
        fits = Hypotheses(
            donors, log_likelihood, np.ones(posterior.shape), fits.n_named, fits.n_listed, fits.rest
        )
        alike = ((found.cell_share[:, None] * chances) ** 2).sum() * (1 - two.visible_share)
        return cls(
            TaggedIdentities(fits, posterior, p_class, found.cell_share, two),
            by_sample[:, :-1].argmax(axis=1),
            by_sample[:, :-1].max(axis=1),
            np.where(pair < counts.shape[1], pair, -1),
            float(odds * alike),
        )


def _odds_of_two(found: Identities, by_tags: F64, staining: Staining) -> tuple[float, float]:
    """Equation 50: the odds of two cells, and those that the other sources went by."""
    cell = 1 - found.p_class[:, EMPTY]
    doublets = found.p_mixed.sum() + params.PSEUDO_COUNT
    singlets = found.p_class[:, SINGLET].sum() * found.two_donors
    singlets += params.PSEUDO_COUNT / found.two_cells.odds
    stained = cell @ by_tags[:, :-2].sum(axis=1) * staining.two_tags
    return min((doublets + cell @ by_tags[:, -1]) / (singlets + stained), 1), doublets / singlets


def _borne_out(by_depth: F64, doublets: F64) -> F64:
    """Depth's likelihood ratio for two cells, as far as these `doublets` of two tags show it.

    The other sources expect every doublet to be deep. Only a share of them need be.
    """
    deep = 1 / 2
    for _ in range(params.MOST_STEPS):
        found = doublets @ (deep * by_depth / (deep * by_depth + 1 - deep))
        deep = (found + 1) / (doublets.sum() + 2)
    return np.asarray(deep * by_depth + 1 - deep)


def _joined(
    found: Identities,
    rows: slice,
    before: tuple[F64, F64, F64],
    likelihoods: tuple[F64, F64],
    chances: F64,
    samples: F64,
) -> tuple[I32, F64, F64, F64, I64]:
    """Equation 51: identities with their posteriors, classes, singlets' and doublets' samples.

    `before` weighs singlets, doublets, and one donor's two cells that had passed for a singlet.
    """
    (one, two, twins), (singles, pairs) = before, likelihoods
    each, tags, donors = np.arange(len(one)), *map(np.arange, chances.shape[::-1])
    different = np.pad(pairs, ((0, 0), (0, 1), (0, 1)))
    # A second cell that is unstained, or has the first's tag, does not show.
    both = different.copy()
    both[:, tags, tags] = both[:, -1] = both[:, :, -1] = singles

    by_sample = (one @ (chances[..., None] * samples).reshape(len(donors), -1)).reshape(both.shape)
    by_sample = (singles[:, None] @ by_sample)[:, 0]
    one, two = one * (singles @ chances.T), two * (chances @ both @ chances.T)
    twins = twins * (chances @ different * chances).sum(axis=2)
    two[:, donors, donors] += twins
    # Debris carries tags too, so they do not say whether there is a cell.
    p_empty, sums = found.p_class[rows, EMPTY], np.array([one.sum(axis=1), two.sum(axis=(1, 2))])
    scale = (1 - p_empty) / (sums.sum(axis=0) + 1e-300)

    first, second = np.divmod(two.reshape(len(two), -1).argmax(axis=1), len(donors))
    only_tags = 2 * twins[each, first] * (first == second) > two[each, first, second]
    table = np.where(only_tags[:, None, None], different, both)
    table *= chances[first, :, None] * chances[second, None]
    tagged = np.divmod(table.reshape(len(two), -1).argmax(axis=1), len(tags))
    pair = samples.argmax(axis=2)[np.array([first, second]), np.array(tagged)].T

    best = np.array([[one.argmax(axis=1), np.full(len(one), -1)], [first, second]], np.int32)
    listed, kept = _with_best(found.hypotheses, rows, best.transpose(2, 0, 1))
    low, high = listed.min(axis=2), listed.max(axis=2)
    posterior = np.where(low < 0, one[each[:, None], high], two[each[:, None], low, high])
    posterior *= kept * scale[:, None]
    posterior[:, 0] = p_empty
    return listed, posterior, np.vstack([p_empty, sums * scale]).T, by_sample * scale[:, None], pair


def _with_best(fits: Hypotheses, rows: slice, best: I32) -> tuple[I32, Bool]:
    """The identities that were fitted, then the `best` singlet and doublet; and which count."""
    donors, fitted = fits.donors[rows], np.isfinite(fits.log_likelihood[rows])
    same = (np.sort(donors)[:, None] == np.sort(best)[:, :, None]).all(axis=3)
    is_new = ~(same & fitted[:, None]).any(axis=2)
    return np.hstack([donors, best]), np.hstack([fitted, is_new])
