"""A table of cell types as it is kept with a study, whose libraries may change afterwards."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ambiscope.base.study_folder import LibraryRecord
from ambiscope.qc.droplets import Groups


class KeptTypes(BaseModel):
    kind: Literal["cell_types"] = "cell_types"
    file: str
    summary: str
    names: list[str]
    codes: dict[str, list[int]]  # by a library's mark: its droplets' codes, as in `Groups`

    def of(self, libraries: Iterable[LibraryRecord]) -> Groups | None:
        """A library that came later has no types. None if that leaves no cell with one."""
        blank = len(self.names)
        code = np.concatenate([self.codes.get(r.mark, [blank] * r.droplets) for r in libraries])
        types = Groups(tuple(self.names), code)
        present = np.flatnonzero(types.count(slice(None))).tolist()
        return types.only(present) if present else None
