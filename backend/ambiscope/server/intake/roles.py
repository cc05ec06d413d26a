"""The roles of files: still on the user's machine, uploaded earlier, or in a browsable folder."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base import limits
from ambiscope.base.user_files.roles import HEAD_BYTES
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, Id, View
from ambiscope.server.intake.browsing import MAX_PATH, require_reachable
from ambiscope.server.intake.checks import SAMPLE_SIZES, Content, FileName
from ambiscope.server.intake.entries import Found, sort_files
from ambiscope.server.intake.stored import StoredFiles
from ambiscope.store import files

router = APIRouter()

_MAX_HEADS = 2000

ServerPath = Annotated[str, Field(max_length=MAX_PATH)]


class LocalFiles(Body):
    """Files on the user's machine, of which the server sees only what it asks for."""

    paths: list[FileName] = Field([], max_length=limits.FOLDER_FILES)
    heads: dict[str, Content] = Field({}, description="The first bytes of files, by path.")


class Wanted(View):
    """Ask again with the first `head_bytes` of each of `paths`. Until then roles are guesses."""

    paths: list[str]
    head_bytes: int


class LocalFound(Found):
    wanted: Wanted


class StoredChoice(Body):
    ids: list[Id] = Field([], max_length=1000, description="Earlier uploads.")
    paths: list[ServerPath] = Field([], max_length=1000, description="Files or folders to browse.")


class Heads:
    """Gives the heads that were sent, and notes those that were not."""

    def __init__(self, local: LocalFiles) -> None:
        self._sent = local.heads
        self._lacking: set[str] = set()

    def read(self, path: str) -> bytes:
        if path not in self._sent:
            self._lacking.add(path)
        return self._sent.get(path, b"")

    def wanted(self) -> Wanted:
        remedy = "Give one library's folder, or the files themselves."
        limits.within(len(self._lacking), _MAX_HEADS, "files of unknown kind", None, remedy)
        share = SAMPLE_SIZES.total // max(len(self._lacking), 1)
        return Wanted(paths=sorted(self._lacking), head_bytes=min(HEAD_BYTES, share))


@router.post("/local")
def find_local_roles(body: LocalFiles) -> LocalFound:
    heads = Heads(body)
    found = sort_files(body.paths, heads.read).keep_libraries_apart()
    return LocalFound(wanted=heads.wanted(), **dict(found))


@router.post("/stored")
def find_stored_roles(body: StoredChoice, store: TheStore, user: CurrentUser) -> Found:
    """Files that are picked on the server get their ids here."""
    stored = StoredFiles(store, user)
    found = stored.sort_places([require_reachable(store.config, path) for path in body.paths])
    uploads = [files.get_file(store, user, file_id) for file_id in body.ids]
    found.extend(stored.sort_uploads(uploads))
    return found.keep_libraries_apart()
