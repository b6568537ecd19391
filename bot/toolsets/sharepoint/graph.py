"""Searches and downloads through Microsoft Graph, with one person's token."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import unquote

import aiohttp
import regex
from mcp.client.oauth import UserAuth
from pydantic import AliasPath, BaseModel, Field, ValidationError
from yarl import URL

from bot.config import Knowledge
from bot.markup.text import well_formed_json
from bot.platform import PlatformError, TooLong

PAGE_SIZE = 10
PATIENCE_SECONDS = 20
"""The longest that one request waits out Graph's throttling."""
_TRIES = 4
_MOST_WORDS = 20
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)
_ITEM_ID = regex.compile(r"([\w!-]{1,200})/([\w!-]{1,200})", regex.ASCII)

Shape = TypeVar("Shape", bound=BaseModel)


class GraphError(PlatformError):
    """Graph gave no usable answer. The text is a code, and never an address: a download's is a credential."""


class DriveItem(BaseModel):
    id: str = ""
    drive: str = Field("", validation_alias=AliasPath("parentReference", "driveId"))
    name: str = ""
    size: int | None = None
    changed: str = Field("", validation_alias="lastModifiedDateTime")
    url: str = Field("", validation_alias="webUrl")
    path: str = Field("", validation_alias="webDavUrl")
    """Where it lies. Outside a search, an Office file's `url` is that of its viewer."""


class Hit(BaseModel):
    summary: str = ""
    resource: DriveItem


class HitPage(BaseModel):
    hits: list[Hit] = []
    more: bool = Field(validation_alias="moreResultsAvailable")


class _SearchAnswer(BaseModel):
    page: HitPage = Field(validation_alias=AliasPath("value", 0, "hitsContainers", 0))


def keywords(query: str) -> str:
    """Leaves only words, in lower case, so that nothing in a query is an operator or a filter of KQL."""
    return " ".join(word[:50] for word in regex.findall(r"\w+", query.lower())[:_MOST_WORDS])


class Graph:
    """Its methods raise `GraphError`, and `OAuthError` where there is no token."""

    def __init__(
        self, http: aiohttp.ClientSession, base: Knowledge, auth: UserAuth, pauses: dict[str, float]
    ) -> None:
        """`pauses` holds, by person, until when Graph has asked to be left alone."""
        self._http, self._auth, self._pauses = http, auth, pauses
        self._root = f"{base.graph_url}/v1.0"
        self._folder = f"{unquote(str(base.sharepoint)).rstrip('/')}/"

    def _holds(self, item: DriveItem) -> bool:
        """Whether it lies in the base. The token reaches further: all that its owner can open."""
        return unquote(item.path or item.url).lower().startswith(self._folder.lower())

    async def search(self, words: str, page: int) -> HitPage:
        """Finds the files that hold all of `words`. Pages count from 1."""
        request = {
            "entityTypes": ["driveItem"],
            "query": {"queryString": f'{words} path:"{self._folder}" isDocument=true'},
            "from": (page - 1) * PAGE_SIZE,
            "size": PAGE_SIZE,
        }
        async with self._call("POST", f"{self._root}/search/query", {"requests": [request]}) as response:
            found = (await _parse(_SearchAnswer, response)).page
        return found.model_copy(update={"hits": [hit for hit in found.hits if self._holds(hit.resource)]})

    async def item(self, document: str) -> DriveItem | None:
        """Looks up `<drive>/<item>`. None if it is gone, outside the base, or not this person's to read."""
        if not (ids := _ITEM_ID.fullmatch(document)):
            return None
        url = f"{self._root}/drives/{ids[1]}/items/{ids[2]}?$select=id,name,size,webUrl,webDavUrl"
        async with self._call("GET", url) as response:
            item = None if response.status in (400, 403, 404) else await _parse(DriveItem, response)
        return item.model_copy(update={"drive": ids[1], "id": ids[2]}) if item and self._holds(item) else None

    async def download(self, item: DriveItem, max_bytes: int) -> bytes:
        """Raises `TooLong` as soon as the file passes `max_bytes`."""
        async with self._call("GET", f"{self._root}/drives/{item.drive}/items/{item.id}/content") as response:
            location = response.headers.get("Location", "")
            if response.status != 302 or not location.startswith(("https:", f"{URL(self._root).scheme}:")):
                raise GraphError(f"http_{response.status}")
        async with self._call("GET", location, signed=False) as response:
            if response.status != 200:
                raise GraphError(f"http_{response.status}")
            data = bytearray()
            async for piece in response.content.iter_any():
                data += piece
                if len(data) > max_bytes:
                    raise TooLong("file_too_large")
            return bytes(data)

    @asynccontextmanager
    async def _call(
        self, method: str, url: str, body: dict[str, Any] | None = None, *, signed: bool = True
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a request, again after a pause that Graph asks for, and once with a new token."""
        give_up, rejected = time.monotonic() + PATIENCE_SECONDS, None
        for attempt in range(1, _TRIES + 1):
            await self._wait_out_pause(give_up)
            token = await self._auth.get_access_token(rejected_token=rejected) if signed else None
            try:
                async with self._http.request(
                    method,
                    URL(url, encoded=True),
                    json=body,
                    headers={"Authorization": f"Bearer {token}"} if token else {},
                    allow_redirects=not signed,
                    timeout=_TIMEOUT,
                ) as response:
                    if response.status == 401 and token and not rejected:
                        rejected = token
                    elif response.status in (429, 503, 504):
                        wait = response.headers.get("Retry-After", "")
                        until = time.monotonic() + (int(wait) if wait.isdecimal() else attempt)
                        self._pauses[self._auth.user_id] = max(until, self._pauses.get(self._auth.user_id, 0))
                    else:
                        yield response
                        return
            except (aiohttp.ClientError, TimeoutError) as error:
                raise GraphError(type(error).__name__) from None
        raise GraphError("throttled" if response.status == 429 else f"http_{response.status}")

    async def _wait_out_pause(self, give_up: float) -> None:
        # A request that comes too early counts against the limit, and prolongs the pause.
        while (until := self._pauses.get(self._auth.user_id, 0)) > time.monotonic():
            if until > give_up:
                raise GraphError("throttled")
            await asyncio.sleep(until - time.monotonic())


async def _parse(shape: type[Shape], response: aiohttp.ClientResponse) -> Shape:
    if response.status != 200:
        raise GraphError(f"http_{response.status}")
    with suppress(ValidationError):
        return shape.model_validate_json(well_formed_json((await response.read()).decode(errors="replace")))
    raise GraphError("unreadable_answer")
