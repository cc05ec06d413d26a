"""For load balancers and container health checks."""

import os

from fastapi import APIRouter, Response
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError

from ambiscope.server.dependencies import TheStore
from ambiscope.store import broker
from ambiscope.store.usage import free_bytes
from ambiscope.store.workers import live_workers

router = APIRouter(prefix="/health", tags=["health"])


class Alive(BaseModel):
    status: str = "ok"


class Readiness(BaseModel):
    database: bool
    broker: bool
    disk: bool
    workers: int  # none is no fault of the server's: runs wait for one


@router.get("")
async def get_health() -> Alive:
    """The process answers."""
    return Alive()


@router.get("/ready", responses={503: {"model": Readiness}})
def get_readiness(store: TheStore, response: Response) -> Readiness:
    """503 unless the database, the broker and the disk can all take work."""
    try:
        database, workers = True, len(live_workers(store))
    except OperationalError:
        database, workers = False, 0
    reachable = broker.is_reachable(store)
    disk = os.access(store.folders.root, os.W_OK) and free_bytes(store) > 0
    response.status_code = 200 if database and reachable and disk else 503
    return Readiness(database=database, broker=reachable, disk=disk, workers=workers)
