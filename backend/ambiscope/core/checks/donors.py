"""Whether the chosen donors can be told apart."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, U8, Bool
from ambiscope.base.counts import Genotypes
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.donors import match_donors, read_donor_list, some
from ambiscope.core.checks.combination import conflict
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.vcf import read_donor_names
from ambiscope.core.inputs.vcf.genotype_kernel import likeliest
from ambiscope.core.inputs.vcf.genotypes import VcfGenotypes
from ambiscope.core.jit import lean_kernel

_MANY_MISSING = 0.2
_COMPARED_SITES = 5_000
_COMPARED_GENOTYPES = 2_000_000
_FEWEST_COMPARED = 50
# Of the sites where either is heterozygous or they differ, siblings differ at about half.
_TWINS_DIFFER = 0.1
_SHOWN_TWINS = 5


def no_genotypes(file: Path | None, cause: str) -> InputError:
    remedy = (
        "Give a VCF with the donors' genotypes, "
        f"or set {option('pool_size')} to learn them from the cells."
    )
    return InputError("no_genotypes", file, cause, remedy)


def choose_donors(inputs: Inputs, settings: Settings, report: Report) -> tuple[str, ...]:
    """The named donors, or else all in the VCF. Empty if the donors are to be learned."""
    file = inputs.vcf[0] if inputs.vcf else None
    donors = listed = read_donor_names(inputs.vcf)
    if inputs.donor_list:
        donors = read_donor_list(inputs.donor_list, listed)
    elif settings.donors:
        donors = match_donors(settings.donors, listed, file)
    if not donors and not settings.pool_size and file:
        raise no_genotypes(file, "It has sites but no samples.")
    limits.within(
        len(donors), limits.DONORS, "donors", file, f"Name the pooled ones in {option('donors')}."
    )
    if (inputs.donor_list or settings.donors) and len(donors) > (settings.pool_size or len(donors)):
        raise conflict(
            f"{len(donors)} donors are named for a pool of {settings.pool_size}.",
            f"Correct {option('pool_size')}, or leave it out.",
        )
    if len(donors) == 1 and not settings.pool_size:
        report.warn(
            "one_genotyped_donor",
            file,
            f"{donors[0]} is the only donor with genotypes.",
            "Alleles cannot show ambient molecules that come from a cell's own donor.",
            f"Add the other donors' genotypes or set {option('pool_size')}. "
            f"If the library has one donor, run on its {option('matrix')} alone.",
        )
    elif donors:
        report.fine("donors", file, f"{len(donors):,} of {len(listed):,} donors: {some(donors)}.")
    return donors


@lean_kernel
def _survey(probability: U8, polymorphic: Bool, known: I64) -> None:
    """Mark the sites where the donors have both alleles, and count each donor's known sites."""
    for site in range(len(probability)):
        seen = 0
        for donor in range(len(known)):
            row = probability[site, donor]
            if row[0] | row[1] | row[2]:
                known[donor] += 1
                seen |= 1 << likeliest(row[0], row[1], row[2])
        polymorphic[site] = (seen & 3 != 0) & (seen & 6 != 0)


def check_genotypes(from_vcf: VcfGenotypes, file: Path, must_know: bool, report: Report) -> Bool:
    """Gives the sites that are polymorphic in the pool."""
    genotypes = from_vcf.genotypes
    polymorphic = np.zeros(len(genotypes.probability), np.bool_)
    known = np.zeros(len(genotypes.donors), np.int64)
    _survey(genotypes.probability, polymorphic, known)
    usable = int(from_vcf.well_imputed.sum())
    if not known.any():
        poor = f"all are imputed worse than {option('min_r2')} allows"
        why = "every genotype is missing" if usable else poor
        seen = f"At the {from_vcf.listed.sum():,} SNPs that were read, {why}."
        if must_know:
            raise no_genotypes(file, seen)
        report.warn(
            "genotypes_unused",
            file,
            seen,
            "Without genotypes it gives only the places of SNPs, and its samples name no donor.",
            "To name the donors, give a VCF with their genotypes. "
            f"Otherwise {option('pool_size')} must say how many to learn from the cells.",
        )
        return polymorphic
    if total := from_vcf.fields.total():
        shares = [f"{field} ({n / total:.0%})" for field, n in from_vcf.fields.most_common()]
        report.fine("genotype_fields", file, f"Genotypes come from {', '.join(shares)}.")
    missing = 1 - known / max(usable, 1)
    if usable and (missing > _MANY_MISSING).any():
        worst = np.argsort(-missing, kind="stable")[: (missing > _MANY_MISSING).sum()]
        report.warn(
            "missing_genotypes",
            file,
            "Many genotypes are missing: "
            f"{some([f'{genotypes.donors[d]} {missing[d]:.0%}' for d in worst])}.",
            "Missing genotypes count as unknown. Files of one donor each leave out the sites "
            "where that donor has only the reference allele.",
            "Call the donors jointly, give their gVCFs, or impute.",
        )
    for first, second in _twins(genotypes)[:_SHOWN_TWINS]:
        report.warn(
            "identical_donors",
            file,
            f"{first} and {second} have the same genotypes.",
            "They are identical twins, or one person twice. Their cells will be ambiguous.",
            "Choose only one of the two; the cells of both then get that name.",
        )
    return polymorphic


def _twins(genotypes: Genotypes) -> Sequence[tuple[str, str]]:
    donors = genotypes.donors
    most = min(_COMPARED_SITES, _COMPARED_GENOTYPES // len(donors))
    sample = genotypes.probability[:: 1 + len(genotypes.probability) // most]
    known, call = sample.max(axis=2) > 0, sample.argmax(axis=2)

    def pairs(marked: Bool) -> I64:
        numbers = marked.astype(np.float32)
        return np.asarray(numbers.T @ numbers, np.int64)

    compared = pairs(known)
    same = [pairs(known & (call == copies)) for copies in range(3)]
    differ = compared - sum(same)
    alike = (compared >= _FEWEST_COMPARED) & (differ <= _TWINS_DIFFER * (differ + same[1]))
    return [(donors[a], donors[b]) for a, b in np.argwhere(np.triu(alike, 1))]
