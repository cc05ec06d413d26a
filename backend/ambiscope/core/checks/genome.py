"""Whether the reads and the VCF are on one genome build and one strand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import Bool
from ambiscope.base.counts import ALT, OTHER, REF, Counts, Sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.contigs import is_mitochondrial, match_contigs
from ambiscope.core.inputs.vcf.genotypes import COMPLEMENT

_BUILD_OF_LENGTH = {  # of chromosome 1
    247_249_719: "hg18",
    249_250_621: "GRCh37",
    248_956_422: "GRCh38",
    248_387_328: "T2T-CHM13",
    197_195_432: "mm9",
    195_471_971: "GRCm38",
    195_154_279: "GRCm39",
}
_LIFT_OVER = (
    f"Lift the VCF over to the reads' genome, for example with {command('bcftools +liftover')}."
)
_REHEADER = command("bcftools reheader --fai")
_FIXREF = command("bcftools +fixref")
_FEWEST_SITES = 20  # to confirm a build
_FEWEST_MISFITS = 4  # to refuse one
# On another build a read's base is neither REF nor ALT at half of the sites.
_WRONG_BUILD_SHARE = 0.33
_ALL_FLIPPED_SHARE = 0.7
FLIPPED_SHARE = 0.02  # above which strands are unsure, also where the bases cannot show it
_STRAY_SHARE = 0.001
_SURE_CALLS = 6
_COMPARED_CONTIGS = 20


def report_contig_match(
    names: Sequence[str], contigs: Sequence[str], file: Path, report: Report
) -> None:
    pairs = [
        (name, contigs[index])
        for name, index in zip(names, match_contigs(names, contigs).tolist(), strict=True)
        if index >= 0
    ]
    renamed = [f"{ours} = {theirs}" for ours, theirs in pairs if ours != theirs]
    how = f" ({', '.join(renamed[:3])}{', ...' * (len(renamed) > 3)})" if renamed else ""
    report.fine(
        "contigs", file, f"{len(pairs):,} of its {len(names):,} contigs match the reads'{how}."
    )


@dataclass(frozen=True)
class HeaderFault:
    file: Path
    text: str
    is_proof: bool  # False for a shorter length, which may be PLINK's: the last SNP's position
    of_records: bool = False  # its SNPs, not its header, disagree with the reads' header


def length_mismatch(
    file: Path, ours: Mapping[str, int | None], theirs: Mapping[str, int]
) -> HeaderFault | None:
    """How two headers differ, if most of the long contigs that both have differ in length."""
    names, lengths = list(ours), list(theirs.values())
    pairs = [
        (lengths[index], length, name)
        for name, index in zip(names, match_contigs(names, list(theirs)).tolist(), strict=True)
        # The mitochondrion differs even between spellings of one build.
        if index >= 0 and (length := ours[name]) and not is_mitochondrial(name)
    ]
    pairs = sorted(pairs, reverse=True)[:_COMPARED_CONTIGS]
    unequal = [pair for pair in pairs if pair[0] != pair[1]]
    if 2 * len(unequal) <= len(pairs):
        return None
    *sizes, name = unequal[0]
    builds = [_BUILD_OF_LENGTH.get(int(size)) for size in sizes]
    there, here = (f"{n:,} bases" + f" ({b})" * bool(b) for n, b in zip(sizes, builds, strict=True))
    is_proof = all(builds) or any(pair[1] > pair[0] + 1 for pair in unequal)
    return HeaderFault(file, f"{name} has {here} here and {there} in the reads", is_proof)


def past_the_ends(file: Path, sites: Sites, lengths: Mapping[str, int]) -> HeaderFault | None:
    """SNPs past the ends of the reads' contigs. A correct file may have a few."""
    ends = np.array([np.inf if is_mitochondrial(c) else lengths[c] for c in sites.contigs])
    past = np.flatnonzero(sites.position >= ends[sites.contig])
    if len(past) < max(_FEWEST_MISFITS, _STRAY_SHARE * len(sites)):
        return None
    contig = sites.contigs[sites.contig[past[-1]]]
    text = (
        f"{len(past):,} of {len(sites):,} SNPs lie past the end of their contig, such as "
        f"{contig}:{sites.position[past[-1]] + 1:,} where the reads' {contig} has "
        f"{lengths[contig]:,} bases"
    )
    return HeaderFault(file, text, is_proof=True, of_records=True)


def wrong_build(file: Path, evidence: str, remedy: str = _LIFT_OVER) -> InputError:
    return InputError("wrong_build", file, f"It is for another genome build: {evidence}.", remedy)


