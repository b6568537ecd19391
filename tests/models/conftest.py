from contextlib import AsyncExitStack, aclosing

import pytest
import structlog

from tests.core.conftest import database  # noqa: F401
from tests.core.in_process import Bot
from tests.core.scene import Scene
from tests.fakes.model import ModelServer


@pytest.fixture
async def scene(database):  # noqa: F811
    """Not started. `scene.model` is the provider, and `scene.own` a server on the premises that takes no key."""
    async with AsyncExitStack() as stack:
        provider = await stack.enter_async_context(ModelServer("From the provider."))
        scene = Scene(provider, await stack.enter_async_context(aclosing(Bot(database, provider.url))))
        scene.own = await stack.enter_async_context(ModelServer("From our own.", key="", zero_retention=True))
        with structlog.testing.capture_logs() as scene.logs:
            yield scene
    assert provider.violations + scene.own.violations == []
    assert [entry["event"] for entry in scene.logs if entry["log_level"] == "error"] == []
