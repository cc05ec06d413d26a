"""The identities that a droplet's allele curve is mixed over.

The best of several would seem too clean: it was chosen for having few foreign alleles.
"""

import numpy as np

from ambiscope.base.arrays import F64, I32
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, SINGLET, Identities
from ambiscope.core.model.params import OUTLIER_SHARE


def candidates(found: Identities) -> tuple[I32, F64]:
    """[droplet, identity]: their donors, and their chances.

    The likeliest cells come first. The last is nobody, and stands for pairs that were not fitted.
    """
    fitted, n_named = found.hypotheses, found.hypotheses.n_named
    rows, first = np.arange(len(found.p_class))[:, None], fitted.donors[..., 0]
    alone = (first >= 0) & ~fitted.mixed  # two cells of one donor have a singlet's alleles
    singlets = np.zeros((len(first), n_named + 1))
    np.add.at(singlets, (rows, first), found.posterior * alone)
    other_singlets, other_pairs = (
        found.p_class[:, kind] - found.posterior.sum(axis=1, where=fitted.classes == kind)
        for kind in (SINGLET, DOUBLET)
    )
    rest = fitted.rest * found.cell_share[None, :-1]
    singlets[:, :-1] += rest * (other_singlets / (rest.sum(axis=1) + 1e-300))[:, None]

    each = np.column_stack([np.arange(n_named + 1), np.full(n_named + 1, -1)])
    best, nobody = found.best_cells[:, None], np.full((len(first), 1, 2), -1)
    each = np.broadcast_to(each, (len(first), *each.shape))
    donors = np.hstack([best, each, fitted.donors, nobody], dtype=np.int32)
    chances = np.column_stack([0 * rows, singlets, found.posterior * fitted.mixed, other_pairs])
    # Under much soup a crowd of unlikely donors adds up, and without it rho would seem lower.
    chances *= chances > OUTLIER_SHARE**2 * chances.max(axis=1, keepdims=True)
    chances[found.p_class[:, EMPTY] >= 0.5] = np.eye(1, chances.shape[1])
    return donors, chances
