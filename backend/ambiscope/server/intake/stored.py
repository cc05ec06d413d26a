"""Inputs among what the server already has. The members of these entries are file ids."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ambiscope.base.user_files.folders import list_folder
from ambiscope.base.user_files.roles import HEAD_BYTES
from ambiscope.server.intake.browsing import reachable, read_start
from ambiscope.server.intake.entries import Found, sort_files
from ambiscope.store import files
from ambiscope.store.database import Store
from ambiscope.store.runs import run_name_of
from ambiscope.store.tables import File, User


def _without_repeats(named: Iterable[tuple[str, Path]]) -> list[dict[str, Path]]:
    """Batches in which no name stands twice, since two files may share one."""
    batches: list[dict[str, Path]] = []
    for name, path in dict.fromkeys(named):
        if all(name in batch for batch in batches):
            batches.append({})
        next(batch for batch in batches if name not in batch)[name] = path
    return batches


def _sort_batch(paths: Mapping[str, Path], file_at: Callable[[Path], File]) -> Found:
    found = sort_files(paths, lambda name: read_start(paths[name], HEAD_BYTES))
    for entry in found.entries:
        entry.size = sum(paths[name].stat().st_size for name in entry.members)
        members = [file_at(paths[name]) for name in entry.members]
        entry.members, entry.run_name = [file.id for file in members], run_name_of(members[0])
    return found


def _sort(named: Iterable[tuple[str, Path]], file_at: Callable[[Path], File]) -> Found:
    found = Found()
    for batch in _without_repeats(named):
        found.extend(_sort_batch(batch, file_at))
    return found


class StoredFiles:
    def __init__(self, store: Store, user: User) -> None:
        self._store, self._user = store, user

    def in_place(self, path: Path) -> File:
        return files.register_in_place(self._store, self._user, path)

    def sort_places(self, places: list[Path]) -> Found:
        """`places` are reachable files and folders. What a folder holds is asked about anew."""
        found = _sort(((p.name, p) for p in places if not p.is_dir()), self.in_place)
        for folder in filter(Path.is_dir, places):
            inside = {n: reachable(self._store.config, folder / n) for n in list_folder(folder)}
            named = ((f"{folder.name}/{name}", path) for name, path in inside.items() if path)
            found.extend(_sort(named, self.in_place))
        return found

    def sort_uploads(self, uploads: Iterable[File]) -> Found:
        whole = {files.path_of(self._store, f): f for f in uploads if is_upload(f)}
        return _sort(((file.name, path) for path, file in whole.items()), whole.__getitem__)


def is_upload(file: File) -> bool:
    return file.complete and file.server_path is None
