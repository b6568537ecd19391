"""People's logins to sites, and the links to the live views in which they are made."""

import secrets
import time
from collections.abc import Mapping

from pydantic import Field

from bot.accounts.codes import CODE_SECONDS, Codes, SignIn
from bot.accounts.vault import Vault
from bot.chain.items import digest
from bot.config import Site
from bot.tools.scope import Scope
from bot.values import Value

VIEW = "/sign-in/{token}"
LINK_SECONDS = 15 * 60


class KeptLogin(Value):
    id: str
    state: str = Field(repr=False)


class ViewLink(Value):
    sign_in: SignIn
    timezone: str
    until: float
    holder: str = ""
    """The digest of the cookie of the one browser that may use it."""
    host: str = ""
    """The sandbox that has its view."""
    code: str = Field("", repr=False)
    """Set once it is finished."""


class SiteLogins:
    def __init__(self, sites: Mapping[str, Site], vault: Vault, public_url: str) -> None:
        self._sites, self._vault, self.public_url = sites, vault, public_url.rstrip("/")

    def _key(self, kind: str, site: str, whose: str) -> str:
        """A login is not offered to a site that the config has since pointed elsewhere."""
        rules = self._sites[site]
        return f"{kind}/{digest(f'{whose} {site} {rules.origins[0]} {rules.account}')}"

    async def get(self, site: str, person_id: str) -> KeptLogin | None:
        stored = await self._vault.get(self._key("login", site, person_id))
        return KeptLogin.model_validate_json(stored) if stored else None

    async def put(self, site: str, person_id: str, login: KeptLogin | None) -> None:
        await self._vault.put(
            self._key("login", site, person_id), login.model_dump_json() if login else None, person_id
        )

    async def renew(self, site: str, person_id: str, login_id: str, state: str) -> None:
        """Keeps a login's newer state, unless the person has since disconnected or signed in anew."""
        key = self._key("login", site, person_id)
        if (stored := await self._vault.get(key)) and KeptLogin.model_validate_json(stored).id == login_id:
            await self._vault.swap(
                key, stored, KeptLogin(id=login_id, state=state).model_dump_json(), person_id
            )

    async def link(self, site: str, scope: Scope) -> str:
        """Starts a sign-in, and returns the address that the person is to open."""
        sign_in = SignIn(server=site, person=scope.person, thread=scope.thread, locale=scope.words.locale)
        link = ViewLink(sign_in=sign_in, timezone=scope.timezone, until=time.time() + LINK_SECONDS)
        token = secrets.token_hex(20)
        await self._vault.put(f"view/{digest(token)}", link.model_dump_json(), scope.person.id, LINK_SECONDS)
        return self.public_url + VIEW.format(token=token)

    async def find(self, token: str) -> ViewLink | None:
        stored = await self._vault.get(f"view/{digest(token)}")
        link = ViewLink.model_validate_json(stored) if stored else None
        return link if link and link.sign_in.server in self._sites else None

    async def _change(self, token: str, link: ViewLink, **changes: str) -> bool:
        old, new = link.model_dump_json(), link.model_copy(update=changes).model_dump_json()
        seconds = max(link.until - time.time(), 1)
        return await self._vault.swap(f"view/{digest(token)}", old, new, link.sign_in.person.id, seconds)

    async def claim(self, token: str, link: ViewLink) -> str | None:
        """Gives the link to one browser, so that no other can watch. Returns its cookie, if it is the first."""
        cookie = secrets.token_urlsafe(32)
        return cookie if not link.holder and await self._change(token, link, holder=digest(cookie)) else None

    async def note_host(self, token: str, link: ViewLink, host: str) -> None:
        await self._change(token, link, host=host)

    async def finish(self, token: str, link: ViewLink, state: str) -> str:
        """Sets a login aside, and returns its code."""
        sign_in = link.sign_in
        await self._vault.put(
            self._key("aside", sign_in.server, sign_in.aside), state, sign_in.person.id, CODE_SECONDS
        )
        code = await Codes(self._vault).issue(sign_in)
        await self._change(token, link, code=code)
        return code

    async def aside(self, sign_in: SignIn) -> str | None:
        return await self._vault.get(self._key("aside", sign_in.server, sign_in.aside))

    async def drop_aside(self, sign_in: SignIn) -> None:
        await self._vault.put(self._key("aside", sign_in.server, sign_in.aside), None)
