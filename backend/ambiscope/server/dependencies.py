"""What routes ask for: the store, the user, and a run that the user may see or change."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from ambiscope.store import runs
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import RunRow, User

bearer_scheme = HTTPBearer(auto_error=False)  # for the schema: guard.py reads the header


def not_signed_in() -> Refusal:
    remedy = "Sign in, open the link that the server printed, or send a Bearer token."
    return Refusal(401, "not_signed_in", "You are not signed in.", remedy)


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _user(request: Request) -> User:
    user: User | None = request.state.user
    if user is None:
        raise not_signed_in()
    return user


TheStore = Annotated[Store, Depends(_store)]
CurrentUser = Annotated[User, Depends(_user)]


def _readable(run_id: str, store: TheStore, user: CurrentUser) -> RunRow:
    return runs.readable_run(store, user, run_id)


ReadableRun = Annotated[RunRow, Depends(_readable)]


async def _owned(run: ReadableRun, user: CurrentUser) -> RunRow:
    return runs.require_owner(run, user)


async def _finished(run: ReadableRun) -> RunRow:
    return runs.require_done(run)


OwnedRun = Annotated[RunRow, Depends(_owned)]
FinishedRun = Annotated[RunRow, Depends(_finished)]


async def _owned_finished(run: OwnedRun) -> RunRow:
    return runs.require_done(run)


OwnedFinishedRun = Annotated[RunRow, Depends(_owned_finished)]
