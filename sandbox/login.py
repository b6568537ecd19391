"""Signs a site's service account in, and notices when it is signed out."""

import os
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page

from sandbox.journal import Failure
from sandbox.request import origin_or_none
from sandbox.tasks import attempt
from sandbox.wire import Login, LoginStep, SiteRules

STEP_SECONDS = 15
_LOGIN_PATH = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n", re.IGNORECASE)


def value_of(step: LoginStep) -> str:
    if step.secret and not os.environ.get(step.secret):
        raise Failure("login_failed", f"The login needs {step.secret}, which is not set for the sandbox.")
    return os.environ[step.secret] if step.secret else step.value or ""


async def run_steps(login: Login, page: Page, settle: Callable[[], Awaitable[object]]) -> None:
    for number, step in enumerate(login.steps, 1):
        target = page.locator(step.fill or step.click or "").locator("visible=true").first
        try:
            if step.fill:
                await target.fill(value_of(step), timeout=STEP_SECONDS * 1000)
            else:
                await target.click(timeout=STEP_SECONDS * 1000, no_wait_after=True)
                await settle()
        except BrowserError:
            # Playwright's message quotes what it was asked to fill in.
            why = f"Step {number} of the login found no {step.fill or step.click} to use on {page.url}"
            raise Failure("login_failed", why) from None


async def is_signed_out(rules: SiteRules, page: Page) -> bool:
    """A password field alone says little: an admin page for a new user has one too."""
    login, path = rules.login, urlsplit(page.url).path
    if login and origin_or_none(page.url) in set(login.origins) - set(rules.origins):
        return True
    if login and login.signed_out:
        return await _shows(page, login.signed_out)
    if login and path == urlsplit(login.url).path:
        first = next((step.fill for step in login.steps if step.fill), None)
        return await _shows(page, "input[type=password]") or bool(first and await _shows(page, first))
    return bool(_LOGIN_PATH.search(path)) and await _shows(page, "input[type=password]")


async def _shows(page: Page, selector: str) -> bool:
    return bool(await attempt(page.locator(selector).locator("visible=true").count(), 2))
