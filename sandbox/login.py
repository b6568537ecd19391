"""Signs a site's account in, and notices when it is signed out."""

import asyncio
import base64
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page

from sandbox.driver import Driver
from sandbox.journal import Failure, Journal
from sandbox.masking import Masker
from sandbox.request import origin_or_none
from sandbox.saved_logins import HttpLogin, SavedLogin, load_login
from sandbox.tasks import attempt
from sandbox.wire import Login, OwnLogin, SiteRules, Visit

STEP_SECONDS = 15
_SIGN_IN_PATH = re.compile(r"/(log|sign)[-_]?[io]n(\.\w+)?/?$", re.IGNORECASE)
PASSWORD = "input[type=password]"
_OWN_EXPIRED = "The person's own login has expired."


def login_for(visit: Visit, home: Path) -> SavedLogin | None:
    """What a browser starts with. Where people have their own accounts it is never a shared login."""
    if visit.rules.account == "shared":
        return load_login(home, visit.site)
    if visit.own is None:
        raise Failure("login_expired", _OWN_EXPIRED)
    return SavedLogin.model_validate_json(visit.own.state)


class SiteAccount:
    def __init__(
        self, visit: Visit, saved: SavedLogin | None, driver: Driver, journal: Journal, masker: Masker
    ) -> None:
        self._site = visit.site
        self._rules = visit.rules
        self._own = visit.own
        self._saved = saved
        self._driver = driver
        self._journal = journal
        self._masker = masker

    async def arrive(self) -> None:
        """Opens the start page, signed in."""
        login, start, basic = self._rules.login, self._rules.origins[0], self._driver.gate.basic
        basic.login = self._basic_login()
        try:
            if login and login.steps and not self._saved:
                await self._sign_in(login, start)
            else:
                await self._driver.navigate(start)
                await self.keep_signed_in(start)
        except Failure as failure:
            if not (failure.cause == "http_auth" and basic.wanted_by and (basic.login or self._own)):
                raise
            if self._rules.basic_auth:
                raise Failure(
                    "login_failed", "The site did not accept basic_auth. An admin must check it."
                ) from None
            raise self._expired() from None

    def _basic_login(self) -> HttpLogin | None:
        login = self._saved.basic if self._saved else None
        if given := self._rules.basic_auth:
            login = HttpLogin(
                origin=self._rules.origins[0], user=given.user, password=self._secret(given.secret)
            )
        if login:
            self._masker.learn(login.password, keep=True)
            self._masker.learn(
                base64.b64encode(f"{login.user}:{login.password}".encode()).decode(), keep=True
            )
        return login

    def _secret(self, name: str) -> str:
        if not (secret := os.environ.get(name, "")):
            raise Failure("login_failed", f"The login needs {name}, which is not set for the sandbox.")
        self._masker.learn(secret, keep=True)
        return secret

    def _expired(self) -> Failure:
        what = "has expired" if self._saved else "was never saved"
        how = f"An admin must run `sayso site login {self._site}`."
        return Failure(
            "login_expired", _OWN_EXPIRED if self._own else f"The login for {self._site} {what}. {how}"
        )

    async def renewed(self) -> OwnLogin | None:
        """A person's login, if its cookies have changed. Many sites replace them, and end the old ones."""
        if not (self._own and self._saved and (cookies := await self._driver.cookies())):
            return None
        if cookies == self._saved.cookies:
            return None
        self._saved = self._saved.model_copy(update={"cookies": cookies})
        return OwnLogin(id=self._own.id, state=self._saved.model_dump_json())

    async def keep_signed_in(self, then: str) -> bool:
        """Signs in again if the site has signed us out, and then opens `then`. Returns whether it had to."""
        login = self._rules.login
        if not (login or self._saved) or self._driver.gate.waiting or not await self._is_signed_out():
            return False
        if not (login and login.steps):
            raise self._expired()
        await self._sign_in(login, then)
        return True

    async def _sign_in(self, login: Login, then: str) -> None:
        secrets = {step.secret: self._secret(step.secret) for step in login.steps if step.secret}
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
        return await is_signed_out((await self._driver.tabs.active()).page, self._rules)


async def is_signed_out(page: Page, rules: SiteRules) -> bool:
    """Whether the site wants a sign-in. A password field alone says little: a new user's page has one too."""
    login, origin, path = rules.login, origin_or_none(page.url), urlsplit(page.url).path
    if origin and origin not in rules.origins:
        return True
    if login and login.signed_out:
        return await shows(page, login.signed_out)
    if login and path == urlsplit(login.url).path:
        first = next((step.fill for step in login.steps if step.fill), PASSWORD)
        return await shows(page, PASSWORD) or await shows(page, first)
    return bool(_SIGN_IN_PATH.search(path)) and await shows(page, PASSWORD)


async def shows(page: Page, selector: str) -> bool:
    return bool(await attempt(page.locator(selector).locator("visible=true").count(), 2))
