"""A library as it enters a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs
from ambiscope.base.summary import Finding


@dataclass(frozen=True)
class Member:
    """It has a finished `run`, or the `problem` that kept it from one."""

    name: str
    run: Path | None
    inputs: Inputs = field(default_factory=Inputs)  # for its VCF, its genes and its ATAC reads
    expected: Sequence[str] = ()  # its donors; by default those that the run was given
    covariates: Mapping[str, str] = field(default_factory=dict)
    problem: Finding | None = None


def as_problem(error: Exception) -> Finding:
    if isinstance(error, InputError):
        file = Path(error.file).name if error.file else None  # a report may be shared
        told = {"message": error.marked_cause, "remedy": error.marked_remedy}
        return Finding(code=error.code, level="refusal", file=file, **told)
    reason = error.strerror if isinstance(error, OSError) else None
    return Finding(
        code="library_failed",
        level="refusal",
        message=f"It stopped with {reason or repr(error)}.",
        remedy="Check the memory, the free space and the files' permissions, and run it again.",
    )
