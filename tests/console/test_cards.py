"""What a person reads on and around a card, in Chromium, with the real service and the real sandbox."""

import re
import secrets

import pytest
from playwright.async_api import expect

from tests.console.browser import console_page, say
from tests.contract.site import leave_site, send_note
from tests.fakes import model as m
from tests.harness.service import Service


@pytest.fixture(scope="module")
async def model():
    async with m.ModelServer() as server:
        yield server
    assert not server.violations


@pytest.fixture(scope="module")
async def service(tmp_path_factory, model):
    async with leave_site(
        '<label style="position: fixed; top: 140px"><input type="checkbox" name="h">Half day</label>'
    ) as site:
        config = 'messages_per_minute = 1000\n[profiles.default]\nsites = ["hr"]\n' + site.config(
            ["console:admin"]
        )
        async with Service(tmp_path_factory.mktemp("cards"), model.url, config=config) as service:
            yield service


@pytest.fixture
def ask(model):
    async def ask(page, *then):
        model.on(topic := f"t{secrets.token_hex(4)}", send_note("Monday"), *then)
        await say(page, f"File it {topic}")
        await expect(page.locator("#chat")).to_have_attribute("data-state", "waiting")
        return topic

    return ask


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_the_bot_speaks_the_browsers_language_and_tells_its_time(service, browser, ask):
    async with console_page(browser, service.console_url, locale="ko-KR", timezone_id="Asia/Seoul") as page:
        await ask(page, "Done.")
        await expect(page.locator(".card .note")).to_contain_text(
            re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d Asia/Seoul")
        )
        await expect(page.locator(".status").first).to_contain_text(re.compile("[가-힣]"))
        await button(page, "승인").click()
        await expect(page.get_by_text("Done.")).to_be_visible()
        await say(page, "도움말")
        await expect(page.locator(".reply").last).to_contain_text("명령")


@pytest.mark.parametrize("how", ["Withdraw", "stop"])
async def test_a_withdrawn_card_leaves_no_thread_waiting(service, browser, ask, how):
    async with console_page(browser, service.console_url) as page:
        await ask(page)

        await (say(page, how) if how == "stop" else button(page, how).click())

        await expect(page.locator(".card .note")).to_contain_text("Withdrawn")
        await expect(page.locator("#chat")).to_have_attribute("data-state", "idle")
        await page.reload()
        await expect(page.locator("#threads [aria-current] .dot")).to_have_count(0)


async def test_a_blocked_request_says_so_in_the_thread_and_the_record(service, browser, ask):
    async with console_page(browser, service.console_url) as page:
        topic = await ask(page, "Not filed.", send_note("again"), "It did not go.")
        await button(page, "Deny and stop asking").click()
        await expect(page.get_by_text("Not filed.")).to_be_visible()

        await say(page, f"Once more {topic}")

        await expect(page.locator(".reply").last).to_contain_text("It did not go.")
        await expect(page.locator(".reply").last.locator("code", has_text="new")).to_be_visible()
        await page.get_by_role("link", name="Approvals").click()
        await expect(page.locator(".approval", has_text=topic)).to_contain_text(
            "also blocked requests like it"
        )
        await expect(page.locator(".approval", has_text=topic).locator(".badge")).to_have_text(
            "Denied and blocked"
        )


async def test_a_reason_is_counted_shown_whole_and_kept_only_with_a_denial(service, browser, ask):
    reason = "안 됩니다 " * 82 + "the end."
    async with console_page(browser, service.console_url) as page:
        topic = await ask(page, "Not filed.")
        box = page.locator(".card input")
        await box.fill(reason + "!")
        await expect(page.locator(".counter.over")).to_have_text("501 / 500")
        await button(page, "Deny").click()
        await expect(page.get_by_role("alert")).to_contain_text("more than 500 characters")
        await box.fill(reason)
        await expect(page.locator(".counter:not(.over)")).to_have_text("500 / 500")
        await button(page, "Deny").click()
        await expect(page.locator(".reply").last).to_contain_text(reason)
        await page.get_by_role("link", name="Approvals").click()
        await expect(page.locator(".approval", has_text=topic)).to_contain_text(reason)

        await page.goto("/")
        await ask(page, "Filed now.")
        await box.fill("Second thoughts")
        await button(page, "Approve").click()
        await expect(page.get_by_text("Filed now.")).to_be_visible()
        await expect(page.get_by_role("log")).not_to_contain_text("Second thoughts")


async def test_pending_leads_to_the_card_and_the_record_shows_an_unticked_box(service, browser, ask):
    async with console_page(browser, service.console_url) as page:
        topic = await ask(page)
        await page.goto("/")
        await say(page, "pending")

        async with page.expect_popup() as opened:
            await page.locator(".reply li", has_text=topic).get_by_role("link").click()

        await expect((await opened.value).locator(".card:target")).to_contain_text(topic)
        await page.goto("/admin/turns")
        await page.locator(".question").first.click()
        # Erasing the card's thread would not reach a copy of its request here.
        await expect(page.locator("#answer")).to_have_text(re.compile(r"Open approvals \(\d\): …"))
        await page.goto("/admin/approvals")
        await expect(page.locator(".approval", has_text=topic)).to_contain_text(
            re.compile(r"Half day\s*\(not selected")
        )
