"""The singlets that alleles and depth can prove, to one who knows all of a pool's parameters.

It has the true shares of cells and soup, the true share of doublets, the true spread of rho and of
depth, and the true rates of the VCF's mistakes. What the VCF leaves open of a genotype, it learns
from the donor's other true singlets, at their true rho. It shares no code with the model.
"""

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

from ambiscope.base.arrays import F64, Array, Bool, row_of_items
from ambiscope.base.columns import CALL_POSTERIOR
from ambiscope.base.counts import ALT, OTHER, OUTSIDE, ModalityCounts
from benchmarks.sweep.sources import KnownPool
from benchmarks.sweep.vcf import UserInput

_BASE_ERROR = 0.002
_QUANTILES = (np.arange(10) + 0.5) / 10  # of rho, each as likely as the next
_BALANCES = np.array([0.25, 0.5, 0.75])
_RIVALS = 4  # the likeliest donors, among whom doublets are tried


def proven_singlets(given: UserInput) -> Bool:
    """Per barcode: it is a singlet, and its true identity has a posterior of CALL_POSTERIOR."""
    pool = given.pool
    truth, singlet = pool.droplets, (pool.droplets["kind"] == "singlet").to_numpy()
    donor = np.where(singlet, pd.Index(pool.names).get_indexer(truth["donor"]), -1)
    shares = np.bincount(donor[singlet], minlength=len(pool.names)) / singlet.sum() + 1e-9
    each = {
        m: _calls(counts, donor, truth[f"rho_{m}"]) for m, counts in pool.counts.modalities.items()
    }
    calls = pd.concat(each.values())
    fraction, own = _genotypes(given, calls)
    sources = [
        (*_ratios(mine, fraction, part, pool), truth[f"rho_{m}"][singlet].quantile(_QUANTILES))
        for (m, mine), part in zip(
            each.items(), np.split(own, np.cumsum([len(c) for c in each.values()])), strict=False
        )
    ]
    by_depth, proven = _log_priors(pool), np.zeros(len(truth), np.bool_)
    for d in np.flatnonzero(singlet):
        mine = [(x[start[d] : start[d + 1]], rho.to_numpy()) for start, x, rho in sources]
        one = sum(_marginal(x, rho) for x, rho in mine) + np.log(shares)
        best = np.argsort(-one)[:_RIVALS]
        first, second = (best[side] for side in np.triu_indices(len(best), 1))
        two = np.log(2 * shares[first] * shares[second])
        for x, rho in mine:
            mixed = (_marginal(x[:, first] * b + x[:, second] * (1 - b), rho) for b in _BALANCES)
            two += np.logaddexp.reduce(list(mixed)) - np.log(len(_BALANCES))
        # Two cells of one donor count as theirs: alleles cannot see them.
        one += np.logaddexp(by_depth[d, 1], by_depth[d, 2] + np.log(shares))
        total = np.logaddexp.reduce([by_depth[d, 0], *one, *(two + by_depth[d, 2])])
        proven[d] = one[donor[d]] - total > np.log(CALL_POSTERIOR)
    return proven


def _calls(counts: ModalityCounts, donor: Array, rho: pd.Series) -> pd.DataFrame:
    """Of the singlets. As the model does, it takes molecules in features if it knows which are."""
    m = counts.molecules
    molecule = row_of_items(m.call_start)
    droplet, inside = row_of_items(m.start)[molecule], m.feature != OUTSIDE
    kept = (donor[droplet] >= 0) & (m.allele != OTHER) & (inside[molecule] | ~inside.any())
    columns = {"droplet": droplet, "molecule": molecule, "site": m.site, "allele": m.allele}
    calls = pd.DataFrame({name: column[kept] for name, column in columns.items()})
    return calls.assign(donor=donor[calls["droplet"]], rho=rho.to_numpy()[calls["droplet"]])


def _chance(allele: Array, fraction: Array) -> Array:
    alt = _BASE_ERROR + (1 - 2 * _BASE_ERROR) * fraction
    return np.where(allele[:, None] == ALT, alt, 1 - alt)


def _genotypes(given: UserInput, calls: pd.DataFrame) -> tuple[F64, F64]:
    """[site, donor]: the ALT fraction; and for each call its own donor's, without its droplet."""
    pool, known = given.pool, np.ma.masked_less(given.pool.copies, 0)
    true = known.filled(0) + known.mask * np.rint(known.mean(axis=1).filled(0)).astype(int)[:, None]
    stated = np.full(true.shape, 3)
    for column, name in enumerate(given.genotypes.donors if given.genotypes else ()):
        mine = given.genotypes.probability[:, column]
        stated[:, pool.names.index(name)] = np.where(mine.any(axis=1), mine.argmax(axis=1), 3)
    # The prior knows what the VCF states, and whether ALT is rare, common or the rule.
    kind = 3 * stated + np.digitize(true.mean(axis=1), [1 / 3, 1])[:, None]
    table = np.bincount((3 * kind + true).ravel(), minlength=36).reshape(-1, 3)
    logs, copies = np.log(table + 1e-9).astype(np.float32)[kind], np.arange(3) / 2
    site, donor, rho = (calls[name].to_numpy() for name in ("site", "donor", "rho"))
    share = pool.soup_share[donor]
    others = (true @ pool.soup_share)[site] / 2 - share * true[site, donor] / 2
    mixed = (rho * others)[:, None] + (1 - rho + rho * share)[:, None] * copies
    evidence = np.log(_chance(calls["allele"].to_numpy(), mixed)).astype(np.float32)
    np.add.at(logs, (site, donor), evidence)
    own = pd.DataFrame(evidence).groupby([calls["droplet"].to_numpy(), site]).transform("sum")
    return softmax(logs, axis=2) @ copies, softmax(
        logs[site, donor] - own.to_numpy(), axis=1
    ) @ copies


def _ratios(calls: pd.DataFrame, fraction: F64, own: F64, pool: KnownPool) -> tuple[Array, F64]:
    """Each barcode's start, and [molecule, donor]: the likelihood over that under the soup."""
    seen = fraction.astype(np.float32)[calls["site"]]
    seen[np.arange(len(calls)), calls["donor"]] = own
    firsts = np.flatnonzero(np.diff(calls["molecule"], prepend=-1))
    ratios = np.multiply.reduceat(_chance(calls["allele"].to_numpy(), seen), firsts)
    ratios /= (ratios @ pool.soup_share)[:, None]
    droplet = calls["droplet"].to_numpy()[firsts]
    return np.searchsorted(droplet, np.arange(len(pool.droplets) + 1)), ratios


def _marginal(ratios: F64, rho: F64) -> F64:
    rho = rho.astype(np.float32)[:, None, None]
    logs = np.log(ratios * (1 - rho) + rho).sum(axis=1, dtype=np.float64)
    return np.asarray(np.logaddexp.reduce(logs, axis=0) - np.log(len(rho)))


def _log_priors(pool: KnownPool) -> F64:
    """[barcode, empty | singlet | doublet], with each class's depths taken as log-normal."""
    each = pool.counts.modalities.values()
    depth = np.log1p(sum(np.diff(c.molecules.start) if c.total is None else c.total for c in each))
    priors = np.full((len(depth), 3), -np.inf)
    for column, kind in enumerate(("empty", "singlet", "doublet")):
        if len(own := depth[pool.droplets["kind"] == kind]) > 1:
            priors[:, column] = np.log(len(own)) + norm.logpdf(depth, own.mean(), own.std() + 0.05)
    return priors
