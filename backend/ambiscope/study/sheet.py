"""A sample sheet on disk, as the runs that it asks for."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.folders import TAKE_SEVERAL, inputs_from
from ambiscope.base.user_files.sample_sheet import FOLDER, Library, read_sample_sheet
from ambiscope.qc.exports.tables import unique_file_names


@dataclass(frozen=True)
class Planned:
    row: Library
    folder: str  # its name, as a folder can have it
    beside: Path  # the sheet's folder, where relative paths start

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def run(self) -> Path | None:
        """The finished run that the sheet names."""
        return self._path(self.row.run) if self.row.run else None

    @cached_property
    def inputs(self) -> Inputs:
        """Raises InputError if its pipeline's folder is not one library's."""
        folders = self.row.files.get(FOLDER)
        return inputs_from(self._path(folders[0]) if folders else None, self._given())

    @property
    def inputs_left(self) -> Inputs:
        """For a finished run, whose pipeline's folder may be gone."""
        try:
            return self.inputs
        except InputError:
            return inputs_from(None, self._given())

    @property
    def settings(self) -> Settings:
        return self.row.run_settings(role for role, given in self.inputs if given)

    def _given(self) -> dict[str, Any]:
        return self.row.settings | {
            role: [*map(self._path, paths)] if role in TAKE_SEVERAL else self._path(paths[0])
            for role, paths in self.row.files.items()
            if role != FOLDER
        }

    def _path(self, text: str) -> Path:
        return self.beside / Path(text.replace("\\", "/")).expanduser()


def planned(sheet: Path) -> list[Planned]:
    rows = read_sample_sheet(sheet)
    folders = unique_file_names(row.name for row in rows)
    beside = sheet.absolute().parent
    return [Planned(row, folder, beside) for row, folder in zip(rows, folders, strict=True)]
