"""What a finished run should warn of."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Modality
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import Finding, Fitted
from ambiscope.base.user_files.donors import some
from ambiscope.core.model import params
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.model.rho.posterior import RhoFit
from ambiscope.core.model.sources import UNGENOTYPED, AlleleSource, FeatureSource


def run_alerts(table: Columns, fitted: Fitted) -> Iterator[Finding]:
    if fitted.soup_from == "cells" and fitted.modalities:
        yield Finding(
            code="no_empty_droplets",
            message="The input has no empty droplets, so the soup was estimated from the cells "
            "and no droplet can be called empty.",
            cause="The matrix is a filtered one, or the BAM was cut down to cells.",
            remedy="If you have it, give the unfiltered input; otherwise nothing need be done.",
        )
    if not (table["call"] == "singlet").any():
        empty = (table["call"] == "empty").mean() > 0.5
        yield Finding(
            code="no_singlets",
            message=f"No droplet is a singlet, of {len(table['call']):,} tested.",
            cause="Most of them are empty."
            if empty
            else "There are few droplets, too few informative molecules, or the wrong donors.",
            remedy="Check that any list of barcodes is of this library's cells."
            if empty
            else "Check that the genotypes, or the number of donors, are this pool's.",
        )
    cell, doublets = table["call"] != "empty", (table["call"] == "doublet").sum()
    expected = params.DOUBLETS_PER_CELL * cell.sum()
    # A small run may be a sample of a large one, so it is not held to its own size.
    if doublets >= params.FEW and doublets / cell.sum() > params.MOST_DOUBLETS + 2 * expected:
        yield Finding(
            code="many_doublets",
            message=f"{doublets / cell.sum():.0%} of droplets with cells are doublets; loading "
            f"{cell.sum():,} cells explains about {expected:.0%}.",
            cause="Cells stuck together, or those of a donor or type are read as a mixture.",
            remedy="Look at doublets by donors and cluster; filter the suspension before loading.",
        )


def modality_alerts(
    m: Modality, rho: RhoFit, features: FeatureSource | None, table: Columns
) -> Iterator[Finding]:
    label, singlet = TRAITS[m].label, (table["call"] == "singlet") & ~np.isnan(table[f"rho_{m}_lo"])
    if not singlet.any():
        return
    lo, median, hi = (table[f"rho_{m}{end}"][singlet] for end in ("_lo", "", "_hi"))
    if np.median(median) > params.HIGH_AMBIENT:
        yield Finding(
            code="high_ambient",
            message=f"The median singlet's {label} is {np.median(median):.0%} ambient.",
            cause="Many cells burst, or the genotypes are not quite these donors'.",
            remedy="Treat calls and corrected counts with care; wash or sort the next sample.",
        )
    unsettled = (2 * (hi - lo) > params.WIDE) & (2 * rho.joint.removable[singlet] < median)
    if (share := (unsettled | np.isnan(median)).mean()) > params.LARGE_SHARE:
        remedy = f"If the cells are of several donors, give the {label} BAM and a VCF."
        cause = (
            "The cells look like the soup, as in a cell line or a sorted population; or there are "
            "too few cells or molecules to tell them apart."
        )
        if TRAITS[m].mostly_outside and not (rho.joint.measured and rho.informative.any()):
            cause = (
                "Without alleles that settle it, peaks show which cells hold more soup than "
                "others, but only an upper limit to what all of them hold."
            )
        if rho.informative.any():
            remedy = (
                "Alleles narrow them only in a pool with enough reads at SNPs, in which no donor "
                "makes most of the soup. With two donors they also need the empty droplets."
            )
        yield Finding(
            code="ambient_unsettled",
            message=f"The {label} data cannot settle the ambient fraction of {share:.0%} of "
            "the cells, so their intervals are wide and their counts are hardly corrected."
            + ("" if rho.joint.measured else f" rho_{m} is blank; rho_{m}_hi is its upper limit."),
            cause=cause,
            remedy=f"Do not filter on rho_{m}. {remedy}",
        )
    if features:
        yield from _disagreement(m, rho, features, singlet)


def _disagreement(m: Modality, rho: RhoFit, fit: FeatureSource, singlet: Bool) -> Iterator[Finding]:
    """Between the alleles, and the features at either end of the levels that counts allow."""
    projection, ceiling = fit.projection, fit.profiles.clusters.parts @ fit.scarcity.ceiling
    gap = params.NOTABLE_RHO + 2 * np.sqrt(projection.variance)
    judged = singlet & ~rho.alleles.from_prior
    above = (projection.rho(0) > rho.alleles.hi + gap)[judged].sum()
    below = (projection.rho(ceiling) < rho.alleles.lo - gap)[judged].sum()
    if above + below >= max(params.NOTABLE_SHARE * singlet.sum(), params.FEW):
        label, features = TRAITS[m].label, TRAITS[m].features
        side = "more" if above > below else "less"
        yield Finding(
            code="features_disagree",
            message=f"In {(above + below) / singlet.sum():.0%} of singlets, {features} and alleles "
            f"give clearly different {label} ambient fractions; {features} mostly show {side}.",
            cause="Those cells resemble the soup, as nuclei that kept their cytoplasm do."
            if above > below
            else "The soup inside cells is unlike that of the empty droplets, or the genotypes "
            "are not quite these donors'.",
            remedy=f"rho_{m} follows the alleles in such cells. Look at the plot of one against "
            "the other, and check marker genes before relying on corrected counts.",
        )


def allele_alerts(
    fit: AlleleSource, table: Columns, donors: Columns, one_donor: bool
) -> Iterator[Finding]:
    def names(chosen: Bool) -> str:
        return some(donors["donor"][chosen].tolist())

    cell = table["call"] != "empty"
    for m in fit.data.reads if cell.any() else ():
        found = table.get(f"n_{m}_informative")  # fragments have no alleles to expect
        if found is not None and (typical := np.median(found[cell])) < params.FEW_INFORMATIVE:
            yield Finding(
                code="few_informative_molecules",
                message=f"The median cell has {typical:.0f} {TRAITS[m].label} molecules that tell "
                "donors apart, so its alleles say little of its ambient fraction.",
                cause="The library is shallow, or few SNPs are known where the reads are.",
                remedy=f"Use imputed or whole-genome genotypes, or try {option('reads', 'all')}.",
            )

    sure = table["p_best_guess"] >= params.CALL_POSTERIOR
    nobodys = (sure & (table["best_guess"] == UNGENOTYPED)).sum()
    if nobodys >= max(params.LEAST_DONOR_CELLS, params.OUTLIER_SHARE * cell.sum() / 2):
        yield Finding(
            code="unassigned_strangers",
            message=f"{nobodys:,} droplets fit none of the donors, and are left ambiguous.",
            cause="Their donors were given no genotypes, and have too few molecules to be learned.",
            remedy=f"Add their genotypes, or set {option('pool_size')}.",
        )
    if fit.pool.soup_share[-1] > params.LARGE_SHARE:
        yield Finding(
            code="unknown_soup",
            message=f"About {fit.pool.soup_share[-1]:.0%} of the soup is from none of the "
            "donors; the soup shares are those of the rest.",
            cause="A pooled donor who was given no genotypes left soup but no cells.",
            remedy="Add that donor's genotypes if you have them.",
        )
    if one_donor:
        yield Finding(
            code="one_donor",
            message=f"All cells are from {names(donors['status'] != 'absent')}; "
            "alleles cannot see a donor's own soup.",
            cause="The library is not a pool.",
            remedy=f"Estimates rest on genes and peaks; give {option('matrix')} if there are none.",
        )
    # Only a cell's own molecules show its genotypes, and a misfitted soup feigns wrong ones.
    own = 1 - fit.identities.cell_share @ np.nan_to_num(fit.pool.fit.level)
    bad, checked = own * donors["genotype_error"] > params.NOTABLE_SHARE, donors["singlets"] > 0
    # In a few cells, a doublet or two can feign as much.
    if 2 * bad.sum() > checked.sum() or (bad & (donors["singlets"] >= 2 * params.FEW)).any():
        yield Finding(
            code="genotypes_fit_badly",
            message=f"The cells contradict up to {donors['genotype_error'][bad].max():.0%} of the "
            f"genotypes of {names(bad)}.",
            cause="The genotypes are poorly imputed or called, or the DNA sample was mixed.",
            remedy="Well covered sites were corrected from the cells; raise "
            f"{option('min_r2')} for the rest.",
        )
