"""POST /api/messages."""

from collections.abc import Awaitable, Callable

import structlog
from aiohttp import web
from pydantic import ValidationError

from adapters.teams.activity import Incoming
from adapters.teams.auth import Keys, Rejected, check_origin, signed_service_url
from adapters.teams.connector import Json
from adapters.teams.references import References
from adapters.teams.settings import TeamsSettings, is_loopback
from bot.markup.text import well_formed_json

log = structlog.get_logger()

# A message has about 100 KB, and comes twice: as text and as HTML.
MAX_BODY_BYTES = 1_000_000
# A tunnel or a reverse proxy connects from loopback too, and so does any web page in a local browser.
RELAYED = ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Origin")

Dispatch = Callable[[Incoming], Awaitable[tuple[int, Json | None]]]


class Endpoint:
    def __init__(self, settings: TeamsSettings, keys: Keys, references: References) -> None:
        self._settings = settings
        self._keys = keys
        self._references = references
        self.dispatch: Dispatch | None = None
        """Set while the adapter listens."""

    async def handle(self, request: web.Request) -> web.Response:
        try:
            activity = await self._verified(request)
        except Rejected as rejection:
            log.warning("a request to the Teams endpoint is refused", reason=str(rejection))
            return web.Response(status=rejection.status, text=str(rejection))
        if self.dispatch is None:
            return web.Response(status=503, text="not listening")
        try:
            await self._references.note_traffic(activity)
            status, body = await self.dispatch(activity)
        except Exception:
            # No ack, so Teams delivers it again.
            log.exception("a Teams activity was not taken", type=activity.type)
            return web.Response(status=503, text="try again")
        return web.Response(status=status) if body is None else web.json_response(body, status=status)

    async def _verified(self, request: web.Request) -> Incoming:
        if not self._settings.allow_anonymous:
            authorization = request.headers.get("Authorization", "")
            service_url = await signed_service_url(authorization, self._keys, self._settings)
            activity = await _read(request)
        elif is_loopback(request.remote) and not any(header in request.headers for header in RELAYED):
            activity = await _read(request)
            service_url = activity.service_url
        else:
            raise Rejected("anonymous requests are taken only from programs on this machine")
        check_origin(activity, service_url, self._settings)
        if not activity.conversation.id or (activity.type == "message" and not activity.id):
            raise Rejected("the activity has no conversation or no id", 400)
        return activity


async def _read(request: web.Request) -> Incoming:
    body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
    try:
        return Incoming.model_validate_json(well_formed_json(body.decode(errors="replace")))
    except ValidationError as error:
        first = error.errors()[0]
        raise Rejected(f"not an activity: {first['type']} at {first['loc']}", 400) from None
