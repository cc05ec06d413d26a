"""The droplet and donor tables, column by column."""

from collections import Counter

import numpy as np

from ambiscope.base.arrays import F64, I32, Array, Bool
from ambiscope.base.columns import CALL_POSTERIOR, DECIMALS
from ambiscope.base.counts import Modality
from ambiscope.core.model.demux.identities import Identities
from ambiscope.core.model.params import LARGE_SHARE, LEAST_DONOR_CELLS
from ambiscope.core.model.rho.grid import normalised
from ambiscope.core.model.rho.posterior import RhoFit
from ambiscope.core.model.sources import AlleleSource, FeatureSource

Columns = dict[str, Array]


def classes(found: Identities, may_be_singlet: Bool) -> Columns:
    """Calls from posteriors, and what the sources other than alleles say of a second cell."""
    p_empty, p_singlet, p_doublet = np.round(found.p_class, DECIMALS).T
    call = np.full(len(p_empty), "ambiguous", object)
    call[p_empty >= CALL_POSTERIOR] = "empty"
    call[(p_singlet >= CALL_POSTERIOR) & may_be_singlet] = "singlet"
    call[p_doublet >= CALL_POSTERIOR] = "doublet"
    scored = (call != "empty") & (found.two_cells.visible_share > 0)
    return {
        "call": call,
        "p_empty": p_empty,
        "p_singlet": p_singlet,
        "p_doublet": np.where(found.tested_doublets, p_doublet, np.nan),
        "doublet_score": np.where(scored, found.two_cells.score, np.nan),
    }


def identities(fit: AlleleSource, call: Array, with_alleles: set[Modality]) -> Columns:
    found, names, doublet = fit.identities, fit.names, call == "doublet"
    # The best guess at a doublet's minor cell is not enough to say that somebody was pooled.
    cells = np.where(found.present[found.best_cells], found.best_cells, -1)
    first, second = _in_order(np.where(cells[:, :1] < 0, cells[:, ::-1], cells)).T
    columns = {
        "donor": names[np.where((call == "singlet") | doublet, first, -1)],
        "donor2": names[np.where(doublet, second, -1)],
    }
    rows, ranked = np.arange(len(first)), np.argsort(-found.posterior, axis=1, kind="stable")
    for place, column in enumerate(("best_guess", "runner_up")):
        donors = names[_in_order(found.hypotheses.donors[rows, ranked[:, place]])]
        labels = [" + ".join(filter(None, pair)) or "empty" for pair in donors]
        columns[f"p_{column}"] = posterior = found.posterior[rows, ranked[:, place]]
        columns[column] = np.where(posterior > 0, np.array(labels, object), names[-1:])
    for index, m in enumerate(fit.data.reads):
        if m not in with_alleles:
            continue
        columns[f"n_{m}_informative"] = fit.data.calls.n_molecules[:, index]
        alone = normalised(fit.scores[:, index])
        sure = (alone.max(axis=1) >= CALL_POSTERIOR) & (alone.argmax(axis=1) < fit.pool.n_named)
        columns[f"donor_{m}"] = names[
            np.where(sure & ~(doublet & (first != second)), alone.argmax(axis=1), -1)
        ]
    return columns


def _in_order(pairs: I32) -> I32:
    return np.where(pairs[:, 1:] >= 0, np.sort(pairs, axis=1), pairs)


def fractions(
    m: Modality, rho: RhoFit, paper: F64 | None, features: FeatureSource | None, call: Array
) -> Columns:
    """`paper` is the ambimux paper's estimate, or None where alleles cannot see the soup."""

    def column(values: F64, known: Bool | bool) -> F64:
        """An empty droplet is all soup, and a cell with no evidence has no estimate."""
        return np.where(call == "empty", 1.0, np.where(known, values, np.nan))

    columns, known = {}, (rho.informative > 0) & (paper is not None)
    if paper is not None:
        columns[f"rho_{m}_alleles"] = column(rho.alleles.median, known)
        columns[f"rho_{m}_ml"] = column(paper, known)
        columns |= {f"rho_{m}_{r}": column(values, True) for r, values in rho.by_region.items()}
    if features:
        alone, sharp = features.estimate_alone.clip(0, 1), features.projection.variance < 1 / 4
        columns[f"rho_{m}_features"] = column(alone, sharp & rho.joint.measured)
        known = known | (features.profiles.features.depth > 0)
    return columns | {
        f"rho_{m}": column(rho.joint.median, known & rho.joint.measured),
        f"rho_{m}_lo": column(rho.joint.lo, known),
        f"rho_{m}_hi": column(rho.joint.hi, known),
        f"rho_{m}_from_prior": np.where(known & (call != "empty"), rho.joint.from_prior, np.nan),
    }


def donors(fit: AlleleSource, droplets: Columns) -> Columns:
    """The VCF's donors in its order, then the learned ones. Shares are among these.

    Those whom a cohort's screen left out were never fitted, and so have no shares.
    """
    in_model = fit.names[:-2].tolist()
    names = [*fit.data.listed, *in_model[len(fit.data.genotyped) :]]
    rows = [names.index(name) for name in in_model]

    def spread(values: Array, missing: float) -> F64:
        column = np.full(len(names), missing)
        column[rows] = values
        return column

    def shares(values: F64) -> F64:
        return spread(values[:-1] / max(values[:-1].sum(), 1e-300), np.nan)

    singlet = droplets["call"] == "singlet"
    singlets = np.array([(droplets["donor"][singlet] == name).sum() for name in names], np.int64)
    seen = {*droplets["donor"], *droplets["donor2"]}
    likely = Counter(droplets["best_guess"][droplets["p_best_guess"] > 0.5])
    seen |= {name for name, cells in likely.items() if cells >= LEAST_DONOR_CELLS}
    if (droplets["call"] == "ambiguous").sum() > LARGE_SHARE * (droplets["call"] != "empty").sum():
        seen |= set(in_model)  # their cells may be among those
    status = ["genotyped" if name in seen else "absent" for name in fit.data.listed]
    hybrid = fit.pool.prior.hybrid[:-1]  # whose soup counts as its parents'
    checked = (singlets > 0) & (np.arange(len(names)) < len(fit.data.listed))
    return {
        "donor": np.array(names, object),
        "cell_share": shares(fit.identities.cell_share),
        "soup_share": shares(fit.pool.soup_share) + spread(np.where(hybrid, np.nan, 0), 0.0),
        "singlets": singlets,
        "status": np.array(status + ["learned"] * (len(names) - len(status)), object),
        "genotype_error": np.where(checked, spread(fit.pool.fit.wrong[:-1], np.nan), np.nan),
    }
