"""One service with Slack and Teams, whose console signs people in through `oidc-provider`."""

import asyncio
import json
import re
import secrets
from contextlib import AsyncExitStack, suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from yarl import URL

from storage.database import Database
from tests.admin.conftest import rows
from tests.fakes import model as m
from tests.fakes.desk import Desk
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service, free_port
from tests.harness.waiting import until
from tests.mcp.tickets import NPM, Tickets
from tests.sign_in import listing

CONFIG = """
messages_per_minute = 1000

[console]
members = ["*@example.com"]
auditors = ["audrey@example.com"]
admins = ["group:it-admins"]
read_direct_messages = ["group:legal"]

[profiles.default]
mcp = ["desk", "tickets"]
knowledge = ["handbook"]

[knowledge.handbook]
vector_store = "{store}"

[mcp.desk]
url = "{desk}"
approvers = {approvers}

[mcp.tickets]
url = "{tickets}"
account = "person"
reads = ["get_*"]
approvers = ["asker"]
"""
_CLIENTS = count()


class Visitor:
    """Somebody's browser, without its scripts. Each comes through the proxy from an address of their own."""

    def __init__(self, url):
        self.url, self.csrf = url, ""
        headers = {"X-Forwarded-For": f"client-{next(_CLIENTS)}"}
        self.http = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), headers=headers)

    async def at_provider(self, login):
        """Signs in there. Returns the address that it sends the browser back to."""
        response = await self.http.get(f"{self.url}/sign-in/company", allow_redirects=False)
        while "/sign-in/callback?" not in (to := response.headers.get("Location", "")):
            if to:
                response = await self.http.get(response.url.join(URL(to)), allow_redirects=False)
            else:
                prompt = re.search(r'name="prompt" value="(\w+)"', await response.text())[1]
                form = {"prompt": prompt, "login": login, "password": "x"}
                response = await self.http.post(response.url, data=form, allow_redirects=False)
        return to.removeprefix(self.url)

    async def sign_in(self, login):
        status, page = await self.get(await self.at_provider(login))
        self.csrf = "".join(re.findall(r'data-csrf="(\w+)"', page))
        return status, page

    async def send(self, method, path, data=None, **headers):
        headers = {"X-CSRF-Token": self.csrf} | headers
        async with self.http.request(method, self.url + path, data=data, headers=headers) as response:
            is_stream = response.content_type == "text/event-stream"
            # Of a stream, the first event.
            body = (
                b"".join([await response.content.readuntil(b"\n\n") for _ in range(2)])
                if is_stream
                else await response.read()
            )
            return response.status, body.decode(errors="replace")

    async def get(self, path):
        return await self.send("GET", path)

    async def page(self, path):
        status, text = await self.get(path)
        assert status == 200, (path, text)
        return text

    async def shows(self, path, words):
        async def has_them():
            return words in (text := await self.page(path)) and text

        return await until(has_them)

    async def say(self, text, thread=None, entry=None, file=None):
        """Returns the thread's path."""
        thread, form = thread or f"/threads/{secrets.token_hex(12)}", aiohttp.FormData({"text": text})
        if file:
            form.add_field("file", file, filename="note.txt")
        assert await self.send("PUT", f"{thread}/entries/{entry or secrets.token_hex(12)}", form) == (204, "")
        return thread


async def _run_provider(stack, port, redirect):
    script, quiet = Path(__file__).with_name("provider.mjs"), asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        "node", script, NPM, str(port), redirect, stdout=quiet, stderr=quiet
    )
    stack.push_async_callback(process.wait)
    stack.callback(process.kill)

    async def answers():
        assert process.returncode is None, "oidc-provider did not start: run `make programs`"
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/jwks") as response:
                return response.ok

    await until(answers)


@pytest.fixture(scope="package")
async def rig(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter, port = stack.enter_async_context, free_port()
        model, desk, tickets = await enter(m.ModelServer()), await enter(Desk()), await enter(Tickets())
        slack, teams = await enter(FakeSlack()), await enter(FakeTeams())
        config = CONFIG.format(
            store=model.library.add_store({"leave.md": "Staff get 20 days of leave."}),
            desk=desk.url,
            tickets=tickets.url,
            approvers=[slack.person("boss"), teams.person("chief")],
        )
        env = {
            "SAYSO_OIDC_ISSUER": f"http://127.0.0.1:{port}",
            "SAYSO_OIDC_CLIENT_ID": "sayso",
            "SAYSO_OIDC_CLIENT_SECRET": "company-secret",
            "SAYSO_LOG_LEVEL": "debug",
        }
        service = Service(
            tmp_path_factory.mktemp("sign_in"),
            model.url,
            config=config,
            env=env | slack.env | teams.env,
        )
        service.prepare = listing.prepare
        service.env["SAYSO_PUBLIC_URL"] = service.url
        await _run_provider(stack, port, f"{service.console_url}/sign-in/callback")
        await enter(service)
        slack.connect(service)
        teams.connect(service)
        database = Database(f"sqlite:///{service.folder}/home/sayso.db")
        stack.push_async_callback(database.close)

        async def visitor(login=None):
            stack.push_async_callback((new := Visitor(service.console_url)).http.close)
            if login:
                status, page = await new.sign_in(login)
                assert status == 200, page
            return new

        async def audit(kind, person):
            query = "SELECT thread_id, detail FROM audit WHERE kind = :kind AND person = :person ORDER BY id"
            found = await rows(database, query, kind=kind, person=person)
            return [(thread, json.loads(detail)) for thread, detail in found]

        yield SimpleNamespace(
            model=model,
            desk=desk,
            tickets=tickets,
            slack=slack,
            teams=teams,
            service=service,
            database=database,
            visitor=visitor,
            audit=audit,
            routes=json.loads((service.folder / "routes.json").read_text()),
        )
        assert model.violations + slack.violations + teams.violations == []
        assert [word for word in ('"exception"', "company-secret", "eyJ") if word in service.log()] == []
