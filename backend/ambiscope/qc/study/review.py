"""A study under one set of cutoffs, for scripts and notebooks."""

import copy
import os
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import validated
from ambiscope.base.summary import Finding
from ambiscope.qc.cutoffs import Cutoffs, read_cutoffs
from ambiscope.qc.exports.study.catalogue import (
    STUDY_EXPORTS,
    StudySource,
    offered_study_exports,
    write_study_export,
)
from ambiscope.qc.exports.writing import replacing
from ambiscope.qc.study.confounding import confounding_warnings
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.study.tables import identity_table, library_droplets, library_table

File = str | os.PathLike[str]
_ON_REQUEST = ("barcodes.zip", "droplets.csv", "pseudobulk.zip")


def study_cutoffs(cutoffs: Cutoffs | File | None, **changes: Any) -> StudyCutoffs:
    if unknown := changes.keys() - StudyCutoffs.model_fields.keys():
        raise TypeError(f"{min(unknown)} is not one of {', '.join(StudyCutoffs.model_fields)}")
    if isinstance(cutoffs, str | os.PathLike):
        cutoffs = read_cutoffs(Path(cutoffs), StudyCutoffs)
    return validated(StudyCutoffs, dict(cutoffs or ()) | changes)


class StudyReview:
    """>>> study = StudyReview("study").cut(max_rho_rna=0.3)
    >>> study.identities, study.export("pseudobulk.h5ad")
    """

    def __init__(
        self, folder: File, cutoffs: Cutoffs | File | None = None, *, cell_types: File | None = None
    ) -> None:
        self.folder = Path(folder)
        self._study = Study(folder, cell_types=Path(cell_types) if cell_types else None)
        self._selection = self._select(study_cutoffs(cutoffs))

    def _select(self, cutoffs: StudyCutoffs) -> StudySelection:
        selection = StudySelection(self._study, cutoffs)
        for cause in selection.unknown_names():
            remedy = "Name it as the study's tables now do."
            raise InputError("unknown_name", self.folder, cause, remedy)
        return selection

    def cut(self, **changes: Any) -> "StudyReview":
        """The same study with some fields of `StudyCutoffs` changed."""
        changed = copy.copy(self)
        changed._selection = self._select(study_cutoffs(self.cutoffs, **changes))
        return changed

    @property
    def cutoffs(self) -> StudyCutoffs:
        return self._selection.keyed

    @property
    def alerts(self) -> list[Finding]:
        return self._study.summary.alerts

    @property
    def confounding(self) -> list[str]:
        """Warnings, where the kept cells' ambient fraction follows the condition."""
        return confounding_warnings(self._selection)

    @property
    def problems(self) -> dict[str, Finding]:
        """Why each library that is left out failed."""
        return {each.name: each.problem for each in self._study.summary.libraries if each.problem}

    @property
    def libraries(self) -> pd.DataFrame:
        """libraries.tsv"""
        return library_table(self._selection)

    @property
    def identities(self) -> pd.DataFrame:
        """identities.tsv"""
        return identity_table(self._study)

    @property
    def table(self) -> pd.DataFrame:
        """Every tested droplet, with the columns `kept` and `reason`."""
        tables = (library_droplets(self._selection, name) for name in self._study.libraries)
        return pd.concat(tables, ignore_index=True)

    @property
    def exports(self) -> dict[str, str]:
        """What `export` can write, each with a line on what it is."""
        return {file: each.help for file, each in offered_study_exports(self._study).items()}

    def export(self, name: str, path: File | None = None, progress: Progress = silent) -> Path:
        """Write one of the page's downloads, such as "cells.h5ad"."""
        return self._write(name, self._source(progress), Path(path or name))

    def save(self, progress: Progress = silent) -> None:
        """Write the tables, objects and report into the study's folder, at these cutoffs."""
        from ambiscope.qc.exports.study.pseudobulk_tables import PSEUDOBULK, write_pseudobulk_folder

        # All go first, so that a failure cannot leave files of two sets of cutoffs.
        for export in (export for export in STUDY_EXPORTS if export.file not in _ON_REQUEST):
            (self.folder / export.file).unlink(missing_ok=True)
        if (tables := self.folder / PSEUDOBULK).exists():
            shutil.rmtree(tables)
        source = self._source(progress)
        for name in (name for name in self.exports if name not in _ON_REQUEST):
            source.written[name] = self._write(name, source, self.folder / name)
        if self._study.counted:
            with replacing(tables) as partial:
                write_pseudobulk_folder(source, partial)

    def _source(self, progress: Progress) -> StudySource:
        return StudySource(self._selection, self.folder.resolve().name, progress)

    def _write(self, name: str, source: StudySource, path: Path) -> Path:
        with replacing(path) as partial:
            write_study_export(name, source, partial)
        return path
