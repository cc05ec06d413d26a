"""Finding the files that a sample sheet names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.server.intake.browsing import reachable
from ambiscope.server.intake.entries import Entry, Found, sort_files
from ambiscope.server.intake.roles import Heads, LocalFiles
from ambiscope.server.intake.stored import StoredFiles, is_upload
from ambiscope.store import files, runs
from ambiscope.store.database import Store
from ambiscope.store.tables import RunRow, User

T = TypeVar("T")


def _one_of(candidates: list[T], given: str) -> T | None:
    if len(candidates) > 1:
        raise InputError(
            "sheet_file_ambiguous",
            given,
            "Several files or folders go by this name.",
            "Write more of its path, or delete the uploads that are not meant.",
        )
    return candidates[0] if candidates else None


class _Tree(Generic[T]):
    """Files by their relative paths. A name is the end of a file's path, or of a folder's."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self._files: dict[str, list[T]] = defaultdict(list)
        self._folders: dict[str, dict[str, list[T]]] = defaultdict(lambda: defaultdict(list))
        for path, item in named:
            parts = path.split("/")
            for start in range(len(parts)):
                self._files["/".join(parts[start:])].append(item)
                for end in range(start + 1, len(parts)):
                    self._folders["/".join(parts[start:end])]["/".join(parts[:end])].append(item)

    def file(self, name: str) -> T | None:
        return _one_of(self._files.get(name, []), name)

    def folder(self, name: str) -> list[T] | None:
        return _one_of(list(self._folders.get(name, {}).values()), name)


class SheetFiles:
    """Looks among the files dropped with the sheet, then on the server, then among uploads."""

    def __init__(self, store: Store, user: User, local: LocalFiles, folder: Path | None) -> None:
        self.heads, self._store, self._user = Heads(local), store, user
        self._config, self._folder, self._stored = store.config, folder, StoredFiles(store, user)
        self._local = _Tree((path, path) for path in dict.fromkeys(local.paths))
        uploads = list(filter(is_upload, files.list_files(store, user)))
        self._uploads = _Tree((file.name, file) for file in uploads)
        self._renamed = _Tree((file.label, file) for file in uploads if file.label)

    def find(self, given: str) -> tuple[Found, bool]:
        """A file, with no role, or the inputs in a folder; and whether they are yet to be sent."""
        name = str(PurePosixPath(given.replace("\\", "/")))
        if path := self._local.file(name):
            return _single(path, path), True
        if paths := self._local.folder(name):
            return sort_files(paths, self.heads.read), True
        if place := self._on_server(name):
            if place.is_dir():
                return self._stored.sort_places([place]), False
            return _single(str(place), self._stored.in_place(place).id), False
        if upload := self._uploads.file(name):
            return _single(f"{upload.name} (an earlier upload)", upload.id), False
        if uploads := self._uploads.folder(name):
            return self._stored.sort_uploads(uploads), False
        # Last, so that renaming an upload never changes what a sheet found before.
        if upload := self._renamed.file(name):
            return _single(f"{upload.label} (an earlier upload)", upload.id), False
        raise InputError(
            "sheet_file_missing",
            given,
            "It is not among the files dropped here, your uploads or the server's folders.",
            "Drop it here, or correct its path in the sheet.",
        )

    def run(self, given: str) -> RunRow:
        if found := runs.named_run(self._store, self._user, given):
            return found
        raise InputError(
            "sheet_file_missing",
            given,
            "None of your runs has this name, or several have.",
            "Give the id in the run's address. A run that was made elsewhere must first be "
            f"brought in with {command('ambiscope import')}.",
        )

    def _on_server(self, name: str) -> Path | None:
        if self._folder and (beside := reachable(self._config, self._folder / name)):
            return beside
        places = (reachable(self._config, root / name) for root in self._config.browse)
        return _one_of(list({place for place in places if place}), name)


def _single(name: str, member: str) -> Found:
    return Found(entries=[Entry(name=name, role=None, members=[member])])
