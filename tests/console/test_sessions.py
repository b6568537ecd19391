"""Signing out ends a session on the server: in every window, on every replica, and after a restart."""

import asyncio

import aiohttp
from playwright.async_api import expect

from tests.console.browser import console_page
from tests.console.local import BEARER, local_console
from tests.console.test_guards import ENTRY, THREAD, sign_in
from tests.harness.service import CONSOLE_TOKEN


def cookie_of(console):
    return {"Cookie": "; ".join(f"{each.key}={each.value}" for each in console.http.session.cookie_jar)}


async def test_the_old_cookie_opens_nothing_on_any_replica_or_after_a_restart(console, tmp_path):
    csrf = {"X-CSRF-Token": await sign_in(console.http)}
    old = cookie_of(console) | csrf
    async with local_console(tmp_path) as replica, aiohttp.ClientSession(headers=old) as copy:
        await sign_in(replica.http)
        assert (await copy.get(f"{replica.console_url}/")).status == 200
        streams = [await copy.get(f"{replica.console_url}{at}/events") for at in ("/threads", THREAD)]

        await console.http.post("/sign-out", headers=csrf)
        await replica.http.put(ENTRY, data={"text": "Said afterwards"}, headers=BEARER)

        async with asyncio.timeout(20):
            assert ["afterwards" in await stream.text() for stream in streams] == [False, False]
        async with local_console(tmp_path) as restarted:
            for url in (console.console_url, replica.console_url, restarted.console_url):
                assert (await copy.get(url + THREAD)).status == 401
                assert (await copy.put(url + ENTRY, data={"text": "Hi"})).status == 401
        assert (await replica.http.get(THREAD)).status == 200, "another browser stays signed in"


async def test_the_database_holds_nothing_that_opens_a_session(console, tmp_path):
    await sign_in(console.http)
    [cookie] = console.http.session.cookie_jar
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("sayso.db*"))
    assert b"session:" in stored
    assert cookie.value.encode() not in stored


async def test_signing_out_in_one_window_empties_the_other(console, browser):
    await console.http.put(ENTRY, data={"text": "My salary"}, headers=BEARER)
    async with console_page(browser, console.console_url) as page:
        other = await page.context.new_page()
        await other.goto(THREAD)
        await expect(other.locator(".message")).to_have_text("My salary")

        await page.get_by_role("button", name="Sign out").click()

        await expect(other.get_by_label("Token")).to_be_visible()
        await expect(other.get_by_text("My salary")).to_have_count(0)


async def test_the_addresses_of_signing_in_and_out_can_be_opened(console, browser):
    async with console_page(browser, console.console_url, "/sign-in", signed_in=False) as page:
        await page.get_by_label("Token").fill(CONSOLE_TOKEN)
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Message Sayso")).to_be_visible()
        await page.goto("/sign-in")
        await expect(page.get_by_label("Message Sayso")).to_be_visible()
        await page.goto("/sign-out")
        await page.get_by_role("link", name="Back to the chat").click()
        await expect(page.get_by_label("Message Sayso")).to_be_visible()
