"""The order of fitting: counts in, tables out."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from threadpoolctl import threadpool_limits

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, I32, I64, U8, Array, Bool
from ambiscope.base.counts import OUTSIDE, Counts, Genotypes, Modality, ModalityCounts
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Reads, Settings
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, SINGLET, Hypotheses, Identities
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.donors import DonorSearch
from ambiscope.core.model.doublets.evidence import two_cells, with_overlaps
from ambiscope.core.model.empties import CellLike, choose_droplets
from ambiscope.core.model.features.clusters import find_clusters
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.debris import debris_chance, discounted, may_be_soup, swayed_by
from ambiscope.core.model.genotypes.distinct import confirmed_donors
from ambiscope.core.model.genotypes.panel import Panel
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.genotypes.screens import like_a_donor, pooled_donors
from ambiscope.core.model.report.assemble import Estimates, ModelFit, assemble
from ambiscope.core.model.report.surface import cells_from_surface
from ambiscope.core.model.rho.grid import BROAD, moments, updated
from ambiscope.core.model.rho.outside import outside_curves
from ambiscope.core.model.rho.posterior import RhoFit, RhoPosterior
from ambiscope.core.model.rho.prior import fit_prior
from ambiscope.core.model.sources import AlleleData, AlleleSource, FeatureSource
from ambiscope.core.model.surface.alone import surface_droplets
from ambiscope.core.model.surface.antibodies import AntibodyFit
from ambiscope.core.model.surface.hashtags import tags_alone, with_tags
from ambiscope.core.threads import map_threads

_ESTIMATING = "Estimating ambient fractions"
Features = dict[Modality, FeatureSource]


def fit_model(
    counts: Counts,
    genotypes: Genotypes | None,
    settings: Settings,
    listed: Bool | None = None,
    cell_types: Array | None = None,
    threads: int = 1,
    progress: Progress = silent,
) -> ModelFit:
    """`listed` and `cell_types` are per barcode: those to test, and a name or None for each."""
    # Our threads already fill the cores, and BLAS's sums would depend on how many it had.
    with threadpool_limits(1):
        progress("Finding the soup", 0)
        if not counts.modalities:
            return _surface_alone(counts, settings, listed, cell_types)
        stages = _Stages(counts, genotypes, settings, listed, cell_types, threads, progress)
        if len(counts.sites):
            alleles, features = stages.refined(stages.with_donors())
            search = DonorSearch(alleles.data, settings.pool_size or 0, progress)
            if more := search.with_hybrids(alleles):
                alleles, features = stages.refined(more)
            alleles = stages.at_all_sites(alleles)
            found = alleles.identities
        else:
            alleles, (found, features) = None, stages.without_alleles()
        found, tags = with_tags(counts, stages.droplets, found, alleles.scores if alleles else None)
        alleles = alleles and (replace(alleles, identities=found) if tags else alleles)
        progress(_ESTIMATING, 0)
        reads = {m: stages.reads[m] for m in (stages.reads if alleles else features)}
        work = [(m, reads[m], found, alleles, features.get(m)) for m in reads]
        rho = dict(zip(reads, map_threads(lambda w: stages.rho(*w), work, threads), strict=True))
        progress(_ESTIMATING, 1)
        antibodies = AntibodyFit.of(counts, stages.droplets, found)
        estimates = Estimates(stages.droplets, found, alleles, features, rho, tags, antibodies)
        return assemble(counts, estimates, stages.types, stages.type_names, settings.pool_size)


def _surface_alone(
    counts: Counts, settings: Settings, listed: Bool | None, cell_types: Array | None
) -> ModelFit:
    """Of hashtags or antibodies, with no genes, peaks or alleles."""
    droplets = surface_droplets(counts, listed, settings.min_molecules)
    droplets, found, tags = tags_alone(counts, droplets, listed is not None)
    estimates = Estimates(
        droplets, found, None, {}, {}, tags, AntibodyFit.of(counts, droplets, found)
    )
    fit = assemble(counts, estimates, *_numbered(cell_types, droplets.tested), None)
    if listed is None and (len(droplets.empty) or droplets.shallow.any()):
        fit.alerts.append(cells_from_surface())
    return fit


def _numbered(cell_types: Array | None, tested: I64) -> tuple[I32, list[str]]:
    """The tested droplets' types as numbers, or -1; and the types' names."""
    given = [None] * len(tested) if cell_types is None else cell_types[tested]
    names = sorted(filter(None, set(given)))
    numbers = {name: n for n, name in enumerate(names)}
    return np.array([numbers.get(name, -1) for name in given], np.int32), names


def first_singlets(
    counts: Counts, settings: Settings, listed: Bool | None, threads: int, progress: Progress
) -> tuple[I64, I32, F64]:
    """The singlets by alleles alone, with no genotypes: their barcodes, donors and rough rho."""
    with threadpool_limits(1):
        found = _Stages(counts, None, settings, listed, None, threads, progress).with_donors()
        donor = found.identities.likely_donor
        rho = np.average(found.rho, axis=1, weights=found.data.calls.n_molecules + 1e-9)
        return found.data.droplets.tested[donor >= 0], donor[donor >= 0], rho[donor >= 0]


def screen_cohort(
    counts: Counts, genotypes: Genotypes, listed: Bool | None, threads: int
) -> tuple[str, ...]:
    """Who is in the pool, for a cohort whose genotypes are too many to hold at every site."""
    given, droplets = genotypes.probability, choose_droplets(counts, listed, None, None)
    panel = Panel.of(counts, [(c.molecules, "all") for c in counts.modalities.values()], given, 0)
    pooled = pooled_donors(panel, given, droplets.tested, droplets.soup, threads)
    return tuple(compress(genotypes.donors, pooled))


def _placed(counts: ModalityCounts) -> bool:
    """Whether it is known which of the molecules at SNPs lie in features."""
    return counts.features is not None and bool((counts.molecules.feature != OUTSIDE).any())


def _choose_reads(counts: Counts, wish: Reads | None) -> dict[Modality, Reads]:
    placed = {m: _placed(found) or not len(counts.sites) for m, found in counts.modalities.items()}
    if wish in ("intra", "inter") and not any(placed.values()):
        cause = f"{option('reads', wish)} needs to know which molecules lie in genes or peaks."
        remedy = f"Give {option('gtf')} or {option('peaks')} with the BAMs, or use "
        raise InputError("no_features", None, cause, f"{remedy}{option('reads', 'all')}.")
    return {m: (wish or "intra") if known else "all" for m, known in placed.items()}


def _many_introns(m: Modality, counts: ModalityCounts) -> bool:
    """Where only exons are counted, the introns still name a nucleus's donor."""
    feature = counts.molecules.feature
    many = np.count_nonzero(feature == OUTSIDE) > params.MANY_OUTSIDE * len(feature)
    return bool(many) and not TRAITS[m].mostly_outside


