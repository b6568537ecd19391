"""Servers that lack a feature or hold less than a thread, and what is counted of their cache."""

import itertools
from contextlib import aclosing
from typing import get_args

import pytest
from prometheus_client import REGISTRY

from bot.config.models import Feature
from bot.model.features import Features
from bot.values import Message, Person, Thread
from tests.core.in_process import Bot
from tests.fakes import model as m

THREAD = Thread(id="console:chat:1", channel="console:chat", kind="direct")
ANA = Person(id="console:ana", name="Ana")


class Talk:
    def __init__(self, model, bot):
        self.model, self.bot, self.replies = model, bot, []
        self._numbers = itertools.count(1)
        self._store = model.library.add_store({"a.md": "Leave is 20 days."})
        write = bot.platform.write

        async def record(thread, given):
            self.replies.append(str(given))
            return await write(thread, given)

        bot.platform.write = record

    async def start(self, disable=(), **profile):
        await self.bot.start(
            {
                "api": {"disable": disable},
                "profiles": {"default": profile},
                "knowledge": {"hr": {"vector_store": self._store}},
            }
        )

    async def say(self, text):
        """The reply's last write."""
        number = next(self._numbers)
        await self.bot.inbox.receive(Message(id=str(number), thread=THREAD, author=ANA, text=text, at=number))
        await self.bot.idle()
        return self.replies[-1]


@pytest.fixture
async def talk(database):
    async with m.ModelServer(default="Fine.") as model, aclosing(Bot(database, model.url)) as bot:
        yield Talk(model, bot)
    assert model.violations == []


async def use_every_feature(talk, disable=()):
    await talk.start(disable)
    assert "Fine." in await talk.say("first")
    await talk.say("think")
    assert "Fine." in await talk.say("second")
    await talk.start(disable, knowledge=["hr"])
    assert "Fine." in await talk.say("third")
    await talk.start(disable, knowledge=["hr"], web_search=False, max_steps=2)
    talk.model.on("fourth", m.Say("Looking.", phase="commentary"), "Wrapped up.")
    assert "Wrapped up." in await talk.say("fourth")
    assert "first" in talk.model.requests[-1].context_text
    assert "have compacted" in await talk.say("compact")
    assert "Fine." in await talk.say("fifth")
    last = talk.model.requests[-1]
    assert (last.effort, {"file_search", "web_search"} & set(last.tools)) == ("high", {"file_search"})


def using(talk, feature):
    return [request.outcome for request in talk.model.requests if f"'{feature}'" in str(request.body)]


@pytest.mark.parametrize("feature", get_args(Feature))
async def test_a_feature_that_is_switched_off_is_never_sent(talk, feature):
    await use_every_feature(talk, [feature])

    assert using(talk, feature) == []


# Only a PDF uses `input_file`: test_pdf_pages.py has that refusal.
@pytest.mark.parametrize("feature", [each for each in get_args(Feature) if each != "input_file"])
async def test_a_feature_that_is_refused_is_sent_once(talk, feature):
    talk.model.refuse_feature(feature)
    await use_every_feature(talk)

    assert using(talk, feature) == ["refused"]
    assert sum(not each.previous and each.outcome == "completed" for each in talk.model.requests) <= 3


def invalid(message):
    return m.HttpError(400, None, message, "invalid_request_error")


async def test_a_refusal_that_names_no_feature_still_costs_only_a_rebuild(talk):
    talk.model.default = lambda request: (
        invalid("Bad request.") if "configuration_update" in str(request.items) else "Fine."
    )
    await talk.start()
    await talk.say("first")
    await talk.say("think")

    assert "Fine." in await talk.say("second")
    assert talk.model.requests[-1].effort == "high"
    assert "first" in talk.model.requests[-1].text


async def test_a_server_whose_tool_choice_knows_only_file_search(talk):
    talk.model.default = lambda request: (
        invalid("Value must be 'file_search'.") if "tool_choice" in request.body else "Fine."
    )
    await talk.start(knowledge=["hr"])
    await talk.say("first")
    await talk.start(knowledge=["hr"], web_search=False)

    assert "Fine." in await talk.say("second")
    assert "web_search" not in talk.model.requests[-1].declared


def small_window(summary):
    def respond(request):
        if request.is_aside:
            return summary
        return m.HttpError.too_long() if "longwinded" in request.context_text else "Fine."

    return respond


@pytest.mark.parametrize("summary", ["A summary.", m.HttpError.too_long()])
async def test_a_rebuilt_chain_that_overflows_restarts_from_a_summary(talk, summary):
    await talk.start()
    await talk.say("longwinded " + "가" * 20_000)
    talk.model.default = small_window(summary)
    await talk.start(model="gpt-6-luna")

    reply = await talk.say("second")
    assert "Fine." in reply
    assert "second" in talk.model.requests[-1].text
    assert ("only its end" in reply) == (summary != "A summary.")


async def test_compact_forgets_nothing_when_its_summary_fails(talk):
    await talk.start(["compaction_trigger"])
    await talk.say("first " + "word " * 5000)
    talk.model.default = m.HttpError.quota()
    assert "could not compact" in await talk.say("compact")

    talk.model.default = "Fine."
    await talk.say("second")
    assert "first" in talk.model.requests[-1].context_text


async def test_a_refused_message_that_had_been_waiting_does_not_block_its_thread(talk):
    await talk.start()
    await talk.say("first")
    talk.model.default = m.HttpError.quota()
    await talk.say("poison")
    talk.model.default = lambda request: (
        m.Failed("invalid_prompt") if "poison" in request.context_text else "Fine."
    )

    assert "Fine." in await talk.say("second")


async def test_a_feature_that_doctor_finds_to_work_is_used_again_without_a_restart(talk):
    talk.model.refuse_feature("prompt_cache_options")
    await talk.start()
    await talk.say("first")
    await talk.say("second")
    talk.model.refused.clear()
    await Features(talk.bot.store.memory, "fake", []).record("gpt-6.2-sol", set())
    await talk.say("third")

    assert using(talk, "prompt_cache_options") == ["refused", "completed"]


async def test_what_doctor_finds_to_be_ignored_is_given_up_without_a_restart(talk, monkeypatch):
    await talk.start()
    await talk.say("first")
    await Features(talk.bot.store.memory, "fake", []).record("gpt-6.2-sol", {"previous_response_id"})
    monkeypatch.setattr("bot.model.features.FRESH_SECONDS", 0)
    await talk.say("second")

    assert "first" in talk.model.requests[-1].text


async def test_cached_tokens_miss_reasons_and_dropped_reasoning_are_counted(talk, monkeypatch):
    def counts():
        samples = [
            ("sayso_tokens_total", {"kind": "cached"}),
            ("sayso_cache_misses_total", {"reason": "context_compacted"}),
            ("sayso_dropped_reasoning_items_total", {}),
        ]
        return [REGISTRY.get_sample_value(*sample) or 0 for sample in samples]

    dropped = {"id": "rs_1", "type": "reasoning", "action": "removed", "reason": "turn_boundary"}
    before = counts()
    await talk.start()
    await talk.say("word " * 2000)
    await talk.say("second")
    await talk.say("compact")
    monkeypatch.setattr("tests.fakes.model.server.dropped_reasoning", lambda *_: [dropped])
    await talk.say("third")

    cached = sum(r.response["usage"]["input_tokens_details"]["cached_tokens"] for r in talk.model.requests)
    assert cached > 1024
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [cached, 1, 1]
