"""Plays the operator over the console's HTTP interface, and reads the HTML that its page would show."""

import asyncio
import contextlib
import json
import secrets
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import aiohttp

from tests.fakes.chat import Chat, Shown
from tests.harness.service import CONSOLE_TOKEN

_SIGNED_IN = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
_TEXT_TAGS = {
    *("div", "p", "br", "hr", "blockquote", "pre", "code", "strong", "em", "s", "sup", "a", "ul", "ol", "li"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}


class _Html(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("br", "hr", "img", "input"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        if tag not in ("br", "hr"):
            self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def _parse(html):
    parser = _Html()
    parser.feed(f"<body>{html}</body>")
    return parser.tree.close()


def _all(element, name):
    return [inner for inner in element.iter() if name in inner.get("class", "").split()]


def _outside(address):
    """Other platforms have no link for what only the console can show."""
    return None if address.startswith("/") else address


def _texts(element, name):
    return ["".join(inner.itertext()) for inner in _all(element, name)]


class ConsoleChat(Chat):
    """Whoever holds the token asks as `console:you` and decides as `console:admin`.

    So every asker here is the same person, and a click by anyone but "admin" is a click without the token.
    """

    def __init__(self):
        self.env = {}
        self.violations = []
        self._url = None
        self._shown = {}
        self._states = {}
        self._opened = {}
        self._latest = {}
        self._places = {}
        self._actions = {}
        self._notices = {}
        self._streams = []

    async def __aenter__(self):
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(), read_bufsize=2**22
        )
        return self

    async def __aexit__(self, *_):
        for stream in self._streams:
            stream.cancel()
        ended = await asyncio.gather(*self._streams, return_exceptions=True)
        await self._http.close()
        assert not [error for error in ended if isinstance(error, Exception)]

    def connect(self, service):
        if self._url is None:
            self._follow("/threads/events", self._see_list)
        self._url = service.console_url

    def person(self, name):
        return "console:admin" if name == "admin" else "console:you"

    def channel(self, name):
        return "console:chat"

    async def ask(self, text, *, by="ana", channel="general", direct=False, mention=True, files=()):
        thread = secrets.token_hex(12)
        self.watch(thread)
        await self.reply(thread, text, files=files)
        return thread

    async def reply(self, thread, text, *, by="ana", mention=True, files=()):
        self._latest[thread] = (secrets.token_hex(12), text, files)
        await self.redeliver(thread)

    async def redeliver(self, thread):
        entry, text, files = self._latest[thread]
        form = aiohttp.FormData({"text": text}, quote_fields=False, default_to_multipart=True)
        for name, data in files:
            form.add_field("file", data, filename=name)
        await self._send("PUT", f"/threads/{thread}/entries/{entry}", form)

    async def click(self, message, label, *, by="admin", reason=""):
        action = self._actions[message.id, label]
        async with self._http.post(
            f"{self._url}{self._places[message.id]}/click",
            data={"action": action, "reason": reason},
            headers=_SIGNED_IN if by == "admin" or action == "withdraw" else {},
        ) as response:
            assert response.status in (200, 401), await response.text()
            if notice := await response.text():
                self._notices.setdefault(by, []).append(notice)

    async def press_stop(self, thread, *, by="ana"):
        await self._send("POST", f"/threads/{thread}/stop")

    async def rate(self, message, *, good, by="ana"):
        await self._send(
            "POST", f"{self._places[message.id]}/feedback", {"rating": "good" if good else "bad"}
        )

    def shown(self, thread):
        return list(self._shown[thread].values())

    def threads(self, channel):
        return self._opened_for(self.channel(channel))

    def notices(self, by):
        return self._notices.get(by, []) + [self.text(t) for t in self._opened_for(self.person(by))]

    def directs(self, name):
        return self._opened_for(self.person(name))

    def busy(self, thread):
        return self._states.get(thread) == "working" or any(m.streaming for m in self.shown(thread))

    def _opened_for(self, to):
        return [
            thread for thread, opened_for in self._opened.items() if opened_for == to and self.shown(thread)
        ]

    async def _send(self, method, path, data=None):
        async with self._http.request(method, self._url + path, data=data, headers=_SIGNED_IN) as response:
            assert response.status == 204, await response.text()

    def _follow(self, path, see):
        async def follow():
            while True:
                with contextlib.suppress(aiohttp.ClientError):
                    async with self._http.get(self._url + path, headers=_SIGNED_IN) as response:
                        async for line in response.content:
                            if line.startswith(b"data: "):
                                see(json.loads(line.removeprefix(b"data: ")))
                await asyncio.sleep(0.2)

        self._streams.append(asyncio.create_task(follow()))

    def watch(self, thread):
        """For a thread that this driver did not start."""

        def see(event):
            self._states[thread] = event["state"]
            for html in event["entries"]:
                self._see_entry(thread, _parse(html)[0])

        self._shown[thread] = {}
        self._follow(f"/threads/{thread}/events", see)

    def _see_list(self, html):
        for link in reversed(_parse(html).findall("a")):
            thread = link.get("id").removeprefix("thread-")
            if link.get("data-to") and thread not in self._opened:
                self._opened[thread] = link.get("data-to")
                self.watch(thread)

    def _see_entry(self, thread, entry):
        if _all(entry, "message"):
            return
        entry_id = entry.get("data-id")
        self._places[entry_id] = f"/threads/{thread}/entries/{entry_id}"
        shown = Shown(
            entry_id,
            text="\n".join(_texts(entry, "literal")),
            statuses=list(self._shown[thread].get(entry_id, Shown(entry_id)).statuses),
            sources=[
                (_texts(source, "title")[0], _outside(source.get("href"))) for source in _all(entry, "source")
            ],
            is_card=bool(_all(entry, "card")),
            streaming=entry.get("aria-busy") == "true",
            rateable=bool(_all(entry, "feedback")),
            files=[link.get("title") for link in _all(entry, "download")],
        )
        shown.statuses += [status for status in _texts(entry, "status") if status not in shown.statuses]
        for prose in _all(entry, "prose"):
            shown.text = prose.get("data-markdown")
            self.violations += [f"<{e.tag}> in a reply" for e in prose.iter() if e.tag not in _TEXT_TAGS]
        for button in entry.findall(".//button[@name='action']"):
            shown.buttons.append(button.text)
            self._actions[entry_id, button.text] = button.get("value")
        self._shown[thread][entry_id] = shown
