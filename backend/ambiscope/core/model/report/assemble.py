"""The stages' estimates as a run reports them."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import I32
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.summary import Finding, Fitted, ModalityFit, RhoPrior
from ambiscope.base.surface import Surface
from ambiscope.core.measures import barcode_ranks, measures
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import SINGLET, Identities
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.report import surface, tables
from ambiscope.core.model.report.alerts import allele_alerts, modality_alerts, run_alerts
from ambiscope.core.model.report.doublets import doublet_recall, hidden_doublets
from ambiscope.core.model.report.roll_call import Expected, roll_call
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.model.rho.posterior import RhoFit
from ambiscope.core.model.sources import AlleleSource, FeatureSource
from ambiscope.core.model.surface.antibodies import AntibodyFit
from ambiscope.core.model.surface.hashtags import TagFit

_PLOTTED_DEPTHS = 5


@dataclass(frozen=True)
class Estimates:
    """Arrays are in the order of `droplets.tested`."""

    droplets: DropletChoice
    identities: Identities
    alleles: AlleleSource | None
    features: dict[Modality, FeatureSource]
    rho: dict[Modality, RhoFit]
    tags: TagFit | None = None
    antibodies: AntibodyFit | None = None


@dataclass(frozen=True)
class ModelFit:
    droplets: Columns  # in the order of the barcodes
    donors: Columns
    fitted: Fitted
    alerts: list[Finding]
    sites: dict[str, int]  # the last steps of the SNP funnel
    cluster_names: list[str]
    estimates: Estimates


def assemble(
    counts: Counts, found: Estimates, types: I32, type_names: list[str], pool_size: int | None
) -> ModelFit:
    """`types` numbers each droplet's cell type, as the user gave it, or is -1."""
    alleles, alerts, sites, paper = found.alleles, list[Finding](), {}, None
    named = found.identities.singlet_donor >= 0 if alleles else ~found.droplets.debris
    table = measures(counts, found.droplets.tested) | tables.classes(found.identities, named)
    if tags := found.tags:
        table["call"] = surface.tagged_calls(tags, table["call"], found.droplets, bool(found.rho))
    call, donors = table["call"], {"donor": np.zeros(0, object), "cell_share": np.zeros(0)}
    if not len(found.droplets.soup):  # with no empty droplets to go by, none is surely empty
        call[call == "empty"], table["p_empty"] = "ambiguous", np.full(len(call), np.nan)
    if alleles:
        table |= tables.identities(alleles, call, counts.with_alleles)
        donors, panel, pool = tables.donors(alleles, table), alleles.data.panel, alleles.pool
        # Having one donor changes what is shown, and nothing that is fitted.
        n_present = (donors["status"] != "absent").sum()
        one_donor = n_present == 1 and pool.soup_share.max() > 1 - params.LARGE_SHARE
        if not one_donor:
            paper = alleles.paper_estimates([rho.reads for rho in found.rho.values()])
        alerts += allele_alerts(alleles, table, donors, one_donor)
        alerts += roll_call(donors, Expected(alleles.data.listed, False, pool_size))
        # Sites that were chosen for showing a second allele make the soup look like no donor's.
        if "pileup" in counts.origins:
            alerts = [alert for alert in alerts if alert.code != "unknown_soup"]
        sites["polymorphic in the pool"], sites["autosomal"] = panel.n_polymorphic, len(pool.leaky)
        sites["fitting the genotypes"] = int((~pool.leaky).sum())
    for index, (m, rho) in enumerate(found.rho.items()):
        of_paper = None if paper is None else paper[:, index]
        table |= tables.fractions(m, rho, of_paper, found.features.get(m), call)
        alerts += modality_alerts(m, rho, found.features.get(m), table)

    names: list[str] = []
    if clusters := next((each.profiles.clusters for each in found.features.values()), None):
        names = [f"cluster {number + 1}" for number in range(clusters.count)]
        table["cluster"] = np.array([*names, None])[np.where(call == "empty", -1, clusters.first)]
        if type_names:
            names = [[*type_names, "unlabelled"][number] for number in clusters.cell_type]
    if type_names:
        table["cluster"] = np.array([*type_names, None])[types]

    fitted, order = _run_fit(counts, found, table), np.argsort(found.droplets.tested)
    alerts += run_alerts(table, fitted)
    alerts += _add_surface(counts, found, table, fitted)
    alerts += surface.mislabelled_samples(table, donors["donor"].tolist())
    table = {name: column[order] for name, column in table.items()}
    return ModelFit(table, donors, fitted, alerts, sites, names, found)


