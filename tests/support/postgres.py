"""A real PostgreSQL for tests, on loopback. `store_at` runs a test on both kinds of store."""

import pytest

from benchmarks.postgres import find_initdb, postgresql
from tests.support.brokers import require


@pytest.fixture(scope="session")
def postgres():
    require(find_initdb(), "PostgreSQL")
    with postgresql() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_at(request, tmp_path):
    """Where a new store can be made."""
    if request.param == "sqlite":
        return str(tmp_path / "hub.db")
    return request.getfixturevalue("postgres").empty_database()
