"""A worker: one process for each lane, replaced when it dies and ended when we end."""

import logging
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from ambiscope.store import queue, workers
from ambiscope.store.database import Store
from ambiscope.store.dispatch import Reconciler
from ambiscope.store.housekeeping import repeat
from ambiscope.store.tables import LANES, Lane, new_id

log = logging.getLogger(__name__)


class _LaneProcess:
    def __init__(self, store: Store, lane: Lane, worker_id: str) -> None:
        self._store, self._lane, self._id = store, lane, worker_id
        self._start()

    def _start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches only us and is not taken for a death.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ambiscope_worker.lane", self._lane, self._id],
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._process.stdin
        self._process.stdin.write(self._store.config.model_dump_json().encode() + b"\n")

    def replace_if_dead(self) -> None:
        if (status := self._process.poll()) is not None:
            queue.release_worker(self._store, self._id, self._lane, died=True)
            log.warning("The %s lane's process ended (status %d); restarting.", self._lane, status)
            self._start()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OperationalError):  # its job is then found stale instead
            queue.release_worker(self._store, self._id, self._lane, died=False)


def new_worker_id() -> str:
    return f"{new_id()}@{socket.gethostname()}"


def is_alive_here(store: Store) -> bool:
    return any(id_.endswith(f"@{socket.gethostname()}") for id_ in workers.live_workers(store))


@contextmanager
def running_worker(store: Store, worker_id: str) -> Iterator[None]:
    """Work for as long as the block lasts. Jobs under way at its end are queued again."""
    config, stop = store.config, threading.Event()
    lanes: dict[Lane, _LaneProcess] = {}

    def keep_running() -> None:
        """Unless it is to warm up, a lane takes neither time nor memory before its first job."""
        if len(lanes) < len(LANES):
            for lane in LANES if config.warm_up else queue.waiting_lanes(store):
                if lane not in lanes:
                    lanes[lane] = _LaneProcess(store, lane, worker_id)
        for process in lanes.values():
            process.replace_if_dead()

    chores = [
        repeat(keep_running, config.heartbeat_seconds, stop),
        repeat(lambda: workers.report_alive(store, worker_id), config.stale_seconds / 4, stop),
        Reconciler(store).start(stop),
    ]
    try:
        yield
    finally:
        stop.set()
        for chore in chores:
            chore.join(10)
        for process in list(lanes.values()):
            process.stop()
        with suppress(OperationalError):
            workers.report_gone(store, worker_id)
