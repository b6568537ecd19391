"""Each module here gets one running service with Slack on, set up by its own `configure(rig)`."""

import secrets
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass

import pytest
import structlog

from tests.contract.site import Site, leave_site
from tests.core.in_process import Bot
from tests.core.scene import Scene
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.harness.database import open_database
from tests.harness.service import Service


@dataclass
class Rig:
    model: ModelServer
    slack: FakeSlack
    site: Site
    service: Service = None


@pytest.fixture(scope="module")
async def rig(request, tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        rig = Rig(await enter(ModelServer()), await enter(FakeSlack()), await enter(leave_site()))
        folder, config = tmp_path_factory.mktemp("core"), request.module.configure(rig)
        env = rig.slack.env | {"SAYSO_SANDBOX_MAX_BROWSERS": "30"}
        rig.service = await enter(Service(folder, rig.model.url, config=config, env=env))
        rig.slack.connect(rig.service)
        yield rig


@pytest.fixture
def slack(rig):
    yield rig.slack
    violations = rig.slack.violations + rig.model.violations
    rig.slack.violations.clear()
    rig.model.violations.clear()
    assert violations == []
    assert "Traceback" not in rig.service.log()
    assert '"exception"' not in rig.service.log()


@pytest.fixture
def model(rig):
    return rig.model


@pytest.fixture
async def database(tmp_path):
    database = await open_database(f"sqlite:///{tmp_path / 'sayso.db'}")
    yield database
    await database.close()


@pytest.fixture(params=[False, True], ids=["chained", "replayed"])
def zero_retention(request):
    return request.param


@pytest.fixture
async def scene(database, zero_retention):
    async with ModelServer(zero_retention=zero_retention) as model, aclosing(Bot(database, model.url)) as bot:
        scene = Scene(model, bot)
        await scene.start()
        with structlog.testing.capture_logs() as logs:
            yield scene
    assert model.violations == []
    assert not (zero_retention and any(request.body["store"] for request in model.requests))
    assert [entry["event"] for entry in logs if entry["log_level"] == "error"] == scene.expected_errors


@pytest.fixture
def topic():
    """A word of this test's own, which picks the model's script."""
    return f"t{secrets.token_hex(4)}"
