"""What a study's exports are made from."""

from dataclasses import dataclass, field
from pathlib import Path

from ambiscope.base.progress import Progress, silent
from ambiscope.qc.exports.scripts import Locate
from ambiscope.qc.study.selection import StudySelection


@dataclass(frozen=True)
class StudySource:
    selection: StudySelection
    name: str
    progress: Progress = silent
    locate: Locate = str  # the name that a file has for the user
    # Exports that have been written at these cutoffs, which others can be made from.
    written: dict[str, Path] = field(default_factory=dict)
