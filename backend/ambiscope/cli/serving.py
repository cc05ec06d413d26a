"""The work of `ambiscope serve`: the one place where the server and a worker meet."""

import socket
from contextlib import ExitStack, suppress
from urllib.parse import quote

import click
import uvicorn
from filelock import FileLock, Timeout

from ambiscope.base.errors import InputError
from ambiscope.cli.service import stop_as_on_ctrl_c
from ambiscope.server.app import create_app
from ambiscope.store import queue
from ambiscope.store.config import Config
from ambiscope.store.database import Store
from ambiscope.store.tables import LANES
from ambiscope_worker import log_to_stderr
from ambiscope_worker.supervisor import running_worker

_OWN_WORKER = "serve"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = f"Port {port} on {host} cannot be opened: it is in use, or not yours to use."
        raise InputError("port_in_use", None, cause, "Choose another with --port.") from error


def _start_worker(store: Store, stack: ExitStack) -> None:
    try:
        stack.enter_context(FileLock(store.folders.root / "serve.lock", mode=0o600, blocking=False))
    except Timeout:
        cause, remedy = "Another server is using this folder.", "Stop it, or give --data-dir."
        raise InputError("data_folder_in_use", store.folders.root, cause, remedy) from None
    # We hold the lock, so the jobs of our forerunner need not wait to be found stale.
    queue.release_worker(store, _OWN_WORKER, *LANES, died=True)
    stack.enter_context(running_worker(store, _OWN_WORKER))


def _link(config: Config, listener: socket.socket, token: str | None) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    local = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    # In the fragment, which browsers send to no server and so to no log.
    fragment = f"#token={quote(token, safe='')}" if token else ""
    return f"{(config.public_url or local).rstrip('/')}/{fragment}"


def serve(store: Store, host: str, port: int, worker: bool | None) -> None:
    config = store.config
    log_to_stderr()
    stop_as_on_ctrl_c()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        app = create_app(store)
        if config.broker_url is None if worker is None else worker:
            _start_worker(store, stack)
        settings = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
        click.echo(f"Ambiscope is at {_link(config, listener, app.state.link_token)}")
        click.echo(f"Its data is in {config.data_dir}. Ctrl-C stops it.", err=True)
        uvicorn.Server(settings).run([listener])
