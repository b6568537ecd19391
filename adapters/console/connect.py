"""The last step of connecting an account. Being signed in as the one who asked takes the place of the code."""

from aiohttp import web

from adapters.console.guards import GUARDS, too_many_tries
from adapters.console.pages import refusal, render
from adapters.console.roles import VIEWER, needs
from bot.accounts.codes import Codes
from bot.config import Config
from bot.people import People
from bot.platform import PlatformError
from bot.reply.platforms import Platforms
from bot.runtime.inbox import Inbox


class ConnectPage:
    def __init__(self, codes: Codes, config: Config, platforms: Platforms, inbox: Inbox) -> None:
        self._codes, self._config, self._platforms, self._inbox = codes, config, platforms, inbox

    def add_to(self, app: web.Application) -> None:
        app.add_routes([web.get("/connect", self._connect), web.post("/connect", self._connect)])

    @needs("member")
    async def _connect(self, request: web.Request) -> web.Response:
        """A GET only asks: the address could come from somebody who signed in with an account of their own."""
        code, viewer = request.query.get("code", ""), request[VIEWER].person
        if (attempts := request.app[GUARDS].attempts).are_spent(request):
            return too_many_tries(request)
        if (sign_in := await self._codes.find(code)) is None:
            # Whoever has forwarded their link must not be able to search for the code that it led to.
            attempts.count(request, code)
            return refusal(request, 404, "accounts.page_failed")
        people = People(self._config, self._platforms, [sign_in.thread])
        try:
            same = await people.same(viewer.id, sign_in.person.id)
        except PlatformError:
            same = None
        if not same:
            key = "console.connect_unknown" if same is None else "console.connect_other"
            return refusal(request, 403, key, name=sign_in.person.name)
        if is_done := request.method == "POST":
            await self._inbox.command(sign_in.thread.id, sign_in.person, "connect", code)
        return render(request, "connect.html", server=sign_in.server, is_done=is_done)
