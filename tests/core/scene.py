"""One thread of the in-process bot, with a site, for tests that need to act at an exact moment."""

import asyncio
import itertools

import pytest

from bot.approvals.approval import Decision
from bot.cards import Click
from bot.values import Message, Person, Thread
from tests.fakes import model as m

THREAD = Thread(id="console:chat:1", channel="console:chat", kind="channel")
ANA, BEN, ADMIN = (Person(id=f"console:{name.lower()}", name=name) for name in ("Ana", "Ben", "Admin"))
LOOK, WRITE = m.Computer([m.screenshot()]), m.Computer([m.keypress("ENTER")])


class Scene:
    def __init__(self, model, bot):
        self.model, self.bot, self.browser = model, bot, bot.browser
        self.expected_errors = []
        self._numbers = itertools.count(1)

    async def start(self, sites=("hr",), config=None, **hr):
        await self.bot.crash()
        known = {
            "hr": {"origins": ["https://hr.example"], "approvers": [ADMIN.id]} | hr,
            "wiki": {"origins": ["https://wiki.example"]},
        }
        profiles = {"default": {"sites": sites}}
        whole = {"profiles": profiles, "sites": known, "redact": [r"\d{6}-\d{7}"]} | (config or {})
        await self.bot.start(whole | {"api": {"store": not self.model.zero_retention} | whole.get("api", {})})

    async def send(self, text, by=ANA, thread=THREAD, **more):
        number = next(self._numbers)
        message = Message(id=str(number), thread=thread, author=by, text=text, at=number, mentions_bot=True)
        await self.bot.inbox.receive(message.model_copy(update=more))

    async def remark(self, text, by, **more):
        """Said to a colleague, not to the bot."""
        await self.send(text, by, mentions_bot=False, mentions_others=True, **more)

    async def say(self, text, by=ANA, **more):
        await self.send(text, by, **more)
        await self.settle()

    async def ask(self, *script):
        self.model.on("file-it", *script)
        await self.send("file-it")
        await self.settle()

    async def click(self, action, by=ADMIN, card=-1, reason=""):
        click = Click(
            card_id=self.cards[card].id, action=action, person=by, channel=THREAD.channel, reason=reason
        )
        return await self.bot.inbox.click(click)

    async def expire(self):
        approval = await self.bot.approvals.find(self.cards[-1].id)
        await self.bot.approvals.move(approval, "expired", decision=Decision())

    async def settle(self):
        await self.bot.idle()
        await self.bot.approvals.refresh_stale()

    async def crash_at(self, owner, name, when):
        """The process dies on the first call of that method for which `when` holds."""
        reached, real = asyncio.Event(), getattr(owner, name)

        async def hang(*arguments, **more):
            if when(*arguments):
                reached.set()
                await asyncio.Future()
            return await real(*arguments, **more)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, hang)
            await reached.wait()
            await self.bot.crash()

    async def sql(self, statement):
        async with self.bot.store.database.write() as connection:
            result = await connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def answer(self, kind, result):
        async def fixed(order):
            return result

        self.browser.before[kind] = fixed

    @property
    def cards(self):
        return list(self.bot.platform.cards.values())

    @property
    def text(self):
        return "\n".join(self.bot.platform.texts.values())


@pytest.fixture(name="zero_retention")
def chained_only():
    """A module imports it where nothing depends on who keeps the chain, so that its scenes run once."""
    return False
