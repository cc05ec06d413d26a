"""One library of a study, as a run with the study's names for its donors and clusters."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64
from ambiscope.base.run_folder import Run
from ambiscope.base.study_folder import LibraryRecord
from ambiscope.qc.droplets import Annotations, Droplets, Groups
from ambiscope.qc.study.columns import StoredColumns


class LibraryRun(Run):
    def __init__(
        self, folder: Path, record: LibraryRecord, columns: StoredColumns, rows: slice
    ) -> None:
        super().__init__(folder)
        self.record, self.columns, self.rows = record, columns, rows
        for each in self.summary.fitted.samples:
            each.sample = record.samples.get(each.sample, each.sample)

    @cached_property
    def droplets(self) -> pd.DataFrame:
        return self.columns.table(self.rows)

    @cached_property
    def donors(self) -> pd.DataFrame:
        donors, record = super().donors, self.record
        if record.only_donor:
            of_droplet = pd.Series(self.columns.groups("donor").take(self.rows).labels())
            singlets = of_droplet.value_counts(sort=False).to_dict() or {record.only_donor: 0}
            table = {"donor": [*singlets], "singlets": [*singlets.values()], "status": "named"}
            return pd.DataFrame(table, columns=donors.columns).astype(donors.dtypes)
        names = [record.donors[name] for name in donors["donor"]]
        donors["donor"] = names
        if len(set(names)) == len(names):
            return donors
        # A learned donor turned out to be one who is listed.
        how = dict.fromkeys(donors.columns[1:], "last")
        how |= dict.fromkeys(("cell_share", "soup_share", "singlets"), "sum")
        return donors.groupby("donor", sort=False, as_index=False).agg(how)


class LibraryDroplets(Droplets):
    """It reads the study's columns where they lie, and makes a table only for those who ask."""

    def __init__(self, run: LibraryRun, annotations: Annotations) -> None:
        self._columns, self._rows = run.columns, run.rows
        super().__init__(run, annotations)
        self.run_mark = run.record.mark  # which would take long to work out for all libraries

    def _numbers(self, column: str) -> F64:
        return self._columns.numbers(column)[self._rows]

    def _groups(self, column: str, first: Iterable[str] = ()) -> Groups:
        return self._columns.groups(column).take(self._rows).present(first)

    def _is_filled(self, column: str) -> bool:
        if column in self._columns.labels:
            return bool(self._groups(column).names)
        return self._columns.has(column) and not np.isnan(self.values(column)).all()
