"""The Celery app, on Redis or on a folder. A message is a task's name and the id of a job's row."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from queue import Empty
from typing import Any

from celery import Celery
from kombu import Connection
from kombu.exceptions import ChannelError
from kombu.transport import filesystem

from ambiscope.store.config import Config
from ambiscope.store.database import Store
from ambiscope.store.folders import Folders
from ambiscope.store.job_kinds import JOB_KINDS, queue_name, task_name
from ambiscope.store.tables import Job


class _Channel(filesystem.Channel):  # type: ignore[misc]
    def _get(self, queue: str) -> Any:
        try:
            return super()._get(queue)
        except (ValueError, ChannelError):  # kombu may take a message before it is written
            raise Empty from None

    def get_table(self, exchange: str) -> list[Any]:
        return []

    def _queue_bind(self, *binding: Any) -> None:
        """Queues are addressed by name, so we need no file of bindings that a crash could cut."""


class FolderTransport(filesystem.Transport):  # type: ignore[misc]
    Channel = _Channel


def _on_redis(url: str) -> dict[str, Any]:
    return {
        "broker_read_url": url,
        "broker_write_url": url,
        "broker_transport_options": {"socket_connect_timeout": 2, "socket_timeout": 5},
        # A busy worker takes no message. Late acknowledgements would hold it back too, but for
        # ever if one fails, and Redis would deliver again each job that lasts over an hour.
        "worker_disable_prefetch": True,
        "worker_prefetch_multiplier": 0,
    }


def _on_folder(folders: Folders) -> dict[str, Any]:
    folders.broker.mkdir(exist_ok=True)
    options = dict.fromkeys(("data_folder_in", "data_folder_out"), str(folders.broker))
    return {
        "broker_read_url": "filesystem://localhost",
        "broker_write_url": "filesystem://localhost",
        "broker_transport": f"{__name__}:FolderTransport",
        "broker_transport_options": options | {"polling_interval": 0.05},
        "task_acks_late": True,  # so that a busy worker takes no message
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
    }


def celery_app(config: Config) -> Celery:
    app = Celery("ambiscope", set_as_current=False, fixups=[])
    app.conf.update(
        _on_redis(config.broker_url) if config.broker_url else _on_folder(Folders(config.data_dir)),
        task_routes={
            task_name(name): {"queue": queue_name(kind.lane)} for name, kind in JOB_KINDS.items()
        },
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return app


@cache
def _sender(store: Store) -> Celery:
    return celery_app(store.config)


@contextmanager
def _connection(store: Store) -> Iterator[Connection]:
    """Tried once, so that no request waits for a broker that is away."""
    with _sender(store).connection_for_write() as connection:
        yield connection.ensure_connection(max_retries=0)


def send(store: Store, job: Job) -> None:
    with _connection(store) as connection:
        _sender(store).send_task(task_name(job.task), [job.id], connection=connection)


def is_reachable(store: Store) -> bool:
    try:
        with _connection(store):
            return True
    except Exception:  # each transport has errors of its own
        return False
