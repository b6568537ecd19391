"""Signs a site's service account in, and notices when it is signed out."""

import asyncio
import os
import re
from urllib.parse import urlsplit

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page

from sandbox.driver import Driver
from sandbox.journal import Failure, Journal
from sandbox.masking import Masker
from sandbox.request import origin_or_none
from sandbox.tasks import attempt
from sandbox.wire import Login, Visit

STEP_SECONDS = 15
_SIGN_IN_PATH = re.compile(r"/(log|sign)[-_]?[io]n(\.\w+)?/?$", re.IGNORECASE)
_PASSWORD = "input[type=password]"


class SiteAccount:
    def __init__(self, visit: Visit, saved: bool, driver: Driver, journal: Journal, masker: Masker) -> None:
        self._site = visit.site
        self._rules = visit.rules
        self._saved = saved
        self._driver = driver
        self._journal = journal
        self._masker = masker

    async def arrive(self) -> None:
        """Opens the start page, signed in."""
        login = self._rules.login
        if login and login.steps and not self._saved:
            await self._sign_in(login, self._rules.origins[0])
        else:
            await self._driver.navigate(self._rules.origins[0])
            await self.keep_signed_in(self._rules.origins[0])

    async def keep_signed_in(self, then: str) -> bool:
        """Signs in again if the site has signed us out, and then opens `then`. Returns whether it had to."""
        login = self._rules.login
        if not (login or self._saved) or self._driver.gate.waiting or not await self._is_signed_out():
            return False
        if not (login and login.steps):
            what = "has expired" if self._saved else "was never saved"
            how = f"An admin must run `sayso site login {self._site}`."
            raise Failure("login_expired", f"The login for {self._site} {what}. {how}")
        await self._sign_in(login, then)
        return True

    async def _sign_in(self, login: Login, then: str) -> None:
        secrets = {step.secret: os.environ.get(step.secret, "") for step in login.steps if step.secret}
        for name, secret in secrets.items():
            if not secret:
                raise Failure("login_failed", f"The login needs {name}, which is not set for the sandbox.")
            self._masker.learn(secret, keep=True)
        notes, opened = list(self._journal.notes), list(self._journal.opened)
        self._driver.gate.login_secrets = secrets.values()
        try:
            await self._driver.navigate(login.url)
            await self._follow_steps(login, secrets)
            # The landing page ends with the login's freedom, and Back must not lead to a filled-in password.
            tab = await self._driver.tabs.active()
            await tab.page.goto("about:blank")
        finally:
            self._driver.gate.login_secrets = None
        await tab.session.send("Page.resetNavigationHistory")
        self._journal.notes, self._journal.opened = notes, opened
        await self._driver.navigate(then)
        if not self._driver.gate.waiting and await self._is_signed_out():
            raise Failure("login_failed", f"The login ran, but {then} still asks to sign in.")

    async def _follow_steps(self, login: Login, secrets: dict[str, str]) -> None:
        for number, step in enumerate(login.steps, 1):
            page, selector = (await self._driver.tabs.active()).page, step.fill or step.click or ""
            target = page.locator(selector).locator("visible=true").first
            try:
                if step.fill:
                    value = secrets[step.secret] if step.secret else step.value or ""
                    await target.fill(value, timeout=STEP_SECONDS * 1000)
                else:
                    await self._driver.run(target.click(timeout=STEP_SECONDS * 1000, no_wait_after=True))
                    await self._driver.arrival.check()
            except Failure as failure:
                if failure.problem != "unreachable":
                    raise
                # A password may have been tried, so this must rest like any other failed login.
                raise Failure("login_failed", f"After step {number} of the login, {failure}") from None
            except BrowserError:
                # Not Playwright's message, which quotes what it was to fill in.
                why = f"Step {number} of the login could not use `{selector}` on {page.url}"
                raise Failure("login_failed", why) from None
        for _ in range(10):
            if not await self._is_signed_out():
                return
            await asyncio.sleep(0.2)
        raise Failure(
            "login_failed", "The site did not accept the login. An admin must check its steps and secrets."
        )

    async def _is_signed_out(self) -> bool:
        """Whether the site wants a sign-in. A password field alone says little: a new user's page has one too."""
        page, login = (await self._driver.tabs.active()).page, self._rules.login
        origin, path = origin_or_none(page.url), urlsplit(page.url).path
        if origin and origin not in self._rules.origins:
            return True
        if login and login.signed_out:
            return await _shows(page, login.signed_out)
        if login and path == urlsplit(login.url).path:
            first = next((step.fill for step in login.steps if step.fill), _PASSWORD)
            return await _shows(page, _PASSWORD) or await _shows(page, first)
        return bool(_SIGN_IN_PATH.search(path)) and await _shows(page, _PASSWORD)


async def _shows(page: Page, selector: str) -> bool:
    return bool(await attempt(page.locator(selector).locator("visible=true").count(), 2))
