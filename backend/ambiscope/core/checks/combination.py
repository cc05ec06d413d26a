"""Whether the files and settings, taken together, describe a run."""

from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import ALLELE_ROLES, COUNTED_ROLES, RIVAL_ROLES, TRAITS
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.checks.report import Report

_RIVALS = (*RIVAL_ROLES, *(("counts", role) for role in (*ALLELE_ROLES, "fragments")))
_NEEDS = {
    "gtf": ("rna_bam", "atac_bam", "fragments"),
    "peaks": ("atac_bam", "fragments"),
    "exclude": ("atac_bam", "fragments"),
}


def paths_by_role(inputs: Inputs) -> dict[str, list[Path]]:
    return {role: value if isinstance(value, list) else [value] for role, value in inputs if value}


def has_alleles(inputs: Inputs) -> bool:
    return bool(inputs.alignments() or inputs.cellsnp_folders())


def conflict(cause: str, remedy: str, file: Path | None = None) -> InputError:
    return InputError("inputs_conflict", file, cause, remedy)


def no_reads() -> InputError:
    roles = " or ".join(option(traits.bam_role) for traits in TRAITS.values())
    return conflict("There are no reads to count.", f"Give {roles}.")


def needs_vcf(cause: str) -> InputError:
    return InputError("no_vcf", None, cause, f"Give the SNPs as {option('vcf')}.")


def no_peaks(fragments: Path | None) -> InputError:
    return InputError(
        "no_peaks",
        fragments,
        "Fragments hold no alleles, so their ambient fraction needs peaks.",
        f"Give the peaks as {option('peaks')}, or a raw peak matrix as {option('matrix')}.",
    )


def check_combination(inputs: Inputs, settings: Settings, report: Report) -> None:
    given = paths_by_role(inputs)
    if given.keys().isdisjoint((*COUNTED_ROLES, "counts")):
        raise InputError(
            "no_input",
            None,
            "No reads or counts were given.",
            f"Give {option('rna_bam')}, {option('atac_bam')}, {option('fragments')}, "
            f"{option('cellsnp')}, {option('matrix')} or {option('hashtags')}, "
            "or the folder that your pipeline wrote.",
        )
    for first, second in _RIVALS:
        if first in given and second in given:
            raise conflict(f"{option(second)} and {option(first)} stand for the same.", "Give one.")
    if settings.donors and inputs.donor_list:
        raise conflict(
            f"Both {option('donors')} and {option('donor_list')} name the donors.", "Give one."
        )
    bams = [path.resolve() for path in inputs.alignments()]
    if len(set(bams)) < len(bams):
        twice = next(path for path in bams if bams.count(path) > 1)
        raise conflict("It is given twice.", "Give each file once.", twice)
    if len(inputs.barcode_map) > 2:
        raise conflict(
            f"{option('barcode_map')} has more than two files.", "Give one table or two lists."
        )
    if bams and not inputs.vcf and inputs.cellsnp_folders():
        raise needs_vcf("Reads beside a cellsnp-lite folder must be counted at the same SNPs.")
    if bams and not (inputs.vcf or settings.pool_size):
        raise InputError(
            "no_vcf",
            None,
            "The reads come with neither a VCF nor a number of donors.",
            f"Give the donors' genotypes as {option('vcf')}, "
            f"or set {option('pool_size')} to find SNPs and donors in the reads.",
        )
    names_donors = inputs.vcf or inputs.donor_list or settings.donors or settings.pool_size
    if names_donors and not (has_alleles(inputs) or inputs.counts):
        source = "A fragments file" if inputs.fragments else "A matrix"
        raise conflict(
            f"{source} holds no alleles, so donors cannot be told apart from it alone.",
            "Add the BAM or a cellsnp-lite folder, or leave out the VCF and the donors.",
            inputs.fragments or inputs.matrix or inputs.hashtags or inputs.antibodies,
        )
    if inputs.fragments and not (inputs.peaks or inputs.matrix):
        raise no_peaks(inputs.fragments)
    for role, needed in _NEEDS.items():
        if role in given and given.keys().isdisjoint(needed):
            report.warn(
                "file_unused",
                given[role][0],
                f"{option(role)} is not used.",
                f"It applies only to reads given as {' or '.join(map(option, needed))}.",
                "Leave it out, or add those reads.",
            )
    for paths in given.values():
        for path in paths:
            if not path.exists():
                with report.step():
                    raise InputError("file_missing", path, "It does not exist.", "Check the path.")
