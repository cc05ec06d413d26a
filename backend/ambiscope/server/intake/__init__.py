"""Getting from a user's files to a run: roles, checks before the upload, browsing, sheets."""

from fastapi import APIRouter

from ambiscope.server.intake import browsing, checks, form, roles, sheets, tables

router = APIRouter(prefix="/intake", tags=["intake"])
for module in (form, roles, checks, browsing, sheets, tables):
    router.include_router(module.router)
