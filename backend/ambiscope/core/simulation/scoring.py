"""How well a table of calls matches the truth."""

from collections import Counter
from typing import Any

import numpy as np

from ambiscope.base.arrays import Array
from ambiscope.base.counts import MODALITIES

_ESTIMATES = ("", "_ml", "_alleles", "_features", "_intra", "_inter")


def score(called: Any, truth: Any, against: str = "") -> dict[str, float]:
    """Score a droplet table against `Truth.droplets`, or some of its rows.

    Both are DataFrames, or arrays by column name. A droplet with no row in `called` counts as
    called empty. Errors of rho are over the true singlets that were called singlets, of any
    donor; they are taken against the realised share of ambient molecules, or with `against` of
    "_drawn", "_intra" or "_inter" against that column. A share of no droplets is NaN.
    """
    row_of = {_text(barcode): row for row, barcode in enumerate(called["barcode"])}
    rows = np.array([row_of.get(barcode, -1) for barcode in truth["barcode"]], np.int64)

    def column(name: str, missing: Any) -> Array:
        values = np.asarray(called[name], np.array(missing).dtype)
        return np.append(values, missing)[rows]

    kind, donor, donor2 = (np.asarray(truth[name], object) for name in ("kind", "donor", "donor2"))
    call = column("call", None)
    singlet, said_singlet, said_doublet = kind == "singlet", call == "singlet", call == "doublet"
    # Alleles cannot see a doublet of one donor, so to call it a singlet of theirs is no error.
    hidden = (kind == "doublet") & (donor == donor2)
    doublet = (kind == "doublet") & ~hidden
    found = singlet & said_singlet

    named = column("donor", None)
    learned = _match_learned(named[found], donor[found])
    right = said_singlet & (np.array([learned.get(name, name) for name in named], object) == donor)
    scores = {
        "recall": _mean(right[singlet]),
        "precision": _mean((right & (singlet | hidden))[said_singlet]),
        "doublet_recall": _mean(said_doublet[doublet]),
        "singlets_called_doublets": _mean(said_doublet[singlet]),
        "empties_called_cells": _mean((said_singlet | said_doublet)[kind == "empty"]),
    }

    for m in MODALITIES:
        for suffix in _ESTIMATES:
            name = f"rho_{m}{suffix}"
            if name not in called or f"rho_{m}" not in truth:
                continue
            true = np.asarray(
                truth[name if name in truth and suffix else name[: 4 + len(m)] + against]
            )
            error = column(name, np.nan) - true
            scored = found & ~np.isnan(error)
            scores[f"mae_{m}{suffix}"] = _mean(np.abs(error[scored]))
            scores[f"bias_{m}{suffix}"] = _mean(error[scored])
            if f"{name}_lo" in called:
                holds = (column(f"{name}_lo", np.nan) <= true) & (
                    true <= column(f"{name}_hi", np.nan)
                )
                bounded = found & ~np.isnan(column(f"{name}_lo", np.nan) + true)
                scores[f"coverage_{m}{suffix}"] = _mean(holds[bounded])
    return scores


def _match_learned(named: Array, true: Array) -> dict[str, str]:
    """Pair unknown1, unknown2, ... one to one with the true donors that no call names."""
    matched: dict[str, str] = {}
    taken = set(named)
    for (name, donor), _ in Counter(zip(named, true, strict=True)).most_common():
        if str(name).startswith("unknown") and name not in matched and donor not in taken:
            matched[name] = donor
            taken.add(donor)
    return matched


def _text(barcode: str | bytes) -> str:
    return barcode.decode() if isinstance(barcode, bytes) else barcode


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else float("nan")
