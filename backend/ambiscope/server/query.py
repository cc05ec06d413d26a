"""A misspelt query parameter is refused: ignoring it would answer another question."""

from collections.abc import Iterator
from typing import get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from ambiscope.store.errors import Refusal


def _parameters(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    """Each query parameter of a route or of what it depends on, and whether it may be repeated."""
    for parameter in dependant.query_params:
        fields, kind = {parameter.alias: parameter.field_info}, parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields = kind.model_fields
        yield from ((name, get_origin(field.annotation) is list) for name, field in fields.items())
    for each in dependant.dependencies:
        yield from _parameters(each)


async def refuse_unknown_parameters(request: Request) -> None:
    if not (query := request.query_params):
        return
    known = dict(_parameters(request.scope["route"].dependant))
    for name in query:
        if name not in known:
            remedy = f"It takes {', '.join(known) or 'none'}."
            cause = f"This address has no parameter {name[:60]!r}."
            raise Refusal(422, "bad_request", cause, remedy)
        if len(query.getlist(name)) > 1 and not known[name]:
            raise Refusal(422, "bad_request", f"{name} is given twice.", "Give it once.")
