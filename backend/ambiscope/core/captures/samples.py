"""Hashtags and antibodies across a run's captures, and the names that tags give learned donors."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ambiscope.base.summary import Fitted, SampleFit
from ambiscope.core.captures.parts import FittedCapture
from ambiscope.core.model import params


def joined_samples(fits: Sequence[Fitted]) -> list[SampleFit]:
    """Singlets add up, and the rest are means by them."""
    joined = []
    for each in zip(*(fit.samples for fit in fits if fit.samples), strict=True):
        weights = np.array([one.singlets + 1e-6 for one in each])
        stained = [(one.signal, one.singlets + 1e-6) for one in each if one.signal]
        changes = {
            "singlets": sum(one.singlets for one in each),
            "background": float(np.average([one.background for one in each], weights=weights)),
            "signal": sum(s * n for s, n in stained) / sum(n for _, n in stained)
            if stained
            else None,
        }
        joined.append(each[0].model_copy(update=changes))
    return joined


def joined_antibody_soup(fits: Sequence[Fitted]) -> dict[str, float]:
    soups = [fit.antibody_soup for fit in fits if fit.antibody_soup]
    return {name: sum(s[name] for s in soups) / len(soups) for soup in soups[:1] for name in soup}


def named_by_tags(
    parts: Sequence[FittedCapture], names: Sequence[Mapping[str, str]], taken: Collection[str]
) -> list[dict[str, str]]:
    """`names` are the run's for each part's learned donors, and `taken` are the VCF's samples.

    A donor whom no VCF names is called after the samples that are theirs alone, if those hold
    most of their cells. The name of a VCF's sample would claim a match of genotypes.
    """
    cells = Counter[tuple[str, str]]()
    learned: set[str] = set()
    for part, own in zip(parts, names, strict=True):
        table, donors = part.fit.droplets, part.fit.donors
        if "sample" in table and "donor" in table:
            rows = table["call"] == "singlet"
            pairs = zip(table["donor"][rows], table["sample"][rows], strict=True)
            cells.update((own.get(donor, donor), sample) for donor, sample in pairs)
            learned |= {own.get(d, d) for d in donors["donor"][donors["status"] == "learned"]}
    of_donor, of_sample = Counter[str](), Counter[str]()
    for (donor, sample), n in cells.items():
        of_donor[donor] += n
        of_sample[sample] += n
    new = {}
    for donor in learned - set(taken):
        own_samples = [
            s for s in of_sample if s and cells[donor, s] >= params.CALL_POSTERIOR * of_sample[s]
        ]
        name = "/".join(sorted(own_samples))
        is_free = name not in {*taken, *learned, "empty", "ungenotyped"}
        if is_free and 2 * sum(cells[donor, s] for s in own_samples) > of_donor[donor]:
            new[donor] = name
    return [
        {**new, **{old: new.get(name, name) for old, name in own.items()}} if new else dict(own)
        for own in names
    ]
