"""Ambient contamination QC for pooled single-cell experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ambiscope.api import (
        check,
        compare_links,
        count,
        find_links,
        make_map,
        match,
        run,
        run_libraries,
        run_study,
        verify,
    )
    from ambiscope.base.errors import InputError
    from ambiscope.base.run_folder import Run
    from ambiscope.qc.cutoffs import Cutoffs
    from ambiscope.qc.review import Review
    from ambiscope.qc.study.cutoffs import StudyCutoffs
    from ambiscope.qc.study.review import StudyReview

__all__ = [
    "Cutoffs",
    "InputError",
    "Review",
    "Run",
    "StudyCutoffs",
    "StudyReview",
    "check",
    "compare_links",
    "count",
    "find_links",
    "make_map",
    "match",
    "run",
    "run_libraries",
    "run_study",
    "verify",
]

# Imported on first use, so that the server and `--help` never wait for numba or pandas.
_HOMES = {
    "Cutoffs": "qc.cutoffs",
    "InputError": "base.errors",
    "Review": "qc.review",
    "Run": "base.run_folder",
    "StudyCutoffs": "qc.study.cutoffs",
    "StudyReview": "qc.study.review",
    "check": "api",
    "compare_links": "api",
    "count": "api",
    "find_links": "api",
    "make_map": "api",
    "match": "api",
    "run": "api",
    "run_libraries": "api",
    "run_study": "api",
    "verify": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
