"""One name for each person, in all libraries. A run's unknown1 is not another's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count, filterfalse
from pathlib import Path

import pandas as pd

from ambiscope.base.columns import DROPLET_COLUMNS
from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.run_folder import Run
from ambiscope.base.user_files.donors import donor_finder, read_donor_list
from ambiscope.core.identity import Match, match_learned, run_fingerprints, same_people
from ambiscope.core.inputs.vcf import read_donor_names
from ambiscope.qc.study.cutoffs import capture_name
from ambiscope.study.members import Member

_STAGE = "Looking for the learned donors"
_IDENTITIES = [
    column.name
    for column in DROPLET_COLUMNS
    if column.kind == "text" and column.name.startswith(("donor", "best_guess", "runner_up"))
]
_SAMPLES = ("sample", "sample2", "sample_tags")
_Vcf = tuple[Path, ...]


@dataclass
class People:
    """Those of one library."""

    names: dict[str, str]  # the study's, by the run's
    expected: list[str] | None  # None where nobody said who is in the pool
    genotyped: set[str]  # who could be recognised: by the run, or in a VCF afterwards
    pool_size: int | None = None
    only_donor: str | None = None
    by_capture: bool = False  # each of its captures stands for a donor, and not the library
    by_sample: bool = False  # each sample of its hashtags does
    samples: dict[str, str] = field(default_factory=dict)  # the study's names, by the run's
    learned: dict[str, Match | None] = field(default_factory=dict)  # by the run's names
    unnamed: set[str] = field(default_factory=set)  # the study's names of those in no VCF


def name_people(members: Sequence[Member], threads: int, progress: Progress) -> dict[str, People]:
    @cache
    def samples(vcf: _Vcf) -> tuple[str, ...]:
        with suppress(InputError):  # it may be gone, and the audit says that it was not searched
            return tuple(read_donor_names(vcf))
        return ()

    runs = {member.name: Run(member.run) for member in members if member.run}
    vcfs = {member.name: tuple(member.inputs.vcf) for member in members}
    people = {m.name: _as_run(m, runs[m.name], samples(vcfs[m.name])) for m in members}
    for member in members:
        people[member.name].samples = _sample_names(member, runs[member.name])
    # Where each pool has a VCF of its own, a stray donor is in that of a pool that misses one.
    elsewhere = [vcfs[name] for name, run in runs.items() if (run.donors["singlets"] == 0).any()]
    for number, (name, own) in enumerate(people.items()):
        progress(_STAGE, number / len(people) / 2)
        for vcf in filter(samples, dict.fromkeys([vcfs[name], *elsewhere])):
            _look_up(own, runs[name].folder, vcf, threads)
    _join_the_rest(people, runs, threads, progress)
    return people


def _as_run(member: Member, run: Run, samples: Sequence[str]) -> People:
    donors, settings = run.donors, run.summary.settings
    if donors.empty:
        if len(member.expected) == 1:
            return People({}, list(member.expected), set(), only_donor=member.expected[0])
        alone = People({}, list(member.expected) or None, set(), only_donor=member.name)
        if any(each.singlets for each in run.summary.fitted.samples):
            return replace(alone, by_sample=True)
        return replace(alone, by_capture=bool(run.summary.captures))
    listed = donors.query("status != 'learned'")
    known = list(dict.fromkeys([*listed["donor"], *samples]))
    expected = None
    if member.expected:
        find = donor_finder(known)
        expected = list(dict.fromkeys(find(name) or name for name in member.expected))
    elif member.inputs.donor_list and member.inputs.donor_list.is_file() and samples:
        expected = list(read_donor_list(member.inputs.donor_list, known))
    elif settings.donors or run.summary.inputs.get("donor_list"):
        expected = listed["donor"].tolist()
    elif 2 * (listed["singlets"] > 0).sum() > max(len(listed), len(samples)):
        expected = listed["donor"].tolist()  # the VCF is the pool's, and not a cohort's
    learned = donors.query("status == 'learned'")["donor"]
    names = {name: name for name in donors["donor"]}
    return People(names, expected, set(known), _pool_size(run), learned=dict.fromkeys(learned))


def _sample_names(member: Member, run: Run) -> dict[str, str]:
    """One library's HTO1 is not another's. A name that the user gave means the same in all."""
    return {
        each.sample: capture_name(member.name, each.sample)
        if each.sample in each.tags and each.sample not in member.expected
        else each.sample
        for each in run.summary.fitted.samples
    }


def _pool_size(run: Run) -> int | None:
    """With several captures, the size given is of each or of all, whichever is nearer the cells."""
    size, captures = run.summary.settings.pool_size, run.summary.captures
    if not (size and captures):
        return size
    found = int((run.donors["singlets"] > 0).sum())
    lacking = sum(size - sum(d.singlets > 0 for d in c.donors) for c in captures if c.fitted)
    return size if abs(size - found) <= abs(lacking) else found + lacking


def _is_named(match: Match | None) -> bool:
    return match is not None and match.verdict == "same person"


def _look_up(people: People, run: Path, vcf: _Vcf, threads: int) -> None:
    if all(map(_is_named, people.learned.values())):
        return
    with suppress(InputError):  # no learned donor has singlets, or the VCF does not fit this run
        for match in match_learned(run, vcf, threads):
            earlier = people.learned[match.donor]
            if not _is_named(earlier) and (_is_named(match) or not earlier):
                people.learned[match.donor] = match
                if match.closest and _is_named(match):
                    people.names[match.donor] = match.closest


def _join_the_rest(
    people: dict[str, People], runs: dict[str, Run], threads: int, progress: Progress
) -> None:
    """Learned donors whom no VCF names are compared with every other library's donors."""
    rest = [
        (library, name)
        for library, own in people.items()
        for name, match in own.learned.items()
        if not _is_named(match)
    ]
    if not rest:
        return
    taken = {own.only_donor for own in people.values()}
    taken |= {name for own in people.values() for name in (*own.genotyped, *(own.expected or ()))}
    for library, name in rest:
        people[library].names[name] = f"\0{name}"  # no VCF has such a name
    pooled = [library for library, own in people.items() if own.names]
    each = []
    for number, library in enumerate(pooled):
        progress(_STAGE, 0.5 + number / len(pooled) / 2)
        prints = run_fingerprints(Run(runs[library].folder), threads)
        each.append(
            replace(prints, donors=tuple(map(people[library].names.__getitem__, prints.donors)))
        )
    named = {name for prints in each for name in prints.donors if not name.startswith("\0")}
    person_of = {
        (pooled[number], name): tuple(person)
        for person in same_people(each, named)
        for number, name in person
    }
    strangers = defaultdict[object, list[tuple[str, str]]](list)
    for library, name in rest:
        person = person_of.get((library, f"\0{name}"), ())
        if known := next((other for _, other in person if other in named), None):
            people[library].names[name] = known
        else:
            strangers[person or (library, name)].append((library, name))
    by_tags = [_name_by_tags(people, places) for places in strangers.values()]
    claims = Counter([*by_tags, *(name for own in people.values() for name in own.genotyped)])
    fresh = filterfalse({*taken, *by_tags}.__contains__, map("unknown{}".format, count(1)))
    for places, tagged in zip(strangers.values(), by_tags, strict=True):
        called = tagged if tagged and claims[tagged] == 1 else next(fresh)
        for library, name in places:
            people[library].names[name] = called
            people[library].unnamed.add(called)


