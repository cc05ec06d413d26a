"""A stored study's libraries, as its assembly takes them."""

from pathlib import Path

from sqlalchemy.orm import Session

from ambiscope.base.errors import InputError
from ambiscope.base.settings import Inputs
from ambiscope.base.summary import Finding
from ambiscope.store import files, libraries, runs
from ambiscope.store.errors import Problem
from ambiscope.store.refits import FIT_ROLES
from ambiscope.store.tables import RunInput, RunRow, StudyLibrary
from ambiscope.study.assembly import Member
from ambiscope_worker.context import JobContext
from ambiscope_worker.staging import as_inputs


def members_of(job: JobContext) -> list[Member]:
    with job.store.read() as session:
        stager = _Stager(job, session)
        return [_member(job, each, stager) for each in libraries.of_study(session, job.run.id)]


def _member(job: JobContext, library: StudyLibrary, stager: "_Stager") -> Member:
    run, covariates = library.run, library.covariates
    if run.state != "done":
        expected = library.expected or run.settings["donors"]
        return Member(library.name, None, Inputs(), expected, covariates, _why_stopped(run))
    folder, inputs = job.store.folders.result(run.id), as_inputs(stager.paths(run))
    return Member(library.name, folder, inputs, library.expected, covariates)


def _why_stopped(run: RunRow) -> Finding:
    if run.error is None:
        told = {"message": "Its run was cancelled.", "remedy": "Retry it."}
        return Finding(code="library_failed", level="refusal", **told)
    error = Problem.model_validate(run.error)
    fields = {"cause": "message", "remedy": "remedy"}
    return Finding(
        code=error.code,
        level="refusal",
        file=error.file,
        message=error.cause,
        remedy=error.remedy,
        parts={fields[field]: parts for field, parts in error.parts.items()},
    )


class _Stager:
    """Files that several libraries share get one path, so that they are read once."""

    def __init__(self, job: JobContext, session: Session) -> None:
        self._job, self._session = job, session
        self._staged: dict[tuple[str | None, ...], list[Path]] = {}

    def paths(self, run: RunRow) -> dict[str, list[Path]]:
        given: dict[str, list[RunInput]] = {}
        for item in runs.inputs_of(self._session, run):
            given.setdefault(item.role, []).append(item)
        paths = {role: self._role(run, role, items) for role, items in given.items()}
        paths |= self._job.staging.kept(self._job.store.folders.kept(run.id))
        if run.parent_id and (parent := self._session.get(RunRow, run.parent_id)):
            # A new fit has its counts from the earlier run's reads.
            paths = {r: p for r, p in self.paths(parent).items() if r not in FIT_ROLES} | paths
        return paths

    def _role(self, run: RunRow, role: str, items: list[RunInput]) -> list[Path]:
        """Files that are gone get paths that lead nowhere, and the study says what it lacked."""
        key = (role, *(item.file_id or item.name for item in items))
        if key not in self._staged:
            staging, place = self._job.staging, str(len(self._staged))
            try:
                chosen = files.by_role(self._session, run.owner, runs.file_ids(items, ""))
                self._staged[key] = staging.links(role, chosen[role], place)
            except InputError:
                self._staged[key] = [staging.absent(item.name) for item in items]
        return self._staged[key]
