"""A web app whose answers a test can hold back, so that a fault finds the browser in the middle of its work."""

from collections import Counter

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes import model as m

_PAGE = """<!doctype html><title>Orders</title><style>body > *, input { display: block; height: 80px }</style>
<form method="post" action="/orders"><input name="item" aria-label="Item" size="60"></form>
<a href="/stock">Check the stock</a>"""

CHECK_STOCK = m.click(40, 130)


def order(item):
    return [m.click(40, 40), m.type_text(item), m.keypress("ENTER")]


class Shop:
    def __init__(self):
        self.orders = Counter()
        self.stock_checks = 0
        self.waits = {}
        """A `Wait` for an item holds the answer to its order, and one for "stock" holds that page."""

    def config(self, *chats):
        approvers = [chat.person("admin") for chat in chats]
        return f'[profiles.default]\nsites = ["shop"]\n[sites.shop]\norigins = ["{self.origin}"]\n{approvers = }\n'

    async def _answer(self, name):
        if name in self.waits:
            await self.waits[name].hold()
        return web.Response(text=_PAGE, content_type="text/html")

    async def _home(self, _):
        return await self._answer("home")

    async def _stock(self, _):
        self.stock_checks += 1
        return await self._answer("stock")

    async def _order(self, request):
        item = (await request.post())["item"]
        self.orders[item] += 1
        return await self._answer(item)

    async def __aenter__(self):
        app = web.Application()
        app.add_routes(
            [web.get("/", self._home), web.get("/stock", self._stock), web.post("/orders", self._order)]
        )
        self._server = TestServer(app)
        await self._server.start_server()
        self.origin = str(self._server.make_url("").origin())
        return self

    async def __aexit__(self, *_):
        for wait in self.waits.values():
            wait.release()
        await self._server.close()
