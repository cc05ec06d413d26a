import itertools
from contextlib import ExitStack
from functools import cache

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


@pytest.fixture(scope="session")
def shared_server(new_server):  # noqa: F811
    """Starts each kind once. A session's fixture with `params` restarts at each change of form."""
    with ExitStack() as stack:
        yield cache(lambda *flags, **settings: stack.enter_context(new_server(*flags, **settings)))


@pytest.fixture(params=FORMS)
def idle_server(request, shared_server, browsable):
    """A server with no worker, so that runs stay queued."""
    flags = ("--no-worker", "--browse", browsable)
    return shared_server(request.param, *flags, workers=0, max_upload_gb=1)


@pytest.fixture
def new_user(idle_server):
    """Gives the client of a new account, whose name is its `user`."""
    return lambda **options: idle_server.add_user(f"user{next(_user_numbers)}", **options)


@pytest.fixture(scope="session")
def pool(browsable):
    return make_pool(browsable)


@pytest.fixture(params=FORMS)
def server(request, shared_server, browsable):
    """A server with a worker, which counts the pool in about a dozen parts."""
    return shared_server(request.param, browse=browsable, **QUICK)
