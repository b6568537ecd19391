"""Brings threads to the moment at which a fault is to find them, and says what must be true afterwards."""

import secrets
import sqlite3
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field

import aiohttp
import pytest

from tests.fakes import model as m
from tests.fakes.chat import Chat
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.faults.site import Shop, order
from tests.harness import postgres
from tests.harness.service import Service
from tests.harness.waiting import until

HALF = "The first try got this far, "
REST = "and then went on."
WHOLE = "The second try is whole."
ORDERED = "It is ordered."
CHECK = "Please look in the shop."


@dataclass
class Case:
    """One thread. Its topic picks the model's script, names its channel, and is the item that it orders."""

    chat: Chat
    topic: str = field(default_factory=lambda: f"t{secrets.token_hex(4)}")
    wait: m.Wait = field(default_factory=m.Wait)
    thread: object = None
    message: str | None = None
    """The id of the message that was being written."""

    async def ask(self, **how):
        self.thread = await self.chat.ask(self.topic, channel=self.topic, **how)

    async def reached(self):
        await until(self.wait.reached.is_set, describe=lambda: self.chat.shown(self.thread))

    async def approve(self, number=1):
        await self.chat.click(await self.chat.card(self.thread, number), "Approve")

    def cards(self):
        return [message for message in self.chat.shown(self.thread) if message.is_card]

    async def rests_after(self, words):
        await self.chat.says(self.thread, words)
        await self.chat.wait(self.thread, lambda: not self.chat.busy(self.thread))
        assert self.chat.text(self.thread).count(words) == 1

    async def ends_as(self, text):
        """One complete answer, in the message that was begun, with no open stream or status left."""
        await self.chat.answer(self.thread)
        await self.rests_after(text)
        assert [(shown.id, shown.text) for shown in self.chat.shown(self.thread)] == [(self.message, text)]


class Stage(AsyncExitStack):
    """The fakes, the site and a PostgreSQL URL (None for SQLite). It also ends whatever else is entered into it."""

    def __init__(self, folder, database=None, **slack):
        super().__init__()
        self.folder, self.database = folder, database
        self.model, self.shop = m.ModelServer(), Shop()
        self.slack, self.teams = FakeSlack(**slack), FakeTeams()
        self.services = []

    async def __aenter__(self):
        for server in (self.model, self.shop, self.slack, self.teams):
            await self.enter_async_context(server)
        return self

    def add_service(self, *, config="", **env):
        service = Service(
            self.folder / f"service{len(self.services)}",
            self.model.url,
            config=f"messages_per_minute = 1000\n{config}",
            env=self.slack.env | self.teams.env | {"SAYSO_DATABASE_URL": self.database or ""} | env,
        )
        self.push_async_exit(service)
        self.services.append(service)
        if len(self.services) == 1:
            self.connect(service)
        return service

    def connect(self, service):
        self.service = service
        self.slack.connect(service)
        self.teams.connect(service)

    def assert_contracts_kept(self):
        assert self.model.violations + self.slack.violations + self.teams.violations == []

    async def sql(self, statement, *, engine=False):
        """On the service's database, or on the engine's tables."""
        if self.database:
            return await postgres.query(f"{self.database}?options=-csearch_path%3Dpublic,dbos", statement)
        with closing(self.sqlite(engine=engine)) as connection:
            return connection.execute(statement).fetchall()

    def sqlite(self, *, engine=False):
        file = self.service.folder / "home" / ("sayso.engine.db" if engine else "sayso.db")
        return sqlite3.connect(file, timeout=30, isolation_level=None)

    async def turn(self, case, columns):
        """Of the turn of the thread's first message."""
        (row,) = await self.sql(f"SELECT {columns} FROM turns WHERE question = '{case.topic}'")
        return row

    async def workflow(self, case):
        """An SQL condition for that turn's workflow."""
        (turn_id,) = await self.turn(case, "id")
        return f"workflow_uuid LIKE '{turn_id:012d}:%'"

    def answered(self, chat):
        case = Case(chat)
        self.model.on(case.topic, lambda _: WHOLE)
        return case

    async def refused(self, chat):
        """A message that gets no ack."""
        case = self.answered(chat)
        if chat is self.teams:
            case.thread = chat.place(channel=case.topic)
        else:
            case.thread = chat.workspace.add(chat.workspace.channel(case.topic).id).thread
        with pytest.raises(AssertionError, match=r"50[03]"):
            await chat.reply(case.thread, case.topic)
        return case

    async def thinking(self, chat):
        """Acked, with a status on and no word written."""
        case = Case(chat)
        self.model.on(case.topic, [case.wait], lambda request: "Next." if "next" in request.text else WHOLE)
        await case.ask()
        await case.reached()
        await chat.wait(case.thread, lambda: chat.busy(case.thread))
        return case

    async def streaming(self, chat, *before, queued=False, **how):
        """Half of the answer is in the thread. `before` are the turn's earlier responses.

        With `queued` it has waited for another turn, so a workflow runs it.
        """
        case = Case(chat)
        first = await self.thinking(chat) if queued else None
        self.model.on(case.topic, *before, [m.Say(HALF, more=True), case.wait, m.Say(REST)], lambda _: WHOLE)
        if first:
            case.thread = first.thread
            await chat.reply(case.thread, case.topic)
            first.wait.release()
        else:
            await case.ask(**how)
        await chat.says(case.thread, HALF[:10])
        await case.reached()
        case.message = chat.shown(case.thread)[-1].id

        async def remembered():
            return (await self.turn(case, "written"))[0]

        # Until its id is stored, a crash would repeat a post in Teams.
        await until(remembered)
        return case

    async def ordering(self, chat, *first):
        """The model orders an item after the `first` actions, and again if told that nothing was sent."""
        case = Case(chat)

        def clerk(request):
            if "meanwhile" in request.text:
                return WHOLE if case.wait.reached.is_set() else [case.wait]
            if ": sent." in request.text:
                return ORDERED
            return CHECK if ": unknown." in request.text else m.Computer([*first, *order(case.topic)])

        self.model.on(case.topic, clerk)
        await case.ask()
        return case

    async def card_open(self, chat):
        case = await self.ordering(chat)
        await chat.card(case.thread)

        async def ended():
            return await self.turn(case, "status") == ("done",)

        await until(ended)
        return case

    async def release(self, case):
        """Approves the card. The site has the order, and keeps its answer back until `case.wait` is released."""
        self.shop.waits[case.topic] = case.wait
        await case.approve()
        await case.reached()


async def problems(service):
    """What /readyz names."""
    async with aiohttp.request("GET", f"{service.url}/readyz", timeout=aiohttp.ClientTimeout(40)) as response:
        found = (await response.json())["problems"]
        assert response.status == (503 if found else 200)
        return found
