"""Gitea through the whole service, under the rules that docs/browser.md gives for it."""

import re

import pytest

from tests.apps.office import office_with, toml
from tests.apps.sites import documented_site, gitea
from tests.fakes import model as m

ISSUES = "/sayso/printers/issues"


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    def configure(slack):
        site = documented_site("gitea", app.url) | {"approvers": [slack.person("admin")]}
        return f'profiles.default.sites = ["gitea"]\nsites.gitea = {toml(site)}\n'

    folder = tmp_path_factory.mktemp("sayso")
    async with gitea() as app, office_with(app, folder, configure, SAYSO_SANDBOX_MAX_BROWSERS="1") as office:
        yield office


def issues(office):
    return office.app.sql("SELECT name, content, is_closed FROM issue")


async def test_opening_and_closing_an_issue_take_one_card_each(office):
    twin, slack, text = office.twin, office.slack, "It **jams**:\n- on A3\n- 양면 인쇄"
    goto = await twin.goto(ISSUES)
    await twin.follow("a:has-text('New Issue')")
    await twin.fill("#issue_title", "Printer 3 jams")
    await twin.fill("textarea[name=content]", text)
    await twin.click("a:has-text('Preview')")
    await twin.page.wait_for_selector(".markup strong")
    write = m.Computer(twin.take())
    await twin.aim("button:has-text('Create Issue')")

    thread = await office.ask("Report printer 3", goto, write, m.Computer(twin.take()), "It is open.")

    card = await slack.card(thread)
    assert "Title: Printer 3 jams" in card.text
    assert f"{ISSUES}/new" in card.text
    assert issues(office) == []
    # Ben takes the only browser, so Approve has to do the steps again, in a new session.
    await slack.says(
        await office.ask("Is it up?", m.Computer([m.screenshot()]), "It is.", by="ben"), "It is."
    )
    await slack.click(card, "Approve")
    await slack.says(thread, "It is open.")
    opened = {"name": "Printer 3 jams", "content": text.replace("\n", "\r\n"), "is_closed": 0}
    assert issues(office) == [opened]
    assert f"The page is {office.app.url}{ISSUES}/1" in office.told(thread)

    goto = await twin.goto(f"{ISSUES}/1")
    await twin.aim("#status-button")
    close = m.Computer(twin.take())
    await office.ask("Close it", close, "It stays open.", thread=thread)
    card = await slack.card(thread, 2)
    assert "status: close" in card.text
    await slack.click(card, "Deny")
    await slack.says(thread, "It stays open.")
    assert issues(office) == [opened]

    await office.ask("It is mended now", goto, close, "It is closed.", thread=thread)
    await slack.click(await slack.card(thread, 3), "Approve")
    await slack.says(thread, "It is closed.")
    assert issues(office) == [opened | {"is_closed": 1}]
    assert len(office.cards(thread)) == 3


async def test_an_edits_card_leads_with_the_change(office):
    twin, slack = office.twin, office.slack
    goto = await twin.goto("/sayso/printers/settings")
    await twin.fill("#repo_name, [name=repo_name]", "copiers")
    await twin.aim("button:has-text('Update Settings')")

    thread = await office.ask("Rename it", goto, m.Computer(twin.take()), "It keeps its name.")

    card = await slack.card(thread)
    first, folded = card.text.split("Also sent, as the page had it")
    assert re.search(r"/settings\n[\w ]+: printers → copiers\n", first)
    assert ("I pressed “Update Settings”." in first, first.count("→")) == (True, 1)
    assert "action: update" in folded
    await slack.click(card, "Deny")
    await slack.says(thread, "It keeps its name.")
