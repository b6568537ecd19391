"""The page in Chromium, through the running service."""

import re

import pytest
from playwright.async_api import expect

from tests.console.browser import PHONE, console_page, overflows, say
from tests.contract.site import leave_site, send_note
from tests.fakes import model as m
from tests.harness.service import Service


@pytest.fixture(scope="module")
async def model():
    async with m.ModelServer() as model:
        yield model
    assert model.violations == []


@pytest.fixture(scope="module")
async def site():
    async with leave_site() as site:
        yield site


@pytest.fixture(scope="module")
async def service(tmp_path_factory, model, site):
    config = '[profiles.default]\nsites = ["hr"]\n' + site.config(["console:admin"])
    async with Service(tmp_path_factory.mktemp("page"), model.url, config=config) as service:
        yield service


async def test_an_answer_streams_with_its_status_sources_and_feedback(service, model, browser):
    pause = m.Wait()
    cited = m.Say("**80%**를 받습니다.", cite=[m.UrlCitation("https://example.com/pay", "Sick pay")])
    model.on("sick pay", [m.WebSearch("statutory sick pay"), m.Say("In short: ", more=True), pause, cited])
    clipboard = ["clipboard-read", "clipboard-write"]
    async with console_page(browser, service.console_url, permissions=clipboard) as page:
        await say(page, "What about sick pay?")

        await expect(page.locator(".prose")).to_have_text("In short:")
        await expect(page.locator(".status")).to_contain_text("statutory sick pay")
        await page.reload()
        await expect(page.locator(".prose")).to_have_text("In short:")
        pause.release()

        await expect(page.locator(".prose strong")).to_have_text(re.compile("80%"))
        await expect(page.locator(".prose sup")).to_have_attribute("title", "Sick pay")
        await expect(page.locator(".source")).to_have_attribute("href", "https://example.com/pay")
        await page.get_by_label("Good answer").press("Enter")
        await expect(page.get_by_label("Good answer")).to_have_attribute("aria-pressed", "true")
        await expect(page.get_by_label("Good answer")).to_be_focused()
        await page.get_by_label("Copy the answer").click()
        await expect(page.locator(".copied")).to_be_visible()
        assert (await page.evaluate("navigator.clipboard.readText()")).startswith("In short: **")


async def test_stop_shows_only_while_a_turn_runs_and_ends_it(service, model, browser):
    model.on("a story", [m.Say("Once upon a time ", more=True), m.Wait(), "the end."])
    async with console_page(browser, service.console_url) as page:
        stop = page.get_by_role("button", name="Stop")
        await expect(stop).to_be_hidden()
        await say(page, "Tell me a story")
        await expect(page.get_by_text("Once upon a time")).to_be_visible()

        await stop.click()

        await expect(stop).to_be_hidden()
        await expect(page.get_by_role("log")).to_contain_text(re.compile("stopped", re.IGNORECASE))
        await expect(page.get_by_label("Message Sayso")).to_be_focused()


async def test_a_write_is_approved_on_a_phone(service, model, site, browser):
    model.on("my leave", send_note("Family trip"), "It is filed.")
    async with console_page(browser, service.console_url, **PHONE) as page:
        await say(page, "File my leave")

        card = page.locator(".card")
        await expect(card).to_contain_text("Family trip")
        await expect(card).to_contain_text("you decide as the admin")
        await expect(page.locator(".card + .file img")).not_to_have_js_property("naturalWidth", 0)
        assert not await overflows(page)
        assert site.notes == []

        await card.get_by_role("button", name="Approve").tap()

        await expect(page.get_by_text("It is filed.")).to_be_in_viewport()
        await expect(card.get_by_role("button")).to_have_count(0)
        assert site.notes == ["Family trip"]


async def test_threads_and_an_open_page_outlive_a_restart(service, model, browser):
    model.on("lunch", "At noon.", "In the canteen.")
    async with console_page(browser, service.console_url) as page:
        await say(page, "When is lunch?")
        await expect(page.get_by_label("Good answer")).to_be_visible()

        await service.stop()
        await expect(page.get_by_text("The connection is lost")).to_be_visible()
        await service.start()
        await say(page, "And where?")

        await expect(page.get_by_text("In the canteen.")).to_be_visible()
        await expect(page.get_by_text("The connection is lost")).to_be_hidden()
        await page.get_by_role("link", name="New thread").click()
        await expect(page.locator(".entry")).to_have_count(0)
        await page.get_by_role("link", name="When is lunch?").click()
        await expect(page.locator(".entry")).to_contain_text(
            ["When is lunch?", "At noon.", "And where?", "In the canteen."]
        )
