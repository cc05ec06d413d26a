"""Making a study from runs, files or a sample sheet, and changing what it is made of."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import Body, Id, Name
from ambiscope.server.intake.sheets import LibraryView, Sheet, read_sheet
from ambiscope.server.intake.tables import GivenTable, parse_donor_table
from ambiscope.server.runs import NewRun
from ambiscope.server.studies.dependencies import OwnedStudy
from ambiscope.server.studies.views import StudyView, study_view
from ambiscope.store import studies
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.studies import WantedLibrary
from ambiscope.store.tables import User

router = APIRouter(prefix="/studies")

Covariate = Annotated[str, Field(max_length=1000)]


class NewLibrary(NewRun):
    """One of your runs, or the inputs and settings of a new one.

    With a run, `settings` do not count, and `inputs` only if it was imported.
    """

    run_id: Id | None = None
    expected: list[Name] = Field([], description="Its donors, if not those that its run lists.")
    covariates: dict[Covariate, Covariate] = Field({}, max_length=limits.COVARIATES)


Libraries = Annotated[list[NewLibrary], Field(min_length=1, max_length=limits.SHEET_LIBRARIES)]


class NewStudy(Body):
    name: Name
    libraries: Libraries | None = None
    sheet: GivenTable | None = Field(
        None, description="A sample sheet, in place of a list of libraries."
    )
    donor_table: GivenTable | None = None


class StudyChange(Body):
    """What is not given stays as it is."""

    libraries: Libraries | None = Field(None, description="All of them, also those that stay.")
    donor_table: GivenTable | None = Field(None, description="With null, it is removed.")


def _wanted(library: NewLibrary) -> WantedLibrary:
    return WantedLibrary(**dict(library))


def _wanted_by_sheet(row: LibraryView) -> WantedLibrary:
    for problem in row.problems:
        raise InputError(problem.code, problem.file, problem.message, problem.remedy)
    inputs: dict[str, list[str]] = {}
    for entry in row.stored:
        inputs.setdefault(str(entry.role), []).extend(entry.members)
    return WantedLibrary(row.name, row.run_id, inputs, row.settings, row.expected, row.covariates)


def _libraries(store: Store, user: User, body: NewStudy) -> list[WantedLibrary]:
    if body.libraries and not body.sheet:
        return [*map(_wanted, body.libraries)]
    if body.sheet and not body.libraries:
        sheet = Sheet.model_construct(**dict(body.sheet))
        return [*map(_wanted_by_sheet, read_sheet(sheet, store, user).libraries)]
    raise Refusal(422, "bad_request", "Give either libraries or a sheet.")


@router.post("", status_code=201)
def create_study(body: NewStudy, store: TheStore, user: CurrentUser) -> StudyView:
    """It is assembled once each of its libraries has ended, and leaves out those that failed."""
    table = parse_donor_table(body.donor_table, store) if body.donor_table else None
    study = studies.create_study(store, user, body.name, _libraries(store, user, body), table)
    return study_view(store, user, study)


@router.post("/demo", status_code=201)
def create_demo_study(store: TheStore, user: CurrentUser) -> StudyView:
    """Simulate a small study with planted mistakes, and run on its files."""
    return study_view(store, user, studies.create_demo_study(store, user))


@router.post("/{study_id}/change")
def change_study(
    body: StudyChange, study: OwnedStudy, store: TheStore, user: CurrentUser
) -> StudyView:
    """Assemble it again with other libraries or another donor table. No run is repeated."""
    if "donor_table" in body.model_fields_set:
        table = parse_donor_table(body.donor_table, store) if body.donor_table else None
    else:
        table = studies.donor_table_of(store, study)
    studies.change_study(store, study, [*map(_wanted, body.libraries or [])], table)
    return study_view(store, user, study)
