import pytest

from tests.core.conftest import database, scene, topic, zero_retention  # noqa: F401 - fixtures
from tests.fakes.desk import Desk


@pytest.fixture
async def desk(scene):  # noqa: F811
    """`await desk.start(…)` restarts the in-process bot with these keys in [mcp.desk]."""

    async def start(config=None, **keys):
        server = {
            "url": desk.url,
            "reads": ["get_*"],
            "deny": ["delete_*"],
            "approvers": ["console:admin"],
        } | keys
        await scene.start(
            config={"profiles": {"default": {"mcp": ["desk"]}}, "mcp": {"desk": server}} | (config or {})
        )

    async with Desk() as desk:
        desk.start = start
        await start()
        yield desk
        # The desk would wait for the calls that it leaves hanging.
        await scene.bot.servers.aclose()
