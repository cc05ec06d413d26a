"""Deleting files together with their rows, so that a crash in between leaves no data behind.

Uploads and runs that the database does not know are never swept: a server that was started on the
wrong database would otherwise delete everything.
"""

from pathlib import Path

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from ambiscope.store.database import Store
from ambiscope.store.folders import remove
from ambiscope.store.tables import Discarded, droplets

# Deleting rows takes disk until it is committed. This many take less than the ballast gives.
_DROPLETS_AT_ONCE = 2000


def discard(store: Store, session: Session, *paths: Path) -> None:
    """Note paths for `empty`. They stay if the transaction fails."""
    for path in paths:
        session.merge(Discarded(path=str(path.relative_to(store.folders.root))))


def discard_for_user(store: Store, session: Session, *paths: Path) -> None:
    """For what a user deletes. On a full disk it goes first, or the database could not note it."""
    if store.folders.are_full():
        for path in paths:
            remove(path)
    discard(store, session, *paths)


def _delete_droplets(store: Store, run_id: str) -> None:
    of_run, position = droplets.c.run_id == run_id, droplets.c.position
    while True:
        with store.write() as session:
            first = session.scalar(select(func.min(position)).where(of_run))
            if first is None:
                return
            session.execute(delete(droplets).where(of_run, position < first + _DROPLETS_AT_ONCE))


def empty(store: Store) -> None:
    """Delete what was discarded. With a run's folder go its droplets."""
    with store.read() as session:
        names = session.scalars(select(Discarded.path)).all()
    paths = {name: store.folders.root / name for name in names}
    for path in paths.values():
        remove(path)
    for path in paths.values():
        if path == store.folders.run(path.name):
            _delete_droplets(store, path.name)
    if gone := [name for name, path in paths.items() if not path.exists()]:
        with store.write() as session:
            session.execute(delete(Discarded).where(Discarded.path.in_(gone)))
