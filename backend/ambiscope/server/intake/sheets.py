"""A sample sheet: its libraries are shown with their files first, and then queued together."""

import re
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.settings import Settings
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.folders import displaced_by
from ambiscope.base.user_files.sample_sheet import FOLDER, Library, read_sample_sheet
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, View
from ambiscope.server.intake.browsing import read_start, require_reachable
from ambiscope.server.intake.checks import Content
from ambiscope.server.intake.entries import Entry, Found
from ambiscope.server.intake.roles import LocalFiles, ServerPath, Wanted
from ambiscope.server.intake.sheet_files import SheetFiles
from ambiscope.server.runs import NewRun
from ambiscope.store import runs
from ambiscope.store.errors import not_found

router = APIRouter()

_SHEET_BYTES = 8 * limits.MB


class Sheet(Body):
    path: ServerPath = Field(description="The sheet's name, or its path if it is on the server.")
    content: Content | None = None
    local: LocalFiles = Field(LocalFiles(), description="Files that can be uploaded with it.")


class LibraryView(View):
    name: str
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


def _view(library: Library, sources: SheetFiles) -> LibraryView:
    settings = Settings(**library.settings)
    name = re.sub(r"[\x00-\x1f\x7f]+", " ", library.name)[:200]  # what a run's name can be
    view = LibraryView(name=name, settings=settings, local=[], stored=[], problems=[])
    for role, paths in library.files.items():
        for given in paths:
            try:
                found, is_local = sources.find(given)
                (view.local if is_local else view.stored).extend(
                    _in_folder(found, library, given)
                    if role == FOLDER
                    else _in_role(found, role, given)
                )
            except InputError as error:
                told = {"message": error.marked_cause, "remedy": error.marked_remedy}
                problem = Finding(code=error.code, level="refusal", file=given, **told)
                view.problems.append(problem.worded("http"))
    return view


@router.post("/sheet")
def read_sheet(body: Sheet, store: TheStore, user: CurrentUser) -> SheetView:
    """The libraries of a sheet, each with its files or with why they were not found."""
    content, folder = body.content, None
    if content is None:
        path = require_reachable(store.config, body.path)
        if path.is_dir():
            raise not_found("file")
        content, folder = read_start(path, _SHEET_BYTES + 1), path.parent
    limits.within(len(content), _SHEET_BYTES, "bytes", body.path, "Give the sample sheet.")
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
