"""The captures' tables, fitted values and alerts as those of one run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import Array
from ambiscope.base.columns import CALLS, Call
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import Capture, DonorShares, DoubletRecall, Finding, Fitted, ModalityFit
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.base.user_files.donors import some
from ambiscope.core.captures.labels import CaptureLabels
from ambiscope.core.captures.parts import FittedCapture
from ambiscope.core.captures.samples import joined_antibody_soup, joined_samples
from ambiscope.core.measures import barcode_ranks
from ambiscope.core.model.report.tables import Columns

_STATUSES = ("genotyped", "learned", "absent")  # a donor has the first that any capture gives


def count_calls(droplets: Columns) -> dict[Call, int]:
    return {call: int((droplets["call"] == call).sum()) for call in CALLS}


def n_cells(part: FittedCapture) -> float:
    """What a capture weighs in the run's means."""
    return float((part.fit.droplets["call"] != "empty").sum()) + 1e-6


def with_own_clusters(parts: Sequence[FittedCapture]) -> list[FittedCapture]:
    """Each capture's clusters are found in it alone, so their numbers run on."""
    numbered, first = [], 1
    for part in parts:
        fit = part.fit
        types = part.given.cell_types
        if fit.cluster_names and (types is None or not any(types[fit.estimates.droplets.tested])):
            new = {name: f"cluster {n}" for n, name in enumerate(fit.cluster_names, first)}
            cluster = np.array([new.get(name) for name in fit.droplets["cluster"]], object)
            droplets, first = fit.droplets | {"cluster": cluster}, first + len(new)
            fit = replace(fit, droplets=droplets, cluster_names=list(new.values()))
        numbered.append(replace(part, fit=fit))
    return numbered


def joined_droplets(parts: Sequence[FittedCapture]) -> Columns:
    """In the order of the barcodes. A column that a capture lacks is blank there."""
    tables = [
        part.fit.droplets | {"capture": np.full(len(part.fit.droplets["call"]), part.name, object)}
        for part in parts
    ]
    columns = {}
    for name, like in {name: values for table in tables for name, values in table.items()}.items():
        blank = None if like.dtype == object else np.nan
        each = [t[name] if name in t else np.full(len(t["call"]), blank) for t in tables]
        columns[name] = np.concatenate(each)
    order = np.argsort(as_bytes(columns["barcode"].tolist()), kind="stable")
    return {name: values[order] for name, values in columns.items()}


def joined_donors(parts: Sequence[FittedCapture]) -> Columns:
    """Shares are the captures' means, by their cells."""
    pools = [part for part in parts if len(part.fit.donors["donor"])]
    if not pools:
        return parts[0].fit.donors
    return summed_donors([part.fit.donors for part in pools], [*map(n_cells, pools)])


def summed_donors(tables: Sequence[Columns], weights: Sequence[float]) -> Columns:
    """One row for each name, with the learned ones last. One who was never fitted has no shares."""
    rows = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    rank = np.array([_STATUSES.index(status) for status in rows["status"]])
    best = {name: rank[rows["donor"] == name].min() for name in dict.fromkeys(rows["donor"])}
    names = sorted(best, key=lambda name: _STATUSES[best[name]] == "learned")
    place = {name: row for row, name in enumerate(names)}
    donor = np.array([place[name] for name in rows["donor"]])

    def total(values: Array) -> Array:
        known = np.bincount(donor, ~np.isnan(values)) > 0
        return np.where(known, np.bincount(donor, np.nan_to_num(values)), np.nan)

    def share(column: str) -> Array:
        sums = total(weight * rows[column])
        return np.asarray(sums / max(np.nansum(sums), 1e-300))

    weight = np.repeat(weights, [len(table["donor"]) for table in tables])
    singlets, error = rows["singlets"], rows["genotype_error"]
    return {
        "donor": np.array(names, object),
        "cell_share": share("cell_share"),
        "soup_share": share("soup_share"),
        "singlets": total(singlets).astype(np.int64),
        "status": np.array([_STATUSES[best[name]] for name in names], object),
        "genotype_error": total(singlets * error) / np.maximum(total(singlets + 0 * error), 1),
    }


