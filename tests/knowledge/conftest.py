import tomllib
from collections import Counter

import aiohttp
import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.config import Config
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.sync import sync
from tests.fakes.model import ModelServer
from tests.harness.database import open_database


class World:
    """Folders, a database and the provider, behind a relay where a test can refuse or lose a request."""

    def __init__(self, folder, model):
        self.folder = folder
        self.model = model
        self.calls = []
        self.before = self.after = lambda _request: None
        """Either may return a response to give instead. `after` runs once the provider has acted."""
        self.configure('[knowledge.handbook]\npath = "handbook"')

    def configure(self, text):
        self.config = Config.model_validate(tomllib.loads(text), context={"folder": self.folder})

    def write(self, files, base="handbook"):
        for name, content in files.items():
            path = self.folder / base / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    async def relay(self, request):
        self.calls.append((request.method, request.path))
        body = await request.read()
        if (instead := self.before(request)) is not None:
            return instead
        url = self.model.url.removesuffix("/v1") + request.path_qs
        headers = {
            key: request.headers[key] for key in ("Authorization", "Content-Type") if key in request.headers
        }
        async with aiohttp.request(request.method, url, data=body or None, headers=headers) as answer:
            response = web.Response(
                body=await answer.read(), status=answer.status, content_type="application/json"
            )
        instead = self.after(request)
        return response if instead is None else instead

    async def sync(self, *names, **options):
        self.calls.clear()
        return await sync(self.database, self.client, self.config, names, **options)

    def library(self):
        return KnowledgeBases(self.database, self.client, self.config)

    def writes(self):
        return Counter(method for method, _ in self.calls if method != "GET")

    def texts(self):
        """What can be found. It also checks that no upload lies about outside a store."""
        held = self.model.library
        attached = [entry.file for store in held.stores.values() for entry in store.attached.values()]
        assert sorted(file.id for file in attached) == sorted(held.files)
        return sorted(file.text() for file in attached)


@pytest.fixture
async def world(tmp_path):
    async with ModelServer() as model:
        world = World(tmp_path, model)
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", world.relay)
        (tmp_path / "home").mkdir()
        world.database = database = await open_database(f"sqlite:///{tmp_path}/home/sayso.db")
        async with TestServer(app) as server:
            world.url = str(server.make_url("/v1"))
            async with openai.AsyncOpenAI(base_url=world.url, api_key="sk-test") as world.client:
                yield world
        await database.close()
        assert model.violations == []