def _name_by_tags(people: dict[str, People], places: Sequence[tuple[str, str]]) -> str:
    """The samples that one person's runs called them after, of those that the user named."""
    found = {
        sample
        for library, name in places
        for sample, in_study in people[library].samples.items()
        if sample == in_study and f"/{sample}/" in f"/{name}/"
    }
    return "/".join(sorted(found))


def renamed(droplets: pd.DataFrame, people: People) -> pd.DataFrame:
    """A run's droplet table with the study's names."""
    if people.samples:
        droplets = droplets.assign(
            **{name: droplets[name].map(people.samples) for name in _SAMPLES}
        )
    if people.only_donor:
        donor = droplets["call"].map({"singlet": people.only_donor})
        if people.by_sample:
            donor = droplets["sample"].where(donor.notna())
        if people.by_capture:
            names = droplets["capture"].map(partial(capture_name, people.only_donor))
            donor = names.where(donor.notna())
        return droplets.assign(donor=donor)

    def rename(text: str) -> str:
        parts = [text] if text in people.names else text.split(" + ")
        return " + ".join(people.names.get(part, part) for part in parts)

    return droplets.assign(
        **{
            name: droplets[name].map(
                {text: rename(text) for text in droplets[name].dropna().unique()}
            )
            for name in _IDENTITIES
        }
    )
