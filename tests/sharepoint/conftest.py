import re
from functools import partial

import aiohttp
import httpx2
import pytest
from yarl import URL

from bot.accounts.oauth import Accounts
from bot.accounts.vault import Vault
from bot.config import Config
from bot.toolsets.sharepoint.toolset import SharePointSearch
from sayso.service import toolbox
from storage.credentials import Credentials
from tests.core.conftest import database, scene, zero_retention  # noqa: F401 - fixtures
from tests.core.in_process import TLS
from tests.core.scene import ANA, BEN, THREAD
from tests.fakes.graph import SECRET, FakeGraph


async def way_back(link, name):
    """Signs in at Entra. Returns where it sends the browser."""
    async with aiohttp.request("GET", URL(link).update_query(login=name), allow_redirects=False) as response:
        return response.headers["Location"]


def link_in(text):
    return next(iter(re.findall(r"http://\S+/authorize\?[^\s)>|]+", text)), None)


@pytest.fixture
async def graph(scene, database, monkeypatch):  # noqa: F811
    """Ana and Ben have signed in. `await graph.start(…)` restarts the bot with these keys in [knowledge.hr]."""

    async def start(**keys):
        config = {"profiles": {"default": {"knowledge": ["hr"]}}, "knowledge": {"hr": graph.base(**keys)}}
        servers, vault = Config.model_validate(config).personal_servers, Vault(Credentials(database), "key")
        accounts = Accounts(servers, vault, "https://sayso.test", partial(httpx2.AsyncClient, verify=TLS))
        search = SharePointSearch(accounts, scene.bot._http, scene.bot._reader)
        graph.accounts, scene.bot.toolbox = accounts, partial(toolbox, sharepoint=search)
        await scene.start(config=config)
        for person in ANA, BEN:
            back = await way_back(await accounts.link("hr", person, THREAD, "en"), person.name)
            sign_in, _ = await accounts.called_back(URL(back).raw_path_qs)
            await accounts.connect(sign_in, person.id)
        graph.calls.clear()

    monkeypatch.setenv("ENTRA_SECRET", SECRET)
    async with FakeGraph() as graph:
        graph.start = start
        await start()
        yield graph
    assert graph.violations == []
    assert not any(token in str(request.body) for token in graph.issued for request in scene.model.requests)
