import pytest

from tests.qc.runs import make_run
from tests.service.fixtures import new_server  # noqa: F401


@pytest.fixture(scope="session")
def server(new_server):  # noqa: F811
    with new_server() as server:
        yield server


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def url(server, run):
    """The address of a new copy of `run`."""
    return f"/api/runs/{server.import_run(run.folder)}"
