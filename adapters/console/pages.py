"""Draws the console's pages, in the browser's language."""

from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import TYPE_CHECKING, Protocol

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from multidict import MultiDictProxy

from adapters.console.markdown import address, markdown
from adapters.console.roles import VIEWER, role_of
from bot.cards import MAX_VALUE_CHARS
from bot.words import Words

if TYPE_CHECKING:
    import jinja2

IMAGE_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
"""The only files that a page shows. SVG can carry a script, so it is a download like any other."""


@dataclass(frozen=True, slots=True)
class Section:
    """One link in the navigation."""

    path: str
    label: str
    """A key among the bot's words."""
    icon: str
    """A name in `templates/icons.html`."""


class Pages(Protocol):
    def add_to(self, app: web.Application) -> None: ...


SECTIONS = web.AppKey("sections", list[Section])
CSRF = web.RequestKey("csrf", str)
"""What a form in answer to this request must send back. Only a request with a session has it."""


def image_type(name: str) -> str | None:
    return IMAGE_TYPES.get(PurePath(name).suffix.lower())


@cache
def _templates() -> "jinja2.Environment":
    # Slow to import, and no answer in chat needs it.
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("adapters.console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"markdown": markdown, "address": address}
    templates.globals["max_reason"] = MAX_VALUE_CHARS
    templates.tests["image"] = image_type
    return templates


def words_for(request: web.Request) -> Words:
    return Words("ko" if request.headers.get(hdrs.ACCEPT_LANGUAGE, "").startswith("ko") else "en")


def fragment(request: web.Request, template: str, /, **values: object) -> str:
    return (
        _templates()
        .get_template(template)
        .render(words=words_for(request), viewer=request.get(VIEWER), **values)
    )


def _open_sections(request: web.Request) -> list[Section]:
    viewer = request.get(VIEWER)
    paths = {
        route.resource.canonical
        for route in request.app.router.routes()
        if viewer
        and route.resource
        and route.method == hdrs.METH_GET
        and (role := role_of(route))
        and viewer.has(role)
    }
    return [section for section in request.app[SECTIONS] if section.path in paths]


def render(request: web.Request, template: str, /, *, status: int = 200, **values: object) -> web.Response:
    """Renders a whole page. Its template also gets `words`, `viewer`, `csrf`, `sections` and `path`."""
    html = fragment(
        request,
        template,
        csrf=request.get(CSRF, ""),
        sections=_open_sections(request),
        path=request.path,
        **values,
    )
    return web.Response(text=html, status=status, content_type="text/html")


def refusal(request: web.Request, status: int, key: str, /, **values: object) -> web.Response:
    """Says why a request is refused: as a page to a person, as plain text to a script."""
    reason = words_for(request)(key, **values)
    if wants_page(request):
        return render(request, "refusal.html", status=status, reason=reason)
    return web.Response(text=reason, status=status)


async def form_of(request: web.Request) -> MultiDictProxy[str | bytes | bytearray | web.FileField]:
    try:
        return await request.post()
    except (ValueError, LookupError, HttpProcessingError) as error:
        raise web.HTTPBadRequest(text="The body is not a form in UTF-8.") from error


def wants_page(request: web.Request) -> bool:
    return "text/html" in request.headers.get(hdrs.ACCEPT, "")