def _cell_like(counts: Counts, panel: Panel, given: U8, threads: int) -> CellLike | None:
    def by_features(barcodes: I64, empty: I64) -> Bool:
        each = (DropletFeatures.of(found, barcodes, empty) for found in counts.modalities.values())
        return sum((found.unlike_soup() for found in each if found), 0 * barcodes) > 0

    if given.size:
        return partial(like_a_donor, panel, given, threads=threads)
    return by_features if any(found.features for found in counts.modalities.values()) else None


@dataclass
class _Stages:
    counts: Counts
    genotypes: Genotypes | None
    settings: Settings
    listed: Bool | None
    cell_types: Array | None
    threads: int
    progress: Progress

    def __post_init__(self) -> None:
        """Choose the molecules, the sites and the droplets, and number the user's cell types."""
        counts, settings, labels = self.counts, self.settings, self.cell_types
        self.vcf = self.genotypes or Genotypes((), np.zeros((len(counts.sites), 0, 3), np.uint8))
        self.reads = _choose_reads(counts, settings.reads if len(counts.sites) else None)
        self.calling = dict(self.reads)  # the molecules that call the droplets
        if not settings.reads:
            self.calling |= {m: "all" for m, c in counts.modalities.items() if _many_introns(m, c)}
        chosen = [(counts.modalities[m].molecules, reads) for m, reads in self.calling.items()]
        self.panel = Panel.of(counts, chosen, self.vcf.probability, settings.pool_size or 0)
        cell_like = _cell_like(counts, self.panel, self.vcf.probability, self.threads)
        self.droplets = choose_droplets(counts, self.listed, settings.min_molecules, cell_like)
        self.types, self.type_names = _numbered(labels, self.droplets.tested)

    def with_donors(self) -> AlleleSource:
        """The first calls, with the pooled donors of a cohort and those that are not in the VCF."""
        given, names = self.vcf.probability, self.vcf.donors
        panel, droplets, reads = self.panel, self.droplets, self.calling
        # Few droplets cannot show who is not in the pool, and so not in the soup.
        if min(len(names), len(droplets.tested) / 2) > params.COHORT and not self.settings.donors:
            pooled = pooled_donors(panel, given, droplets.tested, droplets.soup, self.threads)
            if not pooled.all():
                given, names = given.compress(pooled, axis=1), tuple(compress(names, pooled))
                panel = Panel.of(self.counts, panel.chosen, given, self.settings.pool_size or 0)

        def start(panel: Panel) -> tuple[DonorSearch, DonorPool]:
            if not len((calls := panel.calls(droplets.tested, self.threads)).calls):
                cause = "No molecule of a tested droplet covers a SNP at which the donors differ."
                remedy = "Check that the SNPs are of this pool and this genome build, and try "
                remedy += f"{option('reads', 'all')}."
                raise InputError("no_informative_molecules", None, cause, remedy)
            self.panel, self.given = panel, given
            if calls.n_sites > params.MANY_SITES:  # of which most lie outside genes and peaks
                calls = (panel := panel.covered(calls)).calls(droplets.tested, self.threads)
            soup = panel.soup_calls(droplets.soup, self.threads)
            data = AlleleData(self.vcf.donors, names, reads, panel, droplets, calls, self.threads)
            pool = DonorPool.of(given.compress(panel.used, axis=0), calls, soup)
            return DonorSearch(data, self.settings.pool_size or 0, self.progress), pool

        self.progress("Calling droplets", 0)
        search, pool = start(panel)
        found = search.found(pool)
        if len(learned := found.pool.learned):
            wider = Panel.of(self.counts, panel.chosen, given, found.pool.n_named)
            if wider.used.sum() > (1 + params.SETTLED) * panel.used.sum():
                search, pool = start(wider)
                parents = [(one, other) for one, other in found.pool.prior.parents[learned]]
                pool = pool.with_learned(learned[:0], parents)
                found = search.settled(pool, found.identities.singlet_donor, found)
        return found

    def at_all_sites(self, found: AlleleSource) -> AlleleSource:
        """With the sites that no call covered. Molecules outside features lie on those too."""
        panel, pool = self.panel, found.pool
        if found.data.panel is panel:
            return found
        spill.trim()
        calls, chance = panel.calls(self.droplets.tested, self.threads), found.identities.membership
        given = spill.spilled(self.given[panel.used])
        pool = pool.widened(given, found.data.panel.used[panel.used], calls)
        donor, expected = found.identities.likely_donor, moments(found.prior)[0]
        for _ in range(1 + pool.prior.hybrid.any()):  # a hybrid follows its parents, a pass later
            pool = pool.updated(calls, donor, found.rho, self.threads, chance, expected)
        return replace(found, data=replace(found.data, panel=panel, calls=calls), pool=pool)

    def refined(self, found: AlleleSource) -> tuple[AlleleSource, Features]:
        """Fit the pool and the features to the calls, and call again from all sources."""
        found = replace(found, identities=self._with_two_cells(found.identities))
        by_features = found.identities.two_cells
        for _ in range(params.MOST_ROUNDS):
            before = found.identities
            features = self._features(before, before.p_class[:, SINGLET] > 0.5, found.rho)
            pool, prior, if_empty, if_doublet = self._refitted(found, features)
            rho = dict(zip(self.reads, updated(prior, found.curves).swapaxes(0, 1), strict=True))
            two = self._with_overlaps(by_features, before, features, rho)
            found = AlleleSource.called(found.data, pool, prior, if_empty, two, if_doublet)
            if found.identities.moved_from(before) < params.NOTABLE_SHARE:
                break
        if len(kept := confirmed_donors(found, self.settings.pool_size or 0)) < len(pool.learned):
            found = found.called_again(found.pool.with_learned(kept))
        return found, features

    def _with_two_cells(self, found: Identities, if_empty: F64 | float = 0.0) -> Identities:
        """The same identities, called again with the other sources' evidence for a second cell."""
        two = two_cells(self._feature_counts.values(), found, self.droplets.debris, self.threads)
        return found.hypotheses.identify(self.droplets, if_empty, two)

    def _with_overlaps(
        self, two: TwoCells, found: Identities, features: Features, rho: dict[Modality, F32]
    ) -> TwoCells:
        for m, each in features.items():
            if (crowded := self.counts.modalities[m].crowded_peaks) is not None:
                crowded, debris = crowded[self.droplets.tested], self.droplets.debris
                two = with_overlaps(two, crowded, each.profiles, rho[m], found, debris)
        return two

    def _refitted(self, found: AlleleSource, features: Features) -> tuple[DonorPool, F32, F64, F32]:
        """The pool; rho by the run's prior and the features; their evidence for no cell; and the
        same rho if the droplet is a doublet."""

        def expected(m: Modality) -> tuple[F32, F64, F32]:
            own = found.curves_of(m, data.reads[m])[0]
            prior = self._prior(m, called, (), own)
            curves = features[m].model(found, own, prior).curves() if m in features else 0 * own
            # Two unlike cells that were read as one seem to hold more soup than they do.
            as_one = features[m].profiles.clusters.second < 0 if m in features else 0
            misread = (as_one * called.two_cells.visible).astype(np.float32)[:, None]
            read = updated(prior, curves)
            return read, _if_empty(curves), read + misread * (prior - read)

        data, called, rho = found.data, found.identities, found.rho
        n_members = np.count_nonzero((donor := called.likely_donor) >= 0)
        for step in range(params.MOST_ROUNDS):
            self.progress("Calling droplets", (1 + step) / (2 + step))
            each = map_threads(expected, data.reads, self.threads)
            priors, if_empty, if_doublet = zip(*each, strict=True)
            prior = np.stack(priors, axis=1)
            before, rho = rho, moments(updated(prior, found.curves))[0]
            drift = np.abs((rho - before)[donor >= 0].sum(axis=0)).max() / max(n_members, 1)
            # One pass changed next to nothing, so neither would a second, but to learned genotypes.
            if step == 1 and drift <= params.SETTLED / 4 and not len(found.pool.learned):
                break
            pool = found.pool.with_priors(data.calls, donor, rho)
            facts = called.membership, moments(prior)[0]
            found = replace(found, pool=pool.updated(data.calls, donor, rho, self.threads, *facts))
            if step and drift <= params.SETTLED / 2:
                break
        return found.pool, prior, np.sum(if_empty, axis=0), np.stack(if_doublet, axis=1)

    def without_alleles(self) -> tuple[Identities, Features]:
        if not self._feature_counts:
            cause = "None of the droplets to be tested has a molecule in a gene or a peak."
            remedy = "Check that the barcodes are of this matrix."
            raise InputError("no_droplets", None, cause, remedy)
        unlike = np.any([found.unlike_soup() for found in self._feature_counts.values()], axis=0)
        most = np.where(unlike, np.log(params.OUTLIER_SHARE), np.inf)  # of the evidence for no cell
        hypotheses = Hypotheses.without_donors(len(unlike))
        first = hypotheses.identify(self.droplets, np.minimum(most, 0))
        first = self._with_two_cells(first, np.minimum(most, 0))
        cells = (first.p_class[:, SINGLET] > 0.5) & ~self.droplets.debris
        cells[-1] = True  # the deepest, so that there is a cell to cluster
        features, flat = self._features(first, cells), np.zeros((len(cells), len(BROAD)), "f4")
        curves = {m: each.model(None, flat, flat + BROAD).curves() for m, each in features.items()}
        levels = [(found.profiles, found.scarcity) for found in features.values()]
        least = np.where(may_be_soup(levels), 0, -np.inf)
        if_empty = np.clip(sum(map(_if_empty, curves.values())), least, most)
        rho = {m: updated(BROAD, each) for m, each in curves.items()}
        two = self._with_overlaps(first.two_cells, first, features, rho)
        deep = (first.p_class[:, EMPTY] < 0.5) & ~self.droplets.debris
        debris = debris_chance(levels, deep & ~unlike, if_empty) * ~unlike
        if_empty = discounted(levels, debris, if_empty)
        doubted = if_empty + np.log(debris + 1e-300) > np.log(1 - params.CALL_POSTERIOR)
        if swayed_by(levels[0][0].clusters, doubted):
            features = self._features(first, cells & ~doubted)
        droplets = replace(self.droplets, least_empty=debris)
        return hypotheses.identify(droplets, if_empty, two), features

    @cached_property
    def _feature_counts(self) -> dict[Modality, DropletFeatures]:
        of = partial(DropletFeatures.of, rows=self.droplets.tested, empty=self.droplets.soup)
        each = map_threads(of, self.counts.modalities.values(), self.threads)
        return {m: found for m, found in zip(self.counts.modalities, each, strict=True) if found}

    def _features(self, found: Identities, cells: Bool, rho: F64 | float = 0.0) -> Features:
        """Clusters come from genes, unless peaks are the only features that are deep enough."""
        if not (counts := self._feature_counts) or not cells.any():
            return {}
        depth = {m: min(np.median(counts[m].depth[cells]), params.MIN_MOLECULES) for m in counts}
        best = max(counts, key=lambda m: (depth[m], not TRAITS[m].mostly_outside))
        p_doublet = found.p_class[:, DOUBLET]
        clusters = find_clusters(counts[best], cells, p_doublet, self.types, self.threads)
        by_alleles = (rho + np.zeros((len(cells), len(self.reads)))).T
        work = [(m, counts[m], clusters, by_alleles[list(self.reads).index(m)]) for m in counts]
        each = map_threads(lambda w: FeatureSource.of(*w), work, self.threads)
        return dict(zip(counts, each, strict=True))

    def _prior(self, m: Modality, found: Identities, groups: tuple[Array, ...], curves: F32) -> F32:
        total, (first, second) = self.counts.modalities[m].total, found.best_cells.T
        depth = (self.droplets.depth if total is None else total)[self.droplets.tested]
        donors = np.where(second < 0, first, np.int32(-1))
        return fit_prior(curves, found.rho_weights, depth, (donors, *groups))

    def rho(
        self,
        m: Modality,
        reads: Reads,
        found: Identities,
        alleles: AlleleSource | None,
        features: FeatureSource | None,
    ) -> RhoFit:
        """The posterior from the sum of all sources' curves, under a prior fitted to that sum."""
        groups = features.profiles.clusters.first if features else self.types
        prior_of = partial(self._prior, m, found, (groups,))
        placed = _placed(self.counts.modalities[m])
        own, informative = np.zeros((len(groups), len(BROAD)), np.float32), 0 * self.types
        prior, by_region = own + BROAD, dict[str, F64]()
        if alleles:
            own, informative = alleles.curves_of(m, reads)
            prior = prior_of(own)
        if alleles and placed and TRAITS[m].mostly_outside:
            for region in ("intra", "inter"):
                other, n_other = alleles.curves_of(m, region)
                alone = RhoPosterior.of(other, prior if region == reads else prior_of(other))
                by_region[region] = np.where(n_other > 0, alone.median, np.nan)
            if reads == "intra":
                weights = found.singlet_weights * (n_other > 0)
                own = own + outside_curves(updated(prior, own), other, weights)
                prior = prior_of(own)
        joint = from_alleles = RhoPosterior.of(own, prior)
        if features:
            model = features.model(alleles, own, prior)
            # The calibration needs the spread of rho: from the alleles, as far as they show it.
            spread = prior_of(own + np.float32(1 - model.reliability) ** 2 * model.curves())
            both = own + model.calibrated_curves(updated(spread, own), 1 - found.p_class[:, EMPTY])
            joint = RhoPosterior.of(
                both, prior_of(both), features.shared_error(alleles, own, prior)
            )
        removable = joint.removable
        if features and placed and reads != "intra":
            removable = self.rho(m, "intra", found, alleles, features).removable
        return RhoFit(reads, joint, from_alleles, informative, by_region, removable)


def _if_empty(curves: F32) -> F64:
    """Equation 17: the log likelihood of pure soup less that of a cell."""
    return np.asarray(curves[:, -1] - np.log(np.exp(curves) @ BROAD), np.float64)
