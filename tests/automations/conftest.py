"""One running service with every platform on. Each automation in it has a channel and an owner of its own."""

import json
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

import aiohttp
import pytest

from bot.automations.overview import overview
from sayso.settings import load_config
from storage.database import Database
from tests.contract.site import Site, leave_site
from tests.fakes.chat import Chat
from tests.fakes.console import ConsoleChat
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service
from tests.harness.waiting import until

SECRET = "hook-secret-for-tests"
WEBHOOK = {"webhook_secret_env": "HOOK_SECRET"}
FINDINGS = {
    "type": "object",
    "properties": {
        "all_clear": {"type": "boolean"},
        "severity": {"type": "string", "title": "How bad"},
        "affected_hosts": {"type": "array", "items": {"type": "string"}},
    },
}
QUIET = {"schema": json.dumps(FINDINGS), "quiet_if": "all_clear"}


def table(name, **keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def automation(chat, name, **keys):
    """Its channel is named after it, its owner is "<name>owner", and its prompt holds no marker."""
    defaults = {"channel": chat.channel(name), "owner": chat.person(f"{name}owner"), "prompt": "Triage this."}
    return table(f"automations.{name}", **defaults | keys)


@dataclass
class Rig:
    model: ModelServer
    site: Site
    chats: dict[str, Chat]
    http: aiohttp.ClientSession
    service: Service = None

    async def call(self, name, body, *, expect=202, headers=(), **how):
        how |= {"data" if isinstance(body, str | bytes) else "json": body}
        headers = {"Authorization": f"Bearer {SECRET}", **dict(headers)}
        headers = {key: value for key, value in headers.items() if value}
        async with self.http.post(f"{self.service.url}/hooks/{name}", headers=headers, **how) as response:
            assert response.status == expect, await response.text()
            return await response.json()

    async def summary(self, name):
        database = Database(f"sqlite:///{self.service.folder}/home/sayso.db")
        try:
            summaries = await overview(database, load_config(self.service.folder / "sayso.toml"))
        finally:
            await database.close()
        return next((each for each in summaries if each.name.startswith(name)), None)

    async def settled(self, name, result):
        """Waits until the automation's last run has ended like this."""

        async def ended():
            summary = await self.summary(name)
            return summary if summary.last_result.startswith(result) and not summary.waiting else None

        return await until(ended, describe=self.service.log)


async def opened(chat, channel, number=1):
    """Waits for the nth thread that the bot opens in the channel."""
    return (await until(lambda: chat.threads(channel)[number - 1 :]))[0]


async def told(chat, person, words):
    await until(lambda: words in "\n".join(chat.notices(person)), describe=lambda: chat.notices(person))


@pytest.fixture(scope="module")
async def rig(request, tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        drivers = {"slack": FakeSlack, "teams": partial(FakeTeams, rate_limits=True), "console": ConsoleChat}
        chats = {name: await enter(driver()) for name, driver in drivers.items()}
        rig = Rig(
            await enter(ModelServer()), await enter(leave_site()), chats, await enter(aiohttp.ClientSession())
        )
        env = {"HOOK_SECRET": SECRET} | chats["slack"].env | chats["teams"].env
        folder, config = tmp_path_factory.mktemp("automations"), request.module.configure(rig)
        rig.service = await enter(Service(folder, rig.model.url, config=config, env=env))
        for chat in chats.values():
            chat.connect(rig.service)
        yield rig


@pytest.fixture
def model(rig):
    """Also holds the test to the contracts of the model and the platforms."""
    yield rig.model
    servers = [rig.model, *rig.chats.values()]
    violations = [violation for server in servers for violation in server.violations]
    for server in servers:
        server.violations.clear()
    assert violations == []
    assert '"exception"' not in rig.service.log()


@pytest.fixture(params=["slack", "teams"])
def on(request):
    """The platform's name, which also starts the names of its automations."""
    return request.param


@pytest.fixture
def chat(rig, on):
    return rig.chats[on]
