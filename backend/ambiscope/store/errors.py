"""Why the store refuses a request, and the form in which users get any error."""

import errno
import re
from typing import Any

from pydantic import model_validator
from sqlalchemy.exc import DBAPIError

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import Worded, mentioning, spelled
from ambiscope.base.old_messages import with_mentions

_SHORT_WRITE = re.compile(r"^\d+ requested and \d+ written$|^Not enough free space|errno = 28\b")


class Problem(Worded):
    """The body of every error response, and the reason why a run or a job failed."""

    code: str
    detail: str  # file, cause and remedy as one message
    file: str | None = None
    cause: str
    remedy: str

    @classmethod
    def of(cls, error: InputError) -> "Problem":
        file = str(error.file) if error.file else None
        return cls(
            code=error.code,
            detail=error.worded("http").strip(),
            file=file,
            cause=spelled(error.marked_cause, "http"),
            remedy=spelled(error.marked_remedy, "http"),
            parts=mentioning(cause=error.marked_cause, remedy=error.marked_remedy),
        )

    @model_validator(mode="before")
    @classmethod
    def _from_old_row(cls, stored: Any) -> Any:
        if (new := with_mentions(stored)) == stored:
            return stored
        return dict(cls.of(InputError(new["code"], new.get("file"), new["cause"], new["remedy"])))


class Refusal(InputError):
    """An InputError with an HTTP status of its own; any other is a 422."""

    def __init__(
        self, status: int, code: str, cause: str, remedy: str = "", file: str | None = None
    ) -> None:
        super().__init__(code, file, cause, remedy)
        self.status = status


def not_found(thing: str) -> Refusal:
    """Also the answer for what is someone else's, so that its existence is not told."""
    return Refusal(404, "not_found", f"There is no such {thing}.", "It may have been deleted.")


def disk_full() -> Refusal:
    return Refusal(
        507, "disk_full", "The server's disk is full.", "Delete files or runs, then try again."
    )


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, DBAPIError):
        sqlite_name = getattr(error.orig, "sqlite_errorname", None)
        return sqlite_name == "SQLITE_FULL" or getattr(error.orig, "sqlstate", None) == "53100"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return True
    # numpy and HDF5 say so only in words.
    if isinstance(error, OSError | RuntimeError) and _SHORT_WRITE.search(str(error)):
        return True
    return error is not None and is_disk_full(error.__cause__)
