"""Many replies at once, under the platforms' real limits."""

import asyncio
import random
from itertools import pairwise

import pytest

from tests.reply.chat import Chat, slack_budgets, teams_budgets
from tests.reply.clock import now, virtual

TEXT = "Twenty days a year. " * 100
TEAMS = {"after_stream": "edits", "stream_seconds": 110, "keepalive_seconds": 5, "stream_gap": 1}


def jittery(budgets, **limits):
    dice = random.Random(0)
    return Chat(budgets, latency=lambda: dice.uniform(0.005, 0.15), **limits)


async def ask(chat, questions, channels, **typing):
    answers = [chat.answer(f"t{n}", f"c{n % channels}") for n in range(questions)]
    await asyncio.gather(*(answer.give(TEXT, **typing) for answer in answers))
    assert chat.over_budget == 0
    for n in range(questions):
        assert chat.texts(f"t{n}") == [TEXT]
        chat.assert_at_rest(f"t{n}")


@pytest.mark.parametrize("budgets, limits", [(slack_budgets, {}), (teams_budgets, TEAMS)])
@virtual
async def test_a_hundred_questions_in_twenty_channels(budgets, limits):
    chat = jittery(budgets, **limits)
    await ask(chat, 100, 20, piece=50, pace=0.1)
    assert now() < 15


@virtual
async def test_replies_step_down_as_budgets_run_out():
    chat = jittery(slack_budgets)
    await ask(chat, 100, 20, piece=50, pace=0.1)
    ops = chat.ops()
    assert (ops.count("start"), ops.count("stop"), ops.count("post")) == (18, 18, 82)
    assert ops.count("edit") == 45
    assert chat.pacer.free(slack_budgets("c0")["edit"]), "a card can still be updated"


@pytest.mark.parametrize("budgets, limits, within", [(slack_budgets, {}, 60), (teams_budgets, TEAMS, 70)])
@virtual
async def test_a_crowd_in_one_channel(budgets, limits, within):
    await ask(jittery(budgets, **limits), 50, 1, piece=50, pace=0.1)
    assert now() < within


@virtual
async def test_long_streams_that_share_a_tier_slow_down_and_never_stall():
    chat = jittery(slack_budgets)
    await ask(chat, 6, 6, piece=5, pace=0.4)
    appends = [call.at for call in chat.calls if call.op == "append"]
    assert max(later - at for at, later in pairwise(appends)) < 4
    assert now() < 161


@virtual
async def test_only_one_reply_streams_where_that_is_the_rule():
    chat = Chat(one_stream_per="c")
    await ask(chat, 3, 1, piece=500)
    assert chat.ops().count("start") == 1
    await chat.answer("later").give("Hello again")
    assert chat.ops().count("start") == 2
