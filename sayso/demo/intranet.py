"""Example Corp's intranet: a leave form and the list of requests."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from aiohttp import web
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from sayso.demo.kept import replace_file

LeaveKind = Literal["Annual leave", "Sick leave", "Parental leave"]


class Spot(NamedTuple):
    left: int
    top: int
    width: int
    height: int = 42

    @property
    def centre(self) -> tuple[int, int]:
        return self.left + self.width // 2, self.top + self.height // 2


LAYOUT = {
    "Leave requests": Spot(16, 96, 200),
    "Request leave": Spot(16, 142, 200),
    "Employee": Spot(304, 176, 544),
    "Annual leave": Spot(304, 264, 172),
    "Sick leave": Spot(490, 264, 172),
    "Parental leave": Spot(676, 264, 172),
    "First day": Spot(304, 352, 265),
    "Last day": Spot(583, 352, 265),
    "Note": Spot(304, 440, 544),
    "Submit request": Spot(304, 514, 172),
}
"""Where each control is, whatever the fonts and the window. The scripted model clicks by it."""


class Leave(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    employee: str = Field(min_length=1, max_length=100)
    kind: LeaveKind
    first_day: date
    last_day: date
    note: str = Field("", max_length=200)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.last_day < self.first_day:
            raise ValueError("the last day is before the first day")
        return self


class _Kept(BaseModel):
    port: int = 0
    """The same at every start, so that links and open cards still lead here."""
    requests: list[Leave] = []


class Intranet:
    def __init__(self, file: Path) -> None:
        """Sets up the intranet. `file` keeps its port and its requests between runs."""
        self._kept_in = file
        self._kept = _Kept.model_validate_json(file.read_bytes()) if file.exists() else _Kept()
        self._templates = Environment(loader=PackageLoader(__package__), autoescape=True)

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[str]:
        """Serves the intranet, and yields the origin that it listens on."""
        app = web.Application()
        app.add_routes(
            [web.get("/", self._list), web.get("/leave", self._form), web.post("/leave", self._file)]
        )
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", self._kept.port).start()
            except OSError:
                print(
                    f"Port {self._kept.port} is taken, so the intranet moves, and old links to it are dead."
                )
                await web.TCPSite(runner, "127.0.0.1", 0).start()
            self._kept.port = runner.addresses[0][1]
            self._save()
            yield f"http://127.0.0.1:{self._kept.port}"
        finally:
            await runner.cleanup()

    def _save(self) -> None:
        replace_file(self._kept_in, self._kept.model_dump_json().encode())

    def _page(self, template: str, values: Mapping[str, object], status: int = 200) -> web.Response:
        html = self._templates.get_template(template).render(values, layout=LAYOUT, kinds=get_args(LeaveKind))
        return web.Response(text=html, content_type="text/html", status=status)

    async def _list(self, request: web.Request) -> web.Response:
        return self._page(
            "requests.html", {"requests": self._kept.requests, "filed": "filed" in request.query}
        )

    async def _form(self, _: web.Request) -> web.Response:
        return self._page("form.html", {"form": {}})

    async def _file(self, request: web.Request) -> web.Response:
        form = dict(await request.post())
        try:
            self._kept.requests.append(Leave.model_validate(form))
        except ValidationError as error:
            problems = [": ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors()]
            return self._page("form.html", {"form": form, "problems": problems}, status=422)
        self._save()
        raise web.HTTPSeeOther("/?filed")
