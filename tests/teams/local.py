"""The adapter alone, in this process, for what shows better in the values that it hands to the core."""

import os
from contextlib import asynccontextmanager
from dataclasses import dataclass
from unittest import mock

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

from adapters.base import Parts
from adapters.teams import TeamsAdapter, TeamsSettings
from bot.cards import ClickAnswer
from bot.reply.pacer import Pacer
from bot.words import Words
from storage.key_values import KeyValues
from tests.fakes.teams import FakeTeams
from tests.harness.database import open_database


def settings_from(env):
    with mock.patch.dict(os.environ, env, clear=True):
        return TeamsSettings()


class Door:
    """Stands where the core's inbox would, and notes what comes in."""

    def __init__(self):
        self.messages, self.clicks, self.moves = [], [], []
        self.revisions = []
        self.answer = ClickAnswer()
        self.failure = None

    async def receive(self, message):
        if self.failure:
            raise self.failure
        self.messages.append(message)

    async def revised(self, thread_id, message_id, message=None):
        self.revisions.append((thread_id, message_id, message and message.text))

    async def click(self, click):
        self.clicks.append(click)
        return self.answer

    async def joined(self, channel):
        self.moves.append(("joined", channel))

    async def left(self, channel):
        self.moves.append(("left", channel))

    def words(self, thread, person=None):
        return Words((person and person.locale) or "en")


class CountingMemory(KeyValues):
    writes = 0

    async def put(self, key, value):
        self.writes += 1
        await super().put(key, value)


@dataclass
class Local:
    teams: FakeTeams
    adapter: TeamsAdapter
    door: Door
    parts: Parts

    async def hear(self, text="hello", **options):
        """Asks in a new place. Returns the place, and the message as the core gets it."""
        place = await self.teams.ask(text, **options)
        return place, self.door.messages[-1]

    def another(self, **env):
        """As after a restart, or on a second replica."""
        return TeamsAdapter(settings_from(self.teams.env | env), self.parts)


@asynccontextmanager
async def local_teams(folder, *, start=True, env=None, **options):
    database = await open_database(f"sqlite:///{folder}/sayso.db")
    async with FakeTeams(**options) as teams, aiohttp.ClientSession() as http:
        parts = Parts(http=http, tls=None, pacer=Pacer(), memory=CountingMemory(database))
        adapter, door = TeamsAdapter(settings_from(teams.env | (env or {})), parts), Door()
        app = web.Application()
        app.add_routes(adapter.routes())
        try:
            async with TestServer(app) as server:
                teams.connect(f"http://127.0.0.1:{server.port}")
                if start:
                    await adapter.start(door)
                yield Local(teams, adapter, door, parts)
        finally:
            await adapter.close()
            await database.close()
        assert teams.violations == []
