"""How many cells `match` needs: donors learned with no genotypes, against 500 samples or a run."""

from collections import Counter

import numpy as np
import pandas as pd

from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import select_barcodes
from ambiscope.base.settings import Settings
from ambiscope.core.identity import Fingerprints, Match, match_fingerprints
from ambiscope.core.identity.fingerprints import take_fingerprints
from ambiscope.core.model.fit import fit_model
from ambiscope.core.simulation import PRESETS, simulate_counts
from benchmarks.harness import Bench

CELLS, POOLS = (5, 15, 50, 150), 3
# The last donor is a sibling of the first, and is not in the VCF.
POOL = PRESETS["rough"].but(
    modalities="rna", donors=4, skew=1, nuclei=1400, empties=4000, genes=2500, sibling=True,
    missing_donors=1, extra_donors=498, wrong_genotypes=0.02,
)  # fmt: skip


def run(bench: Bench) -> None:
    scenario = POOL.but(nuclei=200, extra_donors=4, genes=500) if bench.tiny else POOL
    tally: Counter[tuple[str, str]] = Counter()
    for seed in range(bench.seed, bench.seed + (1 if bench.tiny else POOLS)):
        counts, genotypes, truth = simulate_counts(scenario, seed)
        cells = (
            pd.DataFrame(truth.droplets).query("kind == 'singlet'").set_index("barcode")["donor"]
        )
        first, second, _, sibling = sorted(set(cells), key=lambda d: (d not in genotypes.donors, d))
        kin = {first: sibling, sibling: first}
        cohort = Fingerprints.of_vcf(counts.sites, genotypes)
        cohort = cohort.of_donors([name for name in cohort.donors if name != second])
        for n in CELLS[1:2] if bench.tiny else CELLS:
            ours, who = _learned(counts, cells, cells.groupby(cells).head(n), bench.threads)
            other, whom = _learned(counts, cells, cells.groupby(cells).tail(n), bench.threads)
            everyone = dict(zip(cohort.donors, cohort.donors, strict=True))
            for case, theirs, names in (("VCF", cohort, everyone), ("run", other, whom)):
                for match in match_fingerprints(ours, theirs):
                    outcome = _outcome(match, who[match.donor], kin, names)
                    tally[f"{n} cells against a {case}", outcome] += 1
    for case in dict.fromkeys(case for case, _ in tally):
        for outcome in ("right", "inconclusive", "relative_missed"):
            bench.record(case, outcome, tally[case, outcome])
        bench.record(case, "wrong", tally[case, "wrong"], at_most=0)


def _learned(
    counts: Counts, cells: pd.Series, chosen: pd.Series, threads: int
) -> tuple[Fingerprints, dict[str, str]]:
    """From the chosen cells and the empty droplets; and who most of each donor's cells are."""
    depth, barcodes = counts.modalities["rna"].total, counts.barcodes.astype(str)
    empty = ~np.isin(barcodes, cells.index) & (np.asarray(depth) < 100)
    counts = select_barcodes(counts, empty | np.isin(barcodes, chosen.index))
    fit = fit_model(counts, None, Settings(pool_size=4), threads=threads)
    singlets = pd.DataFrame(fit.droplets).query("call == 'singlet'")
    true = singlets["barcode"].map(cells).groupby(singlets["donor"]).agg(lambda d: d.mode()[0])
    return take_fingerprints(counts, fit.droplets, {"": fit.donors}), true.to_dict()


def _outcome(match: Match, donor: str, kin: dict[str, str], names: dict[str, str]) -> str:
    if match.verdict == "inconclusive":
        return "inconclusive"
    closest = names[match.closest or ""]
    if donor in names.values():
        right = match.verdict in ("same person", "several") and closest == donor
    elif kin.get(donor) in names.values():
        if match.verdict == "nobody":
            return "relative_missed"
        right = match.verdict == "relative" and closest == kin[donor]
    else:
        right = match.verdict == "nobody"
    return "right" if right else "wrong"
