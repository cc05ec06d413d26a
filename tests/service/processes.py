"""Real PostgreSQL, Redis and Ambiscope processes, each on a free loopback port in a temp folder."""

import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.programs import postgres_programs, program

AMBISCOPE = (sys.executable, "-m", "ambiscope")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=180, pause=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not so after {seconds} s"
        time.sleep(pause)
    return value


def accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def clean_environment(**settings):
    """The environment less every AMBISCOPE_ variable, so that no real deployment is touched."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AMBISCOPE_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile our source again
    return kept | {f"AMBISCOPE_{name.upper()}": str(value) for name, value in settings.items()}


class Process:
    """A program that can be stopped, killed and started again. Its output goes to `log`."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.popen = None

    def is_ready(self):
        return True

    def start(self, wait=True):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )
        return self.wait_ready() if wait else self

    def wait_ready(self):
        wait_until(lambda: self.popen.poll() is not None or self.is_ready())
        assert self.popen.poll() is None, self.log.read_text()
        return self

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def kill(self):
        """kill -9 of the process and all its children."""
        family = self.family()
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()
        wait_until(lambda: all(map(is_gone, family)))

    def stop(self):
        if self.popen and self.popen.poll() is None:
            self.popen.send_signal(self.stop_signal)
            try:
                self.popen.wait(60)
            except subprocess.TimeoutExpired:
                self.kill()
                raise

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *error):
        self.stop()


class Postgres(Process):
    stop_signal = signal.SIGINT  # without waiting for clients

    def __init__(self, folder, *more, **options):
        self.port, self._databases = free_port(), 0
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={self.port}"]
        flags = [part for setting in (*settings, *more) for part in ("-c", setting)]
        command = [postgres_programs() / "postgres", "-D", folder / "data", *flags]
        super().__init__(command, folder / "log", **options)

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        self._databases += 1
        self.execute(f"CREATE DATABASE test{self._databases}")
        return self.url(f"test{self._databases}")


@contextmanager
def running_postgres(*settings):
    # Not under pytest's folder: PostgreSQL refuses to run as root, and nobody cannot enter that.
    with tempfile.TemporaryDirectory(prefix="ambiscope-postgres-") as name:
        folder, options = Path(name), {"cwd": name}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        flags = ["--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [postgres_programs() / "initdb", *flags, folder / "data"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        with Postgres(folder, *settings, **options) as postgres:
            yield postgres


class Redis(Process):
    """It saves nothing, so a restart empties it."""

    def __init__(self, folder):
        self.port, self._databases = free_port(), 0
        flags = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--databases", 256]
        super().__init__([program("redis-server"), *flags], folder / "redis.log", cwd=folder)

    def is_ready(self):
        return accepts(self.port)

    def new_database(self):
        self._databases += 1
        return f"redis://127.0.0.1:{self.port}/{self._databases}"
