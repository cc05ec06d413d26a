"""Who is in which library of a simulated study: by its sheet, and in truth."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import Bool
from ambiscope.base.errors import InputError
from ambiscope.core.simulation.study_scenario import StudyScenario


@dataclass(frozen=True)
class Mistake:
    kind: str  # swap, dropout, stranger or wrong sex
    library: int
    expected: int | None
    found: int | None


@dataclass(frozen=True)
class Design:
    """People are numbered, with the strangers last."""

    listed: list[list[int]]  # per library
    pooled: list[list[int]]
    diseased: Bool  # per person
    male: Bool
    listed_male: Bool
    mistakes: list[Mistake]


def make_design(scenario: StudyScenario, rng: Generator) -> Design:
    everyone = np.arange(scenario.people + scenario.strangers)
    diseased, male = everyone % 2 == 1, everyone // 2 % 2 == 1
    listed = _deal(scenario)
    pooled = [list(people) for people in listed]
    order = rng.permutation(scenario.libraries).tolist()
    mistakes: list[Mistake] = []
    taken: set[int] = set()

    def choose(among: set[int]) -> int:
        """Each mistake has donors of its own, so that it has one right reading."""
        if not (free := sorted(among - taken)):
            cause = "The libraries have too few donors of their own for so many mistakes."
            raise InputError("bad_setting", None, cause, "Add people, or plant fewer.")
        taken.add(person := int(rng.choice(free)))
        return person

    for _ in range(scenario.swaps):
        one = order.pop()
        other = min(order, key=lambda library: len({*listed[library]} & {*listed[one]}))
        order.remove(other)
        first = choose({*listed[one]} - {*listed[other]})
        second = choose({*listed[other]} - {*listed[one]})
        for library, expected, found in ((one, first, second), (other, second, first)):
            pooled[library][pooled[library].index(expected)] = found
            mistakes.append(Mistake("swap", library, expected, found))
    for library in order[: scenario.dropouts]:
        pooled[library].remove(person := choose({*listed[library]}))
        mistakes.append(Mistake("dropout", library, person, None))
    for person in everyone[scenario.people :].tolist():
        for library in rng.choice(scenario.libraries, 2, replace=False).tolist():
            pooled[library].append(person)
            mistakes.append(Mistake("stranger", library, None, person))
    listed_male = male.copy()
    for _ in range(scenario.wrong_sexes):
        person = choose({person for people in listed for person in people})
        listed_male[person] ^= True
        homes = [library for library, people in enumerate(pooled) if person in people]
        mistakes += [Mistake("wrong sex", library, person, person) for library in homes]
    return Design(listed, pooled, diseased, male, listed_male, mistakes)


def _deal(scenario: StudyScenario) -> list[list[int]]:
    """Round and round the people. Odd people have the disease, and go into odd libraries."""
    step = 1 if scenario.mixed_pools else 2
    return [
        np.arange(library % step, scenario.people, step)
        .take(library // step * scenario.donors + np.arange(scenario.donors), mode="wrap")
        .tolist()
        for library in range(scenario.libraries)
    ]
