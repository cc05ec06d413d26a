"""Sending jobs to Celery's queues, and sending again what a broker or a worker has lost.

A job is sent when a worker is free for it. The broker's queues are first in, first out, so a small
run would otherwise stand behind every part of a large one. A message that comes twice does no
harm, since a row can be claimed only once.
"""

import logging
import threading
import time

from ambiscope.store import broker, queue
from ambiscope.store.database import Store
from ambiscope.store.errors import Problem, disk_full, is_disk_full
from ambiscope.store.housekeeping import repeat
from ambiscope.store.tables import Job, Lane, State
from ambiscope.store.workers import live_workers

log = logging.getLogger(__name__)


def _send_due(store: Store, lane: Lane) -> None:
    for job in queue.due(store, lane):
        try:
            broker.send(store, job)
        except Exception as error:
            if not is_disk_full(error):
                raise
            queue.fail_unsent(store, job, Problem.of(disk_full()))  # the broker is a folder on it


def send(store: Store, lane: Lane) -> None:
    """Call it when a job has been queued or has ended. What cannot be sent now is sent later."""
    try:
        _send_due(store, lane)
    except Exception as error:  # each transport has errors of its own
        log.warning("Jobs cannot be sent (%s), and wait.", type(error).__name__)


def is_stalled(store: Store, state: State) -> bool:
    """Whether an unfinished job cannot get on. One that is running needs no broker."""
    return not live_workers(store) or (state == "queued" and not broker.is_reachable(store))


class Reconciler:
    """Makes the broker agree with the rows. The server and each worker run it.

    It counts beats against its own clock, so neither the clocks of other machines nor an outage
    of the database can make a healthy job look dead.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._first_seen: dict[tuple[str | None, int], float] = {}

    def start(self, stop: threading.Event) -> threading.Thread:
        config = self._store.config
        return repeat(self.sweep, min(config.poll_seconds, config.stale_seconds / 8), stop)

    def sweep(self) -> None:
        self._release_silent_jobs()
        # A job that is still due beside a free worker has lost its message.
        for lane in queue.waiting_lanes(self._store):
            _send_due(self._store, lane)

    def _release_silent_jobs(self) -> None:
        earlier, self._first_seen = self._first_seen, {}  # an error forgets all
        running = queue.heartbeats(self._store)
        now = time.monotonic()
        self._first_seen = {beat: earlier.get(beat, now) for beat in running}
        for (held, beats), since in self._first_seen.items():
            if now - since > self._store.config.stale_seconds:
                queue.release(self._store, (Job.claim == held) & (Job.beats == beats), died=True)
