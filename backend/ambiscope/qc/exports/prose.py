"""A methods paragraph."""

from collections.abc import Sequence

from ambiscope.base.columns import CALL_POSTERIOR
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import SCREENED
from ambiscope.qc.cutoffs import LIMITS
from ambiscope.qc.headline import median_of_singlets
from ambiscope.qc.selection import Selection


def _listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def methods(selection: Selection) -> str:
    droplets, cutoffs = selection.droplets, selection.cutoffs
    summary = droplets.run.summary
    tool = f"Ambiscope {summary.versions.get('ambiscope', '')}".strip()
    modalities = _listed([TRAITS[m].label for m in droplets.modalities])
    statuses = list(droplets.donor_status.values())
    if statuses:
        sentences = [
            f"Droplets were assigned to {len(statuses) - statuses.count('absent')} donors, and "
            f"their ambient fractions in {modalities} estimated, with {tool}, which extends the "
            "mixture model of ambimux (Alvarez et al. 2025, doi:10.1101/2025.08.21.671671)."
        ]
    else:
        sentences = [
            f"Cells were called, and their ambient fractions in {modalities} estimated from "
            f"feature counts alone, with {tool}."
        ]
    if learned := statuses.count("learned"):
        sentences.append(f"The genotypes of {learned} of them were learned from their cells.")
    if n_found := summary.sites.get(SCREENED):
        sentences.append(f"With no VCF, {n_found:,} likely SNPs were found in the reads.")
    sentences += [
        f"The {TRAITS[m].label} estimates rest on counts in {TRAITS[m].features} alone."
        for m in droplets.modalities
        if statuses and not droplets.has(f"n_{m}_informative")
    ]
    calls = _listed([f"{count:,} {call}" for call, count in summary.calls.items() if count])
    sentences.append(
        f"Of {len(droplets):,} droplets tested at a posterior probability of {CALL_POSTERIOR}, "
        f"the calls were {calls or 'none'}."
    )
    if not droplets.tested_doublets:
        sentences.append("Droplets were not tested for doublets.")
    medians = [
        f"{median:.3f} in {TRAITS[m].label}"
        for m in droplets.modalities
        if (median := median_of_singlets(droplets, f"rho_{m}")) is not None
    ]
    if medians:
        sentences.append(f"The median ambient fraction of singlets was {_listed(medians)}.")

    limits = [
        f"{limit.describe(cutoffs.bound)} {'≤' if limit.is_max else '≥'} {value:,.10g}"
        for limit in LIMITS.values()
        if (value := limit.value(cutoffs)) is not None
    ]
    if cutoffs.min_tss_enrichment is not None or cutoffs.max_nucleosome_signal is not None:
        sentences.append("TSS enrichment was defined as in ArchR, nucleosome signal as in Signac.")
    rule = f"We kept droplets called {' or '.join(cutoffs.calls) or 'nothing'}"
    if limits:
        fate = "kept" if cutoffs.keep_missing else "dropped"
        rule += f" with {_listed(limits)} (those with no value for a measure were {fate})"
    if excluded := selection.left_out:
        rule += f", leaving out {_listed(excluded)}"
    return " ".join([*sentences, f"{rule}; {len(selection.rows):,} remained."])
