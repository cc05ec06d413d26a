"""One name for each learned donor: the VCF's if it has them, and the same in every capture."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, filterfalse
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.counts import MODALITIES
from ambiscope.base.counts_file import take_sites
from ambiscope.core.captures.joining import summed_donors
from ambiscope.core.captures.parts import FittedCapture
from ambiscope.core.identity import Fingerprints, match_fingerprints, same_people
from ambiscope.core.identity.fingerprints import take_fingerprints
from ambiscope.core.inputs.vcf import read_donor_names, read_genotypes
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.model.report.tables import Columns

Names = dict[str, str]  # a capture's learned donors, and what the run calls them

_NAMING_COLUMNS = (
    "donor",
    "donor2",
    "best_guess",
    "runner_up",
    *(f"donor_{m}" for m in MODALITIES),
)
_IN_IDENTITY = re.compile(r"(?:^|(?<= \+ ))unknown\d+(?=$| \+ )")
_IN_SENTENCE = re.compile(r"\bunknown\d+\b")
_HELD_GENOTYPES = 50_000_000


def run_names(
    parts: Sequence[FittedCapture], vcf: Sequence[Path], min_r2: float, threads: int
) -> list[Names]:
    """For each part. The VCF is read again only if some sample of it may be a learned donor."""
    learned = [with_status(part.fit.donors, "learned") for part in parts]
    if not any(learned):
        return [{} for _ in parts]
    samples = read_donor_names(vcf)
    spare = len(samples) <= limits.DONORS and any(
        set(samples) - set(with_status(part.fit.donors, "genotyped")) for part in parts
    )
    if len(parts) == 1 and not spare:
        return [{}]
    prints = [take_fingerprints(p.given.counts, p.fit.droplets, {"": p.fit.donors}) for p in parts]
    # A mark that no sample's name has keeps them from passing for one called unknown1.
    keys = [{name: f"\t{name}" for name in each} for each in learned]
    if spare:
        theirs = _read(prints, vcf, len(samples), min_r2, threads)
        for key, ours in zip(keys, prints, strict=True):
            matches = match_fingerprints(
                ours.of_donors([n for n in ours.donors if n in key]), theirs
            )
            key |= {m.donor: m.closest for m in matches if m.closest and m.verdict == "same person"}
    return _by_person(keys, prints, samples)


def _by_person(
    keys: list[Names], prints: list[Fingerprints], samples: Sequence[str]
) -> list[Names]:
    prints = [
        replace(each, donors=tuple(key.get(name, name) for name in each.donors))
        for each, key in zip(prints, keys, strict=True)
    ]
    people = {donor: person for person in same_people(prints, set(samples)) for donor in person}
    free = filterfalse(samples.__contains__, map("unknown{}".format, count(1)))
    called: dict[tuple[int, str], str] = {}

    def name_of(donor: tuple[int, str]) -> str:
        person = people.get(donor, [donor])  # one with no singlets has no fingerprint
        if person[0] not in called:
            called[person[0]] = next((n for _, n in person if n in samples), None) or next(free)
        return called[person[0]]

    return [{old: name_of((at, key)) for old, key in own.items()} for at, own in enumerate(keys)]


def with_status(donors: Columns, status: str) -> list[str]:
    return list(donors["donor"][donors["status"] == status]) if "status" in donors else []


def _read(
    prints: list[Fingerprints],
    vcf: Sequence[Path],
    n_samples: int,
    min_r2: float,
    threads: int,
) -> Fingerprints:
    sites = max((each.sites for each in prints), key=len)
    sites = take_sites(
        sites, np.arange(0, len(sites), 1 + len(sites) * n_samples // _HELD_GENOTYPES)
    )
    return Fingerprints.of_vcf(sites, read_genotypes(vcf, sites, None, min_r2, threads)[0])


def renamed(fit: ModelFit, names: Mapping[str, str]) -> ModelFit:
    if all(old == new for old, new in names.items()):
        return fit

    def new_name(found: re.Match[str]) -> str:
        return names.get(found[0], found[0])

    droplets = dict(fit.droplets)
    for column in droplets.keys() & _NAMING_COLUMNS:
        new = {old: old and _IN_IDENTITY.sub(new_name, old) for old in set(droplets[column])}
        droplets[column] = np.array([new[old] for old in droplets[column]], object)
    donor = np.array([names.get(name, name) for name in fit.donors["donor"]], object)
    donors = summed_donors([fit.donors | {"donor": donor}], [1])
    alerts = [a.with_message(_IN_SENTENCE.sub(new_name, a.marked_message)) for a in fit.alerts]
    return replace(fit, droplets=droplets, donors=donors, alerts=alerts)
