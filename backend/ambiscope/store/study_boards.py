"""The studies that are being looked at, held in memory."""

import threading
from functools import lru_cache

from ambiscope.qc.study.figures import StudyBoard
from ambiscope.qc.study.reader import Study
from ambiscope.store import libraries
from ambiscope.store.database import Store
from ambiscope.store.tables import RunRow

_HELD_STUDIES = 4
_loading = threading.Lock()


def load_study(store: Store, study_id: str) -> Study:
    with store.read() as session:
        members = libraries.of_study(session, study_id)
    runs = {library.name: store.folders.result(library.run_id) for library in members}
    return Study(store.folders.result(study_id), runs)


@lru_cache(_HELD_STUDIES)
def _board(store: Store, study_id: str, assembled_at: float | None) -> StudyBoard:
    return StudyBoard(load_study(store, study_id))


def board_of(store: Store, study: RunRow) -> StudyBoard:
    with _loading:  # a page asks for several things at once, and one read serves them all
        return _board(store, study.id, study.finished_at)


def forget_all() -> None:
    """For a deleted study, whose board keeps its files open. The others are quick to open again."""
    _board.cache_clear()
