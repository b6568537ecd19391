"""A web app with one form, and the model's steps that send it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes import model as m

_FORM = """<!doctype html><meta charset="utf-8"><title>Leave</title>
<form method="post" action="/leave">
<input id="n" name="n" style="position: fixed; left: 0; top: 0; width: 600px; height: 40px">
<label for="n" style="position: fixed; top: 50px">Note to your manager</label>
<button style="position: fixed; top: 90px">Send</button>
</form>"""


@dataclass
class Site:
    origin: str
    notes: list[str]
    """What has been sent to it."""

    def config(self, approvers):
        return f'[sites.hr]\norigins = ["{self.origin}"]\napprovers = {approvers!r}\n'


def send_note(note):
    return m.Computer([m.click(100, 20), m.type_text(note), m.keypress("ENTER")])


@asynccontextmanager
async def leave_site(more_fields=""):
    notes = []

    async def form(_):
        return web.Response(text=_FORM.replace("</form>", f"{more_fields}</form>"), content_type="text/html")

    async def file(request):
        notes.append((await request.post())["n"])
        return web.Response(text="Filed.", status=500 if notes[-1] == "break" else 200)

    app = web.Application()
    app.add_routes([web.get("/", form), web.post("/leave", file)])
    async with TestServer(app) as server:
        yield Site(str(server.make_url("").origin()), notes)
