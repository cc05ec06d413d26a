"""The few large numbers that sum up a study."""

import numpy as np

from ambiscope.base.modalities import TRAITS
from ambiscope.base.study_folder import StudySummary
from ambiscope.qc.headline import Headline
from ambiscope.qc.study.reader import Study


def donors_found(summary: StudySummary) -> int:
    return len({each.found for each in summary.identities if each.found})


def mix_ups(summary: StudySummary) -> int | None:
    """None where no identity could be checked."""
    verdicts = [each.verdict for each in summary.identities if each.verdict]
    return len(verdicts) - verdicts.count("as expected") if verdicts else None


def study_headlines(study: Study) -> list[Headline]:
    summary, records = study.summary, study.records.values()
    left_out, apart = len(summary.libraries) - len(records), sum(bool(r.outliers) for r in records)
    counts = {"left out": left_out, "with an outlier": apart}
    singlets, faults = int(np.count_nonzero(study.singlet)), mix_ups(summary)
    checked = sum(bool(each.verdict) for each in summary.identities)
    found = [
        Headline(
            label="Libraries",
            value=f"{len(records):,}",
            detail=", ".join(f"{count} {what}" for what, count in counts.items() if count),
        ),
        Headline(label="Donors", value=f"{donors_found(summary) or '–'}", detail="with cells"),
        Headline(
            label="Mix-ups",
            value="–" if faults is None else f"{faults:,}",
            detail=f"in {checked:,} identities checked" if checked else "nothing to check against",
        ),
        Headline(label="Singlets", value=f"{singlets:,}", detail=f"of {len(study):,} tested"),
    ]
    for m in study.modalities:
        medians = [v for r in records if (v := r.metrics.get(f"median_rho_{m}")) is not None]
        if medians:
            found.append(
                Headline(
                    label=f"{TRAITS[m].label} ambient (ρ)",
                    value=f"{np.median(medians):.3f}",
                    detail=f"median of {min(medians):.2f} to {max(medians):.2f}",
                )
            )
    return found
