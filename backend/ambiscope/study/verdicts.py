"""Who should be in each library against who is: by name alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from ambiscope.base.study_folder import Identity, Verdict
from ambiscope.base.user_files.donors import some
from ambiscope.core.model.params import LEAST_DONOR_CELLS
from ambiscope.study.naming import People

_LEAST_SHARE = 0.002  # of a library's singlets: an expected donor with fewer has dropped out


@dataclass(frozen=True)
class Attendance:
    people: People
    singlets: Mapping[str, int]  # by the study's names

    @cached_property
    def present(self) -> list[str]:
        expected = self.people.expected or ()
        least = max(LEAST_DONOR_CELLS, _LEAST_SHARE * sum(self.singlets.values()))
        return [
            name
            for name, cells in self.singlets.items()
            if cells >= (least if name in expected else LEAST_DONOR_CELLS)
        ]

    @cached_property
    def absent(self) -> list[str]:
        return [name for name in self.people.expected or () if name not in self.present]

    @cached_property
    def extra(self) -> list[str]:
        return [name for name in self.present if name not in (self.people.expected or ())]

    @cached_property
    def unrecognisable(self) -> list[str]:
        """The absent who have no genotypes, and so may be among the unnamed."""
        return [name for name in self.absent if name not in self.people.genotyped]

    @cached_property
    def room(self) -> int:
        """How many unnamed donors the sheet allows for."""
        named = self.people.expected or [n for n in self.present if n not in self.people.unnamed]
        return max((self.people.pool_size or 0) - len(named), 0) + len(self.unrecognisable)


def verdicts(libraries: Mapping[str, Attendance]) -> list[Identity]:
    return [row for library in libraries for row in _of_library(library, libraries)]


def _of_library(library: str, libraries: Mapping[str, Attendance]) -> Iterator[Identity]:
    here = libraries[library]
    people = here.people

    def row(expected: str | None, found: str | None, verdict: Verdict | None, why: str) -> Identity:
        singlets = here.singlets.get(found or expected or "", 0)
        return Identity(
            library=library,
            expected=expected,
            found=found,
            verdict=verdict,
            evidence=why,
            singlets=singlets,
        )

    if people.only_donor:
        why = "The run had no alleles to know a donor by."
        why += " A hashtag's sample stands for one." * people.by_sample
        for name in here.singlets:
            yield row(name if name in (people.expected or ()) else None, name, None, why)
        return
    swaps = _swaps(library, libraries)
    unnamed = [name for name in here.extra if name in people.unnamed and name not in swaps.values()]
    for name in people.expected or ():
        if name in here.present:
            yield row(name, name, "as expected", "")
        elif found := swaps.get(name):
            yield row(name, found, "swapped", _swap_evidence(name, found, libraries))
        elif name in here.unrecognisable and unnamed:
            yield row(name, None, None, f"With no genotypes, they may be among {some(unnamed)}.")
        else:
            cells = here.singlets.get(name, 0)
            why = f"They have only {cells:,} singlets." if cells else "They have no singlets."
            yield row(name, None, "missing", why + _turns_up(name, libraries))
    for name in (name for name in here.extra if name not in swaps.values()):
        if name in unnamed and len(unnamed) <= here.room:
            yield row(None, name, None, "The sheet allows for a donor without genotypes.")
        elif name not in unnamed and people.expected is None:
            yield row(None, name, None, "The sheet lists no donors to check against.")
        elif name not in unnamed and here.room > len(unnamed) + len(here.unrecognisable):
            yield row(None, name, None, "The pool's size allows for a donor who is not listed.")
        else:
            yield row(None, name, "unexpected", "The sheet does not list them here.")
    if (short := (people.pool_size or 0) - len(here.present) - len(here.absent) + len(swaps)) > 0:
        why = f"The pool should have {people.pool_size} donors, and {len(here.present)} were found."
        yield from (row(None, None, "missing", why) for _ in range(short))


def _swaps(library: str, libraries: Mapping[str, Attendance]) -> dict[str, str]:
    """Who stands in for whom. A dropout beside a stranger is no swap without more to show."""
    here = libraries[library]
    absent = [name for name in here.absent if name not in here.unrecognisable]
    extra, others = list(here.extra), [each for name, each in libraries.items() if name != library]

    def exchanged(expected: str, found: str) -> bool:
        return any(expected in each.extra and found in each.absent for each in others)

    def in_a_chain(expected: str, found: str) -> bool:
        turns_up = any(expected in each.extra for each in others if each.people.expected)
        return turns_up and any(found in each.absent for each in others)

    def always_instead(expected: str, found: str) -> bool:
        homes = [each for each in others if expected in (each.people.expected or ())]
        return bool(homes) and all(expected in e.absent and found in e.extra for e in homes)

    def one_for_one(expected: str, found: str) -> bool:
        named = [name for name in extra if name not in here.people.unnamed]
        return absent == [expected] and named == [found]

    swaps = {}
    for fits in (exchanged, in_a_chain, always_instead, one_for_one):
        for expected in list(absent):
            if found := next((name for name in extra if fits(expected, name)), None):
                swaps[expected] = found
                absent.remove(expected)
                extra.remove(found)
    return swaps


def _turns_up(name: str, libraries: Mapping[str, Attendance]) -> str:
    where = [key for key, each in libraries.items() if each.people.expected and name in each.extra]
    return f" {name} turns up unlisted in {some(where)}." if where else ""


def _swap_evidence(expected: str, found: str, libraries: Mapping[str, Attendance]) -> str:
    why = f"{found} is here in place of {expected}.{_turns_up(expected, libraries)}"
    if lacking := [key for key, each in libraries.items() if found in each.absent]:
        return f"{why} {found} is missing from {some(lacking)}."
    homes = [each for each in libraries.values() if expected in (each.people.expected or ())]
    if len(homes) > 1 and all(expected in each.absent for each in homes):
        return f"{why} That is so in all their libraries, so the genotypes may be mislabelled."
    return why
