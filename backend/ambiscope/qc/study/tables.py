"""A study's libraries, identities and droplets as tables."""

from typing import Any

import pandas as pd

from ambiscope.base.metrics import METRICS
from ambiscope.base.study_folder import Identity
from ambiscope.qc.listing import droplet_table
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection


def library_table(selection: StudySelection) -> pd.DataFrame:
    """A row for each library of the sheet, failed or not."""
    rows: list[dict[str, Any]] = []
    for record in selection.study.summary.libraries:
        part, problem = selection.parts.get(record.name), record.problem
        told = problem and (problem.file and f"{problem.file}:", problem.message, problem.remedy)
        rows.append(
            {
                "library": record.name,
                "status": "failed" if problem else "done",
                "kept": len(part.rows) if part else None,
                **{name: record.metrics.get(name) for name in METRICS},
                "outliers": ",".join(record.outliers),
                "alerts": ",".join(record.alerts),
                "problem": " ".join(filter(None, told or ())),
            }
        )
    table = pd.DataFrame(rows).astype(dict.fromkeys(METRICS, float))
    return table.astype(dict.fromkeys(("kept", "singlets", "donors"), "Int64"))


def identity_table(study: Study) -> pd.DataFrame:
    rows = [row.model_dump() for row in study.summary.identities]
    return pd.DataFrame(rows, columns=list(Identity.model_fields))


def library_droplets(selection: StudySelection, library: str) -> pd.DataFrame:
    """Every tested droplet of a library, with the study's names, and why any is dropped."""
    study, rows = selection.study, selection.study.rows[library]
    table = droplet_table(selection.parts[library]).drop(columns="condition", errors="ignore")
    known = {name: study.covariate(name, rows).labels() for name in study.covariates}
    known |= {name: known[name].astype(float) for name in filter(study.known.is_number, known)}
    first = pd.DataFrame({"cell": f"{library}_" + table["barcode"], "library": library})
    return pd.concat([first, table, pd.DataFrame(known, table.index)], axis=1)
