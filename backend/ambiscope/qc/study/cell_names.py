"""Barcodes recur between libraries, so a study calls a cell LIBRARY_BARCODE."""

import numpy as np
import pandas as pd

from ambiscope.base import limits
from ambiscope.base.arrays import Bytes
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.barcodes import BarcodeTable
from ambiscope.base.user_files.streams import Source, name_of
from ambiscope.base.user_files.tables import cell, fit_header, read_rows
from ambiscope.qc.annotations import MOST_LABELS
from ambiscope.qc.droplets import Groups

_SAMPLED_ROWS = 200


def cell_names(library: Groups, barcodes: Bytes) -> list[str]:
    pairs = zip(library.labels(), barcodes.tolist(), strict=True)
    return [f"{name}_{barcode.decode()}" for name, barcode in pairs]


def read_cell_types(source: Source, library: Groups, barcodes: Bytes, name: str = "") -> Groups:
    """From a table that names cells exactly: a bare barcode could be any library's."""
    file, rows = name_of(source, name), read_rows(source, name)
    names = cell_names(library, barcodes)
    place = {each: index for index, each in enumerate(names)}
    sample = rows[:: max(1, len(rows) // _SAMPLED_ROWS)]
    found = pd.Series([at for row in sample for at, text in enumerate(row) if text in place])
    if found.empty:
        cause = f"It names none of the study's cells, such as {names[0]}."
        raise InputError("barcodes_unmatched", file, cause, "Name them as cells.h5ad does.")
    column = int(found.mode()[0])
    index = np.array([place.get(cell(row, column), -1) for row in rows])
    data, first = rows.where(index >= 0), int(np.argmax(index >= 0))
    header = fit_header(rows[first - 1], data) if first else []
    table = BarcodeTable(file, header, data, column, index[index >= 0], len(names))
    types = Groups.of(table.cell_types())
    remedy = "Check that the column holds names, not measurements."
    limits.within(len(types.names), MOST_LABELS, "different labels", file, remedy)
    return types
