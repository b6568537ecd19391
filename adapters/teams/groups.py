"""Asks Microsoft Graph who is in an Entra group. Nothing in an id tells a group from a person."""

import asyncio
import re
import time
from collections.abc import Sequence

import aiohttp
import jwt
from cachetools import TTLCache
from yarl import URL

from adapters.base import Check, cause
from adapters.lookup import MAX_ENTRIES, Lookup
from adapters.teams.activity import text_at
from adapters.teams.connector import DEFAULT_RETRY_AFTER, Json
from adapters.teams.references import our_id, teams_id
from adapters.teams.settings import TeamsSettings
from adapters.teams.token import CERTIFICATE_REMEDY, SECRET_REMEDY, Token
from bot.platform import Unavailable
from bot.values import platform_of

MEMBERS_SECONDS = 30
LOOKUPS_PER_MINUTE = 600
NO_GROUP_SECONDS = 600
# A click waits for this before it is answered.
WAIT_SECONDS = 3
PAGE_SIZE = 999
RIGHT = "the application permission GroupMember.Read.All of Microsoft Graph, with an admin's consent"
_OBJECT_ID = re.compile(r"teams:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class _NoRight(Exception):
    pass


class Groups:
    """Expands groups. An id that is no group, or that the app may not look up, stands for a person."""

    def __init__(self, settings: TeamsSettings, http: aiohttp.ClientSession) -> None:
        self._settings, self._http = settings, http
        self._token = Token(settings, http, settings.graph_url)
        self._members = Lookup(self._fetch, seconds=MEMBERS_SECONDS, stale=False)
        self._no_group: TTLCache[str, bool] = TTLCache(MAX_ENTRIES, NO_GROUP_SECONDS)
        self._throttled_until = 0.0

    async def people(self, ids: Sequence[str]) -> list[str]:
        """Expands the groups, in the order of `ids`. Raises `Unavailable` while Graph does not say."""
        found = await asyncio.gather(*(self._expand(each) for each in ids if platform_of(each) == "teams"))
        return [*dict.fromkeys(person for people in found for person in people)]

    def doubt(self, before: float) -> None:
        self._members.doubt(before, LOOKUPS_PER_MINUTE)

    async def _expand(self, named: str) -> Sequence[str]:
        if self._settings.allow_anonymous or named in self._no_group or not _OBJECT_ID.fullmatch(named):
            return [named]
        if (people := await self._members.get(named, WAIT_SECONDS)) is None:
            raise Unavailable("group_unknown")
        return people

    async def _fetch(self, named: str) -> Sequence[str]:
        # No cast to users: that is answered from an index that lags behind a removal.
        root = f"{self._settings.graph_url}/v1.0/"
        url, people = f"{root}groups/{teams_id(named)}/transitiveMembers?$select=id&$top={PAGE_SIZE}", []
        while url.startswith(root):
            try:
                page = await self._get(url)
            except _NoRight:
                return [named]
            if page is None:
                self._no_group[named] = True
                return [named]
            users = (each for each in page["value"] if each["@odata.type"] == "#microsoft.graph.user")
            people += [our_id(each["id"].lower()) for each in users]
            if not (url := text_at(page, "@odata.nextLink")):
                return people
        raise Unavailable("next_page_elsewhere")

    async def _get(self, url: str) -> Json | None:
        """Fetches one page, or None if there is no such group."""
        if time.monotonic() < self._throttled_until:
            raise Unavailable("throttled")
        token = await self._entitled_token()
        async with (
            asyncio.timeout(self._settings.timeout_seconds),
            self._http.get(
                URL(url, encoded=True), headers={"Authorization": f"Bearer {token}"}, allow_redirects=False
            ) as response,
        ):
            if response.status == 200:
                return dict(await response.json())
            # A proxy's 403 or 404 says nothing of the group.
            code = text_at(await response.json(), "error", "code") if response.status in (403, 404) else ""
        if code == "Request_ResourceNotFound":
            return None
        if code == "Authorization_RequestDenied":
            raise _NoRight
        if response.status == 401:
            self._token.discard(token)
        if (wait := response.headers.get("Retry-After", "")).isdecimal() or response.status == 429:
            self._throttled_until = time.monotonic() + (
                int(wait) if wait.isdecimal() else DEFAULT_RETRY_AFTER
            )
        raise Unavailable(code or f"http_{response.status}")

    async def _entitled_token(self) -> str:
        """Returns the token, unless it shows that the app has no right: its network then need not reach Graph."""
        await self._token.keep_fresh()
        if self._token.remedy not in (None, SECRET_REMEDY, CERTIFICATE_REMEDY):
            raise _NoRight
        token = await self._token.get()
        try:
            if not jwt.decode(token, options={"verify_signature": False}).get("roles"):
                raise _NoRight
        except jwt.DecodeError:
            pass  # Microsoft does not promise that it can be read. Graph then says.
        return token

    async def check(self) -> Check:
        title, url = "Teams groups", self._settings.graph_url
        try:
            await self._get(f"{url}/v1.0/groups?$select=id&$top=1")
        except _NoRight:
            return Check(title, True, f"not expanded; that needs {RIGHT}")
        except (Unavailable, aiohttp.ClientError, TimeoutError, ValueError) as error:
            remedy = f"Mend the credentials first, and let this machine reach {url}."
            return Check(title, False, f"could not be looked up ({cause(error)})", remedy)
        return Check(title, True, "Entra groups are expanded")
