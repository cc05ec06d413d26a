"""Runs: making them, finding them, and what their owners can do to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from sqlalchemy import Select, delete, or_, select, update
from sqlalchemy.orm import Session, selectinload

from ambiscope.base.modalities import COUNTED_ROLES
from ambiscope.base.settings import Settings
from ambiscope.base.user_files.run_names import run_name
from ambiscope.store import dispatch, files, libraries, queue
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.tables import (
    ACTIVE,
    STOPPED,
    File,
    Job,
    Kind,
    Origin,
    RunInput,
    RunRow,
    Share,
    StudyLibrary,
    User,
    new_id,
)
from ambiscope.store.usage import require_room


def _visible(user: User, run_id: str | None) -> Select[RunRow]:
    """The runs of a shared study can be opened, but do not crowd its readers' lists."""
    shared = select(Share.run_id).where(Share.user_id == user.id)
    direct = or_(RunRow.owner_id == user.id, RunRow.id.in_(shared))
    if run_id is None:
        return select(RunRow).where(direct)
    in_study = select(StudyLibrary.run_id).where(StudyLibrary.study_id.in_(shared))
    return select(RunRow).where(RunRow.id == run_id, direct | RunRow.id.in_(in_study))


def list_runs(
    store: Store, user: User, run_id: str | None = None, kind: Kind = "run"
) -> list[RunRow]:
    """The user's own and shared runs (or just one), newest first, with their `inputs`."""
    query = _visible(user, run_id).where(RunRow.kind == kind).order_by(RunRow.created_at.desc())
    with store.read() as session:
        return list(session.scalars(query.options(selectinload(RunRow.inputs))))


def may_read(store: Store, user: User, run_id: str) -> bool:
    with store.read() as session:
        return session.scalar(_visible(user, run_id)) is not None


def readable_in(session: Session, user: User, run_id: str, kind: Kind = "run") -> RunRow:
    run = session.scalar(_visible(user, run_id).where(RunRow.kind == kind))
    if run is None:
        raise not_found(kind)
    return run


def readable_run(store: Store, user: User, run_id: str, kind: Kind = "run") -> RunRow:
    with store.read() as session:
        return readable_in(session, user, run_id, kind)


def named_run(store: Store, user: User, name: str) -> RunRow | None:
    """The user's one run with this id or name, or named after the folder at this path."""
    own = select(RunRow).where(RunRow.owner_id == user.id, RunRow.kind == "run")
    folder = PureWindowsPath(name).name  # it splits at / too
    with store.read() as session:
        for each in (RunRow.id == name, RunRow.name == name, RunRow.name == folder):
            if found := session.scalars(own.where(each)).all():
                return found[0] if len(found) == 1 else None
    return None


def require_owner(run: RunRow, user: User) -> RunRow:
    if run.owner_id != user.id:
        cause = f"This {run.kind} is shared with you for reading only."
        raise Refusal(403, "read_only", cause, f"Ask {run.owner.name}, who owns it.")
    return run


def require_done(run: RunRow) -> RunRow:
    if run.state != "done":
        raise Refusal(409, "not_done", f"This {run.kind} has no results: its state is {run.state}.")
    return run


def current(session: Session, run: RunRow) -> RunRow:
    """The run as it is now, inside a write transaction."""
    found = session.get(RunRow, run.id)
    if found is None:
        raise not_found(run.kind)
    return found


def inputs_of(session: Session, run: RunRow) -> Sequence[RunInput]:
    query = select(RunInput).where(RunInput.run_id == run.id).order_by(RunInput.position)
    return session.scalars(query).all()


def file_ids(inputs: Sequence[RunInput], remedy: str) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for item in inputs:
        if item.file_id is None:
            raise Refusal(409, "input_deleted", "This file has been deleted.", remedy, item.name)
        ids.setdefault(item.role, []).append(item.file_id)
    return ids


def input_files(store: Store, run: RunRow) -> dict[str, list[File]]:
    with store.read() as session:
        ids = file_ids(inputs_of(session, run), "Upload it again and start a new run.")
        return files.by_role(session, run.owner, ids)


