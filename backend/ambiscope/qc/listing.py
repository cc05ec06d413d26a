"""The droplet table a page at a time, and one droplet explained."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from ambiscope.base.arrays import I64
from ambiscope.base.columns import CALL_POSTERIOR, DROPLET_COLUMNS
from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.qc.droplets import Droplets, Groups
from ambiscope.qc.search import labelled, search_droplets, untested_note
from ambiscope.qc.selection import Selection

Value = str | int | float | None
_FEW_INFORMATIVE = 30


class ListingOptions(BaseModel):
    search: str = Field("", description="Part of a barcode, call, donor or cell type.")
    show: Literal["all", "kept", "dropped"] = "all"
    sort: str = "barcode"
    descending: bool = False
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(25, ge=1, le=1000)


class Estimate(BaseModel):
    modality: Modality
    rho: float | None  # None where only its interval is known
    low: float | None
    high: float | None
    from_prior: bool


class Droplet(BaseModel):
    barcode: str
    reason: str | None  # why it is dropped
    verdict: str
    estimates: list[Estimate]
    values: dict[str, Value]


class DropletPage(BaseModel):
    total: int
    droplets: list[Droplet]
    note: str  # on what was searched for and is not listed


def droplet_table(selection: Selection, rows: I64 | None = None) -> pd.DataFrame:
    """Every column of the run, then whether each droplet is kept and why not."""
    droplets = selection.droplets
    chosen = slice(None) if rows is None else rows
    table = droplets.frame.iloc[chosen].assign(cluster=droplets.cell_type.labels()[chosen])
    if droplets.annotations.conditions:
        table["condition"] = np.where(droplets.singlet, droplets.condition.labels(), None)[chosen]  # type: ignore[call-overload]
    return table.assign(kept=selection.kept[chosen], reason=selection.reason_labels()[chosen])


def _sort_key(selection: Selection, column: str) -> "np.ndarray":
    """Numbers in the column's order, and NaN where it is missing."""
    droplets = selection.droplets
    kinds = {each.name: each.kind for each in DROPLET_COLUMNS}
    if column == "reason":
        groups = Groups.of(selection.reason_labels())
    elif column not in kinds:
        raise InputError("unknown_name", None, f"There is no column {column!r}.", "Choose another.")
    elif kinds[column] != "text":
        return droplets.values(column)
    elif column == "barcode":
        return np.argsort(np.argsort(droplets.barcodes, kind="stable"))
    else:
        groups = labelled(droplets).get(column) or Groups.of(droplets.frame[column])
    return np.where(groups.code < len(groups.names), groups.code, np.nan)


def list_droplets(selection: Selection, listing: ListingOptions) -> DropletPage:
    rows = found = search_droplets(selection.droplets, listing.search)
    if listing.show != "all":
        rows = rows[selection.kept[rows] == (listing.show == "kept")]
    note = "" if len(found) else untested_note(selection.droplets, listing.search)
    if len(found) and not len(rows):
        note = f"No {listing.show} droplet matches, but {len(found):,} among all."
    key = _sort_key(selection, listing.sort)[rows]
    rows = rows[np.argsort(-key if listing.descending else key, kind="stable")]
    table = droplet_table(selection, rows[listing.offset : listing.offset + listing.limit])
    records = table.drop(columns="kept").to_dict("records")
    return DropletPage(
        total=len(rows),
        note=note,
        droplets=[
            _explained(selection.droplets, {str(k): v for k, v in row.items() if pd.notna(v)})
            for row in records
        ],
    )


def _explained(droplets: Droplets, values: dict[str, Value]) -> Droplet:
    estimates = [
        Estimate.model_validate(
            {
                "modality": m,
                "rho": values.get(f"rho_{m}"),
                "low": values.get(f"rho_{m}_lo"),
                "high": values.get(f"rho_{m}_hi"),
                "from_prior": bool(values.get(f"rho_{m}_from_prior")),
            }
        )
        for m in droplets.modalities
        if values.keys() & {f"rho_{m}", f"rho_{m}_hi"}
    ]
    reason = values.pop("reason", None)
    return Droplet(
        barcode=str(values["barcode"]),
        reason=None if reason is None else str(reason),
        verdict=" ".join(_verdict(droplets, values)),
        estimates=estimates,
        values=values,
    )


def _identity(name: Value) -> str:
    return "an empty droplet" if name == "empty" else str(name)


def _verdict(droplets: Droplets, values: dict[str, Value]) -> list[str]:
    def chance(column: str) -> str:
        return f" (probability {values[column]:.3g})" if column in values else ""

    call, donor, donor2 = values["call"], values.get("donor"), values.get("donor2")
    if call == "ambiguous":
        sentences = [f"Ambiguous: no call reaches a probability of {droplets.call_posterior}."]
        if "best_guess" in values:
            best = _identity(values["best_guess"])
            sentences.append(f"The likeliest identity is {best}{chance('p_best_guess')}.")
    else:
        of = f" of {donor} and {donor2}" if donor2 else f" of {donor}" if donor else ""
        of = f" of two cells of {donor}" if donor and donor == donor2 else of
        of += " and a cell whose donor is unsure" * bool(call == "doublet" and donor and not donor2)
        noun = "An empty droplet" if call == "empty" else f"A {call}{of}"
        sentences = [f"{noun}{chance(f'p_{call}')}."]
    if samples := " and ".join(str(values[c]) for c in ("sample", "sample2") if c in values):
        sentences.append(f"It is from {samples}{chance('p_sample') * (call == 'singlet')}.")
    if "runner_up" in values:
        sentences.append(
            f"The runner-up is {_identity(values['runner_up'])}{chance('p_runner_up')}."
        )
    by_rna, by_atac = values.get("donor_rna"), values.get("donor_atac")
    if call in ("singlet", "ambiguous") and by_rna and by_atac and by_rna != by_atac:
        sentences.append(f"RNA alone would name {by_rna}, and ATAC alone {by_atac}.")
    if call == "ambiguous":
        sentences += _why_ambiguous(droplets, values)
    return sentences


def _why_ambiguous(droplets: Droplets, values: dict[str, Value]) -> list[str]:
    informative = sum(int(values.get(f"n_{m}_informative") or 0) for m in droplets.modalities)
    chances = {
        call: float(values.get(f"p_{call}") or 0) for call in ("empty", "singlet", "doublet")
    }
    if "n_tags" in values and not informative and chances["empty"] <= 1 - CALL_POSTERIOR:
        return ["Its hashtags do not point to one sample."]
    by_score = 1 - 10 ** -float(values.get("doublet_score") or 0)
    if chances["doublet"] > chances["empty"] and by_score > 1 - CALL_POSTERIOR:
        return ["Its counts and depth could be one cell's, or two."]
    if not droplets.donor.names:
        return ["Its counts are close to the soup's."]
    if informative < _FEW_INFORMATIVE:
        return [f"Only {informative} of its molecules tell donors apart."]
    if chances["singlet"] >= CALL_POSTERIOR:
        return ["It holds one cell, but its alleles fit two donors about as well."]
    if chances["empty"] > chances["doublet"]:
        return ["Its alleles are close to the soup's: an empty droplet, or a cell in much soup."]
    return ["Its stray alleles could be a small second cell, or soup."]
