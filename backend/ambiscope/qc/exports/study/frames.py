"""A study's cells and features as the `obs` and `var` of an AnnData."""

from typing import Any

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique

from ambiscope.base.arrays import I64
from ambiscope.base.columns import DROPLET_COLUMNS
from ambiscope.qc.droplets import Groups
from ambiscope.qc.study.cell_names import cell_names
from ambiscope.qc.study.counts import SharedCounts
from ambiscope.qc.study.covariates import categorical, typed
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection

_FIRST = ("donor", "cluster")


def cell_table(study: Study, rows: I64) -> pd.DataFrame:
    """In types that every reader of h5ad knows, and without the columns that all runs lack."""
    library = study.library.take(rows)
    table: dict[str, Any] = {"library": categorical(library)}
    table |= {name: categorical(study.columns.labels[name].take(rows)) for name in _FIRST}
    table["identity"] = categorical(study.identity.take(rows))
    table |= {name: typed(name, study.covariate(name, rows)) for name in study.covariates}
    for column in DROPLET_COLUMNS:
        if column.name == "barcode":
            table["barcode"] = [
                barcode.decode() for barcode in study.columns.barcodes[rows].tolist()
            ]
        elif column.name in table or not study.has(column.name):
            continue
        elif column.kind == "text":
            table[column.name] = categorical(study.columns.labels[column.name].take(rows))
        else:
            values = study.values(column.name)[rows]
            is_whole = column.kind == "integer" and not np.isnan(values).any()
            table[column.name] = values.astype(np.int64) if is_whole else values
    names = pd.Index(cell_names(library, study.columns.barcodes[rows]), dtype=object, name="cell")
    return pd.DataFrame(table, make_index_unique(names), copy=False)


def feature_table(counts: SharedCounts) -> pd.DataFrame:
    kind = Groups((counts.feature_type,), np.zeros(len(counts.ids), np.int64))
    table = {
        "gene_ids": list(counts.ids),
        "feature_types": categorical(kind),
        "n_libraries": counts.n_libraries,
    }
    return pd.DataFrame(table, make_index_unique(pd.Index(counts.names, dtype=object)))


def notes(selection: StudySelection) -> dict[str, str]:
    return {"ambiscope_cutoffs": selection.cutoffs.model_dump_json()}
