"""Types that many requests and responses share."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from ambiscope.base.validation import pattern
from ambiscope.store.files import ROLES

NO_CONTROLS = pattern(r"^[^\x00-\x1f\x7f]+$", "Write it on one line, without tabs.")
_ID = pattern("^[0-9a-f]{16}$", "Give an id as the server gave it. A link may have been cut short.")

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=NO_CONTROLS)
]
Id = Annotated[str, Field(pattern=_ID)]
Role = Literal[*ROLES]  # type: ignore[valid-type]
# File ids by role. A role that takes a folder is given the folder's files.
InputIds = dict[Role, Annotated[list[Id], Field(max_length=1000)]]


def _from_seconds(value: Any) -> Any:
    return datetime.fromtimestamp(value, UTC) if isinstance(value, float) else value


Moment = Annotated[datetime, BeforeValidator(_from_seconds)]


class Body(BaseModel):
    """A request. A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


class View(BaseModel):
    """A response, which can be made from a row."""

    model_config = ConfigDict(from_attributes=True)
