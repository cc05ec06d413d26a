"""The FastAPI application. `python -m ambiscope.server.app` prints its OpenAPI schema."""

import json
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from ambiscope.server import (
    account,
    auth,
    dashboard,
    files,
    health,
    intake,
    jobs,
    results,
    runs,
    studies,
    uploads,
)
from ambiscope.server.dependencies import bearer_scheme
from ambiscope.server.guard import Guard
from ambiscope.server.problems import handle_errors
from ambiscope.server.query import refuse_unknown_parameters
from ambiscope.store import accounts, housekeeping
from ambiscope.store.database import Store
from ambiscope.store.dispatch import Reconciler
from ambiscope.store.errors import Problem

STATIC = Path(__file__).with_name("static")


@asynccontextmanager
async def _background_work(app: FastAPI) -> AsyncIterator[None]:
    store: Store = app.state.store
    config, stop = store.config, threading.Event()
    housekeeping.repeat(partial(housekeeping.tidy, store), config.housekeeping_seconds, stop)
    Reconciler(store).start(stop)
    yield
    stop.set()


def api() -> FastAPI:
    """The routes alone, which is enough for the schema."""
    app = FastAPI(
        title="Ambiscope",
        version=version("ambiscope"),
        docs_url=None,  # these pages load their scripts from a CDN
        redoc_url=None,
        lifespan=_background_work,
        dependencies=[Depends(refuse_unknown_parameters)],
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Problem}},
    )
    for router in (auth.router, health.router):
        app.include_router(router, prefix="/api")
    for module in (account, uploads, files, intake, dashboard, runs, results, studies, jobs):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(bearer_scheme)])
    return app


def create_app(store: Store) -> FastAPI:
    app = api()
    app.state.store = store
    app.state.link_token = accounts.link_token(store)
    if app.state.link_token:
        accounts.link_user(store)
    app.add_middleware(Guard)
    handle_errors(app)
    if STATIC.is_dir():
        app.mount("/", StaticFiles(directory=STATIC, html=True))
    else:
        unbuilt = PlainTextResponse("The page has not been built: see the README.", 404)
        app.add_route("/", lambda request: unbuilt)
    return app


if __name__ == "__main__":
    print(json.dumps(api().openapi(), indent=2))
