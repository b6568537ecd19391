"""How much of each request repeats the one before it. Computed from the requests, not billed."""

import json
import os
from datetime import date, timedelta

import openai

from bench.figure import Figure
from bench.rig import Shape, rig
from tests.fakes.model import ModelServer

TURNS, TURNS_IN_DAY = 20, 4
SPEAKERS = ("ana", "ben", "admin")
INSTRUCTION_EDIT, EFFORT_CHANGE, TOOL_CHANGE = 6, 11, 15


def _profile(turn):
    edit = " Give sums in euros." if turn >= INSTRUCTION_EDIT else ""
    return {
        "instructions": f"You help the staff of Example Corp.{edit}",
        "effort": "high" if turn >= EFFORT_CHANGE else "medium",
        "web_search": turn >= TOOL_CHANGE,
    }


def _config(turn):
    lines = (f"{key} = {json.dumps(value)}" for key, value in _profile(turn).items())
    return "\n".join(["[profiles.default]", *lines])


async def _sayso():
    async with rig(config=_config(0), warm=False) as sayso:
        thread = None
        for turn in range(TURNS):
            if turn in (INSTRUCTION_EDIT, EFFORT_CHANGE, TOOL_CHANGE):
                sayso.bot.configure(_config(turn))
                await sayso.bot.restart()
            sayso.chat.workspace.days_ahead = turn // TURNS_IN_DAY
            thread = (await sayso.play(Shape(400, None), thread=thread, by=SPEAKERS[turn % 3])).thread
    last = sayso.model.requests[-1]
    assert "euros" in last.context_text and last.effort == "high" and "web_search" in last.tools
    return sayso.model.requests, [question.answer for question in sayso.questions]


async def _rewriter(ours, answers):
    """The usual way: the same chain, with the date and the speaker at the end of `instructions`."""
    model, previous = ModelServer(lambda _: answers[len(model.requests) - 1], fixed_prefix=False), None
    common = ours[0].body["instructions"].removesuffix(_profile(0)["instructions"])
    async with model, openai.AsyncOpenAI(api_key=model.key, base_url=model.url) as client:
        for turn, request in enumerate(ours):
            profile, today = _profile(turn), date.fromordinal(740_000) + timedelta(turn // TURNS_IN_DAY)
            response = await client.responses.create(
                model=request.body["model"],
                instructions=f"{common}{profile['instructions']}\nIt is {today}. {SPEAKERS[turn % 3]} asks.",
                tools=[*request.tools.values()],
                reasoning={"effort": profile["effort"]},
                input=request.text.rpartition("\n")[2],
                previous_response_id=previous,
            )
            previous = response.id
    return model.requests


def _as_read(request, *, answered=False):
    """The request in the order in which a cache meets it."""
    settings = [request.body.get(name) for name in ("model", "tools", "reasoning", "instructions")]
    output = request.response["output"] if answered else []
    return "".join(map(json.dumps, [*settings, *request.context, *output]))


def _shares(requests):
    """The share of all input that is repeated, and the turns that repeat the whole of the previous context."""
    before = [_as_read(request, answered=True) for request in requests[:-1]]
    inputs = [*map(_as_read, requests)]
    pairs = zip(before, inputs[1:], strict=True)
    same = [len(os.path.commonprefix(pair)) for pair in pairs]  # noqa: RUF071 - these are not paths
    whole = sum(length == len(text) for length, text in zip(same, before, strict=True))
    return sum(same) / sum(map(len, inputs)), whole


async def prefix():
    """20 turns over five days, three speakers, and a change each of instructions, effort and tools."""
    requests, answers = await _sayso()
    (share, whole), (their_share, their_whole) = (
        _shares(requests),
        _shares(await _rewriter(requests, answers)),
    )
    yield Figure(
        "Input that repeats the previous request's prefix (computed from the requests, not billed)",
        f"{share:.0%}",
        f"a bot that rewrites: {their_share:.0%}",
    )
    yield Figure(
        "Follow-ups that reuse all of the previous context",
        f"{whole} of {TURNS - 1}",
        f"a bot that rewrites: {their_whole} of {TURNS - 1}",
        target="all",
        met=whole == TURNS - 1,
    )
