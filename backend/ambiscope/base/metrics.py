"""The few numbers by which libraries are compared: in a study's table, and in MultiQC."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base.columns import DECIMALS, DROPLET_COLUMNS, Column
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Table
from ambiscope.base.summary import Summary

MULTIQC = "ambiscope_mqc.json"  # MultiQC picks up any file whose name ends so
Metrics = dict[str, float | None]

# Posteriors, intervals and partial estimates describe the fit, and not the library.
_OF_THE_FIT = re.compile(r"p_.*|rho_[a-z]+_.*|.*_informative|aggregate")
_MEDIANS = [c for c in DROPLET_COLUMNS if c.kind != "text" and not _OF_THE_FIT.fullmatch(c.name)]
_STOCK_FOLDER = re.compile(r"ambiscope\w*|results?|out(s|put)?", re.IGNORECASE)

# An outlier lies this many robust SDs from the median (Iglewicz and Hoaglin's rule), and by a
# factor that matters. Ratios of very small values do not, so all are raised a little first.
_OUTLYING_Z, _OUTLYING_FACTOR, _RAISE = 3.5, 1.5, 0.02
FEWEST_TO_COMPARE = 5
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    is_count: bool = False


def _median_of(column: Column) -> Metric:
    title = column.meaning.partition(":")[0]
    for m, traits in TRAITS.items():
        if column.name.endswith(f"_{m}") and traits.label not in title:
            title += f" ({traits.label})"
    return Metric(title, f"{column.meaning}, in the median singlet", column.kind == "integer")


METRICS = {
    "singlets": Metric("Singlets", "Droplets that were called singlets", True),
    "doublet_share": Metric("Doublets", "Their share of the droplets that are not empty"),
    "ambiguous_share": Metric("Ambiguous", "Their share of the droplets that are not empty"),
    "donors": Metric("Donors", "Donors with a singlet", True),
} | {f"median_{column.name}": _median_of(column) for column in _MEDIANS}


def run_metrics(droplets: Table) -> Metrics:
    """None for what the run did not measure."""
    call = droplets["call"]
    singlet, cells = call == "singlet", int((call != "empty").sum())

    def known(column: str) -> "np.ndarray":
        values = np.asarray(droplets[column][singlet] if column in droplets else [], np.float64)
        return values[~np.isnan(values)]

    donors = droplets["donor"][singlet] if "donor" in droplets else ()
    found = {
        "singlets": singlet.sum(),
        "doublet_share": (call == "doublet").sum() / cells if len(known("p_doublet")) else None,
        "ambiguous_share": (call == "ambiguous").sum() / cells if cells else None,
        "donors": len({donor for donor in donors if isinstance(donor, str)}) or None,
    } | {f"median_{c.name}": np.median(v) if len(v := known(c.name)) else None for c in _MEDIANS}
    return {name: v if v is None else round(float(v), DECIMALS) for name, v in found.items()}


def outliers(libraries: Sequence[Metrics]) -> list[list[str]]:
    """For each library, the metrics in which it stands apart from the others."""
    found: list[list[str]] = [[] for _ in libraries]
    for name in (name for name in METRICS if name != "donors"):  # which the design decides
        values = np.log(np.array([each.get(name) for each in libraries], float).clip(0) + _RAISE)
        if np.isfinite(values).sum() >= FEWEST_TO_COMPARE:
            distance = np.abs(values - np.nanmedian(values))
            least = max(_OUTLYING_Z * _MAD_TO_SD * np.nanmedian(distance), np.log(_OUTLYING_FACTOR))
            for index in np.flatnonzero(distance > least):
                found[index].append(name)
    return found


def write_multiqc(folder: Path, out: Path, droplets: Table, summary: Summary) -> None:
    """A row of MultiQC's custom content, named after `out`, the folder that the run will have."""
    out = out.resolve()
    sample = f"{out.parent.name}/{out.name}" if _STOCK_FOLDER.fullmatch(out.name) else out.name
    row = run_metrics(droplets), [alert.code for alert in summary.alerts]
    (folder / MULTIQC).write_text(multiqc_table({sample: row}), "utf-8")


def multiqc_table(libraries: Mapping[str, tuple[Metrics, Sequence[str]]]) -> str:
    """From each library's metrics and the codes of its alerts."""
    rows = {
        library: {name: value for name, value in metrics.items() if value is not None}
        | {"alerts": ", ".join(dict.fromkeys(alerts)) or "none"}
        for library, (metrics, alerts) in libraries.items()
    }
    content = {
        "id": "ambiscope",
        "section_name": "Ambiscope",
        "description": "Droplet calls and ambient contamination.",
        "plot_type": "table",
        "pconfig": {"id": "ambiscope_table", "title": "Ambiscope", "col1_header": "Library"},
        "headers": {
            name: {
                "title": metric.title,
                "description": metric.meaning,
                "format": "{:,.0f}" if metric.is_count else "{:,.3f}",
            }
            for name, metric in METRICS.items()
        }
        | {"alerts": {"title": "Alerts"}},
        "data": rows,
    }
    return json.dumps(content, indent=2) + "\n"