def surviving_files(store: Store, run: RunRow, role: str) -> list[File]:
    """The run's inputs in one role, or none if any of them has been deleted."""
    with store.read() as session:
        ids = [item.file_id or "" for item in inputs_of(session, run) if item.role == role]
        return files.by_role(session, run.owner, {role: ids}).get(role, []) if all(ids) else []


def set_inputs(session: Session, run: RunRow, inputs: Mapping[str, Sequence[File]]) -> None:
    """Its other roles keep their files."""
    session.execute(delete(RunInput).where(RunInput.run_id == run.id, RunInput.role.in_(inputs)))
    session.add_all(
        RunInput(run_id=run.id, role=role, position=position, name=file.name, file_id=file.id)
        for role, chosen in inputs.items()
        for position, file in enumerate(chosen)
    )


def queue_run(
    session: Session,
    user: User,
    name: str,
    origin: Origin,
    settings: Settings,
    inputs: Mapping[str, Sequence[File]],
    task: str = "start",
) -> RunRow:
    values = settings.model_dump(mode="json")
    run = RunRow(id=new_id(), owner_id=user.id, name=name, origin=origin, settings=values)
    session.add(run)
    session.flush()
    set_inputs(session, run, inputs)
    session.add(Job(owner_id=user.id, run_id=run.id, task=task, lane="long", params={}))
    return run


def run_name_of(reads: File) -> str:
    """A file on the server is known by its path, from the browsable folder down."""
    if reads.server_path and reads.server_root:
        path = Path(reads.server_path).relative_to(Path(reads.server_root).parent)
        return run_name(str(path))
    return reads.label or run_name(reads.name)


def queue_on_files(
    session: Session, user: User, name: str | None, ids: files.FileIds, settings: Settings
) -> RunRow:
    inputs = files.by_role(session, user, ids)
    reads = [file for role in COUNTED_ROLES for file in inputs.get(role, [])]
    if not reads:
        remedy = "Give a BAM, a cellsnp-lite folder or a matrix."
        raise Refusal(422, "no_input", "There is nothing to count.", remedy, name)
    return queue_run(session, user, name or run_name_of(reads[0]), "files", settings, inputs)


def create_runs(
    store: Store, user: User, wanted: Sequence[tuple[str | None, files.FileIds, Settings]]
) -> list[RunRow]:
    """Queue a run for each (name, file ids by role, settings): all of them, or none."""
    with store.write() as session:
        made = [queue_on_files(session, user, *each) for each in wanted]
        require_room(store, session, user)
    dispatch.send(store, "long")
    return made


def create_demo(store: Store, user: User) -> RunRow:
    with store.write() as session:
        require_room(store, session, user)
        name = "Demo: a simulated multiome pool"
        run = queue_run(session, user, name, "demo", Settings(), {}, task="demo")
    dispatch.send(store, "long")
    return run


def rename_run(store: Store, run: RunRow, name: str) -> None:
    with store.write() as session:
        current(session, run).name = name


def cancel_run(store: Store, run: RunRow) -> None:
    with store.write() as session:
        run = current(session, run)
        if run.state not in ACTIVE:
            cause = f"This {run.kind} has ended: its state is {run.state}."
            raise Refusal(409, "not_active", cause)
        for each in (run, *(library.run for library in libraries.of_study(session, run.id))):
            if each.state in ACTIVE:
                each.state = "cancelled"
                queue.stop_steps(store, session, each)
    dispatch.send(store, "long")  # a study may have waited for it


def queue_again(session: Session, run: RunRow) -> None:
    """The steps that did not finish, and then the studies that were made without this run."""
    run.state, run.error, run.finished_at = "queued", None, None
    steps = update(Job).where(Job.run_id == run.id, Job.lane == "long", Job.state != "done")
    session.execute(steps.values(state="queued", attempts=0, error=None, stages={}))
    for study in libraries.studies_with(session, run):
        libraries.assemble_anew(session, study)


def retry_run(store: Store, run: RunRow) -> None:
    with store.write() as session:
        run = current(session, run)
        if run.state not in STOPPED:
            raise Refusal(409, "not_stopped", "Only a failed or cancelled run can be retried.")
        file_ids(inputs_of(session, run), "Upload it again and start a new run.")
        require_room(store, session, run.owner)
        queue_again(session, run)
    dispatch.send(store, "long")