def joined_fit(counts: Counts, parts: Sequence[FittedCapture]) -> Fitted:
    """What holds for the whole run. The rest is in each capture's own."""
    each = [part.fit.fitted for part in parts]
    sizes = [len(p.fit.estimates.droplets.empty) + len(p.fit.droplets["call"]) for p in parts]
    hidden = [fit.hidden_doublets for fit in each if fit.hidden_doublets is not None]
    recalls = [fit.doublet_recall for fit in each if fit.doublet_recall]
    proven, found = sum(r.proven for r in recalls), sum(r.found for r in recalls)
    return Fitted(
        droplet_shares={
            call: float(np.average([f.droplet_shares.get(call, 0) for f in each], weights=sizes))
            for call in CALLS
            if any(call in fit.droplet_shares for fit in each)
        },
        soup_from="cells" if all(fit.soup_from == "cells" for fit in each) else "empty droplets",
        hidden_doublets=sum(hidden) if hidden else None,
        doublet_recall=DoubletRecall(proven=proven, found=found) if recalls else None,
        samples=joined_samples(each),
        antibody_soup=joined_antibody_soup(each),
        modalities={
            m: _joined_modality(counts, m, own)
            for m in counts.modalities
            if (own := [part for part in parts if m in part.fit.fitted.modalities])
        },
    )


def _joined_modality(counts: Counts, m: Modality, parts: list[FittedCapture]) -> ModalityFit:
    each, total = [part.fit.fitted.modalities[m] for part in parts], counts.modalities[m].total

    def mean(values: Iterable[float | None]) -> float | None:
        known = [(v, n_cells(part)) for v, part in zip(values, parts, strict=True) if v is not None]
        return sum(v * n for v, n in known) / sum(n for _, n in known) if known else None

    limits = {fit.min_molecules for fit in each}
    return ModalityFit(
        reads=each[0].reads,
        min_molecules=limits.pop() if len(limits) == 1 else None,
        base_error=mean(fit.base_error for fit in each),
        feature_weight=mean(fit.feature_weight for fit in each),
        barcode_ranks=None if total is None else barcode_ranks(total),
    )


def capture_records(labels: CaptureLabels, parts: Sequence[FittedCapture]) -> list[Capture]:
    fits = {part.name: part.fit for part in parts}
    records = []
    for name, n_barcodes in zip(labels.names, np.bincount(labels.code), strict=True):
        record = Capture(name=name, n_barcodes=n_barcodes)
        if fit := fits.get(name):
            donors = fit.donors
            record.calls, record.fitted = count_calls(fit.droplets), fit.fitted
            record.donors = [
                DonorShares(**{field: donors[field][row] for field in DonorShares.model_fields})
                for row in range(len(donors["donor"]))
                if not np.isnan(donors["cell_share"][row])
            ]
        records.append(record)
    return records


def joined_alerts(
    parts: Sequence[FittedCapture], failed: Mapping[str, InputError]
) -> list[Finding]:
    """One of each kind, with its first capture's figures, and the other captures that have it."""
    alerts = [(part.name, alert) for part in parts for alert in part.fit.alerts]
    for name, error in failed.items():
        message = (
            f"Nothing could be fitted, so none of its droplets is listed. {error.marked_cause}"
        )
        cause = "The capture failed, or its label is not that of a capture."
        alert = Finding(
            code="capture_failed", message=message, cause=cause, remedy=error.marked_remedy
        )
        alerts.append((name, alert))
    kinds: dict[tuple[object, ...], list[tuple[str, Finding]]] = {}
    for name, alert in alerts:
        modalities = (traits.label in alert.message for traits in TRAITS.values())
        kinds.setdefault((alert.code, alert.cause, alert.remedy, *modalities), []).append(
            (name, alert)
        )
    return [_in_captures(own[0][1], [name for name, _ in own]) for own in kinds.values()]


def _in_captures(alert: Finding, names: list[str]) -> Finding:
    others = f" Likewise in {some(names[1:])}." if names[1:] else ""
    return alert.with_message(f"Capture {names[0]}: {alert.marked_message}{others}")
