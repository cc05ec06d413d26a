"""The studies that are being looked at, held in memory."""

import threading
from functools import lru_cache

from ambiscope.qc.study.figures import StudyBoard
from ambiscope.qc.study.kept_types import KeptTypes
from ambiscope.qc.study.reader import Study
from ambiscope.store import attachments, libraries
from ambiscope.store.boards import TABLES
from ambiscope.store.database import Store
from ambiscope.store.tables import Attachment, RunRow

_HELD_STUDIES = 4
_loading = threading.Lock()


def load_study(store: Store, study_id: str) -> Study:
    """With the owner's cell types, if there are any."""
    with store.read() as session:
        members = libraries.of_study(session, study_id)
        table = session.get(Attachment, (study_id, TABLES, "cell_types"))
    types = KeptTypes.model_validate(table.content) if table else None
    runs = {library.name: store.folders.result(library.run_id) for library in members}
    return Study(store.folders.result(study_id), runs, cell_types=types)


@lru_cache(_HELD_STUDIES)
def _board(store: Store, study_id: str, made_for: str) -> StudyBoard:
    return StudyBoard(load_study(store, study_id))


def labelling_of(store: Store, study: RunRow) -> str:
    """It changes when the study is assembled again, and with its table of cell types."""
    return f"{study.finished_at} {attachments.versions(store, study, TABLES)}"


def board_of(store: Store, study: RunRow) -> StudyBoard:
    made_for = labelling_of(store, study)
    with _loading:  # a page asks for several things at once, and one read serves them all
        return _board(store, study.id, made_for)


def forget_all() -> None:
    """For a deleted study, whose board keeps its files open. The others are quick to open again."""
    _board.cache_clear()
