"""The console alone, in this process, for what needs no core: guards, limits and the port's corners."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp.test_utils import TestClient, TestServer

from adapters.base import Parts
from adapters.console import ConsoleAdapter, console_app
from bot.cards import ClickAnswer
from bot.reply.pacer import Pacer
from storage.key_values import KeyValues
from tests.harness.database import open_database
from tests.harness.service import CONSOLE_TOKEN

BEARER = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}


class RecordingInbox:
    def __init__(self):
        self.received = []
        self.clicks = []
        self.notice = ""
        self.failure = None
        self.open = asyncio.Event()
        self.open.set()

    async def receive(self, message):
        self.received.append(message)
        await self.open.wait()
        if self.failure:
            raise self.failure

    async def click(self, click):
        self.clicks.append(click)
        return ClickAnswer(notice=self.notice)


@dataclass
class Local:
    adapter: ConsoleAdapter
    inbox: RecordingInbox
    http: TestClient
    console_url: str


@asynccontextmanager
async def local_console(folder, *, url=None, token=CONSOLE_TOKEN, **options):
    database = await open_database(url or f"sqlite:///{folder}/sayso.db")
    adapter = ConsoleAdapter(Parts(http=None, tls=None, pacer=Pacer(), memory=None), database, **options)
    inbox = RecordingInbox()
    await adapter.start(inbox)
    app = console_app(token, ["sayso.example.com"], memory=KeyValues(database))
    app.add_routes(adapter.routes())
    async with TestClient(TestServer(app)) as http:
        yield Local(adapter, inbox, http, str(http.make_url("")).rstrip("/"))
        await adapter.close()
    await database.close()