@dataclass(frozen=True)
class BaseFit:
    """How the reads' bases fit each site's REF and ALT."""

    covered: int
    misfit: Bool  # per site: most calls are neither
    sure: Bool  # per site: it has enough calls that errors cannot explain a misfit
    look_like_snps: bool  # the fitting sites show both alleles, as random places do not

    @classmethod
    def of(cls, counts: Counts) -> "BaseFit":
        tally = np.zeros(3 * len(counts.sites), np.int64)
        for molecules in (found.molecules for found in counts.modalities.values()):
            for some in spill.blocks(len(molecules.site)):
                np.add.at(tally, molecules.site[some] * np.int32(3) + molecules.allele[some], 1)
        ref, alt, other = (tally[allele::3] for allele in (REF, ALT, OTHER))
        misfit = other > ref + alt
        deep = ~misfit & (ref + alt >= _SURE_CALLS)
        both = deep & (np.minimum(ref, alt) >= np.maximum(2, 0.1 * (ref + alt)))
        # With few deep sites, use the alleles: on a wrong build ALT is as common as REF.
        lean, seen = np.sign(ref - alt)[~misfit].sum(), np.count_nonzero((ref + alt)[~misfit])
        snps = both.sum() >= max(3, 0.2 * deep.sum()) or lean > 0.2 * seen + 3 * np.sqrt(seen)
        calls = ref + alt + other
        return cls(int(np.count_nonzero(calls)), misfit, calls >= _SURE_CALLS, bool(snps))

    @classmethod
    def unseen(cls) -> "BaseFit":
        return cls(0, np.zeros(0, np.bool_), np.zeros(0, np.bool_), False)

    @property
    def share(self) -> float:
        return float(self.misfit.sum()) / max(self.covered, 1)

    @property
    def strands_unsure(self) -> bool:
        flipped = int((self.misfit & self.sure).sum())
        by_all = self.misfit.sum() >= 10 and self.share > 5 * FLIPPED_SHARE
        return bool(by_all or flipped > max(2, FLIPPED_SHARE * self.sure.sum()))


def check_build(fit: BaseFit, faults: Sequence[HeaderFault], file: Path, report: Report) -> None:
    """A header may be wrong, so the reads' bases decide where there are enough of them."""
    seen = f"{1 - fit.share:.0%} of {fit.covered:,} covered SNPs"
    misfits = fit.share > _WRONG_BUILD_SHARE and fit.misfit.sum() >= _FEWEST_MISFITS
    if fit.covered < _FEWEST_SITES and not misfits:
        for fault in faults:
            if fault.is_proof:
                stale = f" If only its header is stale, use {_REHEADER}." * (not fault.of_records)
                raise wrong_build(fault.file, fault.text, _LIFT_OVER + stale)
        few = (
            f"The reads seen cover {fit.covered} of its SNPs: too few to confirm the genome build."
        )
        report.unchecked("build", file, few)
    elif fit.share > _ALL_FLIPPED_SHARE and fit.look_like_snps:
        raise InputError(
            "wrong_strand",
            file,
            f"The reads' bases fit its alleles at only {seen}: most are on the other strand.",
            f"Put them on the genome's plus strand with {_FIXREF}.",
        )
    elif misfits and not fit.look_like_snps:
        evidence = [fault.text for fault in faults[:1]]
        evidence.append(f"the reads' bases fit its REF and ALT at only {seen}")
        remedy = f"{_LIFT_OVER} If the build is right, mend its strands with {_FIXREF}."
        raise wrong_build(faults[0].file if faults else file, "; ".join(evidence), remedy)
    else:
        report.fine("build", file, f"The reads' bases fit REF and ALT at {seen}.")
    if faults and faults[0].of_records:
        report.warn(
            "snps_past_the_end",
            faults[0].file,
            f"{faults[0].text}.",
            "The reads' bases fit the others, so it may mix records of two genome builds.",
            "Check how the VCF was lifted over or merged.",
        )
    elif faults:
        fault = faults[0]
        report.warn(
            "header_lengths",
            fault.file,
            f"Its header disagrees with the reads': {fault.text}.",
            "The reads' bases fit, so the header is stale, or PLINK's."
            if fit.covered >= _FEWEST_SITES
            else "PLINK writes such lengths; too few SNPs are covered to rule out another build.",
            f"Check that the build is the same; {_REHEADER} mends the header.",
        )


def palindromic(sites: Sites) -> Bool:
    """A/T and C/G sites, where the other strand looks like the other allele."""
    return np.asarray(COMPLEMENT[sites.ref] == sites.alt)


def report_strands(flipped: int, fate: str, unsure: int, file: Path, report: Report) -> None:
    report.warn(
        "strand_flips",
        file,
        f"{flipped:,} SNPs are on the other strand and are {fate}. {unsure:,} A/T and C/G SNPs, "
        "whose strand cannot be seen, are left out.",
        "Genotyping arrays report many SNPs on the minus strand.",
        f"To use them all, put them on the plus strand with {_FIXREF}.",
    )


def trusted_sites(sites: Sites, fit: BaseFit, file: Path, report: Report) -> Bool:
    """All sites but those that the reads contradict, or that a wrong strand would invert."""
    if not fit.strands_unsure:
        return ~(fit.misfit & fit.sure)
    unsure = palindromic(sites) & ~fit.misfit
    report_strands(int(fit.misfit.sum()), "left out", int(unsure.sum()), file, report)
    return ~(fit.misfit | unsure)
