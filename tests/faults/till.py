"""A web app whose form has a new token on every page, and a price that can change while a card is open."""

import re
import secrets
from collections import Counter

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes import model as m

_PAGE = """<!doctype html><title>Till</title><style>body, p {{ margin: 0 }} p, input, button {{ display: block;
height: 80px }}</style>{banner}<form method="post" action="/pay"><input name="item" aria-label="Item" size="60"
value="{item}">
<input type="hidden" name="_csrf" value="{token}"><input type="hidden" name="price" value="{price}">
{button}</form>"""

PAID, READ, CHECK = "It is paid.", "The till is open.", "Please look in the till."


def clerk(request):
    """The model. It pays for what "buy-…" names, and only looks when it is asked to "look"."""
    if ": sent." in request.text:
        return PAID
    if "[Approval]" in request.text:
        return CHECK
    if item := re.search(r"buy-(\w+)", request.text):
        return m.Computer([m.click(40, 40), m.keypress("CTRL", "A"), m.type_text(item[1]), m.click(20, 120)])
    return READ if "[Browser]" in request.text else m.Computer([m.screenshot()])


class Till:
    def __init__(self):
        self.price, self.banner, self.button = 100, "", "<button>Pay</button>"
        self.item = ""
        """What the form starts with."""
        self.paid = Counter()
        """By item and price."""
        self.wait = None
        """Holds the answer to a payment."""
        self._tokens = set()

    def config(self, chat):
        return (
            f'[profiles.default]\nsites = ["till"]\n[sites.till]\n'
            f'origins = ["{self.origin}"]\napprovers = ["{chat.person("admin")}"]\napproval_minutes = 20160\n'
        )

    async def _page(self, _):
        self._tokens.add(token := secrets.token_urlsafe(32))
        page = _PAGE.format(
            token=token, price=self.price, banner=self.banner, button=self.button, item=self.item
        )
        return web.Response(text=page, content_type="text/html")

    async def _pay(self, request):
        form = await request.post()
        self._tokens.remove(form["_csrf"])
        self.paid[form["item"], int(form["price"])] += 1
        if self.wait:
            await self.wait.hold()
        raise web.HTTPSeeOther("/")

    async def __aenter__(self):
        app = web.Application()
        app.add_routes([web.get("/", self._page), web.post("/pay", self._pay)])
        self._server = TestServer(app)
        await self._server.start_server()
        self.origin = str(self._server.make_url("").origin())
        return self

    async def __aexit__(self, *_):
        if self.wait:
            self.wait.release()
        await self._server.close()


async def open_cards(chat, count):
    """Ana asks for so many payments, one after another. Returns their threads, by item."""
    threads = {}
    for _ in range(count):
        item = secrets.token_hex(4)
        threads[item] = await chat.ask(f"buy-{item}", channel=item)
        await chat.card(threads[item])
    return threads


def cards_in(chat, thread):
    return [message for message in chat.shown(thread) if message.is_card]
