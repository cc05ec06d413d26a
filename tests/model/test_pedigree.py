"""Which genotyped donors are taken for a hybrid and its parents."""

import numpy as np

from ambiscope.core.model.genotypes.pedigree import hybrids_parents, missing_parents

SITES = 4000


def alleles(*copies):
    copies = np.column_stack(copies)
    return (copies / 2).astype(np.float32), (copies == 1).astype(np.float32)


def test_an_unrelated_strain_does_not_stand_in_for_a_hybrids_parent():
    one, other, third = np.random.default_rng(0).integers(2, size=(3, SITES))
    fraction, het = alleles(2 * one, 2 * third, one + other)
    assert (hybrids_parents(fraction, het, het >= 0) == -1).all()
    (parent,) = missing_parents(fraction, het)
    assert np.array_equal(fraction @ parent, other)

    fraction, het = alleles(2 * one, 2 * other, one + other)
    assert sorted(hybrids_parents(fraction, het, het >= 0)[2]) == [0, 1]
    assert not len(missing_parents(fraction, het))


def test_a_person_with_lost_calls_is_no_inbred_parent():
    rng = np.random.default_rng(0)
    people = rng.binomial(2, rng.uniform(0.05, 0.5, SITES), (8, SITES))
    people[0] *= rng.random(SITES) > 0.6
    assert not len(missing_parents(*alleles(*people)))
