"""Random histories of one thread. The fake model refuses a changed prefix and an unanswered call."""

import itertools
import random
from contextlib import aclosing

import pytest
import structlog

from bot.cards import Click
from bot.values import Message, Person, Thread
from tests.core.in_process import Bot
from tests.fakes import model as m

THREAD = Thread(id="console:chat:1", channel="console:chat", kind="channel")
PEOPLE = [Person(id=f"console:{name}", name=name) for name in ("ana", "ben", "cy")]
ADMIN = Person(id="console:admin", name="admin")
OPTIONS = {
    "instructions": ["Be brief.", "Be formal."],
    "effort": ["low", "medium"],
    "web_search": [True, False],
    "model": ["gpt-6.2-sol", "gpt-6-luna"],
    "knowledge": [[], ["pay"], ["pay", "it"], ["it"]],
    "sites": [[], ["hr"]],
}
FEATURES = [
    "additional_tools",
    "allowed_tools",
    "configuration_update",
    "compaction_trigger",
    "safety_identifier",
]
FAULTS = [
    m.HttpError(retry_after=0.001),
    m.HttpError.throttled(0.001),
    m.HttpError.quota(),
    m.HttpError(400, "odd", type="invalid_request_error", param="tools"),
    [m.Say("Cut"), m.Incomplete()],
    [m.Say("Cut"), m.Reasoning(), m.Incomplete()],
]


class History:
    def __init__(self, seed, model, bot):
        self.random, self.model, self.bot = random.Random(seed), model, bot
        self.stores = {
            name: model.library.add_store({"a.md": f"code {name}-secret"}) for name in ("pay", "it")
        }
        self.profile = {key: self.random.choice(values) for key, values in OPTIONS.items()} | {
            "sites": ["hr"]
        }
        self.disabled = []
        self.always_disabled = ["previous_response_id"] if model.zero_retention else []
        self.numbers = itertools.count(1)
        self.owed = []
        """What people have said since the chain last had a reason to start empty."""
        self.reach = set()
        self.next_response = None
        self.faults = []
        model.default = self.respond

    async def start(self):
        await self.bot.start(
            {
                "messages_per_minute": 1000,
                "api": {"disable": self.disabled + self.always_disabled},
                "profiles": {"default": self.profile},
                "knowledge": {name: {"vector_store": store} for name, store in self.stores.items()},
                "sites": {
                    "hr": {"origins": ["https://hr.example"], "approvers": [ADMIN.id], "max_cards": 99}
                },
            }
        )

    def respond(self, request):
        if request.is_aside:
            return m.Say(request.text, size=10**6)
        stores = request.declared.get("file_search", {}).get("vector_store_ids", [])
        for name in set(self.stores) - set(self.profile["knowledge"]):
            if self.stores[name] in stores or f"{name}-secret" in request.context_text:
                self.faults.append(f"{name} was taken away, and is still in reach")
        if chosen := self.next_response:
            self.next_response = None
            return chosen
        choices = [
            "Fine.",
            [m.Reasoning(), m.Say("Fine.")],
            self.random.choice(FAULTS),
            [m.Compaction(), m.Say("Fine.")],
        ]
        if "file_search" in request.tools:
            choices += [[m.FileSearch("code"), m.SayFound()]] * 2
        if "computer" in request.tools:
            write = [m.keypress("ENTER")]
            choices += [
                [m.Reasoning(), m.Computer([m.screenshot()])],
                m.Computer([*write, m.screenshot()]),
                m.Computer(write, ["Risky."]),
            ]
            choices += [[m.Computer(write), m.Incomplete()]]
        return self.random.choice(choices)

    def turn_begins(self):
        reach = {*self.profile["knowledge"], *self.profile["sites"]}
        if not reach >= self.reach:
            self.owed = []
        self.reach = reach

    async def send(self, text=None):
        number = next(self.numbers)
        self.turn_begins()
        if text is None:
            self.owed.append(text := f"word{number}.")
        author = self.random.choice(PEOPLE)
        message = Message(
            id=str(number), thread=THREAD, author=author, text=text, at=number, mentions_bot=True
        )
        await self.bot.inbox.receive(message)

    async def remark(self):
        """Said to a colleague. The next message brings it to the model."""
        number = next(self.numbers)
        self.owed.append(text := f"word{number}.")
        await self.bot.inbox.receive(
            Message(
                id=str(number), thread=THREAD, author=PEOPLE[0], text=text, at=number, mentions_others=True
            )
        )

    async def command(self):
        name = self.random.choice(["think", "quick", "compact", "compact", "stop", "new"])
        await self.send(name)
        self.owed = [] if name == "new" else self.owed

    async def decide(self):
        for card in list(self.bot.platform.cards.values()):
            if card.buttons:
                self.turn_begins()
                action = self.random.choice(["approve", "deny"])
                await self.bot.inbox.click(
                    Click(card_id=card.id, action=action, person=ADMIN, channel=THREAD.channel)
                )

    async def interrupt(self):
        """A stop or a crash in mid-stream, with another message queued."""
        self.next_response = [m.Say("Half", more=True), wait := m.Wait()]
        await self.send()
        await wait.reached.wait()
        await self.remark()
        await self.send()
        if self.random.random() < 0.5:
            await self.send("stop")
        else:
            await self.bot.crash()
            await self.start()

    async def reconfigure(self):
        key = self.random.choice(list(OPTIONS))
        self.profile[key] = self.random.choice(OPTIONS[key])
        self.disabled = self.random.sample(FEATURES, self.random.choice([0, 0, 0, 1, 2]))
        if self.random.random() < 0.1:
            self.model.refuse_feature(self.random.choice(FEATURES))
        await self.bot.crash()
        await self.start()

    async def expire(self):
        for request in self.model.requests:
            if self.model.stored(request.id):
                self.model.expire(request.id)

    async def check_memory(self):
        self.next_response = "Fine."
        await self.send()
        await self.bot.idle()
        last = self.model.requests[-1]
        assert last.outcome == "completed"
        assert [word for word in self.owed if word not in self.heard(last)] == []

    def heard(self, request):
        """All that its chain was sent, also before a compaction."""
        by_id, texts = {each.id: each for each in self.model.requests}, []
        while request:
            texts.append(request.text)
            request = by_id.get(request.previous)
        return "\n".join(texts)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
async def test_a_chain_keeps_its_prefix_answers_its_calls_and_loses_nothing(seed, database, zero_retention):
    async with (
        m.ModelServer(zero_retention=zero_retention) as model,
        aclosing(Bot(database, model.url)) as bot,
    ):
        history = History(seed, model, bot)
        await history.start()
        moves = {
            "send": 5,
            "command": 2,
            "decide": 3,
            "interrupt": 1,
            "reconfigure": 3,
            "expire": 0.5,
            "check_memory": 1,
        }
        with structlog.testing.capture_logs() as logs:
            for move in [*history.random.choices(list(moves), list(moves.values()), k=40), "check_memory"]:
                await getattr(history, move)()
                await bot.idle()

    assert model.violations + history.faults == []
    assert [entry for entry in logs if entry["log_level"] == "error"] == []
    assert any(request.continues for request in model.requests) == zero_retention
    assert len(bot.browser.released) == len(set(bot.browser.released))
