"""What the page builds its form from: the roles of files and the schema of the settings."""

from typing import Any

from fastapi import APIRouter

from ambiscope.base.settings import CountSettings, Inputs, Settings
from ambiscope.server.dependencies import TheStore
from ambiscope.server.fields import View
from ambiscope.server.intake.checks import SAMPLE_SIZES, SampleSizes
from ambiscope.store.files import FOLDER_ROLES, LIST_ROLES, ROLES
from ambiscope.store.refits import FIT_ROLES

router = APIRouter()


class RoleView(View):
    name: str
    title: str
    description: str
    many: bool  # it takes several inputs
    in_fit: bool  # a new fit can change it
    checked_whole: bool  # its start shows nothing, so it is sent whole where that fits


class FormView(View):
    roles: list[RoleView]
    settings: dict[str, Any]  # the JSON schema of Settings
    count_settings: list[str]  # those that a new fit cannot change
    can_browse: bool
    sample_sizes: SampleSizes


@router.get("/form")
def get_run_form(store: TheStore) -> FormView:
    described = Inputs.model_json_schema()["properties"]
    roles = [
        described[role]
        | {"name": role, "many": role in LIST_ROLES, "in_fit": role in FIT_ROLES}
        | {"checked_whole": role in FOLDER_ROLES}
        for role in ROLES
    ]
    return FormView(
        roles=[RoleView.model_validate(role) for role in roles],
        settings=Settings.model_json_schema(),
        count_settings=list(CountSettings.model_fields),
        can_browse=bool(store.config.browse),
        sample_sizes=SAMPLE_SIZES,
    )
