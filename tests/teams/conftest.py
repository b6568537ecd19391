import pytest

from tests.teams.local import local_teams
from tests.teams.running import running_service


@pytest.fixture(scope="module")
async def shared_local(tmp_path_factory):
    async with local_teams(tmp_path_factory.mktemp("teams")) as local:
        yield local


@pytest.fixture
def local(shared_local):
    yield shared_local
    shared_local.teams.heal()
    assert shared_local.teams.violations == []


@pytest.fixture
async def fresh(tmp_path):
    """An adapter that has seen nothing yet."""
    async with local_teams(tmp_path) as local:
        yield local


@pytest.fixture(scope="package")
async def shared_service(tmp_path_factory):
    async with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def running(shared_service):
    yield shared_service
    teams = shared_service.teams
    teams.heal()
    teams.streaming, teams.stream_seconds = "new", None
    assert teams.violations == []
