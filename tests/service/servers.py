"""A real `ambiscope serve`, with its workers, and a client that acts as a user would."""

import base64
import os
import secrets
import subprocess
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import httpx
import pytest
from argon2 import PasswordHasher, profiles

from ambiscope.store import accounts, results
from ambiscope.store.config import Config
from ambiscope.store.database import Store
from tests.service.processes import AMBISCOPE, Process, clean_environment, free_port, wait_until

PASSWORD = "correct horse battery"
TUS = {"Tus-Resumable": "1.0.0", "Content-Type": "application/offset+octet-stream"}


def isolated_config(**settings):
    """Every field is given, so that none comes from the environment."""
    return Config(**dict(Config.model_construct()) | settings)


class Api(httpx.Client):
    def __init__(self, url, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP on loopback: loading certificates would only take time.
        options |= {"trust_env": False, "verify": False}
        super().__init__(base_url=url, headers=headers, timeout=120, **options)

    def json(self, method, path, body=None):
        response = self.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def begin_upload(self, name, size):
        metadata = f"filename {base64.b64encode(name.encode()).decode()}"
        headers = {"Upload-Length": str(size), "Upload-Metadata": metadata}
        return self.post("/api/uploads", headers=TUS | headers)

    def send_bytes(self, file_id, offset, content):
        headers = TUS | {"Upload-Offset": str(offset)}
        return self.patch(f"/api/uploads/{file_id}", content=content, headers=headers)

    def upload(self, source, name=None):
        """Upload a path or bytes, and give the file's id."""
        content = source if isinstance(source, bytes) else source.read_bytes()
        created = self.begin_upload(name or source.name, len(content)).raise_for_status()
        file_id = created.headers["Location"].rpartition("/")[2]
        self.send_bytes(file_id, 0, content).raise_for_status()
        return file_id

    def start_run(self, inputs, name=None, **settings):
        body = {"name": name, "inputs": inputs, "settings": settings}
        return self.json("POST", "/api/runs", body)["id"]

    def run(self, run_id):
        return self.json("GET", f"/api/runs/{run_id}")

    def ended(self, run_id, state="done"):
        """The run, once it has ended in `state`."""

        def if_ended():
            run = self.run(run_id)
            return run["state"] not in ("queued", "running") and run

        run = wait_until(if_ended, 300, 0.25)
        assert run["state"] == state, run["error"]
        return run


class Server(Process):
    """`settings` are AMBISCOPE_ variables in lower case. `workers` are separate processes."""

    def __init__(self, folder, *flags, workers=0, **settings):
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        defaults = {"data_dir": self.folder / "data", "token": secrets.token_urlsafe()}
        self.settings = defaults | {"warm_up": False, "min_free_gb": 0} | settings
        self.token, self.data_dir = self.settings["token"], self.settings["data_dir"]
        self.link = f"{self.url}/#token={self.token}"
        self.environment = clean_environment(**self.settings)
        self.api = Api(self.url, self.token)
        command = [*AMBISCOPE, "serve", "--port", self.port, *flags]
        super().__init__(command, self.folder / "serve.log", env=self.environment)
        self.workers = []
        self._first_workers = workers

    def is_ready(self):
        try:
            return self.api.get("/api/health").is_success
        except httpx.TransportError:
            return False

    def add_worker(self, *flags):
        log = self.folder / f"worker{len(self.workers)}.log"
        worker = Process([*AMBISCOPE, "worker", *flags], log, env=self.environment)
        self.workers.append(worker.start())
        return worker

    def __enter__(self):
        super().__enter__()
        for _ in range(self._first_workers):
            self.add_worker()
        return self

    def __exit__(self, *error):
        with ExitStack() as stack:  # all are stopped, even if one has to be killed
            for process in (self, *self.workers):
                stack.callback(process.stop)
        self.api.close()
        self.store.engine.dispose()

    @cached_property
    def store(self):
        """The server's own database and folders, for a test to look into."""
        return Store(isolated_config(**self.settings))

    def cli(self, *arguments, stdin=None):
        """Another command, on this server's store."""
        command = [*AMBISCOPE, *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, env=self.environment, capture_output=True, text=True
        )

    def add_user(self, name, **options):
        """Add an account with PASSWORD, and give a client that is signed in to it."""
        with pytest.MonkeyPatch.context() as patch:  # a real hash takes a fifth of a second
            patch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
            user = accounts.add_user(self.store, name, PASSWORD, **options)
        api = Api(self.url, accounts.issue_token(self.store, user, "api", "tests", None)[1])
        api.user = user.name
        return api

    def import_run(self, folder, name="A run", user=None):
        """`ambiscope import` in this process, and unchecked for made-up runs. Gives the id."""
        owner = accounts.find_user(self.store, user or accounts.LINK_USER)
        earlier = os.umask(0o077)  # as the command sets it
        try:
            return results.add_run(self.store, owner, Path(folder), name).id
        finally:
            os.umask(earlier)
