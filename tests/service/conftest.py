import itertools

import pytest

from ambiscope.store import accounts
from ambiscope.store.database import open_store
from tests.service.disks import small_disk  # noqa: F401
from tests.service.fixtures import new_server, postgres, redis  # noqa: F401
from tests.service.pools import QUICK, make_pool
from tests.service.run_folders import write_made_up_run
from tests.service.servers import isolated_config

FORMS = ("embedded", "deployed")
_user_numbers = itertools.count()


@pytest.fixture(params=["sqlite", "postgresql"])
def config(request, tmp_path):
    postgres_server = request.getfixturevalue("postgres") if request.param != "sqlite" else None
    url = postgres_server and postgres_server.new_database()
    yield isolated_config(data_dir=tmp_path / "data", database_url=url, min_free_gb=0)
    if url:  # now, while its files are still quick to delete
        postgres_server.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def store(config):
    store = open_store(config)
    yield store
    store.engine.dispose()


@pytest.fixture
def user(store):
    return accounts.link_user(store)


@pytest.fixture(scope="session")
def made_up_run(tmp_path_factory):
    return write_made_up_run(tmp_path_factory.mktemp("made-up"), 300)


@pytest.fixture(scope="session")
def browsable(tmp_path_factory):
    return tmp_path_factory.mktemp("browsable")


@pytest.fixture(scope="session", params=FORMS)
def idle_server(request, new_server, browsable):  # noqa: F811
    """A server with no worker, so that runs stay queued."""
    flags = ("--no-worker", "--browse", browsable)
    with new_server(request.param, *flags, workers=0, max_upload_gb=1) as server:
        yield server


@pytest.fixture
def new_user(idle_server):
    """Gives the client of a new account, whose name is its `user`."""
    return lambda **options: idle_server.add_user(f"user{next(_user_numbers)}", **options)


@pytest.fixture(scope="session")
def pool(browsable):
    return make_pool(browsable)


@pytest.fixture(scope="session", params=FORMS)
def server(request, new_server, browsable):  # noqa: F811
    """A server with a worker, which counts the pool in about a dozen parts."""
    with new_server(request.param, browse=browsable, **QUICK) as server:
        yield server
