"""Matching the contig names of two files that spell them differently."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ambiscope.base.arrays import I32

_CHROMOSOME = r"(?:chr)?(?:\d{1,2}|[xyzw]|mt?)"
_SCAFFOLD = re.compile(r"(?:chr\w+_)?((?:gl|ki|jh|mu)\d{6})[v.](\d+)(?:_random)?")
# scaffold_1 is not chromosome 1 of a species called scaffold.
_SPECIES = re.compile(r"(.+?)_+(chr.+)|(.+?)_+(" + _CHROMOSOME + r"|(?:gl|ki|jh|mu)\d{6}\.\d+)")
_NOT_A_SPECIES = re.compile(r"chr|.*(scaffold|contig|ctg|tig|super|unplaced|patch|group)|un$|lg$")
_HUMAN = re.compile(r"grch|hg\d|human|homo|hs")

_REFSEQ = {
    **{f"nc_{n:06d}": str(n) for n in range(1, 23)},  # human
    **{"nc_000023": "x", "nc_000024": "y", "nc_012920": "m", "nc_001807": "m"},
    **{f"nc_{66 + n:06d}": str(n) for n in range(1, 20)},  # mouse
    **{"nc_000086": "x", "nc_000087": "y", "nc_005089": "m"},
}
# PLINK's codes, which count only where the other file has no chromosome of that number.
_PLINK = {"23": "x", "24": "y", "25": "x", "26": "m", "xy": "x", "par1": "x", "par2": "x"}


def _split(name: str) -> tuple[str, str]:
    """A contig's species prefix, or "", and the spelling that all its aliases share."""
    species, name = "", name.lower()
    if (parts := _SPECIES.fullmatch(name)) and not _NOT_A_SPECIES.match(parts[1] or parts[3]):
        species, name = parts[1] or parts[3], parts[2] or parts[4]
    if scaffold := _SCAFFOLD.fullmatch(name):
        return species, f"{scaffold[1]}.{scaffold[2]}"
    name = _REFSEQ.get(name.partition(".")[0], name).removeprefix("chr")
    if name in ("mt", "mito", "mitochondrion_genome", "mtdna"):
        return species, "m"
    return species, name.lstrip("0") or name


def is_oligo(name: str) -> bool:
    """BD Rhapsody aligns AbSeq and Sample Tag reads to contigs that it adds to the genome."""
    return name.endswith(("|pAbO", "|stAbO")) or name.startswith("SampleTag")


def plain_name(name: str) -> str:
    """The spelling that all aliases of a contig share, in any species."""
    return _split(name)[1]


def is_mitochondrial(name: str) -> bool:
    return plain_name(name) == "m"


def is_diploid(name: str) -> bool:
    """Whether everyone has two active copies: not so for the sex chromosomes and chrM."""
    return plain_name(name) not in ("x", "y", "z", "w", "m")


def _by_species(names: Sequence[str]) -> dict[str, dict[str, list[int]]]:
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, name in enumerate(names):
        species, plain = _split(name)
        groups[species][plain].append(index)
    return groups


def _paired_species(
    ours: dict[str, dict[str, list[int]]], theirs: dict[str, dict[str, list[int]]]
) -> list[tuple[str, str]]:
    """Which of our species is which of theirs, each at most once."""

    def fit(pair: tuple[str, str]) -> tuple[bool, int, bool, bool]:
        a, b = set(ours[pair[0]]), set(theirs[pair[1]])
        autosomes = [{name for name in side if name.isdigit()} for side in (a, b)]
        shared = len(autosomes[0] & autosomes[1])
        human = sum(bool(_HUMAN.match(species)) for species in pair if species)
        # Donors are human unless the set of chromosomes says otherwise.
        return pair[0] == pair[1] != "", shared, autosomes[0] == autosomes[1], human > 0

    def may_be_one(a: str, b: str) -> bool:
        return not (a and b) or bool(_HUMAN.match(a)) == bool(_HUMAN.match(b))

    candidates = [
        (a, b)
        for a in ours
        for b in theirs
        if may_be_one(a, b)
        and not {_PLINK.get(n, n) for n in ours[a]}.isdisjoint(_PLINK.get(n, n) for n in theirs[b])
    ]
    pairs = []
    while candidates:
        best = max(candidates, key=fit)
        rivals = [pair for pair in candidates if pair[0] == best[0] or pair[1] == best[1]]
        if sum(fit(pair) == fit(best) for pair in rivals) == 1:
            pairs.append(best)
        candidates = [pair for pair in candidates if pair not in rivals]
    return pairs


def match_contigs(names: Sequence[str], targets: Sequence[str]) -> I32:
    """For each name, the index of the target that is the same contig, or -1.

    Give each file's whole list: where one has two species and the other one, only the species
    that fits better is matched.
    """
    matched = np.full(len(names), -1, np.int32)
    ours, theirs = _by_species(names), _by_species(targets)
    if len(ours) * len(theirs) <= 100:  # more prefixes than that are not species
        for our_species, their_species in _paired_species(ours, theirs):
            own, other = ours[our_species], theirs[their_species]
            coded = {_PLINK[n]: other[n] for n in sorted(other, reverse=True) if _is_code(n, own)}
            for plain, indices in own.items():
                alias = _PLINK[plain] if _is_code(plain, other) else plain
                matched[indices] = (other.get(alias) or coded.get(alias) or [-1])[0]
    exact = {name: index for index, name in enumerate(targets)}
    for index, name in enumerate(names):
        matched[index] = exact.get(name, matched[index])
    return matched


def _is_code(name: str, other: dict[str, list[int]]) -> bool:
    return name in _PLINK and name not in other and not (name.isdigit() and "23" in other)


def merge_aliases(names: Sequence[str]) -> list[str]:
    """The first spelling of each contig in a list that may spell it in several ways."""
    first: dict[tuple[str, str], str] = {}
    for name in names:
        first.setdefault(_split(name), name)
    return list(first.values())
