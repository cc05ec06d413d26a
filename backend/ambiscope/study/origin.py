"""What a library was run from, to tell whether it must be run again."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from ambiscope.core.checks.combination import paths_by_role
from ambiscope.study.sheet import Planned


class Origin(BaseModel):
    files: dict[str, list[str]]  # as the sheet has them
    settings: dict[str, Any]
    stamps: dict[str, tuple[int, int]]  # each file's size, and the second when it last changed

    @classmethod
    def of(cls, library: Planned) -> Self:
        stamps = {}
        for role, paths in paths_by_role(library.inputs_left).items():
            for number, path in enumerate(paths):
                for file in path.glob("[!.]*") if path.is_dir() else [path]:
                    with suppress(OSError):
                        stat = file.stat()
                        stamps[f"{role} {number} {file.name}"] = stat.st_size, int(stat.st_mtime)
        return cls(files=library.row.files, settings=library.row.settings, stamps=stamps)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def is_as(self, earlier: "Origin") -> bool:
        """A file that is gone has not changed, since reads are often deleted after their run."""
        both = self.stamps.keys() & earlier.stamps.keys()
        unchanged = all(self.stamps[file] == earlier.stamps[file] for file in both)
        return unchanged and (self.files, self.settings) == (earlier.files, earlier.settings)
