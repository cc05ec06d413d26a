"""Named JSON documents kept with a run, by kind: sets of cutoffs, annotations, others' calls."""

import json
import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from ambiscope.store.database import Store
from ambiscope.store.errors import not_found
from ambiscope.store.runs import current
from ambiscope.store.tables import Attachment, Json, RunRow
from ambiscope.store.usage import require_room

CUTOFF_SETS = "cutoffs"  # a kind


def put(store: Store, run: RunRow, kind: str, name: str, content: Json) -> None:
    """Add a document, or replace the one of that kind and name."""
    with store.write() as session:
        write(store, session, run, kind, name, content)


def write(store: Store, session: Session, run: RunRow, kind: str, name: str, content: Json) -> None:
    """The same, as part of a transaction."""
    size = len(json.dumps(content))
    values = {"content": content, "size": size, "updated_at": time.time()}
    require_room(store, session, current(session, run).owner, size)
    session.merge(Attachment(run_id=run.id, kind=kind, name=name, **values))


def get(store: Store, run: RunRow, kind: str, name: str) -> Json:
    with store.read() as session:
        attachment = session.get(Attachment, (run.id, kind, name))
    if attachment is None:
        raise not_found("attachment")
    return attachment.content


def versions(store: Store, run: RunRow, kind: str) -> dict[str, float]:
    """When each document of a kind was last written, by name. Their contents are not read."""
    query = select(Attachment.name, Attachment.updated_at).order_by(Attachment.name)
    with store.read() as session:
        rows = session.execute(query.where(Attachment.run_id == run.id, Attachment.kind == kind))
        return {row.name: row.updated_at for row in rows}


def of_kind(store: Store, run: RunRow, kind: str) -> dict[str, Json]:
    """Each document of a kind, by name."""
    return {name: get(store, run, kind, name) for name in versions(store, run, kind)}


def delete(store: Store, run: RunRow, kind: str, name: str) -> None:
    with store.write() as session:
        attachment = session.get(Attachment, (run.id, kind, name))
        if attachment is None:
            raise not_found("attachment")
        session.delete(attachment)
