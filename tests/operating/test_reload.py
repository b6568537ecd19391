"""An admin edits `sayso.toml`, and the running service follows."""

import json
import os
import re
import signal
import sqlite3
import sys
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass

import aiohttp
import pytest
from playwright.async_api import expect

from tests.automations.conftest import automation, opened, table, told
from tests.console.browser import PHONE, console_page, overflows
from tests.contract.site import Site, leave_site, send_note
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.chromium import plain_browser
from tests.harness.postgres import Postgres
from tests.harness.service import CONSOLE_TOKEN, Service
from tests.harness.waiting import until

SIGNED_IN = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
PLAIN = "[profiles.default]\n"
WITH_SITE = PLAIN + "sites = ['hr']\n"
SERVER = """
import os, sys
from mcp.server.mcpserver import MCPServer
server = MCPServer("who")
server.tool(name="pid")(lambda: f"pid {os.getpid()} of {sys.argv[1]}")
server.run()
"""


@dataclass
class Rig:
    service: Service
    model: m.ModelServer
    slack: FakeSlack
    site: Site
    http: aiohttp.ClientSession
    """Keeps its connections open through the reloads."""

    async def press(self, expected=200):
        async with self.http.post(f"{self.service.console_url}/admin/config", headers=SIGNED_IN) as response:
            assert response.status == expected, await response.text()
            return await response.json()

    async def reload(self, config, expected=200):
        self.service.configure(config)
        return await self.press(expected)

    async def hook(self, name, secret):
        headers = {"Authorization": f"Bearer {secret}"}
        async with self.http.post(f"{self.service.url}/hooks/{name}", json={}, headers=headers) as response:
            return response.status

    def sql(self, statement):
        with closing(sqlite3.connect(self.service.folder / "home/sayso.db")) as connection:
            return connection.execute(statement).fetchall()

    def last_entry(self):
        query = "SELECT kind, person, detail FROM audit WHERE kind LIKE 'reload%' ORDER BY id DESC LIMIT 1"
        return next(((kind, by, json.loads(detail)) for kind, by, detail in self.sql(query)), None)


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter, folder = stack.enter_async_context, tmp_path_factory.mktemp("reload")
        model, slack, site = await enter(m.ModelServer()), await enter(FakeSlack()), await enter(leave_site())
        service = await enter(Service(folder, model.url, config=PLAIN, env=slack.env))
        slack.connect(service)
        yield Rig(service, model, slack, site, await enter(aiohttp.ClientSession()))


@pytest.fixture
def rig(running):
    yield running
    (running.service.folder / ".env").unlink(missing_ok=True)
    assert running.model.violations + running.slack.violations == []
    assert '"exception"' not in running.service.log()


async def test_an_answer_goes_on_through_sighup_and_the_next_is_from_the_new_server(rig):
    slack, wait = rig.slack, m.Wait()
    rig.model.on("long-one", [m.Say("The first half, ", more=True), wait, m.Say("and the second.")])
    thread = await slack.ask("long-one")
    await wait.reached.wait()
    async with m.ModelServer(key="") as own:
        own.on("next-one", "From our own server.")
        rig.service.configure(PLAIN + "model = 'own'\n" + table("models.own", url=own.url))
        rig.service.process.send_signal(signal.SIGHUP)
        kind, by, detail = await until(rig.last_entry)
        assert (kind, by, detail["changed"]) == (
            "reloaded",
            "signal",
            ["models.own.url", "profiles.default.model"],
        )

        await slack.says(await slack.ask("next-one"), "From our own server.")
        wait.release()
        await slack.answer(thread)
        assert slack.text(thread) == "The first half, and the second."
        assert len(rig.model.asked("long-one")) == 1


async def test_a_bad_file_changes_nothing_and_says_why(rig):
    slack = rig.slack
    good = PLAIN + f"users = ['{slack.person('ben')}']\n"
    digest = (await rig.reload(good))["digest"]
    for text, why in [
        ("[profiles.default", "sayso.toml: Expected ']'"),
        (PLAIN + "user = []", "did you mean users?"),
        ("", "it is empty"),
        (PLAIN + automation(slack, "alerts", webhook_secret_env="UNSET"), "set UNSET"),
        (PLAIN + table("mcp.desk", url=rig.site.origin, token_env="UNSET"), "set UNSET"),
    ]:
        state = await rig.reload(text, 422)
        assert (why in state["error"], state["digest"]) == (True, digest), state
    (rig.service.folder / "sayso.toml").unlink()
    assert "No such file" in (await rig.press(422))["error"]

    kind, by, detail = rig.last_entry()
    assert (kind, by, "No such file" in detail["why"]) == ("reload_refused", "console:admin", True)
    await slack.says(await slack.ask("Let me in", by="ana"), "You are not among the people")


async def test_rate_limits_go_on(rig):
    async def guess(number):
        headers = {"Authorization": f"Bearer {number}", "X-Forwarded-For": "192.0.2.1"}
        async with rig.http.get(rig.service.console_url, headers=headers) as response:
            return response.status

    await rig.reload("messages_per_minute = 1\n" + PLAIN)
    await rig.slack.says(await rig.slack.ask("whoami", by="hasty"), "Profile")
    assert [await guess(number) for number in range(9)] == [401] * 9
    await rig.press()
    assert await guess(9) == 429
    await rig.slack.says(await rig.slack.ask("whoami", by="hasty"), "a minute")


