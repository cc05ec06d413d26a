"""Runs: making them, finding them, and what their owners can do to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Select, delete, or_, select, update
from sqlalchemy.orm import Session, selectinload

from ambiscope.base.modalities import COUNTED_ROLES
from ambiscope.base.settings import Settings
from ambiscope.base.user_files.run_names import run_name
from ambiscope.store import dispatch, files, queue, trash
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.tables import (
    ACTIVE,
    File,
    Job,
    Origin,
    RunInput,
    RunRow,
    Share,
    User,
    new_id,
)
from ambiscope.store.usage import require_room


def _visible(user: User) -> Select[RunRow]:
    shared = select(Share.run_id).where(Share.user_id == user.id)
    return select(RunRow).where(or_(RunRow.owner_id == user.id, RunRow.id.in_(shared)))


def list_runs(store: Store, user: User, run_id: str | None = None) -> list[RunRow]:
    """The user's own and shared runs (or just one), newest first, with their `inputs`."""
    query = _visible(user).options(selectinload(RunRow.inputs)).order_by(RunRow.created_at.desc())
    with store.read() as session:
        return list(session.scalars(query.where(RunRow.id == run_id) if run_id else query))


def readable_run(store: Store, user: User, run_id: str) -> RunRow:
    with store.read() as session:
        run = session.scalar(_visible(user).where(RunRow.id == run_id))
    if run is None:
        raise not_found("run")
    return run


def require_owner(run: RunRow, user: User) -> RunRow:
    if run.owner_id != user.id:
        cause = "This run is shared with you for reading only."
        raise Refusal(403, "read_only", cause, f"Ask {run.owner.name}, who owns it.")
    return run


def require_done(run: RunRow) -> RunRow:
    if run.state != "done":
        raise Refusal(409, "not_done", f"This run has no results: its state is {run.state}.")
    return run


def current(session: Session, run: RunRow) -> RunRow:
    """The run as it is now, inside a write transaction."""
    found = session.get(RunRow, run.id)
    if found is None:
        raise not_found("run")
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


def queue_run(
    session: Session,
    user: User,
    name: str,
    origin: Origin,
    settings: Settings,
    inputs: Mapping[str, Sequence[File]],
) -> RunRow:
    values = settings.model_dump(mode="json")
    run = RunRow(id=new_id(), owner_id=user.id, name=name, origin=origin, settings=values)
    session.add(run)
    session.flush()
    for role, chosen in inputs.items():
        session.add_all(
            RunInput(run_id=run.id, role=role, position=position, name=file.name, file_id=file.id)
            for position, file in enumerate(chosen)
        )
    task = "demo" if origin == "demo" else "start"
    session.add(Job(owner_id=user.id, run_id=run.id, task=task, lane="long", params={}))
    return run


def run_name_of(reads: File) -> str:
    """A file on the server is known by its path, from the browsable folder down."""
    if reads.server_path and reads.server_root:
        path = Path(reads.server_path).relative_to(Path(reads.server_root).parent)
        return run_name(str(path))
    return reads.label or run_name(reads.name)


def create_runs(
    store: Store, user: User, wanted: Sequence[tuple[str | None, files.FileIds, Settings]]
) -> list[RunRow]:
    """Queue a run for each (name, file ids by role, settings): all of them, or none."""
    made = []
    with store.write() as session:
        for name, ids, settings in wanted:
            inputs = files.by_role(session, user, ids)
            reads = [file for role in COUNTED_ROLES for file in inputs.get(role, [])]
            if not reads:
                remedy = "Give a BAM, a cellsnp-lite folder or a matrix."
                raise Refusal(422, "no_input", "There is nothing to count.", remedy)
            called = name or run_name_of(reads[0])
            made.append(queue_run(session, user, called, "files", settings, inputs))
        require_room(store, session, user)
    dispatch.send(store, "long")
    return made


def create_demo(store: Store, user: User) -> RunRow:
    with store.write() as session:
        require_room(store, session, user)
        run = queue_run(session, user, "Demo: a simulated multiome pool", "demo", Settings(), {})
    dispatch.send(store, "long")
    return run


def rename_run(store: Store, run: RunRow, name: str) -> None:
    with store.write() as session:
        current(session, run).name = name


def cancel_run(store: Store, run: RunRow) -> None:
    with store.write() as session:
        run = current(session, run)
        if run.state not in ACTIVE:
            raise Refusal(409, "not_active", f"This run has ended: its state is {run.state}.")
        run.state = "cancelled"
        queue.stop_steps(store, session, run)


def retry_run(store: Store, run: RunRow) -> None:
    """Queue again the steps that did not finish."""
    with store.write() as session:
        run = current(session, run)
        if run.state not in ("failed", "cancelled"):
            raise Refusal(409, "not_stopped", "Only a failed or cancelled run can be retried.")
        file_ids(inputs_of(session, run), "Upload it again and start a new run.")
        require_room(store, session, run.owner)
        run.state, run.error, run.finished_at = "queued", None, None
        steps = update(Job).where(Job.run_id == run.id, Job.lane == "long", Job.state != "done")
        session.execute(steps.values(state="queued", attempts=0, error=None, stages={}))
    dispatch.send(store, "long")


def delete_run(store: Store, run: RunRow) -> None:
    """Delete a run with its droplets, jobs, attachments and folder. Its uploads stay."""
    with store.write() as session:
        job_ids = session.scalars(select(Job.id).where(Job.run_id == run.id)).all()
        folders = (store.folders.run(run.id), *map(store.folders.job, job_ids))
        trash.discard_for_user(store, session, *folders)
        session.execute(delete(RunRow).where(RunRow.id == run.id))
    trash.empty(store)


def sole_uploads(store: Store, run: RunRow) -> list[File]:
    """The uploads that only this run uses."""
    own = select(RunInput.file_id).where(RunInput.run_id == run.id)
    others = select(RunInput.run_id).where(RunInput.file_id == File.id, RunInput.run_id != run.id)
    alone = select(File).where(File.id.in_(own), File.server_path.is_(None), ~others.exists())
    with store.read() as session:
        return list(session.scalars(alone.order_by(File.name)))


def delete_inputs(store: Store, run: RunRow) -> None:
    """Its results stay."""
    for file in sole_uploads(store, run):
        files.delete_file(store, run.owner, file.id)
