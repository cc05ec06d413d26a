"""A sample sheet: its libraries are shown with their files first, and then queued together."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import SURFACE_ROLES
from ambiscope.base.settings import Settings
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.folders import displaced_by
from ambiscope.base.user_files.sample_sheet import FOLDER, Library, read_sample_sheet
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import View
from ambiscope.server.intake.entries import Entry, Found
from ambiscope.server.intake.roles import LocalFiles, Wanted
from ambiscope.server.intake.sheet_files import SheetFiles
from ambiscope.server.intake.tables import GivenTable
from ambiscope.server.runs import NewRun
from ambiscope.store import runs

router = APIRouter()


class Sheet(GivenTable):
    local: LocalFiles = Field(LocalFiles(), description="Files that can be uploaded with it.")


class LibraryView(View):
    name: str
    run_id: str | None = None  # of the run that its `run` column names
    expected: list[str]  # the donors that it lists
    covariates: dict[str, str]  # from the columns that name no input or setting
    settings: Settings
    local: list[Entry]  # to be uploaded
    stored: list[Entry]
    problems: list[Finding]


class SheetView(View):
    libraries: list[LibraryView]
    unused_columns: list[str]  # they hold something, but name no input or setting
    wanted: Wanted


def _in_role(found: Found, role: str, given: str) -> list[Entry]:
    """The file that a column names, or the one input of the column's kind in a folder."""
    kind = "cellsnp" if role.endswith("cellsnp") else role
    if len(found.entries) == 1 and found.entries[0].role is None:
        fitting = found.entries
    else:
        fitting = [e for e in found.entries if e.role in (kind, f"atac_{kind}")]
    if not fitting and role in SURFACE_ROLES:  # a folder's names need not say which it holds
        fitting = [e for e in found.entries if e.role in (*SURFACE_ROLES, "matrix")]
    if len(fitting) != 1:
        cause = f"It is a folder that does not hold exactly one input for {role}."
        raise InputError("bad_sample_sheet", given, cause, "Name the file itself.")
    return [fitting[0].model_copy(update={"role": role})]


def _in_folder(found: Found, library: Library, given: str) -> list[Entry]:
    """The inputs in a pipeline's folder, but for those that the library's own columns replace."""
    if found.keep_libraries_apart().ambiguous or not any(entry.role for entry in found.entries):
        cause = "It is not the output folder of one library."
        raise InputError("bad_sample_sheet", given, cause, "Name one, or name each file.")
    displaced = displaced_by([*library.files, *library.settings])
    return [entry for entry in found.entries if entry.role and entry.role not in displaced]


@contextmanager
def _noting(view: LibraryView, given: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        told = {"message": error.marked_cause, "remedy": error.marked_remedy}
        problem = Finding(code=error.code, level="refusal", file=given, **told)
        view.problems.append(problem.worded("http"))


def _view(library: Library, sources: SheetFiles) -> LibraryView:
    settings = Settings(**library.settings)
    name = re.sub(r"[\x00-\x1f\x7f]+", " ", library.name)[:200]  # what a run's name can be
    told = {"name": name, "settings": settings, "covariates": library.covariates}
    view = LibraryView(local=[], stored=[], problems=[], expected=settings.donors, **told)
    if library.run:
        with _noting(view, library.run):
            run = sources.run(library.run)
            view.run_id = run.id
            if run.origin != "import":  # it has its own files
                return view
    for role, paths in library.files.items():
        for given in paths:
            with _noting(view, given):
                found, is_local = sources.find(given)
                (view.local if is_local else view.stored).extend(
                    _in_folder(found, library, given)
                    if role == FOLDER
                    else _in_role(found, role, given)
                )
    view.settings = library.run_settings(entry.role for entry in view.local + view.stored)
    return view


@router.post("/sheet")
def read_sheet(body: Sheet, store: TheStore, user: CurrentUser) -> SheetView:
    """The libraries of a sheet, each with its files or with why they were not found."""
    content, folder = body.read(store.config, "sample sheet")
    sources = SheetFiles(store, user, body.local, folder)
    libraries = read_sample_sheet(content, body.path)
    return SheetView(
        libraries=[_view(library, sources) for library in libraries],
        unused_columns=list(dict.fromkeys(title for one in libraries for title in one.unused)),
        wanted=sources.heads.wanted(),
    )


@router.post("/runs", status_code=201)
def create_many_runs(
    body: Annotated[list[NewRun], Field(max_length=limits.SHEET_LIBRARIES)],
    store: TheStore,
    user: CurrentUser,
) -> list[str]:
    """Queue all of these runs, or none. Gives their ids."""
    made = runs.create_runs(store, user, [(run.name, run.inputs, run.settings) for run in body])
    return [run.id for run in made]