async def test_a_first_site_works_and_its_hold_outlives_a_change_of_approvers(rig):
    slack, site = rig.slack, rig.site
    await rig.reload(WITH_SITE + site.config([slack.person("admin")]))
    rig.model.on("file-it", send_note("Trip"), "It is filed.")
    thread = await slack.ask("file-it")
    card = await slack.card(thread)

    state = await rig.reload(WITH_SITE + site.config([slack.person("boss")]))
    assert state["changed"] == ["sites.hr.approvers"]
    await slack.click(card, "Approve", by="admin")
    await told(slack, "admin", "not one of them")
    assert site.notes == []
    await slack.click(card, "Approve", by="boss")
    await slack.says(thread, "It is filed.")
    assert site.notes == ["Trip"]


async def test_a_running_turn_loses_a_site_and_gains_a_mask_at_its_next_step(rig):
    slack, wait, site = rig.slack, m.Wait(), rig.site.config([rig.slack.person("admin")])
    await rig.reload(WITH_SITE + site)
    rig.model.on("too-late", [wait, send_note("Late")], "I cannot reach it now.")
    thread = await slack.ask("too-late, says agent-007")
    await wait.reached.wait()

    await rig.reload("redact = ['agent-007']\n" + PLAIN)
    wait.release()

    await slack.says(thread, "I cannot reach it now.")
    after = rig.model.asked("too-late")[-1]
    assert ("computer" in after.declared, "agent-007" in after.context_text) == (False, False)
    assert not any(message.buttons for message in slack.shown(thread))


async def test_automations_follow_and_what_cannot_is_named(rig):
    slack, env = rig.slack, rig.service.folder / ".env"
    rig.model.on("triage-it", "Triaged.")
    rig.model.on("tick-tock", "Ticked.")
    hook = automation(slack, "alerts", webhook_secret_env="NEW_SECRET", prompt="triage-it")
    tick = automation(slack, "clock", schedule="* * * * * *", prompt="tick-tock")
    env.write_text("NEW_SECRET=first\nSAYSO_LOG_LEVEL=debug\nSAYSO_PORT=1\n")

    # The port is set in the environment, which wins.
    assert (await rig.reload(PLAIN + hook + tick))["needs_restart"] == ["SAYSO_LOG_LEVEL"]
    await slack.says(await opened(slack, "clock"), "Ticked.")
    env.write_text("NEW_SECRET=second\n")
    assert (await rig.reload(PLAIN + hook))["needs_restart"] == ["NEW_SECRET"]
    assert rig.last_entry()[2]["needs_restart"] == ["NEW_SECRET"]
    assert await rig.hook("alerts", "first") == 202
    await slack.says(await opened(slack, "alerts"), "Triaged.")

    await rig.reload(PLAIN)
    assert await rig.hook("alerts", "first") == 404


async def test_a_server_is_started_kept_while_its_command_stays_and_ended(rig):
    def config(argument, **keys):
        command = [sys.executable, "-c", SERVER, argument]
        return PLAIN + "mcp = ['who']\n" + table("mcp.who", command=command, reads=["pid"], **keys)

    async def pid(marker, argument):
        rig.model.on(marker, m.Function("who__pid"), "That one.")
        await rig.slack.says(await rig.slack.ask(marker), "That one.")
        said = str(rig.model.asked(marker)[-1].items)
        return int(re.search(rf"pid (\d+) of {argument}", said)[1])

    def has_ended(number):
        try:
            os.kill(number, 0)
        except ProcessLookupError:
            return True

    await rig.reload(config("old"))
    first = await pid("pid-one", "old")
    await rig.reload(config("old", description="Says who."))
    await rig.reload(config("bad") + automation(rig.slack, "alerts", webhook_secret_env="UNSET"), 422)
    assert await pid("pid-two", "old") == first

    await rig.reload(config("new"))
    second = await pid("pid-three", "new")
    await until(lambda: has_ended(first))
    await rig.reload(PLAIN)
    await until(lambda: has_ended(second))


async def test_a_new_folder_is_indexed_and_searched(rig):
    (folder := rig.service.folder / "handbook").mkdir()
    (folder / "leave.md").write_text("# Leave\n\nStaff get twenty days of leave.")
    await rig.reload(
        PLAIN + "knowledge = ['handbook']\n" + table("knowledge.handbook", path="handbook", index="local")
    )
    await until(lambda: rig.sql("SELECT 1 FROM knowledge_bases WHERE synced_at"))

    rig.model.on("how-many", m.Function("search_documents", {"query": "leave"}), "Twenty.")
    await rig.slack.says(await rig.slack.ask("how-many"), "Twenty.")
    assert "twenty days" in str(rig.model.asked("how-many")[-1].items)


async def test_the_console_shows_that_replicas_differ_and_its_button_reloads_all(tmp_path):
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        model, postgres = await enter(m.ModelServer()), await enter(Postgres())
        env = {"SAYSO_DATABASE_URL": await postgres.database()}
        one, two = [await enter(Service(tmp_path / name, model.url, config=PLAIN, env=env)) for name in "ab"]
        page = await enter(
            console_page(await enter(plain_browser()), one.console_url, "/admin/config", **PHONE)
        )

        async def shows(text, count=1):
            await page.reload()
            return await page.get_by_text(text).count() == count

        one.configure(PLAIN + "effort = 'low'")
        two.configure(PLAIN + "effort = 'lwo'")
        await page.get_by_role("button", name="Reload on all replicas").click()
        await until(lambda: shows("profiles.default.effort: Input should be"))
        assert not await overflows(page)
        await page.goto("/admin")
        await page.get_by_role("link", name="The replicas run different configs").click()
        await expect(page.get_by_role("alert")).to_be_visible()

        two.configure("# Mended.\n" + PLAIN + 'effort = "low"')
        await page.get_by_role("button", name="Reload on all replicas").click()
        await until(lambda: shows("different configs", 0))
        await two.stop()
        assert await shows("Fingerprint", 1)
