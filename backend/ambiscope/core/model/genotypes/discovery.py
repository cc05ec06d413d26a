"""Finding pooled donors who are not in the VCF.

Strangers are sorted out by their alleles alone. A named donor's kin depart from that donor at the
same sites and in the same direction. Both seed new donors, who stay only if they turn out to be
somebody else.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, I32, I64, Bool, row_of_items, take_rows
from ambiscope.core.model import params
from ambiscope.core.model.alleles.shortlist import rival_likelihoods
from ambiscope.core.model.demux.identities import EMPTY
from ambiscope.core.model.empties import typical_depth
from ambiscope.core.model.genotypes.partition import Partition
from ambiscope.core.model.genotypes.pedigree import missing_parents
from ambiscope.core.model.numerics.directions import find_rays, nearest_ray
from ambiscope.core.model.rho.grid import moments, normalised
from ambiscope.core.model.sources import AlleleSource


@dataclass(frozen=True)
class Suspects:
    """Droplets that may be of somebody who has no name yet, the most telling first."""

    source: AlleleSource
    ranked: I64
    nobodys: Bool  # of those: it fits anyone at all best
    wanted: int  # the donors that the pool's size still asks for

    @classmethod
    def of(cls, source: AlleleSource, pool_size: int) -> Self:
        found, by_modality = source.identities, source.data.calls.n_molecules
        # With no prior, so that a cell whose alleles are merely no worse than the soup's is one.
        misfit = np.average(moments(normalised(source.curves))[0], 1, by_modality + 1e-9)
        empty, molecules = found.p_class[:, EMPTY] > 0.5, by_modality.sum(axis=1)
        nobodys = (found.best_cells[:, 0] == source.pool.n_named) & ~empty
        misfit[nobodys], typical = 1, typical_depth(molecules)
        misfit[empty] = source.deep_empties[empty]  # an unknown donor's cell may pass for soup
        # The deepest droplets say most, but are the likeliest to be doublets.
        telling = (misfit > params.SUSPECT_RHO) * misfit * np.sqrt(np.minimum(molecules, typical))
        ranked = np.argsort(-telling, kind="stable")
        ranked = ranked[(telling[ranked] > 0) & (molecules[ranked] >= params.FEW)]
        wanted = pool_size - len(np.unique(found.singlet_donor[found.singlet_donor >= 0]))
        return cls(source, ranked, nobodys[ranked], max(wanted, 0))

    @property
    def many_unnamed(self) -> bool:
        return bool(self.wanted or self.nobodys.sum() >= params.FEW / 2)

    def strangers(self) -> Partition:
        """People unlike any named donor. Under heavy soup their cells pass for anybody's."""
        pool = self.source.pool
        free = self.nobodys | (pool.member_of[self.ranked] < pool.prior.n_genotyped)
        droplets = np.sort(self.ranked[free][: 4 * params.SUSPECTS])
        if len(droplets) < params.LEAST_DONOR_CELLS:
            return Partition([], 0)
        found = Partition.of(self.source.data.calls, pool, droplets, self.wanted)
        if found.people or self.source.identities.cell_share[-1] < 0.5:
            return found
        # One who is most of the pool is just like anyone at all.
        return Partition([self.ranked[self.nobodys]], 0)

    @cached_property
    def kin(self) -> list[I64]:
        """Relatives of named donors, whose cells pass for theirs."""
        named = self.ranked[~self.nobodys][: params.SUSPECTS]
        # Doublets of many unknown cells would hide them, so they wait their turn.
        if len(named) < params.LEAST_DONOR_CELLS or self.nobodys.sum() >= 2 * params.FEW:
            return []
        residuals, donors = _Residuals.of(self.source, named), self.source.identities.best_cells
        singlets = np.where(donors[named, 1] < 0, donors[named, 0], -1)
        return [named[group] for group in residuals.groups() or residuals.coherent(singlets)]

    def merged(self) -> list[I64]:
        """Two people who were learned as one fit their blend, so none of their cells is suspect."""
        seeds, donor = [], self.source.identities.likely_donor
        for each in self.source.pool.learned if self.wanted else ():
            mine = np.flatnonzero(donor == each)[-params.SUSPECTS :]
            if len(mine) >= params.FEW:
                seeds += [mine[group] for group in _Residuals.of(self.source, mine).groups()[1:]]
        return seeds


def missing_parents_cells(source: AlleleSource) -> list[I64]:
    """Of a parent who is not in the VCF. They pass for the hybrid, who has all their alleles."""
    pool, calls, seeds = source.pool, source.data.calls, []
    best = source.identities.hypotheses.log_likelihood.max(axis=1)
    anyone = np.tile(np.array([pool.n_named, -1, -1], np.int32), (len(best), 1))
    for parent in missing_parents(*pool.prior.alleles(pool.sites)):
        others = pool.model_for_others([*range(calls.n_modalities)], len(best))
        fraction, het, least = pool.fraction.copy(), pool.het.copy(), params.LEAST_FREQUENCY
        fraction[:, -1], het[:, -1] = (
            (pool.prior.alleles()[0] @ parent).clip(least, 1 - least),
            least,
        )
        # The soup stays as it is: `best` is relative to it.
        model = others._replace(fraction=fraction, het=het)
        fit = rival_likelihoods(calls, model, anyone, source.prior)[:, 0]
        seeds.append(np.flatnonzero(fit > best + params.DECISIVE / 2))
    return [droplets for droplets in seeds if len(droplets) >= params.LEAST_DONOR_CELLS]


