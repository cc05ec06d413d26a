"""Which workers are alive."""

import time

from sqlalchemy import select

from ambiscope.store.database import Store
from ambiscope.store.tables import Worker


def report_alive(store: Store, worker_id: str) -> None:
    with store.write() as session:
        session.merge(Worker(id=worker_id, seen_at=time.time()))


def report_gone(store: Store, worker_id: str) -> None:
    with store.write() as session:
        if worker := session.get(Worker, worker_id):
            session.delete(worker)


def live_workers(store: Store) -> list[str]:
    since = time.time() - store.config.stale_seconds
    with store.read() as session:
        return list(session.scalars(select(Worker.id).where(Worker.seen_at > since)))
