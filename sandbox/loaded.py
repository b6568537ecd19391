"""What a page had loaded from an address as JSON, to show what a write to that address changes."""

from collections import deque
from urllib.parse import parse_qsl, urlsplit

from cachetools import FIFOCache
from playwright.async_api import BrowserContext, Frame, Response

from sandbox.request import Request
from sandbox.settling import frame_of
from sandbox.tasks import attempt

MAX_JSON_BYTES = 2 * 2**20
_MAX_ADDRESSES = 300
_MAX_CANDIDATES = 4
_MAX_PAGES = 200

_Place = tuple[str, frozenset[tuple[str, str]]]


def _place(url: str) -> _Place:
    """An address without the stamps that only defeat a cache: `?1798509125256` and `?_=1798509125256`."""
    query = frozenset(pair for pair in parse_qsl(urlsplit(url).query) if pair[0] != "_")
    return url.partition("?")[0], query


class Loaded:
    """Keeps only a handle on each answer. Its body is fetched from the browser when a write is held."""

    def __init__(self, context: BrowserContext) -> None:
        self._newest: FIFOCache[_Place, Response] = FIFOCache(_MAX_ADDRESSES)
        self._pages: deque[Response] = deque(maxlen=_MAX_PAGES)
        context.on("response", self._answered)

    @property
    def posted(self) -> set[Frame]:
        """The frames that show the answer to a form. Theirs may hold what was typed, and never saved."""
        methods = {frame_of(each.request): each.request.method for each in self._pages}
        return {frame for frame, method in methods.items() if frame and method != "GET"}

    def _answered(self, response: Response) -> None:
        request, place = response.request, _place(response.url)
        if request.is_navigation_request():
            # A new tab has no frame yet.
            self._pages.append(response)
        elif response.ok and request.method not in ("HEAD", "OPTIONS"):
            for known in [
                known for known in self._newest if known[0] == place[0] and request.method != "GET"
            ]:
                del self._newest[known]
            if request.method == "PUT" or (
                request.method == "GET" and "json" in response.headers.get("content-type", "")
            ):
                self._newest[place] = response

    async def documents(self, request: Request) -> list[bytes]:
        """What was read from the request's address, or put there, newest first."""
        address, query = _place(request.url)
        found = [each for place, each in self._newest.items() if place[0] == address and query <= place[1]]
        bodies = [
            each.request.post_data_buffer if each.request.method == "PUT" else await _body(each)
            for each in found[::-1][:_MAX_CANDIDATES]
        ]
        return [body for body in bodies if body and len(body) <= MAX_JSON_BYTES]


async def _body(response: Response) -> bytes | None:
    length = response.headers.get("content-length", "")
    return None if length.isdecimal() and int(length) > MAX_JSON_BYTES else await attempt(response.body(), 2)
