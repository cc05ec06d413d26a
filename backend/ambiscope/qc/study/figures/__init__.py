"""A study's figures, for the page and the report alike."""

from ambiscope.qc.study.figures.board import StudyBoard, study_frames

__all__ = ["StudyBoard", "study_frames"]
