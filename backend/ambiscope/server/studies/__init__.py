"""Studies: making and keeping them, and their dashboard."""

from fastapi import APIRouter

from ambiscope.server.studies import dashboard, keeping, making, tables

router = APIRouter(tags=["studies"])
for _module in (making, keeping, dashboard, tables):
    router.include_router(_module.router)
