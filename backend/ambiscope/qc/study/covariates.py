"""What is known of a study's donors and libraries: from the donor table, and from the sheet."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ambiscope.base.columns import DROPLET_COLUMNS
from ambiscope.base.study_folder import StudySummary
from ambiscope.base.user_files.donor_table import (
    CONDITION,
    CONDITION_COLUMNS,
    covariate_names,
    one_spelling,
)
from ambiscope.base.user_files.tables import plain
from ambiscope.qc.droplets import Groups

# Columns of the exports, which a covariate of the same name must not replace.
_TAKEN = {column.name for column in DROPLET_COLUMNS}
_TAKEN |= {"library", "identity", "cell", "sample", "n_cells", "kept", "reason", "_index"}
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)?(\.\d+)?(?<=\d)([eE][-+]?\d+)?")  # but not 007


class Covariates:
    def __init__(self, summary: StudySummary, donors: Sequence[str]) -> None:
        rows = summary.donor_table.of(donors)
        self.of_donors = {
            f"donor_{name}" if name in _TAKEN else name: {
                donor: row[name] for donor, row in rows.items() if name in row
            }
            for name in summary.donor_table.columns
        }
        self.of_libraries: dict[str, dict[str, str]] = {}
        self.treatments: list[str] = []  # the sheet's conditions, whatever they are called here
        titles = list(dict.fromkeys(t for record in summary.libraries for t in record.covariates))
        for title, name in zip(titles, covariate_names(titles), strict=True):
            values = {
                r.name: r.covariates[title] for r in summary.libraries if title in r.covariates
            }
            while name in _TAKEN or name in self.names:
                name = f"library_{name}"
            if plain(title) in CONDITION_COLUMNS:
                self.treatments.append(name)
                values = one_spelling(values)
            if name:
                self.of_libraries[name] = values

    @property
    def names(self) -> list[str]:
        return [*self.of_donors, *self.of_libraries]

    def is_number(self, name: str) -> bool:
        values = (self.of_donors | self.of_libraries)[name].values()
        return _are_numbers(name, values)

    def value(self, name: str, library: str, donor: str | None) -> str | None:
        if name in self.of_libraries:
            return self.of_libraries[name].get(library)
        return self.of_donors.get(name, {}).get(donor) if donor else None


def _are_numbers(name: str, values: Collection[str]) -> bool:
    """A condition is always a label."""
    return name != CONDITION and bool(values) and all(map(_NUMBER.fullmatch, values))


def categorical(groups: Groups) -> pd.Categorical:
    code = np.where(groups.code < len(groups.names), groups.code, -1)
    return pd.Categorical.from_codes(
        code, pd.Index(np.array(groups.names, object))
    ).remove_unused_categories()


def typed(name: str, groups: Groups) -> "pd.Categorical | np.ndarray":
    """A covariate as numbers, if all of its values are."""
    if _are_numbers(name, groups.names):
        return np.array([*groups.names, "nan"], np.float64)[groups.code]
    return categorical(groups)
