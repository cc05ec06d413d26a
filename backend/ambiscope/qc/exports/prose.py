"""A methods paragraph, and the sentences that a study's shares with it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ambiscope.base.columns import CALLS
from ambiscope.base.corrected import CORRECTED_H5
from ambiscope.base.counts import MODALITIES
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import SCREENED
from ambiscope.qc.cutoffs import LIMITS, Bound, Cutoffs, Limit
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.headline import doublet_recall
from ambiscope.qc.selection import Selection

_Runs = Sequence[Droplets]


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _span(values: Iterable[float]) -> str:
    """One number, or the range over libraries."""
    low, *_, high = sorted([*values] * 2)
    return f"{low:,.10g}" if low == high else f"{low:,.10g} to {high:,.10g}"


def methods(selection: Selection) -> str:
    kept = f"{rule(selection.cutoffs, selection.left_out)}; {len(selection.rows):,} remained."
    return " ".join([*how_fitted([selection.droplets]), *_clusters(selection.droplets), kept])


def _clusters(droplets: Droplets) -> Iterator[str]:
    are_found = droplets.cluster_noun == "cluster" and droplets.cluster_names
    if are_found and droplets.run.summary.format > 1:  # 0.1.0 gave the model's own groups
        yield (
            "Clusters were Leiden communities in the principal components of the corrected "
            "counts, joined where no markers told them apart."
        )


def how_fitted(runs: _Runs) -> list[str]:
    parts = _tool, _captures, _snps, _filters, _hashtags, _results, _correction, _antibodies
    return [sentence for part in parts for sentence in part(runs)]


def _captures(runs: _Runs) -> Iterator[str]:
    if merged := [each for each in runs if each.capture.names]:
        fitted = sum(bool(found.fitted) for each in merged for found in each.run.summary.captures)
        where = _some_of(merged, runs)
        yield f"Each of {fitted} captures{where} was fitted alone, with its own soup."


def _some_of(chosen: _Runs, runs: _Runs) -> str:
    return "" if len(chosen) == len(runs) else f" in {len(chosen)} of the libraries"


def _tool(runs: _Runs) -> Iterator[str]:
    versions = sorted({each.run.summary.versions.get("ambiscope", "") for each in runs})
    tool = f"Ambiscope {listed(versions)}".strip()
    fitted = [m for m in MODALITIES if any(m in each.modalities for each in runs)]
    modalities = listed([TRAITS[m].label for m in fitted])
    pools = [each for each in runs if set(each.donor_status.values()) - {"named"}]
    if surface := [each for each in runs if not each.modalities]:
        yield f"Droplets{_some_of(surface, runs)} were analysed with {tool}."
    if alone := [each for each in runs if each not in pools and each.modalities]:
        yield (
            f"Cells were called{_some_of(alone, runs)}, and their ambient fractions in "
            f"{modalities} estimated from feature counts alone, with {tool}."
        )
    if not pools:
        return
    statuses = [pair for each in pools for pair in each.donor_status.items()]
    present = {name for name, status in statuses if status != "absent"}
    yield (
        f"Droplets were assigned to {len(present)} donors{_some_of(pools, runs)}, and their "
        f"ambient fractions in {modalities} estimated, with {tool}, which extends the mixture "
        "model of ambimux (Alvarez et al. 2025, doi:10.1101/2025.08.21.671671)."
    )
    if learned := {name for name, status in statuses if status == "learned"}:
        where = " in some library" * (len(runs) > 1)
        yield f"The genotypes of {len(learned)} of them were learned from their cells{where}."
    for m in fitted:
        if bare := [e for e in pools if m in e.modalities and not e.has(f"n_{m}_informative")]:
            label, features = TRAITS[m].label, TRAITS[m].features
            yield f"The {label} estimates{_some_of(bare, runs)} rest on counts in {features} alone."


def _snps(runs: _Runs) -> Iterator[str]:
    each_library = " of each library" * (len(runs) > 1)
    funnels = [each.run.summary.sites for each in runs if each.run.summary.sites]
    if found := [funnel[SCREENED] for funnel in funnels if SCREENED in funnel]:
        yield f"With no VCF, {_span(found)} likely SNPs were found in the reads{each_library}."
    if funnels:
        used = f"{_span([*funnel.values()][-1] for funnel in funnels)} biallelic SNPs"
        covered = [funnel["covered"] for funnel in funnels if "covered" in funnel]
        among = f", of {_span(covered)} that molecules covered" if covered else ""
        yield f"The fit{each_library} used {used}{among}."
    if imputed := [each for each in runs if "well imputed" in each.run.summary.sites]:
        least = _span(each.run.summary.settings.min_r2 for each in imputed)
        yield f"Imputed SNPs with a quality score below {least} were left out."


def _filters(runs: _Runs) -> Iterator[str]:
    summaries = [each.run.summary for each in runs]
    roles = [traits.bam_role for traits in TRAITS.values()]
    if of_reads := [s.settings for s in summaries if any(map(s.inputs.get, roles))]:
        yield (
            f"Reads needed a mapping quality of {_span(s.min_mapq for s in of_reads)} and bases a "
            f"Phred score of {_span(s.min_base_quality for s in of_reads)}, and each molecule was "
            "counted once."
        )
    thresholds = []
    for m, traits in TRAITS.items():
        fits = [s.fitted.modalities[m] for s in summaries if m in s.fitted.modalities]
        if least := [fit.min_molecules for fit in fits if fit.min_molecules]:
            thresholds.append(f"{_span(least)} {traits.label}")
        if any(each.has(f"n_{m}_informative") for each in runs):
            where = {"intra": "inside", "inter": "outside", "all": "inside and outside"}
            chosen = " or ".join(sorted({where[fit.reads] for fit in fits}))
            yield f"The {traits.label} estimates are of molecules {chosen} {traits.features}."
    if thresholds:
        yield f"Droplets with fewer than {listed(thresholds)} molecules were taken to be empty."


def _hashtags(runs: _Runs) -> Iterator[str]:
    if tagged := [each for each in runs if each.has("p_sample")]:
        samples = {s.sample for e in tagged for s in e.run.summary.fitted.samples if s.singlets}
        joint = ", jointly with the alleles" * any(each.run.summary.sites for each in tagged)
        yield (
            f"Droplets were assigned to {len(samples)} samples{_some_of(tagged, runs)} by a "
            f"mixture model of their hashtag counts{joint}."
        )


def _antibodies(runs: _Runs) -> Iterator[str]:
    if corrected := [each for each in runs if each.run.summary.fitted.antibody_soup]:
        yield (
            f"Antibody counts were corrected{_some_of(corrected, runs)} by removing each cell's "
            "expected background, with the ambient profile of the empty droplets."
        )


def _results(runs: _Runs) -> Iterator[str]:
    counts = {call: sum(each.run.summary.calls.get(call, 0) for each in runs) for call in CALLS}
    calls = listed([f"{count:,} {call}" for call, count in counts.items() if count])
    yield (
        f"Of {sum(map(len, runs)):,} droplets tested at a posterior probability of "
        f"{_span(each.call_posterior for each in runs)}, the calls were {calls or 'none'}."
    )
    if untested := [each for each in runs if not each.tested_doublets]:
        yield f"Droplets{_some_of(untested, runs)} were not tested for doublets."
    if scored := [each for each in runs if each.has("doublet_score")]:
        alleles = any(each.has(f"n_{m}_informative") for each in scored for m in each.modalities)
        evidence = "counts and the alleles" if alleles else "counts"
        yield f"Doublets were sought{_some_of(scored, runs)} in the {evidence}."
    if recall := doublet_recall(runs):
        yield recall
    medians = [
        f"{np.median(rho):.3f} in {traits.label}"
        for m, traits in TRAITS.items()
        if len(rho := np.concatenate([each.of_singlets(f"rho_{m}") for each in runs]))
    ]
    if medians:
        yield f"The median ambient fraction of singlets was {listed(medians)}."
    for m, traits in TRAITS.items():
        if bounded := [each for each in runs if each.only_bounded(m)]:
            yield (
                f"The {traits.label} counts{_some_of(bounded, runs)} gave only an upper bound to "
                "the ambient fraction, so little was removed from them."
            )


def _correction(runs: _Runs) -> Iterator[str]:
    if corrected := [e for e in runs if e.features and (e.run.folder / CORRECTED_H5).exists()]:
        soup = " or ".join(sorted({each.run.summary.fitted.soup_from for each in corrected}))
        yield (
            f"Counts were corrected{_some_of(corrected, runs)} by removing the whole molecules "
            "expected to be ambient, given each droplet's ambient fraction, the profile of similar "
            f"cells, and the ambient profile as estimated from the {soup}."
        )


def limit_text(limit: Limit, value: float, bound: Bound) -> str:
    return f"{limit.describe(bound)} {'≤' if limit.is_max else '≥'} {value:,.10g}"


def rule(cutoffs: Cutoffs, left_out: Sequence[str], exceptions: Sequence[Cutoffs] = ()) -> str:
    """What was kept, as a sentence that lacks its end."""
    text = f"We kept droplets called {' or '.join(cutoffs.calls) or 'nothing'}"
    if any(
        each.min_tss_enrichment is not None or each.max_nucleosome_signal is not None
        for each in (cutoffs, *exceptions)
    ):
        text = f"TSS enrichment was defined as in ArchR, nucleosome signal as in Signac. {text}"
    limits = [
        limit_text(limit, value, cutoffs.bound)
        for limit in LIMITS.values()
        if (value := limit.value(cutoffs)) is not None
    ]
    if limits:
        fate = "kept" if cutoffs.keep_missing else "dropped"
        text += f" with {listed(limits)} (those with no value for a measure were {fate})"
    for action, words in (("keep", "inside"), ("drop", "outside")):
        if regions := sum(lasso.startswith(action) for lasso in cutoffs.lassos):
            text += f", {words} {regions} region{'s' * (regions > 1)} drawn by hand on a map"
    return f"{text}, leaving out {listed(left_out)}" if left_out else text
