"""Sorting droplets into people whose genotypes are unknown: groups are split, tried and joined."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, I64, row_of_items, take_rows
from ambiscope.core.model import params
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.genotypes.prior import hardy_weinberg
from ambiscope.core.model.genotypes.propagation import Entries, Mixture, Sorting


@dataclass(frozen=True)
class Partition:
    people: list[I64]  # each new person's droplets
    level: float  # their rho

    @classmethod
    def of(cls, found: BaseCalls, pool: DonorPool, droplets: I64, expected: int) -> Self:
        """Of these `droplets`, beside the pool's named donors."""
        entries, sites, frequency = _entries(found, pool, droplets)
        prior = np.column_stack(hardy_weinberg(frequency, pool.prior.outbred))
        known, people, rng = pool.fraction[sites, :-1], list[I64](), np.random.default_rng(0)
        # Two people pass for one with much soup, so a high start keeps them together. But with
        # nobody named the soup is unknown, and a start far below it would make groups of noise.
        own = 1 - params.USUAL_RHO if pool.n_named else 0.5
        weights = np.ones((len(droplets), 1), np.float32)
        for _ in range(params.MOST_ROUNDS):
            mixture, before = Mixture(entries, len(weights), known, pool.prior.outbred), weights
            unfound = (expected or 2 * params.SHORTLIST) - len(people) - weights.shape[1] + 1
            weights = _dealt(weights, max(unfound, params.SHORTLIST), rng)
            groups = mixture.settled(weights, own, params.SPLIT_STEPS)
            groups = mixture.settled(_joined(groups, prior), groups.own, params.JOINED_STEPS)
            weights, own = groups.weights, groups.own
            # A group that came out as it went in is one person, and its droplets are done with.
            lengths = np.outer(np.square(weights).sum(axis=0), np.square(before).sum(axis=0))
            same = ((weights.T @ before) ** 2 > params.CALL_POSTERIOR**2 * lengths).any(axis=1)
            if same.all() and len(same) < before.shape[1]:
                break
            sure = (weights > params.CALL_POSTERIOR).sum(axis=0)
            done = same & (sure > params.CALL_POSTERIOR**2 * weights.sum(axis=0) + params.FEW / 2)
            people += [droplets[mine > 0.5] for mine in weights.T[done]]
            posterior = groups.reads[:, :, done] * prior[:, :, None]
            known = np.hstack([known, (posterior[:, 1] / 2 + posterior[:, 2]) / posterior.sum(1)])
            left = weights[:, done].sum(axis=1) <= 0.5
            entries, droplets = entries.of_droplets(left), droplets[left]
            groups = groups._replace(weights=weights[left][:, ~done])
            weights = np.column_stack([groups.weights, groups.anyone[left]])
            if weights.sum() < params.LEAST_DONOR_CELLS:
                break
        people += [droplets[mine > 0.5] for mine in groups.weights.T]
        return cls([mine for mine in people if len(mine) >= params.LEAST_DONOR_CELLS], 1 - own)


def _dealt(weights: F32, ways: int, rng: np.random.Generator) -> F32:
    """Each group in two at random. The last is of droplets that have none, and goes more `ways`."""
    parts = [2] * (weights.shape[1] - 1) + [ways]
    hands = (np.eye(n, dtype=np.float32)[rng.integers(n, size=len(weights))] for n in parts)
    return np.hstack([mine[:, None] * hand for mine, hand in zip(weights.T, hands, strict=True)])


def _entries(found: BaseCalls, pool: DonorPool, droplets: I64) -> tuple[Entries, I64, F32]:
    """At the best covered sites, which are also given, with their ALT frequencies.

    A cell's calls at a site may be of one burst, so together they count as one.
    """
    n, chosen = found.n_modalities, np.full(len(found.n_molecules), -1, np.int32)
    start, items = take_rows(found.start, (droplets[:, None] * n + np.arange(n)).ravel())
    site, chosen[droplets] = found.calls["site"][items], 0
    coverage = np.bincount(site, minlength=found.n_sites) * ~pool.leaky
    sites = np.argsort(-coverage, kind="stable")[: np.count_nonzero(coverage > 1) + 1]
    mine, others = found.tally(sites, chosen, 1)
    kept = np.cumsum(mine.sum(axis=1)) <= params.MOST_ENTRIES
    sites, others, column = sites[kept], others[kept], np.full(found.n_sites, -1)
    column[sites] = np.arange(len(sites))
    used = np.flatnonzero(column[site] >= 0)
    keys = column[site[used]] * len(droplets) + row_of_items(start)[used] // n
    keys, entry = np.unique(keys, return_inverse=True)
    alt = np.bincount(entry, found.calls["allele"][items[used]]) / np.bincount(entry)
    place, droplet = np.divmod(keys, len(droplets))
    total = np.bincount(place, minlength=len(sites)) + others.sum(axis=1) + params.PSEUDO_COUNT
    alts = np.bincount(place, alt, len(sites)) + others[:, 1]
    alts = alts + params.PSEUDO_COUNT * pool.prior.frequency[sites]
    frequency, p = (
        np.clip(each, params.LEAST_FREQUENCY, 1 - params.LEAST_FREQUENCY, dtype=np.float32)
        for each in (alts / total, (alts[place] - alt) / (total[place] - 1))
    )
    slope = (alt / p - (1 - alt) / (1 - p)).astype(np.float32)
    return Entries(place.astype(np.int32), droplet.astype(np.int32), p, slope), sites, frequency


def _joined(found: Sorting, prior: F32) -> F32:
    """Equation 56: the weights, without the groups that dwindled and with one person's as one."""
    sizes = found.weights.sum(axis=0)
    alive = sizes >= min(params.LEAST_DONOR_CELLS - 1, sizes.max())
    weights, reads = found.weights[:, alive], np.moveaxis(found.reads, 2, 0)[alive]

    def scaled(likelihood: F32) -> F32:
        return np.asarray(likelihood / np.einsum("...vc,vc->...v", likelihood, prior)[..., None])

    def odds(one: int) -> F32:
        ratio = np.einsum("kvc,vc->kv", reads, reads[one] * prior)
        logs = np.log(ratio + params.WRONG_GENOTYPES * (1 - ratio)).sum(axis=1)
        return np.where(np.arange(len(reads)) == one, 0, logs)

    reads = scaled(reads)
    table = np.array([odds(one) for one in range(len(reads))])
    while table.max() > 0:
        one, other = sorted(divmod(int(table.argmax()), len(table)))
        weights[:, one] += weights[:, other]
        reads[one] = scaled(reads[one] * reads[other] + 1e-20)
        weights, reads = np.delete(weights, other, 1), np.delete(reads, other, 0)
        table = np.delete(np.delete(table, other, 0), other, 1)
        table[one] = table[:, one] = odds(one)
    return weights
