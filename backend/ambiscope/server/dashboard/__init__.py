"""The routes behind the dashboard. All that they compute is in `ambiscope.qc`."""

from fastapi import APIRouter

from ambiscope.server.dashboard import (
    additions,
    analyses,
    cell_map,
    downloads,
    links,
    verification,
    views,
)

router = APIRouter(tags=["dashboard"])
for _module in (views, additions, analyses, cell_map, links, verification, downloads):
    router.include_router(_module.router, prefix="/runs/{run_id}")
