"""Who a finished run's learned donors are: against a later VCF, or another run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import load_counts, select_sites, take_sites
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import Run, Table
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.core.identity.fingerprints import Fingerprints, take_fingerprints
from ambiscope.core.identity.verdicts import Match, match_fingerprints
from ambiscope.core.inputs.vcf import read_donor_names, read_genotypes
from ambiscope.core.model.params import USUAL_RHO
from ambiscope.core.variants.alleles import find_in_vcf, swap_sites
from ambiscope.core.variants.screen import screen_sites

_SOUP_COLUMNS = ("donor", "soup_share")


def match_learned(folder: Path, vcf: Sequence[Path], threads: int = 1) -> list[Match]:
    if not read_donor_names(vcf):
        raise InputError("no_genotypes", vcf[0], "It has no samples.", "Give a VCF with genotypes.")
    run = Run(folder)
    ours = _learned(run, threads)
    sites = ours.sites
    if len(sites) and "pileup" in load_counts(folder, mapped=True).origins:
        listed, swapped = find_in_vcf(sites, vcf, threads)  # a gVCF's blocks do not say REF
        sites = take_sites(swap_sites(sites, swapped), listed)
    genotypes, _ = read_genotypes(vcf, sites, threads=threads)
    return match_fingerprints(ours, Fingerprints.of_vcf(sites, genotypes))


def match_runs(folder: Path, other: Path, threads: int = 1) -> list[Match]:
    """Against all of the other run's donors who have singlets, learned or not."""
    ours, theirs = _learned(Run(folder), threads), run_fingerprints(Run(other), threads)
    if not theirs.donors:
        remedy = "Choose a run of a pool, or match against a VCF."
        raise InputError("nothing_learned", other, "No donor has singlets in this run.", remedy)
    return match_fingerprints(ours, theirs)


def run_fingerprints(run: Run, threads: int = 1) -> Fingerprints:
    """Of every donor who has singlets."""
    counts = load_counts(run.folder, mapped=True)
    droplets, donors = (
        {str(name): column.to_numpy() for name, column in table.items()}
        for table in (run.droplets, run.donors)
    )
    if "pileup" in counts.origins:
        counts = _without_artefacts(run.counts, droplets, threads)
    soups = {
        capture.name: {c: np.array([getattr(d, c) for d in capture.donors]) for c in _SOUP_COLUMNS}
        for capture in run.summary.captures
    }
    return take_fingerprints(counts, droplets, soups or {"": donors})


def _learned(run: Run, threads: int) -> Fingerprints:
    learned = run.donors["donor"][run.donors["status"] == "learned"].tolist()
    if not learned:
        raise InputError(
            "nothing_learned",
            run.folder,
            "This run learned no donor's genotypes.",
            "Its donors are those of its VCF, so there is nobody to name.",
        )
    prints = run_fingerprints(run, threads)
    return prints.of_donors([name for name in learned if name in prints.donors])


def _without_artefacts(counts: Counts, droplets: Table, threads: int) -> Counts:
    """A run keeps all sites that it found in the reads. Edited ones make everyone alike."""
    singlet = droplets["call"] == "singlet"
    if not singlet.any():
        return counts
    rows = np.searchsorted(counts.barcodes, as_bytes(droplets["barcode"][singlet].tolist()))
    donor = np.unique(droplets["donor"][singlet], return_inverse=True)[1].astype(np.int32)
    each = [droplets[f"rho_{m}"][singlet] for m in counts.with_alleles]
    rho = np.nan_to_num(each, nan=USUAL_RHO).mean(axis=0)
    return select_sites(counts, screen_sites(counts, rows, donor, rho, threads).telling)
