"""From the evidence of kinship to who is who."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ambiscope.base.counts import CERTAIN
from ambiscope.core.identity.fingerprints import Fingerprints, as_likelihood
from ambiscope.core.identity.kinship import SAME, STRANGER, Kinship, KnownPeople
from ambiscope.core.model.params import DECISIVE, SHORTLIST

Verdict = Literal["same person", "several", "relative", "nobody", "inconclusive"]
Person = list[tuple[int, str]]  # a library's number, and the donor's name there


@dataclass(frozen=True)
class Match:
    """A donor, and the two samples that are most like them."""

    donor: str
    verdict: Verdict
    closest: str | None = None
    agreement: float | None = None
    sites: int = 0
    runner_up: str | None = None
    runner_up_agreement: float | None = None
    lod: float | None = None  # log10 of the likelihood ratio: `closest` against anyone else


def match_fingerprints(ours: Fingerprints, theirs: Fingerprints) -> list[Match]:
    """Each of our donors against all of theirs."""
    samples, ours = KnownPeople(theirs), ours.at(theirs.sites)
    matches = []
    for donor, name in enumerate(ours.donors):
        closest = samples.ranked(ours, donor)[0][:SHORTLIST]
        found = [samples.kinship(ours, donor, sample) for sample in closest]
        matches.append(_match(name, found, len(theirs.donors)))
    return matches


def _lod(kinship: Kinship) -> float:
    return float(kinship.evidence[SAME] - np.delete(kinship.evidence, SAME).max())


def _gain(kinship: Kinship) -> float:
    return float(kinship.evidence[SAME] - kinship.evidence[STRANGER]) / kinship.sites


def _verdict(kinship: Kinship, n_samples: int) -> Verdict:
    """Among many samples, some stranger is alike by chance, so being one is the likelier."""
    same, relative, stranger = kinship.evidence
    favoured = stranger + np.log(n_samples)
    if same - max(relative, favoured) >= DECISIVE:
        return "same person"
    if _lod(kinship) > -DECISIVE or 0 < relative - favoured < DECISIVE:
        return "inconclusive"
    return "relative" if relative > favoured else "nobody"


def _match(donor: str, found: list[Kinship], n_samples: int) -> Match:
    def order(kinship: Kinship) -> int:
        """The same person, then one who still may be, then a relative."""
        verdict, open_ = _verdict(kinship, n_samples), _lod(kinship) > -DECISIVE
        return [verdict == "same person", open_, verdict == "relative", True].index(True)

    if not any(kinship.sites for kinship in found):
        return Match(donor, "inconclusive")
    first, *rest = sorted(found, key=order)
    verdict = _verdict(first, n_samples)
    # In few molecules a hybrid passes for its inbred parent, but not nearly as well as the parent.
    if rest and not order(rest[0]) and 2 * _gain(rest[0]) > _gain(first):
        verdict = "several"
    second, alike = (rest[0].sample, rest[0].agreement) if rest else (None, None)
    lod = round(_lod(first) / float(np.log(10)), 1) if first.sites else None
    return Match(donor, verdict, first.sample, first.agreement, first.sites, second, alike, lod)


def same_people(each: Sequence[Fingerprints], named: Collection[str] = ()) -> list[Person]:
    """The donors of several libraries, grouped by person. Those who are `named` go by name."""
    by_name: dict[str, Person] = {}
    learned = [[name for name in prints.donors if name not in named] for prints in each]
    for number, prints in enumerate(each):
        for name in (name for name in prints.donors if name in named):
            by_name.setdefault(name, []).append((number, name))
    people = list(by_name.values())
    if not any(learned):
        return people
    sites = max((prints.sites for prints in each), key=len)
    each = [prints.at(sites) for prints in each]
    known = [_pooled(each, person) for person in people]
    # The best known come first, so that the others meet them.
    for number in sorted(range(len(each)), key=lambda n: -int(each[n].cells.sum())):
        ours, earlier = each[number].of_donors(learned[number]), _side_by_side(known)
        samples = earlier and KnownPeople(earlier)
        for donor, name in enumerate(ours.donors):
            free = [all(number != other for other, _ in person) for person in people]
            found = _same_as(samples, ours, donor, free) if samples else None
            if found is None:
                people.append([(number, name)])
                known.append(_pooled(each, people[-1]))
            else:
                people[found].append((number, name))
                known[found] = _pooled(each, people[found])
    return [sorted(person) for person in people]


def _same_as(samples: KnownPeople, ours: Fingerprints, donor: int, free: list[bool]) -> int | None:
    order, odds = samples.ranked(ours, donor)
    for sample in order[odds > 0][:SHORTLIST].tolist():
        kinship = samples.kinship(ours, donor, sample)
        if free[sample] and _verdict(kinship, len(order)) == "same person":
            return int(sample)
    return None


def _pooled(each: Sequence[Fingerprints], person: Person) -> Fingerprints:
    """What all of a person's libraries say."""
    parts = [each[number].of_donors([name]) for number, name in person]
    log = np.sum([np.log(part.floored(slice(None), slice(None))) for part in parts], axis=0)
    cells = np.minimum(np.sum([part.cells for part in parts], axis=0), CERTAIN).astype(np.uint8)
    likelihood = as_likelihood(log) * (cells > 0)[:, :, None]
    return Fingerprints(parts[0].donors, parts[0].sites, likelihood, cells)


def _side_by_side(each: list[Fingerprints]) -> Fingerprints | None:
    if not each:
        return None
    donors = tuple(name for prints in each for name in prints.donors)
    likelihood, cells = np.hstack([p.likelihood for p in each]), np.hstack([p.cells for p in each])
    return Fingerprints(donors, each[0].sites, likelihood, cells)
