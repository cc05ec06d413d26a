"""Who may read a run besides its owner."""

from sqlalchemy import delete, select

from ambiscope.store.accounts import named
from ambiscope.store.database import Store
from ambiscope.store.runs import current
from ambiscope.store.tables import RunRow, Share, User


def readers_by_run(store: Store, owner: User) -> dict[str, list[str]]:
    """The readers of each of this user's own runs that has any."""
    pairs = select(Share.run_id, User.name).join(User).join(RunRow, RunRow.id == Share.run_id)
    names: dict[str, list[str]] = {}
    with store.read() as session:
        for run_id, name in session.execute(pairs.where(RunRow.owner_id == owner.id)):
            names.setdefault(run_id, []).append(name)
    return {run_id: sorted(found) for run_id, found in names.items()}


def readers(store: Store, run: RunRow) -> list[str]:
    return readers_by_run(store, run.owner).get(run.id, [])


def share(store: Store, run: RunRow, name: str) -> None:
    with store.write() as session:
        user = named(session, name)
        if user.id != current(session, run).owner_id:
            session.merge(Share(run_id=run.id, user_id=user.id))


def unshare(store: Store, run: RunRow, name: str) -> None:
    with store.write() as session:
        user = named(session, name)
        session.execute(delete(Share).where(Share.run_id == run.id, Share.user_id == user.id))
