"""A study's figures, for the page and the report alike."""

from ambiscope.qc.study.figures.board import StudyBoard

__all__ = ["StudyBoard"]
