"""Fixtures for any conftest.py to import: `from tests.service.fixtures import postgres, ...`."""

import pytest

from tests.service.processes import Redis, running_postgres
from tests.service.servers import Server


@pytest.fixture(scope="session")
def postgres():
    with running_postgres("fsync=off") as running:
        yield running


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="session")
def new_server(request, tmp_path_factory):
    """`with new_server("embedded" or "deployed", *flags, **settings) as server:`

    "deployed" is PostgreSQL and Redis, with one `ambiscope worker` unless `workers` is given.
    """

    def make(form="embedded", *flags, **settings):
        if form == "deployed":
            settings = {
                "database_url": request.getfixturevalue("postgres").new_database(),
                "broker_url": request.getfixturevalue("redis").new_database(),
                "workers": 1,
            } | settings
        return Server(tmp_path_factory.mktemp(form), *flags, **settings)

    return make
