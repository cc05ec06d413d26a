"""Sorting what a user brought into inputs with roles, by the rules of `ambiscope run --from`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Self

from pydantic import BaseModel, ConfigDict

from ambiscope.base.errors import InputError
from ambiscope.base.user_files.folders import (
    cellsnp_files,
    find_files,
    require_one_library,
)
from ambiscope.base.user_files.mtx_folders import mtx_files
from ambiscope.base.user_files.run_names import run_name
from ambiscope.store.files import ROLES

ReadHead = Callable[[str], bytes]


class Entry(BaseModel):
    """One input: a file, or the files of a matrix or cellsnp-lite folder."""

    name: str
    role: str | None  # None where the user has to say
    members: list[str]  # paths of the user's own files; ids of those that the server has
    size: int | None = None
    run_name: str | None = None  # for a run on it


class Found(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    entries: list[Entry] = []
    passed_over: int = 0  # files of a folder that no run needs
    ambiguous: bool = False  # some were left without a role, being of several libraries

    def extend(self, other: "Found") -> None:
        self.entries += other.entries
        self.passed_over += other.passed_over

    def keep_libraries_apart(self) -> Self:
        """Take the role from inputs that may be of several libraries: a run would merge them."""
        by_role = defaultdict(list)
        for entry in self.entries:
            by_role[entry.role].append(entry)
        for role, entries in by_role.items():
            try:
                require_one_library({role: [e.name for e in entries]} if role else {}, None)
            except InputError:
                self.ambiguous = True
                for entry in entries:
                    entry.role = None
        if self.ambiguous:
            # What else lies in those libraries' folders, such as their VCFs, is of one of them too.
            homes = {_home(entry) for entry in self.entries if entry.role is None} - {""}
            for entry in self.entries:
                if _home(entry) in homes and (len(homes) > 1 or len(by_role[entry.role]) > 1):
                    entry.role = None
        return self


def _home(entry: Entry) -> str:
    return entry.name.rpartition("/")[0].partition("/")[0]


def _members(role: str, found: str, paths: list[str]) -> list[str]:
    if found in paths:
        return [found]
    inside = {p.name: path for path in paths if str((p := PurePosixPath(path)).parent) == found}
    parts = None if role.endswith("cellsnp") else mtx_files(inside)
    names = parts.names if parts else cellsnp_files(inside).values()
    return [inside[name] for name in names]


def _sort_group(folder: str, paths: list[str], read_head: ReadHead) -> Found:
    """`paths` are inside `folder`; it is empty for files that were picked one by one."""
    prefix, found = folder and f"{folder}/", Found()
    unused = dict.fromkeys(paths)
    for role, places in find_files(paths, lambda path: read_head(prefix + path)).items():
        for place in places:
            members = _members(role, place, paths)
            for member in members:
                unused.pop(member, None)
            name = prefix + place if place != "." else folder or ", ".join(members)
            members = [prefix + member for member in members]
            found.entries.append(
                Entry(name=name, role=role, members=members, run_name=run_name(members[0]))
            )
    found.entries.sort(key=lambda entry: ROLES.index(str(entry.role)))
    if folder:
        found.passed_over = len(unused)
    else:
        found.entries += [Entry(name=path, role=None, members=[path]) for path in unused]
    return found


def sort_files(paths: Iterable[str], read_head: ReadHead) -> Found:
    """Each folder is searched by itself. A file outside any is listed even if it has no role."""
    groups: dict[str, list[str]] = defaultdict(list)
    found = Found()
    for path in dict.fromkeys(paths):
        folder, _, inside = path.partition("/")
        if any(part in ("", ".") for part in path.split("/")):  # no browser spells a path so
            found.entries.append(Entry(name=path, role=None, members=[path]))
        else:
            groups[folder if inside else ""].append(inside or path)
    for folder, inside_paths in groups.items():
        found.extend(_sort_group(folder, inside_paths, read_head))
    return found
