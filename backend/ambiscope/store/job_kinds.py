"""The kinds of job. Each is a Celery task, and the module of ambiscope_worker.tasks of its name."""

from typing import NamedTuple

from ambiscope.store.tables import Lane


class JobKind(NamedTuple):
    lane: Lane
    shared: bool = False  # all readers of its run may read it, and not only the user who asked
    most_waiting: int = 100  # for one user


JOB_KINDS = {
    "demo": JobKind("long"),
    "start": JobKind("long"),
    "search": JobKind("long"),
    "part": JobKind("long"),
    "merge": JobKind("long"),
    "demo_study": JobKind("long"),
    "assemble": JobKind("long"),
    "check": JobKind("quick"),
    "table": JobKind("quick", most_waiting=16),
    "export": JobKind("analysis", shared=True, most_waiting=8),
    "differential": JobKind("analysis", shared=True),
    "links": JobKind("analysis", shared=True, most_waiting=8),
    "verify": JobKind("analysis", shared=True),
    "map": JobKind("analysis", shared=True),
    "identity": JobKind("analysis"),
}


def task_name(kind: str) -> str:
    return f"ambiscope.{kind}"


def queue_name(lane: Lane) -> str:
    return f"ambiscope-{lane}"
