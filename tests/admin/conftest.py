"""One running service on SQLite with Slack, a site and automations; and bare databases of both kinds."""

import asyncio
import json
import secrets
from contextlib import AsyncExitStack
from dataclasses import dataclass

import aiohttp
import pytest
import sqlalchemy as sa

from storage import tables
from storage.database import Database
from tests.contract.site import Site, leave_site, send_note
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.harness.chromium import plain_browser
from tests.harness.database import open_database
from tests.harness.postgres import Postgres
from tests.harness.service import CONSOLE_TOKEN, Service
from tests.harness.waiting import until

SIGNED_IN = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
HOOK_SECRET = "hook-secret-for-the-admin-tests"

CONFIG = """
messages_per_minute = 1000

[profiles.default]
knowledge = ["handbook"]
sites = ["hr"]

[knowledge.handbook]
vector_store = "{store}"

[knowledge.runbooks]
path = "."

[automations.alerts]
channel = "{alerts}"
prompt = "Say what the alert means."
webhook_secret_env = "HOOK_SECRET"

[automations.outages]
channel = "{outages}"
prompt = "Say what to do."
match = "(?i)outage"

[automations.digest]
channel = "{alerts}"
prompt = "Summarise the year."
schedule = "0 9 1 1 *"
"""


async def rows(database, statement, **values):
    async with database.write() as connection:
        result = await connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else []


async def idle(database):
    """Waits until every turn is stored as finished, and every card is up to date."""

    async def is_idle():
        return not await rows(
            database, "SELECT 1 FROM turns WHERE status = 'open' UNION SELECT 1 FROM approvals WHERE stale"
        )

    await until(is_idle)


async def holding(database, word):
    """The tables in which the word occurs."""
    async with database.read() as connection:
        names = await connection.run_sync(lambda sync: sa.inspect(sync).get_table_names())
    assert set(tables.metadata.tables) <= set(names)
    # A row's own `repr` cuts long values short.
    return {
        name for name in names if word in repr([*map(tuple, await rows(database, f"SELECT * FROM {name}"))])
    }


@dataclass
class Running:
    service: Service
    model: ModelServer
    site: Site
    slack: FakeSlack
    database: Database

    async def get(self, path, headers=SIGNED_IN):
        async with aiohttp.request("GET", self.service.console_url + path, headers=headers) as response:
            return response.status, (await response.read()).decode(errors="replace")

    async def alert(self, payload):
        headers = {"Authorization": f"Bearer {HOOK_SECRET}"}
        async with aiohttp.request(
            "POST", f"{self.service.url}/hooks/alerts", json=payload, headers=headers
        ) as sent:
            assert sent.status == 202

    async def write(self, topic, note, label="Approve", *, by="ana", reason=""):
        """Has a form sent in the real browser, and decided on. Returns the thread."""
        self.model.on(topic, send_note(note), "That is settled.")
        thread = await self.slack.ask(f"File my leave {topic}", channel=topic, by=by)
        card = await self.slack.card(thread)
        if label:
            await self.slack.click(card, label, reason=reason)
            await self.slack.says(thread, "That is settled.")
        await idle(self.database)
        return thread

    async def export(self):
        status, output = await self.service.run("audit", "export")
        assert status == 0, output
        return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="package")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model, site, slack = await enter(ModelServer()), await enter(leave_site()), await enter(FakeSlack())
        store = model.library.add_store({"leave.md": "Staff get 20 days of leave."})
        config = CONFIG.format(store=store, alerts=slack.channel("alerts"), outages=slack.channel("outages"))
        service = Service(
            tmp_path_factory.mktemp("admin"),
            model.url,
            config=config + site.config([slack.person("admin"), slack.person("boss")]),
            env=slack.env | {"HOOK_SECRET": HOOK_SECRET},
        )
        slack.connect(await enter(service))
        database = Database(f"sqlite:///{service.folder}/home/sayso.db")
        stack.push_async_callback(database.close)
        yield Running(service, model, site, slack, database)
        assert slack.violations + model.violations == []


@pytest.fixture(scope="module")
async def browser():
    async with plain_browser() as launched:
        yield launched


@pytest.fixture
def topic():
    return f"t{secrets.token_hex(4)}"


@pytest.fixture(scope="package")
async def postgres():
    async with Postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
async def database_url(request, postgres, tmp_path):
    return await postgres.database() if request.param == "postgresql" else f"sqlite:///{tmp_path}/sayso.db"


@pytest.fixture
async def database(database_url):
    database = await open_database(database_url)
    yield database
    await database.close()


@pytest.fixture
def command(tmp_path, database_url, database, monkeypatch, capfd):
    """Runs a command on `database` in this process, which spares the seconds that a new one takes to start."""
    from sayso.cli import app

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAYSO_DATABASE_URL", database_url)

    def call(arguments):
        with pytest.raises(SystemExit) as ended:
            app(arguments)
        return ended.value.code

    async def run(*arguments):
        status = await asyncio.to_thread(call, arguments)
        return status, "".join(capfd.readouterr())

    return run
