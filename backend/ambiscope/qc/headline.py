"""The few large numbers that sum up a run."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from ambiscope.base.modalities import TRAITS
from ambiscope.qc.droplets import Droplets


class Headline(BaseModel):
    label: str
    value: str
    detail: str


def median_of_singlets(droplets: Droplets, column: str) -> float | None:
    values = droplets.of_singlets(column)
    return float(np.median(values)) if len(values) else None


def headlines(droplets: Droplets) -> list[Headline]:
    singlets = int(droplets.singlet.sum())
    found = [
        Headline(label="Singlets", value=f"{singlets:,}", detail=f"of {len(droplets):,} tested")
    ]
    for m in droplets.modalities:
        median = median_of_singlets(droplets, f"rho_{m}")
        depth = droplets.depth_column(m)
        molecules = "informative molecules" if depth.endswith("informative") else "molecules"
        detail = f"median, at {median_of_singlets(droplets, depth) or 0:,.0f} {molecules}"
        if median is not None:
            value = f"{median:.3f}"
        elif (limit := median_of_singlets(droplets, f"rho_{m}_hi")) is not None:
            value, detail = f"≤ {limit:.2f}", "not measured; the median upper limit"
        else:
            value, detail = "–", "no singlet has an estimate"
        label = f"{TRAITS[m].label} ambient fraction (ρ)"
        found.append(Headline(label=label, value=value, detail=detail))
    if (median := median_of_singlets(droplets, "rho_adt")) is not None:
        detail = f"median, at {median_of_singlets(droplets, 'n_adt') or 0:,.0f} molecules"
        label = "Antibody ambient fraction (ρ)"
        found.append(Headline(label=label, value=f"{median:.3f}", detail=detail))
    found.append(_doublets(droplets, singlets))
    if droplets.donor.names:
        found.append(_donors(droplets))
    if samples := droplets.run.summary.fitted.samples:
        stained = sum(each.singlets > 0 for each in samples)
        detail = f"of {len(samples)} with a hashtag" if stained < len(samples) else "by hashtags"
        found.append(Headline(label="Samples", value=f"{stained}", detail=detail))
    if captures := droplets.run.summary.captures:
        failed = sum(capture.fitted is None for capture in captures)
        detail = f"{failed} could not be fitted" if failed else "each with its own soup"
        found.append(Headline(label="Captures", value=f"{len(captures)}", detail=detail))
    return found


def _doublets(droplets: Droplets, singlets: int) -> Headline:
    if not droplets.tested_doublets:
        return Headline(label="Doublets", value="–", detail="not tested; any pass as singlets")
    doublets = int(droplets.call.among(["doublet"]).sum())
    cells = singlets + doublets
    detail = f"{doublets / cells:.1%} of cells" if cells else "no cells were called"
    if (hidden := droplets.run.summary.fitted.hidden_doublets) is not None:
        detail += f"; about {hidden:,.0f} more pass as singlets"
    elif droplets.has("doublet_score"):
        detail += "; those of like cells pass as singlets"
    return Headline(label="Doublets", value=f"{doublets:,}", detail=detail)


def doublet_recall(runs: Sequence[Droplets]) -> str:
    """A sentence on how well doublets are found without alleles, where alleles could check."""
    if not (each := [found for run in runs if (found := run.run.summary.fitted.doublet_recall)]):
        return ""
    proven, seen = sum(r.proven for r in each), sum(r.found for r in each)
    return f"Of {proven:,} doublets that alleles prove, {seen / proven:.0%} show without them too."


def _donors(droplets: Droplets) -> Headline:
    statuses = list(droplets.donor_status.values())
    counts = {status: statuses.count(status) for status in ("genotyped", "learned", "absent")}
    return Headline(
        label="Donors",
        value=f"{len(statuses) - counts['absent']}",
        detail=", ".join(f"{count} {status}" for status, count in counts.items() if count),
    )
