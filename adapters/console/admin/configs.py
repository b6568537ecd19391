"""The page that shows which config each replica runs, and its button that reloads it."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from zoneinfo import ZoneInfo

from aiohttp import web

from adapters.console.admin.formats import Formats
from adapters.console.pages import SECTIONS, Section, render, wants_page
from adapters.console.roles import VIEWER, needs
from bot.config import Config
from storage.configs import ConfigState, ConfigStates
from storage.database import Database


async def trouble(database: Database) -> str:
    """What the overview warns of, as a key among the bot's words."""
    states = await ConfigStates(database).of_living()
    if len({each.digest for each in states}) > 1:
        return "config.differ"
    return "config.was_refused" if any(each.error for each in states) else ""


class ConfigPage:
    def __init__(
        self, config: Config, states: ConfigStates, reload: Callable[[str], Awaitable[ConfigState]]
    ) -> None:
        self._states, self._reload = states, reload
        self._formats = Formats(ZoneInfo(config.profiles["default"].timezone))

    def add_to(self, app: web.Application) -> None:
        app[SECTIONS] += [Section("/admin/config", "config.title", "sliders")]
        app.add_routes([web.get("/admin/config", self._show), web.post("/admin/config", self._press)])

    @needs("admin")
    async def _show(self, request: web.Request) -> web.Response:
        return render(request, "admin/config.html", fmt=self._formats, states=await self._states.of_living())

    @needs("admin")
    async def _press(self, request: web.Request) -> web.Response:
        state = await self._reload(request[VIEWER].person.id)
        if wants_page(request):
            raise web.HTTPSeeOther("/admin/config")
        return web.json_response(asdict(state), status=422 if state.error else 200)
