"""A Celery worker for one lane, as a process that supervisor.py starts."""

import os
import sys
import threading
from typing import cast

from ambiscope.base.collector import collect_seldom
from ambiscope.store import broker, dispatch
from ambiscope.store.config import Config
from ambiscope.store.database import Store
from ambiscope.store.job_kinds import JOB_KINDS, queue_name
from ambiscope.store.tables import Lane
from ambiscope_worker import log_to_stderr
from ambiscope_worker.execution import add_task, body_of
from ambiscope_worker.warming import warm_up


def _end_with_supervisor() -> None:
    """Our input closes when the supervisor ends, even by kill -9. Any job is queued again."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def serve_lane(store: Store, lane: Lane, worker_id: str) -> None:
    app = broker.celery_app(store.config)
    kinds = [name for name, kind in JOB_KINDS.items() if kind.lane == lane]
    for kind in kinds:
        add_task(app, kind, store, worker_id)
    app.set_default()  # the pool's thread looks tasks up in the default app
    worker = app.WorkController(
        hostname=f"{lane}-{worker_id}",
        queues=[queue_name(lane)],
        # No fork comes between numba and its threads, and the main thread answers `inspect`.
        pool_cls="threads",
        concurrency=1,
        ready_callback=lambda _: dispatch.send(store, lane),
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    if worker.use_eventloop:  # it would notice only once a second that the pool is free again
        worker.timer.call_repeatedly(0.05, lambda: None)
    if store.config.warm_up:
        for kind in kinds:
            body_of(kind)
        warm_up(store, lane)
    worker.start()


if __name__ == "__main__":
    collect_seldom()
    log_to_stderr()
    config = Config.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    serve_lane(Store(config), cast(Lane, sys.argv[1]), sys.argv[2])
