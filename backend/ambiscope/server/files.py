"""A user's input files. They arrive through uploads.py, or are picked on the server."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from ambiscope.base import limits
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, Moment, Name, View
from ambiscope.store import files
from ambiscope.store.database import Store
from ambiscope.store.tables import File
from ambiscope.store.usage import received

router = APIRouter(prefix="/files", tags=["files"])


class NewUpload(Body):
    name: str = Field(max_length=4096)
    size: int = Field(ge=0, lt=2**62)
    fingerprint: Name = Field(description="Any text that changes when the file's content does.")


class FileLabel(Body):
    label: Name | None


class FileView(View):
    id: str
    name: str
    label: str | None = None  # what its owner has renamed it to
    size: int
    received: int
    complete: bool
    in_place: bool  # on the server already: read where it is, never changed or deleted
    server_path: str | None = None  # where, if it is
    created_at: Moment


def file_view(store: Store, file: File) -> FileView:
    derived = {"received": received(store, file), "in_place": file.server_path is not None}
    return FileView.model_validate(vars(file) | derived)


def _owned(file_id: str, store: TheStore, user: CurrentUser) -> File:
    return files.get_file(store, user, file_id)


OwnedFile = Annotated[File, Depends(_owned)]


@router.get("")
def list_files(store: TheStore, user: CurrentUser) -> list[FileView]:
    return [file_view(store, file) for file in files.list_files(store, user)]


@router.post("", status_code=201)
def reserve_uploads(
    body: Annotated[list[NewUpload], Field(max_length=limits.FOLDER_FILES)],
    store: TheStore,
    user: CurrentUser,
) -> list[FileView]:
    """Make room for all these files, or for none. Send each by tus to /api/uploads/ID.

    A file with the name, size and fingerprint of an earlier upload gets that one, to resume.
    """
    wanted = [(file.name, file.size, file.fingerprint) for file in body]
    return [file_view(store, file) for file in files.reserve_uploads(store, user, wanted)]


@router.get("/{file_id}")
def get_file(file: OwnedFile, store: TheStore) -> FileView:
    return file_view(store, file)


@router.patch("/{file_id}")
def label_file(file: OwnedFile, body: FileLabel, store: TheStore, user: CurrentUser) -> FileView:
    """The label is what the page shows. The file keeps its name, which tells its role."""
    return file_view(store, files.set_label(store, user, file.id, body.label))


@router.delete("/{file_id}", status_code=204)
def delete_file(file_id: str, store: TheStore, user: CurrentUser) -> None:
    """Runs that used it keep their results."""
    files.delete_file(store, user, file_id)
