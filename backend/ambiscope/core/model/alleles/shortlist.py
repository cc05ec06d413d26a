"""The identities worth fitting for each droplet, and their allele likelihoods.

Doublets grow with the square of the donors, so a quick screen ranks the donors, and only the best
few and pairs among them are fitted.
"""

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.likelihood import RhoPriors, marginals, screen
from ambiscope.core.model.alleles.ratios import AlleleModel
from ambiscope.core.model.demux.identities import Hypotheses
from ambiscope.core.model.genotypes.pedigree import may_be_child
from ambiscope.core.model.params import LEAST_ODDS, OUT_OF_REACH, OUTLIER_SHARE, SHORTLIST

# Places in the ranking: nobody, each named donor, the ungenotyped one, and a small second cell's.
_PARTNER = SHORTLIST + 1
_SINGLETS = [(place, -1) for place in range(-1, SHORTLIST + 1)]
_PAIRS = [(0, place) for place in (*range(1, SHORTLIST), _PARTNER)] + [(1, 2)]
_PLACES = np.array(_SINGLETS + _PAIRS, np.int32)


def fit_hypotheses(
    found: BaseCalls, model: AlleleModel, priors: RhoPriors, threads: int
) -> tuple[Hypotheses, F32]:
    """Also gives the screen's scores."""
    by_modality = screen(found, model, threads)
    scores = by_modality.sum(axis=1, dtype=np.float64)
    n, n_named = len(scores), scores.shape[1] - 1
    ranked = np.full((n, _PARTNER + 2), -1, np.int32)  # place -1 is nobody too
    best = np.argsort(-scores[:, :n_named], axis=1, kind="stable")[:, :SHORTLIST]
    ranked[:, : best.shape[1]], ranked[:, SHORTLIST] = best, n_named
    score = np.where(ranked >= 0, np.take_along_axis(scores, ranked, axis=1), -np.inf)

    # A minor partner scores little better than a donor who is not there, so two are always tried.
    rival = np.array([0] * len(_SINGLETS) + [1, 2] + [1] * (SHORTLIST - 3) + [_PARTNER, 0])
    last = _PLACES.max(axis=1)
    tried = (ranked[:, last] >= 0) & (score[:, last] >= score[:, rival] - OUT_OF_REACH)
    # But a child hides a doublet of its parents, each of whom fits it badly.
    hidden = may_be_child(model.fraction[found.best_sites], ranked[:, :3])
    tried[:, -1] |= (ranked[:, 2] >= 0) & hidden
    if n_named >= SHORTLIST:
        paired = np.where(tried[:, len(_SINGLETS) :][:, : SHORTLIST - 1], best[:, 1:], best[:, :1])
        ranked[:, _PARTNER] = _partners(found, model, ranked[:, 0], paired, threads)
        tried[:, -2] = ranked[:, _PARTNER] >= 0
    places = np.where(tried[:, :, None], _PLACES, np.int32(-1))
    needed = (places[..., None] == np.arange(_PARTNER + 1)).any(axis=(1, 2))
    candidates = np.where(needed, ranked[:, :-1], np.int32(-1))
    log_likelihood = marginals(found, model, candidates, places, priors, threads).sum(axis=1)
    donors = np.take_along_axis(ranked[:, None, :], places, axis=2)
    unfitted = _unfitted(_sharpness(score, log_likelihood) * scores[:, :-1], donors)
    # Where the shortlist leaves the donor open, every donor is fitted.
    named, rest = slice(1, SHORTLIST + 1), np.zeros((n, n_named), np.float32)
    if len(rows := np.flatnonzero(unfitted[:, 1] > 1 + OUTLIER_SHARE)):
        fits = _as_each_donor(found, model, rows, priors, threads)
        rest[rows] = np.exp(fits - fits.max(axis=1, keepdims=True))
        listed = (donors[rows, named, :1] == np.arange(n_named)).any(axis=1)
        odds = rest[rows].sum(axis=1) / (rest[rows].sum(axis=1, where=listed) + LEAST_ODDS)
        unfitted[rows, named], rest[rows] = odds[:, None], rest[rows] * ~listed
    log_likelihood = log_likelihood.astype(np.float64)
    return Hypotheses(donors, log_likelihood, unfitted, n_named, rest=rest), by_modality


def _partners(found: BaseCalls, model: AlleleModel, first: I32, paired: I64, threads: int) -> I64:
    """A small second cell ranks below donors who merely resemble the `first`, so look beside that.

    It is -1 unless somebody beats those already `paired`, and anyone at all, who is much like soup.
    """
    scores = screen(found, model, threads, first).sum(axis=1)
    np.put_along_axis(scores, first[:, None], -np.inf, axis=1)
    known = np.maximum(np.take_along_axis(scores, paired, axis=1).max(axis=1), scores[:, -1])
    return np.where(scores.max(axis=1) > known, scores.argmax(axis=1), -1)


def _as_each_donor(
    found: BaseCalls, model: AlleleModel, rows: I64, priors: RhoPriors, threads: int
) -> F32:
    """[row, named donor]: the log likelihood of these droplets as singlets."""
    n, n_named = len(found.n_molecules), model.fraction.shape[1] - 1
    donors = np.full((n, n_named), -1, np.int32)
    donors[rows] = np.arange(n_named)
    places = np.full((n, n_named + 1, 2), -1, np.int32)
    places[:, 1:, 0] = donors
    return np.asarray(marginals(found, model, donors, places, priors, threads)[rows, :, 1:].sum(1))


def rival_likelihoods(found: BaseCalls, model: AlleleModel, donors: I32, prior: F32) -> F32:
    """[droplet, each of its three `donors` | the last two together]"""
    places = np.tile(np.array([*_SINGLETS[:4], (1, 2)], np.int32), (len(donors), 1, 1))
    places[np.take_along_axis(donors, places.max(axis=2), axis=1) < 0] = -1
    return np.asarray(marginals(found, model, donors, places, (prior, prior), 1).sum(axis=1)[:, 1:])


def _sharpness(score: F64, log_likelihood: F32) -> float:
    """Under heavy soup donors differ by less than the screen has it: by this share, at most 1."""
    both = np.isfinite(log_likelihood[:, 2])
    by_screen, fitted = score[both, 0] - score[both, 1], log_likelihood[both, 1:3] @ [1, -1]
    return float(np.clip((by_screen @ fitted + 1) / (by_screen @ by_screen + 1), 0, 1))


def _unfitted(scores: F64, donors: I32) -> F64:
    """Each class's likelihood by the screen, over that of its fitted hypotheses."""
    factor = np.ones(donors.shape[:2])
    if scores.shape[1] >= SHORTLIST:
        weight = np.maximum(np.exp(scores - scores.max(axis=1, keepdims=True)), 1e-200)
        root = np.sqrt(np.pad(weight, ((0, 0), (0, 2))))
        one, other = (np.take_along_axis(root, donors[..., cell], axis=1) for cell in range(2))
        all_pairs = (root[:, 1:] * np.cumsum(root, axis=1)[:, :-1]).sum(axis=1)
        named, pairs = slice(1, SHORTLIST + 1), slice(len(_SINGLETS), None)
        factor[:, named] = (weight.sum(axis=1) / (one[:, named] ** 2).sum(axis=1))[:, None]
        # The partner's pair was picked for fitting better than its rank, so it stands for no other.
        of_pairs = one * other
        picked, of_pairs[:, -2] = of_pairs[:, -2].copy(), 0
        factor[:, pairs] = ((all_pairs - picked) / of_pairs.sum(axis=1))[:, None]
        factor[:, -2] = 1
    return factor
