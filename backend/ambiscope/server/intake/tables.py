"""The small tables that come with a request: a sample sheet, a donor table."""

from pathlib import Path

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base import limits
from ambiscope.base.user_files.donor_table import DonorTable, read_donor_table
from ambiscope.server.dependencies import TheStore
from ambiscope.server.fields import Body
from ambiscope.server.intake.browsing import read_start, require_reachable
from ambiscope.server.intake.checks import Content
from ambiscope.server.intake.roles import ServerPath
from ambiscope.store.config import Config
from ambiscope.store.errors import not_found

router = APIRouter()

_MOST_BYTES = 8 * limits.MB


class GivenTable(Body):
    path: ServerPath = Field(description="The file's name, or its path if it is on the server.")
    content: Content | None = None

    def read(self, config: Config, what: str) -> tuple[bytes, Path | None]:
        """Its bytes, and its folder if it is on the server."""
        content, folder = self.content, None
        if content is None:
            path = require_reachable(config, self.path)
            if path.is_dir():
                raise not_found("file")
            content, folder = read_start(path, _MOST_BYTES + 1), path.parent
        limits.within(len(content), _MOST_BYTES, "bytes", self.path, f"Give the {what}.")
        return content, folder


@router.post("/donor-table")
def parse_donor_table(body: GivenTable, store: TheStore) -> DonorTable:
    """The table as a study would take it. Nothing is stored."""
    return read_donor_table(body.read(store.config, "donor table")[0], body.path)
