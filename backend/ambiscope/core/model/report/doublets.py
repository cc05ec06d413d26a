"""How many doublets a run missed, and how well it would have done without alleles."""

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.summary import DoubletRecall
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, SINGLET, Identities


def hidden_doublets(found: Identities, singlet: Bool) -> float | None:
    """The doublets among the droplets that are called `singlet`. None if too few were seen.

    Those of two donors show how many there are in all. With one donor, the singlets' mean
    likelihood ratio is the share of doublets that look like them.
    """
    shown, two = found.p_class[~singlet, DOUBLET].sum(), found.two_cells
    if (mixed := found.p_mixed.sum()) >= 1:
        total = mixed / found.two_donors
    elif shown >= params.FEW and singlet.any():
        missed = np.minimum(two.ratio[singlet], 1 / two.odds).mean()
        total = shown / max(1 - missed, two.visible_share)
    else:
        return None
    return float(np.clip(total - shown, 0, singlet.sum()))


def doublet_recall(found: Identities) -> DoubletRecall | None:
    """Proof is by the alleles' likelihoods alone, so the score has no part in it."""
    fits = found.hypotheses
    one = fits.log_likelihood.max(axis=1, where=fits.classes <= SINGLET, initial=-np.inf)
    two = fits.log_likelihood.max(axis=1, where=fits.mixed, initial=-np.inf)
    proven = (two - one > params.DECISIVE) & (found.p_class[:, EMPTY] < 0.5)
    if proven.sum() < params.FEW or not found.two_cells.visible_share:
        return None
    called = 1 - found.two_cells.p_singlet()[proven] >= params.CALL_POSTERIOR
    return DoubletRecall(proven=len(called), found=int(called.sum()))
