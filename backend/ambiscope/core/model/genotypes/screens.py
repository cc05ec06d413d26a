"""Cheap looks at the alleles that spare the fit most of a cohort, and most empty droplets."""

from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, U8, Bool, starts_of
from ambiscope.core.model.alleles.base_calls import collect, count_calls
from ambiscope.core.model.alleles.likelihood import screen
from ambiscope.core.model.genotypes.panel import Panel
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.params import (
    COHORT_GENOTYPES,
    DECISIVE,
    OUTLIER_SHARE,
    SIGNIFICANT_Z,
    SOUP_CALLS,
)
from ambiscope.core.threads import map_rows


def _scores(panel: Panel, given: U8, barcodes: I64, empty: I64, threads: int) -> tuple[F32, F64]:
    """[barcode, donor], with few barcodes' calls held at once; and the donors' soup shares."""
    soup = panel.soup_calls(empty, threads)
    pool = DonorPool.of(given[panel.used], soup, soup)

    def work(first: int, last: int) -> F32:
        model = pool.model_for_others(list(range(len(panel.chosen))), last - first)
        found = collect(panel.chosen, barcodes[first:last], panel.used, 1)
        return np.asarray(screen(found, model, 1).sum(axis=1)[:, :-1])

    start = starts_of(count_calls(panel.chosen, barcodes).sum(axis=1))
    pieces = map_rows(work, start, threads, 2 + int(start[-1]) // SOUP_CALLS)
    return np.concatenate(pieces), pool.soup_share[:-1]


def like_a_donor(panel: Panel, given: U8, barcodes: I64, empty: I64, threads: int) -> Bool:
    """Which of `barcodes` look more like one donor than like the soup of `empty`."""
    return np.asarray(_scores(panel, given, barcodes, empty, threads)[0].max(axis=1) > DECISIVE)


def pooled_donors(panel: Panel, given: U8, tested: I64, empty: I64, threads: int) -> Bool:
    """The donors of a cohort who have cells or soup, going by the best covered sites."""
    coverage = sum(np.bincount(m.site, minlength=len(given)) for m, _ in panel.chosen)
    best = np.argsort(-(coverage * panel.used), kind="stable")[: COHORT_GENOTYPES // given.shape[1]]
    panel = replace(panel, used=panel.used & (np.bincount(best, minlength=len(given)) > 0))
    scores, soup_share = _scores(panel, given, tested, empty, threads)
    rest = np.sort(scores, axis=1)[:, :-1]
    over_soup = np.maximum(rest[:, -1], DECISIVE + np.log(given.shape[1]))
    # With many wrong genotypes the soup fits a cell better than its donor, who still stands out.
    over_rest = np.maximum(rest[:, -1] + DECISIVE, rest.mean(1) + SIGNIFICANT_Z * rest.std(1))
    least = np.minimum(over_soup, over_rest)[:, None]
    pooled = np.asarray((scores >= least).any(axis=0) | (soup_share > OUTLIER_SHARE))
    return pooled if pooled.any() else ~pooled
