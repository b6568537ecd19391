"""One running service with every platform on. A test that takes `chat` runs once for each."""

import secrets
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest

from tests.contract.site import Site, leave_site
from tests.fakes.chat import Chat
from tests.fakes.console import ConsoleChat
from tests.fakes.desk import Desk
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service

DRIVERS = {"slack": FakeSlack, "teams": FakeTeams, "console": ConsoleChat}

CONFIG = """
messages_per_minute = 1000

[profiles.default]
knowledge = ["handbook"]
sites = ["hr"]
mcp = ["desk"]
read_channel = true
analysis = true

[knowledge.handbook]
vector_store = "{store}"

[mcp.desk]
url = "{desk}"
approvers = {admins!r}

"""


@dataclass
class Running:
    service: Service
    model: ModelServer
    site: Site
    desk: Desk
    chats: dict[str, Chat]


@pytest.fixture(scope="package")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ModelServer())
        site = await stack.enter_async_context(leave_site())
        chats = {name: await stack.enter_async_context(driver()) for name, driver in DRIVERS.items()}
        desk, admins = await stack.enter_async_context(Desk()), [c.person("admin") for c in chats.values()]
        store = model.library.add_store({"leave.md": "Staff get 20 days of leave."})
        service = Service(
            tmp_path_factory.mktemp("contract"),
            model.url,
            config=CONFIG.format(store=store, desk=desk.url, admins=admins) + site.config(admins),
            env={name: value for chat in chats.values() for name, value in chat.env.items()},
        )
        await stack.enter_async_context(service)
        for chat in chats.values():
            chat.connect(service)
        yield Running(service, model, site, desk, chats)


@pytest.fixture(params=DRIVERS)
def chat(request, running):
    chat = running.chats[request.param]
    chat.violations.clear()
    running.model.violations.clear()
    yield chat
    assert chat.violations + running.model.violations == []


@pytest.fixture
def model(running):
    return running.model


@pytest.fixture
def topic():
    """A word of this test's own. It picks the model's script, and names a channel with budgets of its own."""
    return f"t{secrets.token_hex(4)}"
