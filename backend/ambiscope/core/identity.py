"""Who a run's learned donors are: their genotypes against a later VCF's, or another run's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import I8, Bool
from ambiscope.base.counts import CERTAIN, Genotypes
from ambiscope.base.counts_file import take_sites
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import LEARNED_GENOTYPES, Run
from ambiscope.base.summary import SCREENED
from ambiscope.core.inputs.vcf import read_donor_names, read_genotypes, read_sites
from ambiscope.core.variants.alleles import find_in_vcf, swap_sites

# Unrelated people agree at about a third of the sites that are compared, and siblings at half.
SAME_PERSON, FEWEST_SITES = 0.8, 30
_SURE = 0.85 * CERTAIN


@dataclass(frozen=True)
class Match:
    """A learned donor, and the two samples that are most like it."""

    donor: str
    verdict: str  # "same person", "several", "nobody" or "too few sites"
    closest: str | None = None
    agreement: float | None = None
    sites: int = 0
    runner_up: str | None = None
    runner_up_agreement: float | None = None


def learned_genotypes(folder: Path) -> Path:
    path = Run(folder).folder / LEARNED_GENOTYPES
    if not path.exists():
        raise InputError(
            "nothing_learned",
            folder,
            "This run learned no donor's genotypes.",
            "Its donors are those of its VCF, so match against that file.",
        )
    return path


def match_learned(folder: Path, vcf: Sequence[Path], threads: int = 1) -> list[Match]:
    """Agreement is the share of equal genotypes, among sites where either has an ALT allele."""
    if not read_donor_names(vcf):
        raise InputError("no_genotypes", vcf[0], "It has no samples.", "Give a VCF with genotypes.")
    learned = [learned_genotypes(folder)]
    sites, _ = read_sites(learned, threads)
    if SCREENED in Run(folder).summary.sites:  # a gVCF's blocks do not say which base is REF
        listed, swapped = find_in_vcf(sites, vcf, threads)
        sites = take_sites(swap_sites(sites, swapped), listed)
    ours, theirs = (read_genotypes(paths, sites, threads=threads)[0] for paths in (learned, vcf))
    pool, samples = _called(ours), _called(theirs)
    # A mouse of the reference strain has no ALT allele, and is known by lacking the others'.
    one_lacks = ((pool == 0).sum(axis=1) == 1) & (pool == 2).any(axis=1)
    return [
        _best(name, copies, one_lacks, theirs.donors, samples)
        for name, copies in zip(ours.donors, pool.T, strict=True)
    ]


def _called(genotypes: Genotypes) -> I8:
    """Copies of ALT by site and donor, or -1 where unsure."""
    copies = np.full(genotypes.probability.shape[:2], -1, np.int8)
    for count in range(3):
        copies[genotypes.probability[:, :, count] >= _SURE] = count
    return copies


def _best(donor: str, copies: I8, one_lacks: Bool, names: Sequence[str], samples: I8) -> Match:
    ours, theirs = copies[copies >= 0, None], samples[copies >= 0]
    # Most people have no ALT allele at most sites, so agreeing on that says little.
    compared = (theirs >= 0) & ((ours > 0) | (theirs > 0) | one_lacks[copies >= 0, None])
    sites = compared.sum(axis=0)
    agreement = (compared & (ours == theirs)).sum(axis=0) / np.maximum(sites, 1)
    ranked = [i for i in np.argsort(-agreement, kind="stable") if sites[i] >= FEWEST_SITES]
    if not ranked:
        return Match(donor, "too few sites", sites=int(sites.max()))
    alike = sum(agreement[index] >= SAME_PERSON for index in ranked[:2])
    (closest, best), (runner_up, second), *_ = [
        *((names[index], round(float(agreement[index]), 3)) for index in ranked[:2]),
        (None, None),
    ]
    verdict = ("nobody", "same person", "several")[alike]
    return Match(donor, verdict, closest, best, int(sites[ranked[0]]), runner_up, second)
