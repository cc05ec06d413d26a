"""How likely a donor's alleles are if a sample is the same person, a relative or a stranger.

Everything is given the samples' genotypes, so it does not matter how their sites were chosen.
A site's allele frequency is integrated out: the samples show it as far as they are enough.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array, Bool
from ambiscope.base.counts import CERTAIN
from ambiscope.base.counts_file import site_keys
from ambiscope.core.identity.fingerprints import Fingerprints
from ambiscope.core.model import params

SAME, RELATIVE, STRANGER = range(3)
_RARE = np.log(params.OUTLIER_SHARE)
_LINKED_BITS = 17  # sites within about 100 kb may say the same thing

# A kind, the shares of sites with 0, 1 and 2 alleles in common by descent, and a log prior.
# A pedigree's shares (Cotterman 1940) have equal priors, so that evidence is a likelihood ratio.
# The others fill the gaps between those, where a pair would be forced decisively to one side. They
# have the model's prior for whatever follows no fitted density, and tenfold changes hardly matter.
_KINSHIPS = (
    (SAME, (0, 0, 1), 0),
    (SAME, (1 / 8, 0, 7 / 8), _RARE),  # with some soup unaccounted for
    (RELATIVE, (0, 1, 0), 0),  # parent and child
    (RELATIVE, (1 / 4, 1 / 2, 1 / 4), 0),  # siblings
    (RELATIVE, (1 / 8, 3 / 8, 1 / 2), _RARE),  # unusually alike ones
    (RELATIVE, (1 / 3, 2 / 3, 0), _RARE),
    (RELATIVE, (1 / 2, 0, 1 / 2), _RARE),  # inbred strains of one stock
    (RELATIVE, (1 / 4, 0, 3 / 4), _RARE),
    (STRANGER, (1, 0, 0), 0),
    (STRANGER, (3 / 4, 1 / 4, 0), _RARE),  # cousins, or one ancestry among samples of another
    (STRANGER, (3 / 5, 2 / 5, 0), _RARE),
)
_KIND, _SHARED, _KINSHIP_PRIOR = (np.array(part) for part in zip(*_KINSHIPS, strict=True))


def _miscalls(wrong: float, lost: float = 0) -> Array:
    """[true, given copies]. Calls made from RNA have `lost` variants, which read as 0/0."""
    far = params.OFF_BY_TWO
    mistakes = np.array([[0, 1 - far, far], [1 / 2, 0, 1 / 2], [far, 1 - far, 0]])
    return np.array((1 - wrong - lost) * np.eye(3) + wrong * mistakes + lost * np.eye(3)[0])


# Shares of wrong genotypes, under an exponential prior with the model's mean; and calls from RNA.
_WRONG = np.array([params.ALLELE_BIAS, params.WRONG_GENOTYPES, 3 * params.WRONG_GENOTYPES])
_ERRORS = np.array([*map(_miscalls, _WRONG), _miscalls(_WRONG[0], lost=2 / 5)], np.float32)
_ERROR_PRIOR = np.append(-_WRONG / params.WRONG_GENOTYPES, _RARE)

_EDGES = np.sin(np.linspace(0, np.pi / 2, 2 * 14 + 1)) ** 2
_ALLELES = np.column_stack([1 - _EDGES[1::2], _EDGES[1::2]]).astype(np.float32)  # [frequency, 2]
_GAMETES = np.array([[1, 0], [0.5, 0.5], [0, 1]], np.float32)  # [copies, allele]
_PAIRS = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]], np.float32)
# [frequency, their copies, ours], with one allele in common
_CHILD = np.einsum("ga,fb,abh->fgh", _GAMETES, _ALLELES, _PAIRS)
_OUTBRED: F32 = np.einsum("fa,fb,abh->fh", _ALLELES, _ALLELES, _PAIRS)  # [frequency, copies]
_INBRED = _ALLELES @ np.eye(3, dtype=np.float32)[::2]
_INBRED += params.OUTLIER_SHARE * (_OUTBRED - _INBRED)
_HALF = CERTAIN // 2


def _spectra() -> F32:
    """[frequency, spectrum]: beta densities, from whole genomes' rare variants to an array's."""
    from scipy.special import betainc  # slow to import

    mean, size = np.array(list(product((0.02, 0.1, 0.2, 0.3, 0.4, 0.5), (1, 1.7, 3)))).T
    mass = np.diff(betainc(mean * size, (1 - mean) * size, _EDGES[::2, None]), axis=0)
    return np.asarray(mass, np.float32)


@dataclass(frozen=True)
class Kinship:
    """Of a donor and a sample."""

    sample: str
    evidence: F64  # log likelihoods of SAME, RELATIVE and STRANGER
    agreement: float | None  # the share of their alleles that is the same by descent
    sites: int  # at which both are known


class KnownPeople:
    """Those whom donors are compared with."""

    def __init__(self, prints: Fingerprints) -> None:
        self.prints, self._spectra = prints, _spectra()

    @cached_property
    def _inbred(self) -> Bool:
        """Per sample. People are heterozygous more often than they are homozygous for ALT."""
        sure = self.prints.cells >= params.FEW
        one, two = ((sure & (self.prints.likelihood[..., n] > _HALF)).sum(axis=0) for n in (1, 2))
        return np.asarray((2 * one <= two) & (sure.sum(axis=0) >= params.FEW**2))

    @cached_property
    def _frequency(self) -> F32:
        """[site, frequency]: the likelihood from all samples."""
        found = np.ones((len(self.prints.sites), len(_ALLELES)), np.float32)
        for sample in range(len(self.prints.donors)):
            found *= self._given_frequency(slice(None), sample)
            found /= found @ np.ones((len(_ALLELES), 1), np.float32)
            np.maximum(found, 1e-20, out=found)
        return found

    @cached_property
    def _anyone(self) -> F32:
        """[site, copies]: a stranger's genotypes, roughly."""
        people = (self._frequency * self._spectra.mean(axis=1)) @ _OUTBRED
        return np.asarray(people / people.sum(axis=1, keepdims=True))

    def _people(self, sample: int) -> F32:
        return _INBRED if self._inbred[sample] else _OUTBRED

    def _given_frequency(self, rows: I64 | slice, sample: int) -> F32:
        called: F32 = self._people(sample) @ _ERRORS[1]
        return self.prints.floored(rows, sample) @ called.T

    def _telling(self, *cells: Array) -> I64:
        """The sites to compare, chosen without a look at the donor's alleles."""
        worth = 1 - self._anyone.max(axis=1)
        for each in cells:
            worth = worth * each / (each + np.float32(params.PSEUDO_COUNT))
        best = np.argsort(-worth, kind="stable")[: params.MOST_SITES]
        return np.sort(best[worth[best] > 0])

    def ranked(self, ours: Fingerprints, donor: int) -> tuple[I64, F64]:
        """The samples from the most alike, with rough log odds of sharing half of the genome."""
        rows = self._telling(ours.cells[:, donor])
        anyone, own = self._anyone[rows], ours.floored(rows, donor)
        ratio = anyone * own / (anyone * own).sum(axis=1, keepdims=True)
        theirs = self.prints.floored(rows, slice(None))
        same = (theirs @ ratio[:, :, None]) / (theirs @ anyone[:, :, None])
        odds = np.log((1 + same[:, :, 0]) / 2).sum(axis=0, dtype=np.float64)
        order = np.argsort(-odds, kind="stable")
        return order, odds[order]

    def kinship(self, ours: Fingerprints, donor: int, sample: int) -> Kinship:
        name, cells = self.prints.donors[sample], self.prints.cells[:, sample]
        if not len(rows := self._telling(ours.cells[:, donor], cells)):
            return Kinship(name, np.zeros(3), None, 0)
        others = self._frequency[rows] / self._given_frequency(rows, sample)
        own, theirs = ours.floored(rows, donor), self.prints.floored(rows, sample)
        # With variants lost, the reference strain would pass for any strain.
        errors, people = _ERRORS[:-1] if self._inbred[sample] else _ERRORS, self._people(sample)
        by_shared = np.array([self._by_shared(own, theirs @ e.T, people, others) for e in errors])
        mixed = _SHARED.astype(np.float32) @ by_shared.reshape(len(errors), 3, -1)
        log = np.log(mixed, out=mixed).reshape(*mixed.shape[:2], -1, len(rows)).sum(-1, np.float64)

        stranger, _, same = by_shared[0, :, log.max(axis=(0, 1)).argmax()]
        shares = np.linspace(0, 1, 101, dtype=np.float32)
        by_share = np.log(stranger + shares[:, None] * (same - stranger)) - np.log(stranger)
        linkage = _inflation(by_share[len(shares) // 2], site_keys(ours.sites)[rows])
        log = log.max(axis=2) / linkage + _ERROR_PRIOR[: len(errors), None] + _KINSHIP_PRIOR
        evidence = np.array([log[:, kind == _KIND].max() for kind in (SAME, RELATIVE, STRANGER)])
        agreement = round(float(shares[by_share.sum(axis=1).argmax()]), 2)
        n_sites = np.count_nonzero((ours.cells[:, donor] > 0) & (cells > 0))
        return Kinship(name, evidence, agreement, int(n_sites))

    def _by_shared(self, own: F32, theirs: F32, people: F32, others: F32) -> F32:
        """[alleles in common, spectrum, site]: the likelihood of the donor's molecules."""
        sample, both = theirs @ people.T, (theirs[:, :, None] * own[:, None, :]).reshape(-1, 9)
        one = both @ (people[:, :, None] * _CHILD).reshape(-1, 9).T
        joint = np.array([sample * (own @ people.T), one, (theirs * own) @ people.T, sample])
        summed = self._spectra.T @ (joint * others).transpose(0, 2, 1)
        return np.asarray(summed[:3] / summed[3])


def _inflation(by_site: F32, keys: I64) -> float:
    """How much more the evidence varies between stretches than independent sites' would."""
    centred = by_site - by_site.mean()
    stretch = np.unique(keys >> _LINKED_BITS, return_inverse=True)[1]
    return max(1.0, float((np.bincount(stretch, centred) ** 2).sum() / (centred @ centred + 1e-9)))
