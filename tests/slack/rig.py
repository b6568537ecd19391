"""The adapter alone, between the fake Slack and an inbox that only takes notes."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.base import Parts
from adapters.slack import SlackAdapter, SlackSettings
from bot.cards import ClickAnswer
from bot.reply.pacer import Pacer
from bot.words import Words
from tests.harness.waiting import until


@dataclass
class Notes:
    messages: list = field(default_factory=list)
    clicks: list = field(default_factory=list)
    others: list = field(default_factory=list)
    notice: str = ""
    error: Exception | None = None

    async def receive(self, message):
        if self.error:
            raise self.error
        self.messages.append(message)

    async def click(self, click):
        if self.error:
            raise self.error
        self.clicks.append(click)
        return ClickAnswer(notice=self.notice)

    async def revised(self, thread_id, message_id, message=None):
        self.others.append(("revised", message_id, message and message.text))

    async def stop(self, thread_id, person):
        self.others.append(("stop", thread_id, person.id))

    async def feedback(self, turn_id, person, *, good):
        self.others.append(("feedback", turn_id, person.id, good))

    async def joined(self, channel):
        self.others.append(("joined", channel))

    async def left(self, channel):
        self.others.append(("left", channel))

    def words(self, thread, person=None):
        return Words((person and person.locale) or "en")


@asynccontextmanager
async def built(slack, memory, **settings):
    """An adapter that has not been started."""
    given = {name.removeprefix("SLACK_").lower(): value for name, value in slack.env.items()}
    async with aiohttp.ClientSession() as http:
        adapter = SlackAdapter(SlackSettings(**given | settings), Parts(http, None, Pacer(), memory))
        try:
            yield adapter
        finally:
            await adapter.close()


@asynccontextmanager
async def listening(slack, memory, inbox, **settings):
    async with built(slack, memory, **settings) as adapter:
        app = web.Application()
        app.add_routes(adapter.routes())
        async with TestServer(app) as server:
            slack.connect(str(server.make_url("").origin()))
            await adapter.start(inbox)
            await healthy(adapter)
            yield adapter


async def healthy(adapter):
    async def fine():
        return await adapter.problem() is None

    await until(fine)
