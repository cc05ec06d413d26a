"""The store: a database and a data folder that the server and all workers share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session

from ambiscope.base.errors import InputError
from ambiscope.store.config import Config
from ambiscope.store.folders import BALLAST_BYTES, Folders

_WRITER_LOCK = 0x616D6269  # any number that no other user of the database takes


class Store:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.folders = Folders(config.data_dir)
        self.engine = _engine(config)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session with no transaction and no lock. Its rows stay usable afterwards."""
        with Session(self._autocommit, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction, committed at the end of the block. Do not nest them.

        SQLite has one writer at a time, and PostgreSQL is made to do the same. Writes are few,
        and so a check followed by a change is safe on both, and nothing can deadlock.
        """
        lent = False
        try:
            with self._locked() as session:
                # Not before the lock is ours: another program could take the room while we wait.
                if lent := self.folders.are_full():
                    self.folders.ballast.unlink(missing_ok=True)
                yield session
        finally:
            if lent:
                if self.is_sqlite:
                    with self.read() as session:
                        _reuse_log(session, "PASSIVE")
                self.keep_ballast()

    @contextmanager
    def _locked(self) -> Iterator[Session]:
        lock = f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.is_sqlite and self.folders.are_full():
                session.execute(text("PRAGMA secure_delete=FAST"))  # logs no freed page
                _reuse_log(session, "RESTART")
            session.execute(text("BEGIN IMMEDIATE" if self.is_sqlite else lock))
            yield session

    def keep_ballast(self) -> None:
        """Make the ballast whole, or as large as the disk allows. No writer is using its room."""
        with (
            suppress(OSError, OperationalError),
            self._locked(),
            self.folders.ballast.open("ab", buffering=0) as ballast,
        ):
            ballast.write(os.urandom(max(0, BALLAST_BYTES - ballast.tell())))

    def ping(self) -> None:
        with self.read() as session:
            session.execute(text("SELECT 1"))


def _reuse_log(session: Session, mode: str) -> None:
    """Have SQLite write over its log, not extend it. RESTART waits for others; PASSIVE does not."""
    with suppress(OperationalError):  # the database itself may have to grow for it
        session.execute(text(f"PRAGMA wal_checkpoint({mode})")).close()


def open_store(config: Config) -> Store:
    """The store, made or brought up to date."""
    from filelock import FileLock

    store = Store(config)
    store.folders.create()
    if store.folders.are_full():  # SQLite needs room even to be read
        store.folders.ballast.unlink(missing_ok=True)
    try:
        if store.is_sqlite:
            # Changing the journal mode fails, rather than waits, beside another connection.
            with FileLock(config.data_dir / "setup.lock", mode=0o600), store.read() as session:
                session.execute(text("PRAGMA journal_mode=WAL"))
        _migrate(store)
    except OperationalError as error:
        raise InputError(
            "no_database",
            None,
            f"The database cannot be opened: {str(error.orig).splitlines()[0]}.",
            "Check AMBISCOPE_DATABASE_URL, that the database is running, and free space.",
        ) from None
    return store


def _migrate(store: Store) -> None:
    from alembic import command, config, util

    settings = config.Config()
    scripts = str(Path(__file__).with_name("migrations"))
    settings.set_main_option("script_location", scripts.replace("%", "%%"))
    with store.write() as session:
        settings.attributes["connection"] = session.connection()
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise InputError(
                "newer_format", None, "A newer Ambiscope wrote this database.", "Upgrade Ambiscope."
            ) from None


def _url(config: Config) -> URL:
    if config.database_url is None:
        return URL.create("sqlite", database=str(config.data_dir / "ambiscope.db"))
    try:
        url = make_url(config.database_url)
        backend = url.get_backend_name()
    except (ArgumentError, ValueError):
        backend = None
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend == "sqlite":
        return url
    raise InputError(
        "bad_setting",
        None,
        "AMBISCOPE_DATABASE_URL cannot be used.",
        "Write it as postgresql://USER:PASSWORD@HOST/DATABASE.",
    )


def _engine(config: Config) -> Engine:
    url = _url(config)
    # Parameters hold digests, names and results, which must not reach a log.
    shared: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 20}
    if url.get_backend_name() == "postgresql":
        engine = create_engine(
            url, pool_pre_ping=True, connect_args={"connect_timeout": 5}, **shared
        )
        # A writer whose machine vanishes must not hold the lock for ever.
        setup = "SET idle_in_transaction_session_timeout = '120s'"
    else:
        engine = create_engine(url, connect_args={"timeout": 60}, **shared)
        setup = "PRAGMA foreign_keys=ON"

    @event.listens_for(engine, "connect")
    def set_up(connection: Any, _record: Any) -> None:
        connection.execute(setup)
        connection.commit()

    return engine
