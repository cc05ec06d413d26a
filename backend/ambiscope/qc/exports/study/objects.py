"""The kept cells of all libraries as one AnnData or MuData, written a block at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import write_elem

from ambiscope.base.arrays import I64
from ambiscope.base.hdf5 import new_hdf5
from ambiscope.qc.exports.growing import GrowingAnnData
from ambiscope.qc.exports.study.frames import cell_table, feature_table, notes
from ambiscope.qc.exports.study.source import StudySource
from ambiscope.qc.study.counts import SharedCounts, StudyAntibodies, StudyCounts

CELLS = "cells.h5ad"
_ANTIBODIES = "prot"  # as muon names them
_MUDATA = "0.1.0"  # the version of its format


def _rows(source: StudySource, counts: SharedCounts) -> I64:
    return np.flatnonzero(source.selection.kept & counts.study.library.among(counts.libraries))


def _write_cells(
    source: StudySource, counts: SharedCounts, group: Any, check: Callable[[], None]
) -> None:
    selection = source.selection
    data = GrowingAnnData(group, check, len(counts.ids), ["corrected"])
    data.annotate(
        cell_table(selection.study, _rows(source, counts)), feature_table(counts), notes(selection)
    )
    for number, library in enumerate(counts.libraries):
        for _, block in counts.blocks(library, selection.parts[library].rows):
            source.progress(f"Writing the cells' {counts.noun}", number / len(counts.libraries))
            data.append({"X": block["raw"], "corrected": block["corrected"]})
    data.finish()


def write_cells(source: StudySource, path: Path) -> None:
    """Of genes, or of peaks where there are no genes."""
    study = source.selection.study
    with new_hdf5(path) as (file, check_disk):
        _write_cells(source, StudyCounts(study, study.counted[0]), file, check_disk)


def write_modalities(source: StudySource, path: Path) -> None:
    study = source.selection.study
    counted: dict[str, SharedCounts] = {m: StudyCounts(study, m) for m in study.counted}
    if study.with_antibodies:
        counted[_ANTIBODIES] = StudyAntibodies(study)
    of_modality = {m: _rows(source, counts) for m, counts in counted.items()}
    rows = np.unique(np.concatenate(list(of_modality.values())))
    with new_hdf5(path, header=f"MuData (format-version={_MUDATA};creator=ambiscope)") as (
        file,
        check,
    ):
        file.attrs.update({"encoding-type": "MuData", "encoding-version": _MUDATA, "axis": 0})
        modalities = file.create_group("mod")
        modalities.attrs["mod-order"] = list(counted)
        for m, counts in counted.items():
            if m in study.counted[:1] and CELLS in source.written:
                with h5py.File(source.written[CELLS]) as cells:
                    file.copy(cells["/"], modalities, m)  # without compressing it again
            else:
                _write_cells(source, counts, modalities.create_group(m), check)
        names = {m: modalities[f"{m}/var/_index"].asstr()[:] for m in counted}
        owner = np.repeat(list(names), [len(each) for each in names.values()])
        has_cell = {m: np.isin(rows, own) for m, own in of_modality.items()}
        has_feature = {m: owner == m for m in names}
        elements: dict[str, Any] = {
            "obs": cell_table(study, rows),
            "var": pd.DataFrame(index=np.concatenate(list(names.values()))),
            "uns": notes(source.selection),
            "obsp": {},
            "varp": {},
        }
        for axis, has in (("obs", has_cell), ("var", has_feature)):
            elements[f"{axis}m"] = has
            # A place in the modality, from 1, or 0 for none.
            elements[f"{axis}map"] = {
                m: (np.cumsum(x) * x).astype(np.uint32) for m, x in has.items()
            }
        for name, element in elements.items():
            write_elem(file, name, element)
            check()
