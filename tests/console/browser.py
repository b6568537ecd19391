"""Real Chromium for the console's pages."""

from contextlib import asynccontextmanager

from playwright.async_api import expect

from tests.harness.service import CONSOLE_TOKEN

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 720}, "is_mobile": True, "has_touch": True}


expect.set_options(timeout=30_000)


@asynccontextmanager
async def console_page(browser, url, path="/", *, signed_in=True, **options):
    """A page in a fresh profile. `options` are Playwright's, such as `color_scheme="dark"` or `**PHONE`.

    It fails on a script error, a breach of the content security policy, or a request to anywhere else.
    """
    faults = []

    def see_log(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def see_request(request):
        if not request.url.startswith(f"{url}/"):
            faults.append(f"fetched {request.url}")

    async with await browser.new_context(base_url=url, **(DESKTOP | options)) as context:
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", see_log)
        page.on("request", see_request)
        if signed_in:
            await context.request.post("/sign-in", form={"token": CONSOLE_TOKEN}, max_redirects=0)
        await page.goto(path)
        yield page
    assert not faults


async def say(page, text):
    await page.locator("#text").fill(text)
    await page.keyboard.press("Enter")
    await expect(page.locator("#text")).to_have_value("")


async def overflows(page):
    """Whether the page scrolls sideways, or a part of it that is meant to scroll only down."""
    return await page.evaluate(
        "[...document.querySelectorAll('html, main, #scroller')].some(e => e.scrollWidth > e.clientWidth)"
    )
