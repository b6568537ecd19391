"""The admin pages of a running service, in Chromium."""

import re

import aiohttp
import pytest
from playwright.async_api import expect

from tests.admin.conftest import SIGNED_IN, idle, rows
from tests.console.browser import PHONE, console_page, overflows
from tests.contract.site import send_note
from tests.fakes import model as m
from tests.harness.waiting import until

MARKUP = '<img src=x onerror="alert(1)"></title><script>alert(1)</script>'
WITH_BUTTONS = ("/admin/automations", "/admin/missing")
LISTS = [
    "/admin",
    "/admin/turns",
    "/admin/approvals",
    "/admin/automations",
    "/admin/knowledge",
    "/admin/missing",
]


@pytest.fixture(scope="module")
async def busy_turn(running):
    """The page of a turn that searched, failed once, used the browser and had its write denied."""
    slack, model = running.slack, running.model
    searches = [m.FileSearch("leave policy"), m.WebSearch(MARKUP), m.Say(f"Let me **file** it. {MARKUP}")]
    model.on("busy-turn", m.HttpError(500), [*searches, send_note(MARKUP + "x" * 200)], "Left unfiled.")
    thread = await slack.ask(f"busy-turn {MARKUP} {'y' * 300}", channel="pages")
    await slack.click(await slack.card(thread), "Deny", reason=MARKUP)
    await slack.says(thread, "Left unfiled.")
    model.on("bad-alert", m.HttpError.quota())
    await running.alert({"title": f"bad-alert {MARKUP}"})
    await until(lambda: model.asked("bad-alert"))
    await idle(running.database)
    ((number,),) = await rows(
        running.database, "SELECT min(id) FROM turns WHERE thread_id = :id", id=thread.id
    )
    return f"/admin/turns/{number}"


async def test_an_admin_finds_a_turn_and_follows_its_timeline(running, browser, busy_turn):
    async with console_page(browser, running.service.console_url) as page:
        await page.get_by_role("link", name="Overview").click()
        await expect(page.locator("#turns svg rect.accent").first).to_be_visible()
        await page.get_by_role("link", name="Turns").click()
        await page.get_by_role("searchbox").fill("BUSY-TURN")
        await page.keyboard.press("Enter")
        await expect(page.locator("tbody tr")).to_have_count(1)
        await page.locator(".question").click()

        await expect(page).to_have_url(re.compile(f"{busy_turn}$"))
        await expect(page.locator(".timeline h3")).to_contain_text(
            ["Error", "Document search", "Web search", "Response", "Browser"]
        )
        for part in ("#question", "#answer", ".timeline", ".pairs"):
            await expect(page.locator(part)).to_contain_text(MARKUP)
        await expect(page.locator(".approval")).to_contain_text("Denied")
        await page.locator(".shot img").scroll_into_view_if_needed()
        await expect(page.locator(".shot img")).to_have_js_property("naturalWidth", 1440)

        await page.get_by_role("link", name="Automations").click()
        await expect(page.locator(".item", has_text="digest")).to_contain_text(
            re.compile(r"\d{4}-01-01 09:00")
        )
        await page.locator(".item", has_text="/hooks/alerts").get_by_role("link").click()
        await expect(page.locator(".alert")).to_contain_text("out of credit")

        await page.get_by_role("link", name="Knowledge").click()
        await expect(page.locator(".item", has_text="runbooks")).to_contain_text("Not synced")


async def test_every_page_fits_a_phone_and_shows_markup_as_text(running, browser, busy_turn):
    options = PHONE | {"color_scheme": "dark", "locale": "ko"}
    async with console_page(browser, running.service.console_url, "/admin", **options) as page:
        await expect(page.get_by_role("heading", level=1)).to_have_text("개요")
        for path in (*LISTS, busy_turn, f"/admin/turns?q={MARKUP}"):
            assert (await page.goto(path)).ok
            await page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert not await overflows(page), path
            assert await page.locator("script, img[onerror]").count() == 0, path


async def test_the_guards_stand_before_every_page_and_screenshot(running, busy_turn):
    screenshot = re.search(r"/admin/screenshots/\d+", (await running.get(busy_turn))[1])[0]
    for path in (*LISTS, busy_turn, screenshot):
        assert (await running.get(path))[0] == 200
        assert (await running.get(path, {}))[0] == 401
        assert (await running.get(path, {"Authorization": "Bearer wrong"}))[0] == 401
        assert (await running.get(path, SIGNED_IN | {"Host": "elsewhere.example"}))[0] == 421
        async with aiohttp.request("POST", running.service.console_url + path, headers=SIGNED_IN) as response:
            assert response.status == (400 if path in WITH_BUTTONS else 405), path
