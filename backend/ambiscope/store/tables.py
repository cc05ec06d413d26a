"""The database's tables. Times are seconds since 1970."""

import secrets
import time
from typing import Annotated, Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Integer, Table, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from ambiscope.base.columns import DROPLET_COLUMNS

State = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE: tuple[State, ...] = ("queued", "running")
STOPPED: tuple[State, ...] = ("failed", "cancelled")
Kind = Literal["run", "study"]
Origin = Literal["files", "demo", "refit", "import"]
# A lane is a Celery queue, and a process of each worker. Runs are long, analyses and exports have
# their own, and checks are quick, so that none waits for a slower kind.
Lane = Literal["long", "analysis", "quick"]
LANES: tuple[Lane, ...] = ("long", "analysis", "quick")
TokenKind = Literal["api", "session"]
Json = dict[str, Any]


def new_id() -> str:
    return secrets.token_hex(8)


Id = Annotated[str, mapped_column(primary_key=True, default=new_id)]
Now = Annotated[float, mapped_column(default=time.time)]
UserId = Annotated[str, mapped_column(ForeignKey("users.id"), index=True)]
RunKey = Annotated[str, mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)]


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        **dict.fromkeys((str, State, Kind, Origin, Lane, TokenKind), Text),
        int: BigInteger,
        float: Double,
        Json: JSON(none_as_null=True),
    }


class User(Base):
    __tablename__ = "users"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]  # None for the user of the token link
    quota_bytes: Mapped[int | None]


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[Id]
    user_id: Mapped[UserId]
    kind: Mapped[TokenKind]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Now]
    expires_at: Mapped[float | None]


class LoginAttempt(Base):
    """A login that failed, or whose password is still being checked."""

    __tablename__ = "login_attempts"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(index=True)
    address: Mapped[str]
    created_at: Mapped[Now]


class File(Base):
    """An upload, or a file or folder on the server that is read in place."""

    __tablename__ = "files"

    id: Mapped[Id]
    owner_id: Mapped[UserId]
    name: Mapped[str]  # its path in the folder that it came in; roles and sheets rely on it
    label: Mapped[str | None]  # what its owner has renamed it to
    fingerprint: Mapped[str | None]  # by which a client finds an upload again, to resume it
    size: Mapped[int]
    complete: Mapped[bool]
    server_path: Mapped[str | None]
    server_root: Mapped[str | None]  # the browsable folder that `server_path` must stay inside
    created_at: Mapped[Now]


class RunInput(Base):
    __tablename__ = "run_inputs"

    run_id: Mapped[RunKey]
    role: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]  # outlives the file
    file_id: Mapped[str | None] = mapped_column(
        ForeignKey("files.id", ondelete="SET NULL"), index=True
    )


class RunRow(Base):
    """A run, or a study: a run whose inputs are other runs.

    So a study is queued, shared, counted against a quota and deleted by the same rules.
    """

    __tablename__ = "runs"

    id: Mapped[Id]
    owner_id: Mapped[UserId]
    kind: Mapped[Kind] = mapped_column(default="run", server_default="run")
    name: Mapped[str]
    origin: Mapped[Origin]
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"))
    settings: Mapped[Json]
    state: Mapped[State] = mapped_column(default="queued")
    error: Mapped[Json | None]
    overview: Mapped[Json | None]  # the few numbers that a list of runs shows
    size: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[Now]
    finished_at: Mapped[float | None]

    owner: Mapped[User] = relationship(lazy="joined")
    inputs: Mapped[list[RunInput]] = relationship(
        lazy="raise", order_by=RunInput.position, viewonly=True
    )


class StudyLibrary(Base):
    """A run in a study. Both have one owner, and the run cannot be deleted while it is there."""

    __tablename__ = "study_libraries"

    study_id: Mapped[RunKey]
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id"), index=True)
    expected: Mapped[list[str]] = mapped_column(JSON)  # donors; with none, the run's own list
    covariates: Mapped[Json]

    run: Mapped[RunRow] = relationship(lazy="joined", foreign_keys=run_id, viewonly=True)


class Share(Base):
    __tablename__ = "shares"

    run_id: Mapped[RunKey]
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True)


class Attachment(Base):
    """A named document kept with a run: a set of cutoffs, annotations, another tool's calls."""

    __tablename__ = "attachments"

    run_id: Mapped[RunKey]
    kind: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[Json]
    size: Mapped[int]
    updated_at: Mapped[float]


class Job(Base):
    """One piece of work. This row, not the broker, says whether it is still to be done."""

    __tablename__ = "jobs"

    id: Mapped[Id]
    owner_id: Mapped[UserId]
    run_id: Mapped[str | None] = mapped_column(
        ForeignKey("runs.id", ondelete="CASCADE"), index=True
    )
    task: Mapped[str]  # one of JOB_KINDS
    lane: Mapped[Lane]
    params: Mapped[Json]
    step: Mapped[int] = mapped_column(default=0)  # waits for its run's earlier steps
    position: Mapped[int] = mapped_column(default=0)  # among the jobs of its step
    state: Mapped[State] = mapped_column(default="queued", index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    claim: Mapped[str | None]  # new for each attempt; only its holder may write
    beats: Mapped[int] = mapped_column(default=0)
    stages: Mapped[Json] = mapped_column(default=dict)  # name: [share done, seconds spent]
    result: Mapped[Json | None]
    error: Mapped[Json | None]
    created_at: Mapped[Now]
    started_at: Mapped[float | None]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[Id]
    seen_at: Mapped[float]


class Discarded(Base):
    """A path in the data folder whose row is gone, until the path is gone too."""

    __tablename__ = "discarded"

    path: Mapped[str] = mapped_column(primary_key=True)


_SQL_TYPES = {"text": Text, "integer": Integer, "number": Double}

# No foreign key: checking one for each row would take longer than storing the row.
droplets = Table(
    "droplets",
    Base.metadata,
    Column("run_id", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    *(Column(column.name, _SQL_TYPES[column.kind]) for column in DROPLET_COLUMNS),
)
