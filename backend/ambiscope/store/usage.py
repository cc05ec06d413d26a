"""How much disk a user takes, and whether there is room for more."""

import shutil
from decimal import ROUND_HALF_UP, ROUND_UP, Context

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ambiscope.store.config import GB
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, disk_full
from ambiscope.store.tables import Attachment, File, RunRow, User

_UNITS = ("B", "kB", "MB", "GB", "TB")


class Usage(BaseModel):
    """In bytes. An unfinished upload counts in full; a file read in place does not count."""

    uploads: int
    results: int
    quota: int | None
    free: int  # on the server's disk, less its reserve and what unfinished uploads have yet to send
    max_upload: int


def free_bytes(store: Store) -> int:
    reserve = int(store.config.min_free_gb * GB)
    return max(0, shutil.disk_usage(store.folders.root).free - reserve)


def received(store: Store, file: File) -> int:
    """An upload's offset is its file's size, so that no crash can put the two out of step."""
    if file.complete:
        return file.size
    try:
        return store.folders.upload(file.id).stat().st_size
    except FileNotFoundError:
        return 0


def _promised(store: Store, session: Session) -> int:
    unfinished = session.scalars(select(File).where(~File.complete))
    return sum(file.size - received(store, file) for file in unfinished)


def _usage(store: Store, session: Session, user: User) -> Usage:
    sums = (
        select(func.sum(File.size)).where(File.owner_id == user.id, File.server_path.is_(None)),
        select(func.sum(RunRow.size)).where(RunRow.owner_id == user.id),
        select(func.sum(Attachment.size)).join(RunRow).where(RunRow.owner_id == user.id),
    )
    uploads, runs, attachments = (int(session.scalar(query) or 0) for query in sums)
    default = store.config.quota_gb and int(store.config.quota_gb * GB)
    return Usage(
        uploads=uploads,
        results=runs + attachments,
        quota=default if user.quota_bytes is None else user.quota_bytes,
        free=max(0, free_bytes(store) - _promised(store, session)),
        max_upload=int(store.config.max_upload_gb * GB),
    )


def usage_of(store: Store, user: User) -> Usage:
    with store.read() as session:
        return _usage(store, session, user)


def _spelled(n_bytes: int, rounding: str = ROUND_HALF_UP) -> str:
    rounded = Context(3, rounding).create_decimal(n_bytes)
    power = min(rounded.adjusted() // 3, len(_UNITS) - 1)
    return f"{float(rounded) / 1000**power:g} {_UNITS[power]}"


def require_room(store: Store, session: Session, user: User, size: int = 1) -> None:
    """Refuse `size` more bytes unless they fit. By default any room will do."""
    usage = _usage(store, session, user)
    used = usage.uploads + usage.results
    if usage.quota is not None and (excess := used + size - usage.quota) > 0:
        needed = f", and this needs {_spelled(size)} more" if size > 1 else ""
        raise Refusal(
            413,
            "over_quota",
            f"You use {_spelled(used)} of your quota of {_spelled(usage.quota)}{needed}.",
            f"Delete at least {_spelled(excess, ROUND_UP)} of uploads or runs, "
            "or ask for a larger quota.",
        )
    if not free_bytes(store):
        raise disk_full()
    if size > max(usage.free, 1):  # reserved room holds back other bytes, but no run
        raise Refusal(
            413,
            "no_room",
            f"This needs {_spelled(size)}, and the server's disk has {_spelled(usage.free)} left.",
            f"Delete at least {_spelled(size - usage.free, ROUND_UP)} of uploads or runs.",
        )
