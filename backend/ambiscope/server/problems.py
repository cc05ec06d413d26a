"""Every error leaves the server as a `Problem`."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from sqlalchemy.exc import DataError, OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.validation import cause_of, remedy_for
from ambiscope.store.errors import Problem, Refusal, disk_full, is_disk_full

log = logging.getLogger(__name__)

HANDLED = (
    InputError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    DataError,
    UnicodeEncodeError,
    OperationalError,
    TimeoutError,
    OSError,
)

# Starlette's and FastAPI's own refusals, which come with no more than the status's name.
_CHECK_ADDRESS = "Check the address. If the page asked for it, reload the page."
_UNREADABLE = ("The request cannot be read.", "Check it against the API's schema.")
_WORDING = {
    404: ("There is nothing at this address.", _CHECK_ADDRESS),
    405: ("This address does not take this kind of request.", _CHECK_ADDRESS),
    413: ("The request is too large.", "Send less at a time."),
}


def _bad_request(error: Mapping[str, Any]) -> Refusal:
    # The first part says where in the request it was, and numbers are places in a list.
    names = [part for part in error["loc"][1:] if isinstance(part, str) and part != "[key]"]
    name = names.pop() if names else None
    if name and names[-1:] in (["settings"], ["inputs"]):
        name = option(name)
    return Refusal(422, "bad_request", cause_of(error, name), remedy_for(error))


def _as_input_error(error: Exception) -> InputError:
    if is_disk_full(error):
        return disk_full()
    match error:
        case InputError():
            return error
        case RequestValidationError():
            return _bad_request(error.errors()[0])
        case HTTPException():
            status = error.status_code
            return Refusal(status, f"http_{status}", *_WORDING.get(status, _UNREADABLE))
        case ClientDisconnect():
            return Refusal(400, "bad_request", "The request was cut short.")
        case DataError() | UnicodeEncodeError():
            return Refusal(422, "bad_request", "The request holds text that cannot be stored.")
        case OperationalError() | TimeoutError():
            return Refusal(503, "no_database", "The database is away.", "Try again shortly.")
        case OSError():
            log.error("A request failed.", exc_info=error)
            cause = "The server cannot read or write a file."
        case _:  # Starlette raises it again, and so it is logged
            cause = "The server has run into a fault."
    return Refusal(500, "server_error", cause, "Try again. If it goes on, see the server's log.")


def problem_response(error: Exception) -> Response:
    refusal = _as_input_error(error)
    status = refusal.status if isinstance(refusal, Refusal) else 422
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    body = json.dumps(Problem.of(refusal).model_dump(), ensure_ascii=False)
    return Response(body.encode(errors="replace"), status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        request.app.state.store.folders.hide_result_in(error)
        return problem_response(error)

    for kind in (*HANDLED, Exception):
        app.add_exception_handler(kind, handle)
