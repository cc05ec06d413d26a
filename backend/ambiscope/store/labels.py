"""The tables of labels that an owner adds to a run or a study."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from ambiscope.qc.annotations import Labels, TableKind
from ambiscope.qc.study.kept_types import KeptTypes
from ambiscope.store import attachments
from ambiscope.store.boards import TABLES
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import Attachment, RunRow

UPLOADED = "table"  # the file in the folder of the job that reads it
_MOST_TABLES = 12


class TableView(BaseModel):
    kind: TableKind
    file: str
    summary: str


class AddedTable(TableView):
    replaced: str | None  # the file of this kind that the run had before


def _key(kind: TableKind, file: str) -> str:
    """A run has one table of each kind, but the calls of many tools."""
    return f"calls/{file}" if kind == "calls" else kind


def _views(session: Session, run: RunRow) -> dict[str, TableView]:
    """Without the labels, of which there may be millions."""
    fields = (Attachment.content[name].as_string().label(name) for name in TableView.model_fields)
    query = select(Attachment.name, *fields).order_by(Attachment.name)
    rows = session.execute(query.where(Attachment.run_id == run.id, Attachment.kind == TABLES))
    return {row.name: TableView.model_validate(row, from_attributes=True) for row in rows}


def list_tables(store: Store, run: RunRow) -> list[TableView]:
    with store.read() as session:
        return list(_views(session, run).values())


def _names(file: str) -> Iterator[str]:
    yield file
    stem, suffix = file.removesuffix(Path(file).suffix), Path(file).suffix
    yield from (f"{stem[:170]} ({number}){suffix[:20]}" for number in count(2))


def add_table(store: Store, run: RunRow, labels: Labels | KeptTypes) -> AddedTable:
    """Tools give all their outputs one name, so other calls under a taken name get a number."""
    with store.write() as session:
        before = _views(session, run)
        for file in _names(labels.file):
            key, content = _key(labels.kind, file), labels.model_dump() | {"file": file}
            if labels.kind != "calls" or key not in before:
                break
            if session.get_one(Attachment, (run.id, TABLES, key)).content == content:
                break
        if len({key, *before}) > _MOST_TABLES:
            cause = f"A run can have {_MOST_TABLES} tables."
            raise Refusal(422, "too_many_tables", cause, "Remove one first.")
        attachments.write(store, session, run, TABLES, key, content)
    replaced = before[key].file if key in before and labels.kind != "calls" else None
    return AddedTable(kind=labels.kind, file=file, summary=labels.summary, replaced=replaced)


def remove_table(store: Store, run: RunRow, kind: TableKind, file: str) -> None:
    attachments.delete(store, run, TABLES, _key(kind, file))
