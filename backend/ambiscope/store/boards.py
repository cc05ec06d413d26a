"""The runs that are being looked at, held in memory with the tables that their owners added."""

import threading
from collections import OrderedDict

from ambiscope.base import run_folder
from ambiscope.base.analyses import analysis_versions
from ambiscope.qc.annotations import Labels, annotations_of
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.board import Board
from ambiscope.store import attachments
from ambiscope.store.database import Store
from ambiscope.store.droplets import read_droplets
from ambiscope.store.errors import not_found
from ambiscope.store.tables import RunRow

TABLES = "table"  # the kind of attachment
HELD_ROWS, HELD_RUNS = 2_000_000, 64

_Versions = tuple[dict[str, float], dict[str, float]]
_held: OrderedDict[str, tuple[_Versions, Board]] = OrderedDict()
_holding, _loading = threading.Lock(), threading.Lock()


def tables_of(store: Store, run: RunRow) -> dict[str, Labels]:
    return {
        key: Labels.model_validate(attachments.get(store, run, TABLES, key))
        for key in attachments.versions(store, run, TABLES)
    }


def load_droplets(store: Store, run: RunRow, result: run_folder.Run | None = None) -> Droplets:
    """The run's rows in the database with its tables. `result` holds the rows if they are read."""
    if result is None:
        rows = read_droplets(store, run.id)
        if run.overview is None or len(rows) != run.overview["droplets"]:
            raise not_found("run")  # deleted meanwhile
        result = run_folder.Run(store.folders.result(run.id))
        result.droplets = rows
    return Droplets(result, annotations_of(result, tables_of(store, run).values()))


def _look_up(run_id: str) -> tuple[_Versions | None, Board | None]:
    with _holding:
        if run_id in _held:
            _held.move_to_end(run_id)
        return _held.get(run_id, (None, None))


def board_of(store: Store, run: RunRow) -> Board:
    """Made again when another process has changed a table or added an analysis."""
    analyses = analysis_versions(store.folders.result(run.id))
    versions = attachments.versions(store, run, TABLES), analyses
    made_for, board = _look_up(run.id)
    if board and made_for == versions:
        return board
    with _loading:  # a page asks for several things at once, and one read serves them all
        made_for, board = _look_up(run.id)
        if not board or made_for != versions:
            board = Board(load_droplets(store, run, board.droplets.run if board else None))
            _hold(run.id, versions, board)
    return board


def _hold(run_id: str, versions: _Versions, board: Board) -> None:
    with _holding:
        _held[run_id] = versions, board
        while len(_held) > 1 and (
            len(_held) > HELD_RUNS or sum(len(b.droplets) for _, b in _held.values()) > HELD_ROWS
        ):
            _held.popitem(last=False)


def forget(run_id: str) -> None:
    """For a deleted run: its board holds its droplets, and keeps its counts' files open."""
    with _holding:
        _held.pop(run_id, None)