@dataclass(frozen=True)
class _Residuals:
    unit: F32  # [droplet, site]: ALT calls beyond those expected. Each row is of length 1

    @classmethod
    def of(cls, source: AlleleSource, droplets: I64) -> Self:
        found, pool, n = source.data.calls, source.pool, source.data.calls.n_modalities
        start, items = take_rows(found.start, (droplets[:, None] * n + np.arange(n)).ravel())
        site = found.calls["site"][items]
        coverage = np.bincount(site, minlength=found.n_sites) * ~pool.leaky
        best = np.argsort(-coverage, kind="stable")[: params.RESIDUALS // len(droplets)]
        best = best[: np.count_nonzero(coverage > 1) + 1]
        column = np.full(found.n_sites, -1)
        column[best] = np.arange(len(best))
        used = np.flatnonzero(column[site] >= 0)
        site, row, allele = (
            site[used],
            row_of_items(start)[used],
            found.calls["allele"][items[used]],
        )

        one, other = source.identities.best_cells[droplets][row // n].T
        own = (pool.fraction[site, one] + pool.fraction[site, np.where(other < 0, one, other)]) / 2
        expected = own + source.rho[droplets].ravel()[row] * (pool.soup[site] - own)
        entries, entry = np.unique(row // n * len(best) + column[site], return_inverse=True)
        values = np.bincount(entry, allele - expected) / np.bincount(entry)
        row, site = np.divmod(entries, len(best))
        covering = np.bincount(site)[site]
        values /= np.sqrt(1 + covering / params.FEW)  # or a few deep sites would make the axes
        unit = np.zeros((len(droplets), len(best)), np.float32)
        unit[row, site] = values / (np.sqrt(np.bincount(row, values**2))[row] + 1e-6)
        return cls(unit)

    @cached_property
    def alike(self) -> F32:
        return _between(self.unit)

    def groups(self) -> list[I64]:
        """Along the axes that stand out from noise."""
        # With random signs, the same residuals show how strong an axis of mere noise can be.
        signs = np.random.default_rng(0).integers(0, 2, self.unit.shape, np.int8) * 2 - 1
        noise = np.linalg.eigvalsh(_between(self.unit * signs))[-1]
        strengths, axes = np.linalg.eigh(self.alike)
        n = int(np.count_nonzero(strengths[-params.FEW :] > params.ABOVE_NOISE**2 * noise))
        if not n:
            return []
        points = axes[:, -n:] * np.sqrt(np.abs(strengths[-n:] + 1) * len(axes) / (noise + 1))
        points *= np.sign(points.sum(axis=0) + 1e-9)
        rays = find_rays(points, params.LEAST_DONOR_CELLS, n + 1, n + 1)
        return self._regrouped(nearest_ray(points, rays))

    def _regrouped(self, group: I64) -> list[I64]:
        """K-means in which no droplet votes for itself, and groups of one donor are joined."""
        # Cells of one type cover the same sites, so agreement is judged by the site.
        overlap, everyone = _between(np.abs(self.unit)), np.arange(len(group))
        for step in range(params.MOST_STEPS):
            sizes = np.bincount(group)
            kept = np.flatnonzero(sizes >= min(params.LEAST_DONOR_CELLS, sizes.max()))
            members = (group[:, None] == kept).astype(np.float32)
            sums = self.alike @ members
            products = members.T @ sums
            length = products.diagonal() + sizes[kept] - members * (2 * sums + 1)
            along = sums / np.sqrt(length.clip(1e-6))
            # Half of them move at a time, or two that are alike would keep changing places.
            nearest = along.argmax(axis=1)
            moved, group = (
                kept[nearest] != group,
                np.where(everyone % 2 == step % 2, kept[nearest], group),
            )
            agreement = products / (members.T @ overlap @ members + 1e-9)
            within = np.sqrt(agreement.diagonal().clip(1e-6))
            cosine = np.triu(agreement / np.outer(within, within), 1)
            if step > 1 and cosine.max() > 0.5:
                one, other = kept[list(np.unravel_index(cosine.argmax(), cosine.shape))]
                group[group == other] = one
            elif step > 2 and moved.mean() < params.SETTLED:
                break
        groups = []
        for column in np.argsort(-sizes[kept], kind="stable"):
            # Droplets near the origin belong to no new donor.
            mine = np.maximum(along[:, column], 0) * (nearest == column)
            groups.append(np.flatnonzero(2 * mine * (mine @ mine) > mine @ mine**2))
        return [members for members in groups if len(members) >= params.LEAST_DONOR_CELLS]

    def coherent(self, donor: I32) -> list[I64]:
        """Too few droplets to make an axis may still be alike, as one donor's kin are."""
        groups = []
        for mine in (np.flatnonzero(donor == each) for each in np.unique(donor[donor >= 0])):
            pairs = np.triu(self.alike[np.ix_(mine, mine)])
            if pairs.sum() > params.SIGNIFICANT_Z * np.linalg.norm(pairs):
                groups.append(mine)
        return [members for members in groups if len(members) >= params.LEAST_DONOR_CELLS]


def _between(rows: F32) -> F32:
    """The products of different rows."""
    products = rows @ rows.T
    np.fill_diagonal(products, 0)
    return products
