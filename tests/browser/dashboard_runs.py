"""Made-up runs on the tests' server."""

import pytest

from tests.browser.dashboard_page import settled
from tests.qc.runs import SHAPES, add_map, make_run


@pytest.fixture
def open_run(page, server, tmp_path):
    """Imports a run of one of the SHAPES, opens it, and gives its folder."""

    def open_(shape="both", query="", name="A pool", **changes):
        run = make_run(tmp_path / shape, **SHAPES[shape] | changes)
        add_map(run)  # or a look at the Map tab would make one
        page.goto(f"{server.url}/#/runs/{server.import_run(run.folder, name)}?{query}")
        settled(page)
        return run.folder

    return open_
