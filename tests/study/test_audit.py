"""The audit's rules, on cases that the simulator does not plant."""

import numpy as np
import pytest

from ambiscope.base.metrics import outliers
from ambiscope.study.naming import People
from ambiscope.study.sex import call_sex
from ambiscope.study.verdicts import Attendance, verdicts


def library(expected, found, pool_size=None, few=""):
    """Capitals are in the VCF, digits are learned donors who are not, and x has no genotypes."""
    people = People({}, expected and list(expected), set("ABCDEFG"), pool_size)
    people.unnamed = set(filter(str.isdigit, found))
    return Attendance(people, dict.fromkeys(found, 2000) | dict.fromkeys(few, 4))


CASES = {
    "the wrong tube": ([library("AB", "AC")], ["0: B C swapped"]),
    "a dropout beside a stranger": ([library("AB", "A1")], ["0: B - missing", "0: - 1 unexpected"]),
    "one too many": ([library("AB", "ABC")], ["0: - C unexpected"]),
    "a few stray singlets": ([library("ABC", "AB", few="C")], ["0: C - missing"]),
    "a ring of three": (
        [library("AD", "BD"), library("BE", "CE"), library("CF", "AF")],
        ["0: A B swapped", "1: B C swapped", "2: C A swapped"],
    ),
    "a swap beside a dropout": (
        [library("ABC", "AD"), library("DE", "CE")],
        ["0: B - missing", "0: C D swapped", "1: D C swapped"],
    ),
    "mislabelled genotypes": (
        [library("AB", "A1"), library("BC", "C1")],
        ["0: B 1 swapped", "1: B 1 swapped"],
    ),
    "a donor who is known to have no genotypes": (
        [library("AB", "AB1", pool_size=3), library("Ax", "A2")],
        ["0: - 1 -", "1: x - -", "1: - 2 -"],
    ),
    "too few for the pool's size": (
        [library(None, "12", pool_size=3)],
        ["0: - 1 -", "0: - 2 -", "0: - - missing"],
    ),
    "no list": ([library(None, "A1")], ["0: - A -", "0: - 1 unexpected"]),
}


@pytest.mark.parametrize(("libraries", "wanted"), CASES.values(), ids=CASES)
def test_verdicts(libraries, wanted):
    rows = verdicts({str(number): each for number, each in enumerate(libraries)})
    assert wanted == [
        f"{row.library}: {row.expected or '-'} {row.found or '-'} {row.verdict or '-'}"
        for row in rows
        if row.verdict != "as expected"
    ]


@pytest.mark.parametrize(
    ("observed", "from_soup", "sex"),
    [
        ((120, 400), (5, 390), "female"),  # among men, with more Y from the soup than her own XIST
        ((120, 550), (5, 390), "female"),  # and with her ambient fraction underestimated
        ((400, 150), (410, 10), "male"),
        ((3, 400), (2, 390), None),  # she has lost XIST
        ((4, 12), (0, 1), None),  # stray reads
        ((300, 300), (20, 20), "both"),
    ],
)
def test_sex_allows_for_the_soup(observed, from_soup, sex):
    assert call_sex(np.array(observed), np.array(from_soup), 1e6).found == sex


def test_outliers_are_far_from_the_others_and_by_enough_to_matter():
    libraries = [
        {"singlets": 5000 + 300 * n, "median_rho_rna": 0.1 + n / 200, "median_mito_rna": 0.001}
        for n in range(8)
    ]
    libraries[1]["singlets"], libraries[2]["median_rho_rna"] = 400, 0.4
    libraries[3]["median_mito_rna"], libraries[4]["median_rho_rna"] = 0.004, None
    assert outliers(libraries) == [[], ["singlets"], ["median_rho_rna"], [], [], [], [], []]
    assert outliers(libraries[:3]) == [[], [], []]