def _add_surface(counts: Counts, found: Estimates, table: Columns, fitted: Fitted) -> list[Finding]:
    """Adds the hashtags and antibodies to `table` and `fitted`, and gives their alerts."""
    alerts, call = list[Finding](), table["call"]
    if tags := found.tags:
        table |= surface.tag_columns(tags, call)
        fitted.samples = surface.sample_fits(tags, table)
    if Surface.hashtags(counts):
        alerts += surface.tag_alerts(tags, fitted.samples, table)
    if antibodies := found.antibodies:
        table |= surface.antibody_columns(antibodies, call)
        fitted.antibody_soup = surface.antibody_soup(counts, antibodies)
        alerts += surface.antibody_alerts(antibodies, call)
    return alerts


def _run_fit(counts: Counts, found: Estimates, table: Columns) -> Fitted:
    empty, singlet, doublet = found.identities.p_class.sum(axis=0)
    empty += len(found.droplets.empty)
    fitted = Fitted(
        droplet_shares={"empty": empty, "singlet": singlet},
        soup_from="empty droplets" if len(found.droplets.soup) else "cells",
        modalities={m: _modality_fit(counts, found, m, table) for m in found.rho},
    )
    if found.identities.tested_doublets:
        fitted.droplet_shares["doublet"] = doublet
        singlets = table["call"] == "singlet"
        if samples := found.tags and found.tags.samples:
            one, two = found.identities.p_class[singlets, SINGLET:].sum(axis=0)
            fitted.hidden_doublets = one * samples.hidden + two
        else:
            fitted.hidden_doublets = hidden_doublets(found.identities, singlets)
        fitted.doublet_recall = doublet_recall(found.identities)
    for name in fitted.droplet_shares:
        fitted.droplet_shares[name] /= empty + singlet + doublet
    return fitted


def _modality_fit(counts: Counts, found: Estimates, m: Modality, table: Columns) -> ModalityFit:
    total, rho, alleles = counts.modalities[m].total, found.rho[m], found.alleles
    fit = ModalityFit(
        reads=rho.reads if alleles else "intra",
        min_molecules=found.droplets.min_molecules.get(m),
        barcode_ranks=None if total is None else barcode_ranks(total),
    )
    if len(singlets := np.flatnonzero(table["call"] == "singlet")):
        depth = table[f"n_{m}" if total is not None else f"n_{m}_informative"]
        by_depth = singlets[np.argsort(depth[singlets], kind="stable")]
        parts = np.array_split(by_depth, min(_PLOTTED_DEPTHS, len(singlets)))
        means = [float(rho.joint.prior_mean[rows].mean()) for rows in parts]
        fit.prior = RhoPrior(molecules=[np.median(depth[rows]) for rows in parts], mean=means)
    if m in found.features:
        rows = singlets if len(singlets) else slice(None)
        before, after = ((f.hi - f.lo)[rows] ** 2 + 1e-12 for f in (rho.alleles, rho.joint))
        fit.feature_weight = float(np.clip(1 - np.median(after / before), 0, 1))
    index = list(found.rho).index(m)
    if alleles and (seen := alleles.data.calls.qualities[index].sum(axis=1)).any():
        fit.base_error = 3 * float(np.average(alleles.pool.measured_error[index], weights=seen))
    return fit
