"""The core without a process of its own, so that it can crash and restart hundreds of times in a test.

The database and the model's wire are real. The platform, the sandbox and the queue are the simplest that do.
"""

import asyncio
import itertools
import ssl
from functools import partial

import aiohttp
import httpx2
import openai

from adapters.console.markdown import OWN_ORIGIN
from bot.cards import Posted
from bot.config import Config
from bot.documents.attachments import Reader
from bot.model.client import Model
from bot.model.features import Features
from bot.platform import Limits
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.mcp.servers import Servers
from bot.values import Thread
from sandbox import wire
from sayso.assembly import assemble
from sayso.clients import endpoints
from sayso.service import analysis_tools, toolbox
from storage.claims import Claims
from storage.store import Store

TLS = ssl.create_default_context()


class Platform:
    def __init__(self, name="console"):
        self.name = name
        self.cards, self.texts, self.files, self.states = {}, {}, [], {}
        self._ids = itertools.count()

    def limits(self, thread):
        return Limits({}, lambda page: len(page.text), 10**6, False, 0, "edits", edit_interval=0)

    def escape(self, markdown, *, final):
        return markdown

    async def write(self, thread, write):
        message_id = write.message_id or str(next(self._ids))
        self.texts[message_id] = write.page.text
        return message_id

    async def show_card(self, where, card):
        self.cards[card.id] = card
        link = f"{OWN_ORIGIN}/threads/1#entry-{card.id}"
        if isinstance(where, str):
            where = Thread(id=f"{where}:cards", channel=where, kind="direct")
        return where if isinstance(where, Posted) else Posted(thread=where, message_id=card.id, link=link)

    async def open_thread(self, to, title):
        return Thread(id=f"console:direct:{to}", channel=to, kind="direct")

    async def people(self, ids, *, seeing=None):
        return set(ids)

    async def history(self, thread, after):
        return []

    async def set_state(self, thread, state):
        self.states[thread.id] = state

    async def download(self, attachment, max_bytes):
        return attachment.address["text"].encode()

    async def send_file(self, thread, file):
        self.files.append(file)


class Browser:
    """Holds a write for every key press."""

    hosts = ("http://sandbox",)

    def __init__(self):
        self.released, self.orders = [], []
        self.before = {}
        """By an order's kind, what happens first. If it returns a result, that is the answer."""

    async def rest(self, browser, host):
        pass

    async def send(self, browser, key, order, **_):
        self.orders.append(order)
        if order.kind in self.before and (result := await self.before[order.kind](order)):
            return result
        if isinstance(order, wire.Release):
            self.released.append(order.hold)
            return wire.Result(deliveries=[wire.Delivery(state="sent", status=200)])
        writes = isinstance(order, wire.Act) and order.actions and order.actions[0]["type"] == "keypress"
        request = wire.HeldRequest(method="POST", url="https://hr.example/leave")
        return wire.Result(screenshot=b"png", hold=wire.Hold(id=key, requests=[request]) if writes else None)


class Bot:
    def __init__(self, database, model_url):
        self.platform, self.slack, self.browser = Platform(), Platform("slack"), Browser()
        self._database = database
        http = openai.DefaultAsyncHttpxClient(verify=TLS)
        self._client = openai.AsyncOpenAI(api_key="sk-test", base_url=model_url, http_client=http)
        self.servers = self.accounts = None
        self._http = aiohttp.ClientSession()
        self._tasks, self._reader, self.toolbox = {}, Reader(), toolbox

    async def start(self, config):
        config, store = Config.model_validate(config), Store(self._database)
        self.store, self._platforms = store, Platforms([self.platform, self.slack], Pacer())
        bases = KnowledgeBases(self._database, self._client, config)
        if self.servers:
            await self.servers.aclose()
        if config.mcp:
            self.servers = Servers(
                config.mcp, store.memory, self.accounts, partial(httpx2.AsyncClient, verify=TLS), None
            )
            await self.servers.start()
        model = Model(self._client, "sk-test", self._http, 60, endpoints(config))
        more = {"analysis": tools} if (tools := analysis_tools(config, model, self._reader)) else {}
        parts = assemble(
            config,
            store,
            model,
            Features(store.memory, "fake", config.api.disable),
            self._reader,
            self.toolbox(config, store, bases, self.browser, self.servers, **more),
            self._platforms,
            self._enqueue,
        )
        self._runner, self.inbox, self.approvals = parts.runner, parts.inbox, parts.approvals
        self.posting, self.scheduler = parts.posting, parts.scheduler
        for turn in await self.open_turns():
            await self._enqueue(turn)

    async def open_turns(self):
        lines = await Claims(self.store.database).lines()
        return sorted((turn for line in lines.values() for turn in line), key=lambda turn: turn.id)

    async def _enqueue(self, turn):
        async def run(earlier):
            await asyncio.gather(*earlier)
            while await self._runner.advance(turn) != "done":
                pass

        if turn not in self._tasks:
            self._tasks[turn] = asyncio.create_task(run(list(self._tasks.values())))

    async def idle(self):
        while not all(task.done() for task in self._tasks.values()):
            await asyncio.gather(*self._tasks.values())

    async def crash(self):
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        self._tasks = {}

    async def aclose(self):
        await self.crash()
        await self._reader.close()
        if self.servers:
            await self.servers.aclose()
        await self._client.close()
        await self._http.close()
