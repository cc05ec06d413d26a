"""Work in the background, and deleting what has expired."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, select

from ambiscope.store import trash
from ambiscope.store.database import Store
from ambiscope.store.export_cache import trim_exports
from ambiscope.store.folders import size_of
from ambiscope.store.tables import ACTIVE, STOPPED, File, Job, RunRow, Token, Worker

_DAY = 86400

log = logging.getLogger(__name__)


def repeat(work: Callable[[], None], seconds: float, stop: threading.Event) -> threading.Thread:
    """Do `work` now and every `seconds`, on a thread that outlasts errors of database and disk."""

    def loop() -> None:
        failing = False
        while not stop.is_set():
            try:
                work()
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("Background work failed (%s); it goes on.", type(error).__name__)
                failing = True
            stop.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread


def _idle_since(path: Path, moment: float) -> bool:
    with suppress(FileNotFoundError):
        return path.lstat().st_mtime < moment
    return True


def tidy(store: Store) -> None:
    """Delete abandoned uploads, ended sessions, old checks and exports, and what crashes left."""
    trim_exports(store)  # first, since the database may need the room
    now, folders = time.time(), store.folders
    expired = now - store.config.upload_expiry_hours * 3600
    with store.write() as session:
        unfinished = session.scalars(select(File).where(~File.complete)).all()
        abandoned = [file for file in unfinished if _idle_since(folders.upload(file.id), expired)]
        for file in abandoned:
            session.delete(file)
            trash.discard(store, session, folders.upload(file.id))
        session.execute(delete(Token).where(Token.expires_at < now))
        session.execute(delete(Worker).where(Worker.seen_at < now - _DAY))
        passing = Job.run_id.is_(None) | Job.task.in_(("export", "table"))
        session.execute(delete(Job).where(passing, Job.created_at < now - _DAY))
        in_use = {
            "scratch": select(Job.claim).where(Job.claim.is_not(None)),
            "jobs": select(Job.id).where(Job.state.in_(ACTIVE)),
        }
        for area, query in in_use.items():
            names = set(session.scalars(query))
            unknown = (path for path in (folders.root / area).iterdir() if path.name not in names)
            trash.discard(store, session, *(p for p in unknown if _idle_since(p, now - 3600)))
        stopped = select(RunRow).where(RunRow.state.in_(STOPPED), RunRow.size == 0)
        for run in session.scalars(stopped):  # version 0.1.0 did not measure these
            run.size = size_of(folders.run(run.id))
    trash.empty(store)
    store.keep_ballast()
