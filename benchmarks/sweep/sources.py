"""The counts of a planned pool, from any of the sources, and what really went into them."""

import runpy
import tempfile
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64, I8
from ambiscope.base.counts import Counts
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.gather import gather
from ambiscope.core.simulation import Scenario, simulate_counts
from benchmarks.accuracy_expression import PUBLIC_DATA
from benchmarks.sweep.plans import Plan

SECOND_GENERATOR = PUBLIC_DATA.parent / "cases" / "pools.py"


@dataclass(frozen=True)
class KnownPool:
    counts: Counts
    droplets: pd.DataFrame  # by barcode of the counts: kind, donor, donor2, and rho_* by modality
    names: list[str]
    copies: I8  # [site, donor]: of ALT, or -1 where a real donor's are unknown
    soup_share: F64


def make_pool(plan: Plan) -> KnownPool:
    if plan.source in ("simulator", "real cells"):
        return _simulated(plan)
    # The second generator leaves its files wherever `tempfile` puts them.
    with tempfile.TemporaryDirectory() as folder, patch.object(tempfile, "tempdir", folder):
        make = _real_alleles if plan.source == "real alleles" else _second
        return make(plan, runpy.run_path(str(SECOND_GENERATOR)))


def _simulated(plan: Plan) -> KnownPool:
    scenario = Scenario(
        modalities="both" if plan.multiome else "rna",
        source_matrix=PUBLIC_DATA / "pbmc4k" / "raw" if plan.source == "real cells" else None,
        nuclei=plan.cells,
        depth=plan.depth,
        min_depth=max(200, 2 * plan.empty_depth),
        linked_depths=True,
        doublet_share=plan.doublets,
        deep_doublets=True,
        unequal_doublets=True,
        same_donor_doublets=True,
        empties=plan.empties,
        empty_depth=plan.empty_depth or 1,
        empty_size=4,
        ambient_mean=plan.rho,
        donors=plan.donors,
        skew=plan.skew,
        independent_soup=plan.other_soup,
        inbred=plan.kinship in ("inbred", "hybrid"),
        sibling=plan.kinship == "siblings",
        hybrid=plan.kinship == "hybrid",
        sites_only=True,
        genes=3000,
        peaks=3000,
        cell_variation=0.4,
    )
    counts, _, truth = simulate_counts(scenario, plan.seed)
    names, soup = truth.donors["donor"].tolist(), truth.donors["soup_share"]
    return KnownPool(counts, pd.DataFrame(truth.droplets), names, truth.genotypes, soup)


def _second(plan: Plan, generator: dict[str, Any]) -> KnownPool:
    rng, haplotypes = np.random.default_rng(plan.seed), generator["outbred"](plan.seed, plan.donors)
    if plan.kinship == "siblings":
        haplotypes[-1] = np.where(rng.random(haplotypes[0].shape) < 0.5, *haplotypes[[0, -1]])
    elif plan.kinship != "outbred":
        haplotypes[:, 1] = haplotypes[:, 0]
    if plan.kinship == "hybrid":
        haplotypes[-1] = haplotypes[:2, 0]
    shares = np.geomspace(plan.skew, 1, plan.donors)
    shares /= shares.sum()
    soup = rng.permutation(shares) if plan.other_soup else shares
    made = generator["make_pool"](
        haplotypes,
        np.ceil(shares * plan.cells * (1 - plan.doublets)).astype(int),
        plan.seed,
        rho=plan.rho,
        doublets=plan.doublets / (1 - plan.doublets),
        depth=plan.depth // 2,  # a quarter of its molecules cover a SNP, twice the simulator's
        empties=plan.empties,
        empty_depth=plan.empty_depth // 2,
        soup=soup,
    )
    inputs = Inputs(rna_bam=made.folder / "reads.bam", vcf=generator["write_vcf"]())
    counts = gather(inputs, Settings(pool_size=2), 1).counts
    contig, position = generator["place"](np.arange(generator["SNPS"]))
    snps = pd.MultiIndex.from_arrays([[f"chr{number}" for number in contig], position - 1])
    sites = zip(np.array(counts.sites.contigs)[counts.sites.contig], counts.sites.position)  # noqa: B905
    copies = pd.DataFrame(haplotypes.sum(axis=1).T, snps).loc[list(sites)].to_numpy(np.int8)
    names = generator["names_of"](haplotypes)
    return KnownPool(counts, _truth(made.truth, counts), names, copies, soup)


def _real_alleles(plan: Plan, generator: dict[str, Any]) -> KnownPool:
    """vireo's four donors, whose soup is drawn from all of their molecules."""
    folder, truth = generator["dosed_alleles"](plan.rho, plan.seed)
    inputs = Inputs(cellsnp=folder, vcf=generator["VIREO"] / "donors.cellSNP.vcf.gz")
    found = gather(inputs, Settings(), 1)
    assert found.genotypes
    given, names = found.genotypes.probability, list(found.genotypes.donors)
    copies = np.where(given.any(axis=2), given.argmax(axis=2), -1).astype(np.int8)
    droplets = _truth(truth, found.counts)
    molecules = pd.Series(np.diff(found.counts.modalities["rna"].molecules.start))
    soup = molecules.groupby(droplets["donor"]).sum()[names] / molecules.sum()
    return KnownPool(found.counts, droplets, names, copies, soup.to_numpy())


def _truth(theirs: pd.DataFrame, counts: Counts) -> pd.DataFrame:
    """In the simulator's columns. The second generator does not name a doublet's second donor."""
    found = theirs.set_index("barcode").loc[counts.barcodes.astype(str)].reset_index()
    twice = found["kind"] == "one-donor doublet"
    found = found.rename(columns={"true_donor": "donor", "true_rho": "rho_rna"})
    return found.assign(kind=found["kind"].mask(twice, "doublet"), donor2=found["donor"][twice])
