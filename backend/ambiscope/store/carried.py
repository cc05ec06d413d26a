"""The tables, saved sets and maps that a new fit takes over from the earlier one.

They are copied when the fit is asked for, as the earlier run may be deleted before it ends. A
table then waits, under a kind of its own, until the fit has droplets to line it up with.
"""

import json
import shutil
import time
from pathlib import Path

from sqlalchemy import delete, insert, literal, select
from sqlalchemy.orm import Session

from ambiscope.base import run_folder
from ambiscope.base.analyses import ANALYSES, analysis_path
from ambiscope.base.map_file import EARLIER_MAPS, MAP
from ambiscope.qc.annotations import Labels
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.relabelling import relabelled
from ambiscope.qc.rosters import keyed, rosters
from ambiscope.store import attachments, boards
from ambiscope.store.database import Store
from ambiscope.store.tables import Attachment, Json, RunRow

EARLIER_RUN = Path("counts", "earlier run")  # among a new fit's kept inputs
_WAITING = "earlier table"
_RUN_TABLES = ("summary.json", "droplets.tsv", "donors.tsv")


def cutoff_sets(store: Store, parent: RunRow, has_new_types: bool) -> dict[str, Json]:
    """The parent's saved sets, in which its own clusters cannot be taken for the new fit's."""
    sets = attachments.of_kind(store, parent, attachments.CUTOFF_SETS)
    if not sets or parent.state != "done":
        return sets
    droplets = boards.board_of(store, parent).droplets
    return {name: _portable(Cutoffs(**old), droplets, has_new_types) for name, old in sets.items()}


def _portable(cutoffs: Cutoffs, droplets: Droplets, has_new_types: bool) -> Json:
    cutoffs = keyed(cutoffs, droplets)
    if has_new_types or droplets.annotations.cell_types is None:
        return cutoffs.model_dump()
    # The table of cell types goes along, so its names mean the same there.
    (types,) = (roster for roster in rosters(droplets) if roster.kind == "cell_type")
    name_of = {key: name for name, key in types.keys.items()}
    excluded = [name_of.get(key, key) for key in cutoffs.exclude_cell_types]
    return cutoffs.model_dump() | {"exclude_cell_types": excluded}


def _row(run: RunRow, kind: str, name: str, content: Json) -> Attachment:
    values = {"content": content, "size": len(json.dumps(content)), "updated_at": time.time()}
    return Attachment(run_id=run.id, kind=kind, name=name, **values)


def copy_attachments(
    session: Session, parent: RunRow, run: RunRow, sets: dict[str, Json], has_new_types: bool
) -> None:
    """A table of cell types stays behind where it would hide those that the new fit is given."""
    session.add_all(_row(run, attachments.CUTOFF_SETS, name, each) for name, each in sets.items())
    same = Attachment.name, Attachment.content, Attachment.size, Attachment.updated_at
    tables = select(literal(run.id), literal(_WAITING), *same).where(
        Attachment.run_id == parent.id,
        Attachment.kind.in_([boards.TABLES, _WAITING]),
        Attachment.name.not_in(["cell_types"] if has_new_types else []),
    )
    session.execute(insert(Attachment).from_select(["run_id", "kind", *same], tables))


def keep_earlier_run(store: Store, parent: RunRow, run: RunRow) -> None:
    """The droplets and donors that the waiting tables are lined up with, and their maps."""
    folders = store.folders
    is_done = parent.state == "done"
    source = folders.result(parent.id) if is_done else folders.kept(parent.id) / EARLIER_RUN
    kept = folders.kept(run.id) / EARLIER_RUN
    for name in _RUN_TABLES:
        if (source / name).exists():
            shutil.copyfile(source / name, kept / name)
    maps = {path.name: path for path in (source / ANALYSES).glob(EARLIER_MAPS)}
    if (own := analysis_path(source, MAP)).exists():
        maps[f"{parent.id}.{MAP}"] = own
    for name, path in maps.items():
        (kept / ANALYSES).mkdir(exist_ok=True)
        shutil.copyfile(path, analysis_path(kept, name))


def add_earlier_maps(store: Store, run: RunRow, result: run_folder.Run) -> None:
    """For the lassos in saved sets. A list of each one's droplets would not fit into a link."""
    kept = store.folders.kept(run.id) / EARLIER_RUN
    if not (kept / ANALYSES).exists():
        return
    if run_folder.Run(kept).droplets["barcode"].equals(result.droplets["barcode"]):
        shutil.copytree(kept / ANALYSES, result.folder / ANALYSES)


def lined_up(store: Store, run: RunRow, result: run_folder.Run) -> list[Attachment]:
    """The waiting tables, as the finished fit is to keep them."""
    if not (names := attachments.versions(store, run, _WAITING)):
        return []
    earlier = run_folder.Run(store.folders.kept(run.id) / EARLIER_RUN)
    tables = {n: Labels.model_validate(attachments.get(store, run, _WAITING, n)) for n in names}
    return [
        _row(run, boards.TABLES, name, relabelled(table, earlier, result).model_dump())
        for name, table in tables.items()
    ]


def store_lined_up(session: Session, run: RunRow, tables: list[Attachment]) -> None:
    waiting = Attachment.run_id == run.id, Attachment.kind == _WAITING
    session.execute(delete(Attachment).where(*waiting))
    session.add_all(tables)
