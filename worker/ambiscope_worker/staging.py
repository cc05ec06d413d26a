"""Input files as the core sees them: links that bear the names which the user knows."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs
from ambiscope.store import files
from ambiscope.store.database import Store
from ambiscope.store.tables import File


def _safe(name: str) -> str:
    """One path component, with nothing that htslib would act on, such as ##idx##."""
    plain = re.sub(r"[^\w .,+=()@-]", "_", PurePosixPath(name).name)
    return plain.encode()[-200:].decode(errors="ignore").lstrip(".") or "file"


def as_inputs(paths: Mapping[str, list[Path]]) -> Inputs:
    values: dict[str, Any] = {r: p if r in files.LIST_ROLES else p[0] for r, p in paths.items()}
    return Inputs(**values)


class Staging:
    """Whatever a library writes beside an input, such as an index, lands among the links."""

    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._names: dict[str, str] = {}  # the user's name for each path

    def inputs(self, chosen: Mapping[str, Sequence[File]], kept: Path | None = None) -> Inputs:
        paths = {role: self.links(role, given) for role, given in chosen.items()}
        for role, own in (self.kept(kept) if kept else {}).items():
            paths.setdefault(role, []).extend(own)
        return as_inputs(paths)

    def kept(self, folder: Path) -> dict[str, list[Path]]:
        """A run's own inputs, by role."""
        paths: dict[str, list[Path]] = {}
        for path in sorted(folder.glob("*/*")):
            paths.setdefault(path.parent.name, []).append(path)
            self._names[str(path)] = path.name
        return paths

    def absent(self, name: str) -> Path:
        path = self._folder / "absent" / _safe(name)
        self._names[str(path)] = name
        return path

    def links(self, role: str, given: Sequence[File], place: str = "") -> list[Path]:
        """`place` keeps apart the files that several libraries have in one role."""
        home = self._folder / place
        # A role that takes a folder may instead be given one that is whole, or one h5 file.
        if role not in files.FOLDER_ROLES or len(given) == 1:
            return [self._link(f, home / f"{role}-{n}") for n, f in enumerate(given)]
        name = PurePosixPath(given[0].name).parent.name or role
        folder = home / role / _safe(name)
        self._names[str(folder)] = name
        for file in given:
            self._link(file, folder)
        return [folder]

    def _link(self, file: File, folder: Path) -> Path:
        source, link = files.path_of(self._store, file), folder / _safe(file.name)
        if not (self._may_read(file, source) and source.exists()):
            cause, remedy = "It is no longer where it was.", "Put it back, or start a new run."
            raise InputError("input_missing", file.name, cause, remedy)
        if link.exists():
            cause, remedy = "Two files of one folder have this name.", "Give one folder."
            raise InputError("bad_role", file.name, cause, remedy)
        folder.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            link.mkdir()
            for entry in source.iterdir():
                if entry.is_file() and self._may_read(file, entry):
                    (link / entry.name).symlink_to(entry)
        else:
            link.symlink_to(source)
        self._names[str(link)] = self._names[str(source)] = file.name
        return link

    def _may_read(self, file: File, path: Path) -> bool:
        """Asked again now, since a file that was picked may have become a link to elsewhere."""
        root = file.server_root
        return root is None or files.is_inside(self._store.config, Path(root), path)

    def own_names(self, value: Any) -> Any:
        """JSON in which every path of ours has become the user's name for the file."""
        if isinstance(value, dict):
            return {key: self.own_names(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.own_names(item) for item in value]
        if not isinstance(value, str) or os.sep not in value:
            return value
        known = [re.escape(path) for path in sorted(self._names, key=len, reverse=True)]
        any_other = re.escape(str(self._store.folders.root)) + r"/(?:[\w.-]+/)*"
        return re.sub("|".join([*known, any_other]), lambda m: self._names.get(m[0], ""), value)
