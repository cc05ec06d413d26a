"""A user's input files: uploads, and files on the server that are read in place."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from ambiscope.base.settings import Inputs
from ambiscope.store import trash
from ambiscope.store.config import GB, Config
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.tables import ACTIVE, File, Job, RunInput, RunRow, StudyLibrary, User, new_id
from ambiscope.store.usage import require_room

# File ids by role. `counts` is no role for users: a new fit gets them from its parent run.
FileIds = Mapping[str, Sequence[str]]
ROLES = tuple(role for role in Inputs.model_fields if role != "counts")
LIST_ROLES = tuple(role for role in ROLES if Inputs.model_fields[role].default == [])
FOLDER_ROLES = (
    "cellsnp",
    "atac_cellsnp",
    "matrix",
    "hashtags",
    "antibodies",
)  # given as the folder's files


def owned(session: Session, user: User, file_id: str) -> File:
    file = session.get(File, file_id)
    if file is None or file.owner_id != user.id:
        raise not_found("file")
    return file


def get_file(store: Store, user: User, file_id: str) -> File:
    with store.read() as session:
        return owned(session, user, file_id)


def list_files(store: Store, user: User) -> list[File]:
    with store.read() as session:
        own = select(File).where(File.owner_id == user.id)
        return list(session.scalars(own.order_by(File.created_at.desc())))


def by_role(session: Session, user: User, inputs: FileIds) -> dict[str, list[File]]:
    """The user's files for each role, refused unless all are whole and the roles can hold them."""
    chosen = {
        role: [owned(session, user, id_) for id_ in ids] for role, ids in inputs.items() if ids
    }
    for role, files in chosen.items():
        if role not in ROLES:
            raise Refusal(422, "bad_role", f"{role} is not a role.", f"Use {', '.join(ROLES)}.")
        if len(files) > 1 and role not in LIST_ROLES + FOLDER_ROLES:
            raise Refusal(422, "bad_role", f"Several files were given as {role}.", "Give one.")
        for file in files:
            if files.count(file) > 1:
                raise Refusal(422, "bad_role", "It was given twice.", "Give it once.", file.name)
            if not file.complete:
                cause, remedy = "Its upload is not finished.", "Resume the upload."
                raise Refusal(409, "upload_unfinished", cause, remedy, file.name)
    return chosen


def files_of_job(store: Store, job: Job, inputs: FileIds) -> dict[str, list[File]]:
    with store.read() as session:
        return by_role(session, session.get_one(User, job.owner_id), inputs)


def path_of(store: Store, file: File) -> Path:
    return Path(file.server_path) if file.server_path else store.folders.upload(file.id)


def _new_upload(store: Store, user: User, name: str, size: int) -> File:
    name = re.sub(r"[\x00-\x1f\x7f]", " ", name).strip()[-255:] or "upload"
    if size > store.config.max_upload_gb * GB:
        raise Refusal(
            413,
            "upload_too_large",
            f"It is larger than this server's limit of {store.config.max_upload_gb:g} GB.",
            "Put it in a folder that the server can browse, or have the limit raised.",
            name,
        )
    return File(id=new_id(), owner_id=user.id, name=name, size=size, complete=size == 0)


def _add_uploads(store: Store, session: Session, uploads: Sequence[File]) -> None:
    session.add_all(uploads)
    session.flush()
    for file in uploads:
        store.folders.upload(file.id).touch(0o600)


def create_upload(store: Store, user: User, name: str, size: int) -> File:
    file = _new_upload(store, user, name, size)
    with store.write() as session:
        require_room(store, session, user, size)
        _add_uploads(store, session, [file])
    return file


def reserve_uploads(store: Store, user: User, wanted: Sequence[tuple[str, int, str]]) -> list[File]:
    """An upload for each (name, size, fingerprint), or none. One that was begun is given again."""
    uploads, new = [], []
    with store.write() as session:
        own = session.scalars(select(File).where(File.owner_id == user.id))
        known = {(file.name, file.size, file.fingerprint): file for file in own}
        for name, size, fingerprint in wanted:
            file = _new_upload(store, user, name, size)
            file.fingerprint = fingerprint
            uploads.append(known.setdefault((file.name, size, fingerprint), file))
            if uploads[-1] is file:
                new.append(file)
        # The run that they are for would be refused if they left no room at all.
        require_room(store, session, user, sum(file.size for file in new) + 1)
        _add_uploads(store, session, new)
    return uploads


def set_label(store: Store, user: User, file_id: str, label: str | None) -> File:
    with store.write() as session:
        file = owned(session, user, file_id)
        file.label = label
    return file


def finish_upload(store: Store, user: User, file_id: str) -> None:
    with store.folders.upload(file_id).open("rb") as content:
        os.fsync(content.fileno())
    with store.write() as session:
        owned(session, user, file_id).complete = True


def is_inside(config: Config, root: Path, path: Path) -> bool:
    """Whether a path, once its links are followed, is under `root` and not in our own data."""
    real = Path(os.path.realpath(path))
    return real.is_relative_to(root) and not real.is_relative_to(config.data_dir)


def register_in_place(store: Store, user: User, path: Path) -> File:
    """Make a file or folder under a browsable folder an input. It is only ever read."""
    root = next((r for r in store.config.browse if is_inside(store.config, r, path)), None)
    if root is None or not (path.is_file() or path.is_dir()):
        raise not_found("file")
    real = path.resolve()
    with store.write() as session:
        same = select(File).where(File.owner_id == user.id, File.server_path == str(real))
        file = session.scalar(same) or File(owner_id=user.id, server_path=str(real), complete=True)
        file.name, file.server_root = path.name, str(root)
        file.size = real.stat().st_size if real.is_file() else 0
        session.add(file)
    return file


def delete_file(store: Store, user: User, file_id: str) -> None:
    """Delete an upload, or forget a file that is read in place. Results stay."""
    with store.write() as session:
        file = owned(session, user, file_id)
        runs = select(RunInput.run_id).where(RunInput.file_id == file.id)
        studies = select(StudyLibrary.study_id).where(StudyLibrary.run_id.in_(runs))
        readers = select(RunRow).where(RunRow.id.in_(runs) | RunRow.id.in_(studies))
        if reader := session.scalar(readers.where(RunRow.state.in_(ACTIVE)).limit(1)):
            cause = f"The {reader.kind} {reader.name} still needs it."
            remedy = f"Wait for the {reader.kind}, or cancel it."
            raise Refusal(409, "file_in_use", cause, remedy, file.name)
        trash.discard_for_user(store, session, store.folders.upload(file_id))
        session.delete(file)
    trash.empty(store)
