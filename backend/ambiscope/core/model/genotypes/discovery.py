"""Finding pooled donors who are not in the VCF.

Cells of one such donor depart from what the model expects at the same sites and in the same
direction. Clusters of droplets with alike residuals seed new donors, who stay only if they turn
out to be somebody else.
"""

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, row_of_items, take_rows
from ambiscope.core.model import params
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.shortlist import rival_likelihoods
from ambiscope.core.model.demux.identities import EMPTY, SINGLET, Identities
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.numerics.directions import find_rays, nearest_ray


def seed_donors(
    found: BaseCalls, pool: DonorPool, identities: Identities, rho: F64, wanted: int
) -> list[I64]:
    """For each new donor, some droplets that seem theirs. `wanted` more are known to exist."""
    molecules, donors = found.n_molecules.sum(axis=1), identities.best_cells
    misfit = np.average(rho, axis=1, weights=found.n_molecules + 1e-9)
    misfit[(donors[:, 0] == pool.n_named) | (identities.p_class[:, EMPTY] > 0.5)] = 1
    suspects = np.flatnonzero((misfit > params.SUSPECT_RHO) & (molecules >= params.FEW))
    telling = np.minimum(misfit - params.SUSPECT_RHO, params.SUSPECT_RHO) * np.sqrt(molecules)
    most = params.SUSPECTS_PER_DONOR * max(wanted, params.MOST_ROUNDS)
    suspects = suspects[np.argsort(-telling[suspects], kind="stable")[:most]]
    if len(suspects) < params.LEAST_DONOR_CELLS:
        return []

    residuals = _residuals(found, pool, suspects, donors, rho)
    unit = residuals / (np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-6)
    # With random signs, the same residuals show how strong an axis of mere noise can be.
    scrambled = unit * (np.random.default_rng(0).integers(0, 2, unit.shape, np.int8) * 2 - 1)
    noise = np.linalg.eigvalsh(scrambled @ scrambled.T)[-1] - 1
    strengths, axes = np.linalg.eigh(unit @ unit.T)
    n_axes = max(int((strengths - 1 > params.ABOVE_NOISE**2 * noise).sum()), wanted)
    if not n_axes:
        return []
    points = axes[:, -n_axes:] * np.sqrt(np.abs(strengths[-n_axes:]) * len(axes) / (noise + 1))
    points *= np.sign(points.sum(axis=0) + 1e-9)
    rays = find_rays(points, params.LEAST_DONOR_CELLS, n_axes, n_axes + 1)
    nearest, along = nearest_ray(points, rays), (points @ rays.T).max(axis=1)
    seeds = []
    for cluster in range(len(rays)):
        # Droplets near the origin belong to no new donor.
        mine = np.maximum(along, 0) * (nearest == cluster)
        members = np.flatnonzero(2 * mine * (mine @ mine) > mine @ mine**2)
        if len(members) >= params.LEAST_DONOR_CELLS:
            seeds.append(suspects[members])
    return seeds


def _residuals(found: BaseCalls, pool: DonorPool, droplets: I64, donors: I32, rho: F64) -> F32:
    """[droplet, site] at the best covered sites: the mean residual, or 0."""
    n = found.n_modalities
    start, items = take_rows(found.start, (droplets[:, None] * n + np.arange(n)).ravel())
    site = found.calls["site"][items]
    coverage = np.bincount(site, minlength=found.n_sites) * ~pool.leaky
    best = np.argsort(-coverage, kind="stable")[: params.MOST_SITES]
    column = np.full(found.n_sites, -1)
    column[best] = np.arange(len(best))
    used = np.flatnonzero(column[site] >= 0)
    site, row, allele = site[used], row_of_items(start)[used], found.calls["allele"][items[used]]

    one, other = donors[droplets][row // n].T
    own = (pool.fraction[site, one] + pool.fraction[site, np.where(other < 0, one, other)]) / 2
    expected = own + rho[droplets].ravel()[row] * (pool.soup[site] - own)
    entry, size = row // n * len(best) + column[site], len(droplets) * len(best)
    calls = np.bincount(entry, minlength=size).astype(np.float32).reshape(-1, len(best))
    sums = np.bincount(entry, allele - expected, size).astype(np.float32).reshape(calls.shape)
    covered, residuals = np.minimum(calls, 1), sums / np.maximum(calls, 1)
    if not pool.n_named:  # with nobody known, the pool's own mean is the best expectation
        residuals -= covered * residuals.sum(axis=0) / np.maximum(covered.sum(axis=0), 1)
    return np.asarray(residuals)


def distinct_donors(calls: BaseCalls, pool: DonorPool, found: Identities, scores: F32) -> I64:
    """The learned donors who have cells and are nobody else, the largest first."""
    first, sites = found.best_cells[:, 0], pool.best_sites(calls)
    singlets = np.bincount(first, found.singlet_weights, pool.n_named)
    # One who is mostly the partner in doublets is only standing in for the soup.
    cells = found.cell_share * found.p_class[:, SINGLET:].sum()
    least = np.maximum(cells / 4, params.LEAST_DONOR_CELLS - 1)
    kept = list(range(pool.prior.n_genotyped))
    for donor in pool.learned[np.argsort(-singlets[pool.learned], kind="stable")]:
        if singlets[donor] <= least[donor] or _same_person(pool, sites, donor, kept):
            continue
        theirs = (first == donor) & (found.singlet_weights > 0)
        rivals = np.full((len(first), 3), -1, np.int32)
        ranked = np.array(kept)[np.argsort(-scores[theirs].sum(axis=1)[:, kept])[:, :2]]
        rivals[theirs, : 1 + ranked.shape[1]] = np.column_stack([first[theirs], ranked])
        own, *others = rival_likelihoods(calls, pool.model, rivals)[theirs].T
        # Alleles cannot tell a blend of two donors from their doublets; only its numbers can.
        others = others[:-1] if singlets[donor] > params.MOST_DOUBLETS * singlets.sum() else others
        if not kept or np.median(own - np.max([0 * own, *others], axis=0)) > params.DECISIVE / 2:
            kept.append(donor)
    return np.array(kept[pool.prior.n_genotyped :], np.int64)


def _same_person(pool: DonorPool, sites: I64, donor: int, others: list[int]) -> bool:
    """Equation 14: whether a learned donor shares over SAME_PERSON of the sites with another."""
    own, *theirs = np.moveaxis(pool.genotypes(sites, np.array([donor, *others])) + 1e-6, 1, 0)
    likelihood = own / pool.prior.given[sites, donor]
    f = pool.soup[sites].clip(params.LEAST_FREQUENCY, 1 - params.LEAST_FREQUENCY)
    if_anyone = (likelihood * np.column_stack([(1 - f) ** 2, 2 * f * (1 - f), f**2])).sum(axis=1)
    gains = ((likelihood * other).sum(axis=1) / if_anyone - 1 for other in theirs)
    # The likelihood is concave in that share, so its slope there says which side the peak is on.
    return any((gain / (1 + params.SAME_PERSON * gain)).sum() > 0 for gain in gains)
