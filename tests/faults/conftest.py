import pytest

from tests.harness.postgres import Postgres


@pytest.fixture(scope="package")
async def postgres():
    async with Postgres() as cluster:
        yield cluster
