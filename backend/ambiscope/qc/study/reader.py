"""A finished study: its libraries, with one name for each donor and one set of clusters."""

import hashlib
import os
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64, Array, Bool, starts_of
from ambiscope.base.columns import CALLS
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.study_folder import (
    LIBRARIES,
    LibraryRecord,
    StudySummary,
    not_a_study,
    read_study_summary,
    run_digest,
)
from ambiscope.base.user_files.donor_table import CONDITION
from ambiscope.base.user_files.streams import Source
from ambiscope.qc.annotations import types_summary
from ambiscope.qc.cutoffs import LIMITS, Limit
from ambiscope.qc.droplets import Annotations, Droplets, Groups
from ambiscope.qc.rosters import Exclusion, type_keys
from ambiscope.qc.study.cell_names import read_cell_types
from ambiscope.qc.study.columns import StoredColumns
from ambiscope.qc.study.covariates import Covariates
from ambiscope.qc.study.cutoffs import capture_name
from ambiscope.qc.study.kept_types import KeptTypes
from ambiscope.qc.study.library import LibraryDroplets, LibraryRun


class Study:
    """Never changed once made. Arrays have a row for each tested droplet, library by library.

    `runs` gives the libraries' folders where they are not in the study's own. `cell_types` is a
    table of cells that replaces the clusters, and `summary` stands in for an unwritten study.json.
    """

    def __init__(
        self,
        folder: os.PathLike[str] | str,
        runs: Mapping[str, Path] | None = None,
        *,
        cell_types: Source | KeptTypes | None = None,
        summary: StudySummary | None = None,
    ) -> None:
        self.folder = Path(folder)
        self.summary = summary or read_study_summary(self.folder)
        self.records = {each.name: each for each in self.summary.libraries if not each.problem}
        sizes = np.array([record.droplets for record in self.records.values()])
        starts = starts_of(sizes).tolist()
        self.rows = dict(zip(self.records, map(slice, starts, starts[1:]), strict=True))
        self.library = Groups(tuple(self.records), np.repeat(np.arange(len(sizes)), sizes))
        self.columns = StoredColumns(self.folder, len(self))
        types = None
        if isinstance(cell_types, KeptTypes):
            types = cell_types.of(self.records.values())
        elif cell_types:
            types = read_cell_types(cell_types, self.library, self.columns.barcodes)
        if types:
            self.columns.labels["cluster"] = types
        self.has_cell_types = bool(types) or self.summary.clusters_from == "cell types"
        self.call = _in_order(self.columns.labels["call"], CALLS)
        self.donor, self.cluster = self.columns.labels["donor"], self.columns.labels["cluster"]
        self.singlet = self.call.among(["singlet"])
        self.known = Covariates(self.summary, self.donor.names)
        self.libraries = {
            name: self._open(
                record, runs[name] if runs else self.folder / LIBRARIES / record.folder
            )
            for name, record in self.records.items()
        }

    def read_types(self, source: Source, file: str) -> KeptTypes:
        """A user's table of cell types, lined up with each library's droplets."""
        types = read_cell_types(source, self.library, self.columns.barcodes, file)
        labelled, singlets = types.count(self.singlet).sum(), self.singlet.sum()
        return KeptTypes(
            file=file,
            summary=types_summary(len(types.names), labelled, singlets),
            names=list(types.names),
            codes={r.mark: types.code[self.rows[n]].tolist() for n, r in self.records.items()},
        )

    def _open(self, record: LibraryRecord, folder: Path) -> Droplets:
        run = LibraryRun(folder, record, self.columns, self.rows[record.name])
        if run_digest(folder) != record.mark:
            raise not_a_study(self.folder, f"{record.name} was run again after the study was made.")
        run.summary.inputs["cell_types"] = ["the study's"] * self.has_cell_types
        conditions = {
            donor: condition
            for donor in run.donors["donor"]
            if (condition := self.known.value(CONDITION, record.name, donor))
        }
        return LibraryDroplets(run, Annotations(conditions=conditions))

    def __len__(self) -> int:
        return len(self.library.code)

    def values(self, column: str) -> F64:
        """A numeric column, NaN where missing."""
        return self.columns.numbers(column)

    def has(self, *columns: str) -> bool:
        """Whether each column has a value for some droplet."""
        return all(map(self.columns.has, columns))

    def has_in_singlets(self, column: str) -> bool:
        """An empty droplet has a rho of 1 even where no cell has an estimate."""
        return self.has(column) and not np.isnan(self.values(column)[self.singlet]).all()

    def only_bounded(self, modality: Modality, rows: Bool) -> list[str]:
        """The libraries that have some of these droplets, and only bounds of their fractions."""
        return [name for name in self._bounded[modality] if rows[self.rows[name]].any()]

    @cached_property
    def _bounded(self) -> dict[Modality, list[str]]:
        libraries = self.libraries.items()
        return {m: [name for name, d in libraries if d.only_bounded(m)] for m in MODALITIES}

    @cached_property
    def capture(self) -> Groups:
        """Of the libraries that have several."""
        names, code = list[str](), np.full(len(self), -1)
        for library, droplets in self.libraries.items():
            own = droplets.capture
            code[self.rows[library]] = np.where(
                own.code < len(own.names), own.code + len(names), -1
            )
            names += [capture_name(library, name) for name in own.names]
        return Groups(tuple(names), np.where(code < 0, len(names), code))

    @cached_property
    def sample(self) -> Groups:
        """By the hashtags."""
        return self.columns.groups("sample")

    @cached_property
    def with_antibodies(self) -> list[str]:
        known = ~np.isnan(self.values("n_adt")) if self.has("n_adt") else np.zeros(0, bool)
        return [name for name, rows in self.rows.items() if known[rows].any()]

    @cached_property
    def modalities(self) -> tuple[Modality, ...]:
        fitted = {m for droplets in self.libraries.values() for m in droplets.modalities}
        return tuple(m for m in MODALITIES if m in fitted)

    @cached_property
    def counted(self) -> tuple[Modality, ...]:
        """The modalities in which some library has gene or peak counts."""
        counted = {m for record in self.records.values() for m in record.modalities}
        return tuple(m for m in MODALITIES if m in counted)

    @cached_property
    def limits(self) -> list[Limit]:
        """The limits that some library has the values for."""
        return [limit for limit in LIMITS.values() if self.has(limit.column("upper"))]

    @property
    def cluster_noun(self) -> str:
        return "cell type" if self.has_cell_types else "cluster"

    @cached_property
    def keys(self) -> dict[Exclusion, dict[str, str]]:
        """By name, as in `rosters`: with other libraries, cluster 1 and unknown1 are others."""
        mark = _mark(self.donor.code)
        return {
            "exclude_donors": {name: f"{name}@{mark}" for name in self.summary.unnamed},
            "exclude_cell_types": type_keys(self.cluster.names, _mark(self.cluster.code)),
        }

    @property
    def covariates(self) -> list[str]:
        return self.known.names

    def covariate(self, name: str, rows: Array | slice = slice(None)) -> Groups:
        """A column of the donor table, which only singlets have, or of the sample sheet."""
        return self._by_library_and_donor(partial(self.known.value, name), rows)

    @cached_property
    def condition(self) -> Groups:
        return self.covariate(CONDITION)

    @cached_property
    def identity(self) -> Groups:
        """The audit's verdict on each singlet's donor in its library."""
        verdicts = {
            (row.library, row.found or row.expected): row.verdict for row in self.summary.identities
        }
        return self._by_library_and_donor(
            lambda library, donor: verdicts.get((library, donor)) if donor else None, slice(None)
        )

    def _by_library_and_donor(
        self, label: Callable[[str, str | None], str | None], rows: Array | slice
    ) -> Groups:
        donors = (*self.donor.names, None)
        donor = np.where(self.singlet[rows], self.donor.code[rows], len(self.donor.names))
        pair, pairs = pd.factorize(self.library.code[rows] * len(donors) + donor)
        labels = [
            label(self.library.names[library], donors[donor])
            for library, donor in zip(*np.divmod(pairs, len(donors)), strict=True)
        ]
        return Groups.of(np.array(labels, object)).take(pair)


def _mark(labels: Array) -> str:
    return hashlib.blake2s(labels.tobytes(), digest_size=4).hexdigest()


def _in_order(groups: Groups, names: tuple[str, ...]) -> Groups:
    place: Array = np.array([*map(names.index, groups.names), len(names)])
    return Groups(names, place[groups.code])
