"""Random drafts, limits and faults. Whatever happens, the reader ends up with the text, once."""

import asyncio
import random
import re

import pytest
from markdown_it import MarkdownIt

from bot.draft import Draft, Source, Status
from bot.platform import (
    CannotEdit,
    PlatformError,
    StreamEnded,
    StreamRefused,
    Throttled,
    TooLong,
    Unavailable,
)
from bot.words import catalogue
from tests.reply.chat import LOST, Chat, no_budgets, slack_budgets, teams_budgets
from tests.reply.clock import virtual

OWN_WORDS = {words["en"] for key, words in catalogue().items() if key.startswith("reply.")}
PARSER = MarkdownIt("commonmark").enable("table")
HEAD = "| name | 값 |\n|---|---|\n"
WORD = re.compile(r"[wc]\d+x|낱말\d+은")
FAULTS = {
    "start": [StreamRefused("no"), PlatformError("odd")],
    "append": [LOST, StreamEnded("ended"), TooLong("full"), PlatformError("odd")],
    "stop": [LOST, StreamEnded("ended"), TooLong("full")],
    "post": [],
    "edit": [LOST, CannotEdit("deleted")],
}


def document(dice):
    """Every word is numbered, so that one that is lost, cut, moved or repeated shows."""
    numbers = iter(range(10**6))

    def word():
        shape = dice.choice(
            ["w{}x"] * 6
            + ["낱말{}은", "w{}x.", "**w{}x 80%**를", "`a w{}x`", "[a w{}x](https://example.com/a_(b))"]
            + ["![w{}x](https://example.com/i.png)", "[w{}x](file:///etc)", "w{}x[1]", "w{}x!"]
        )
        return shape.format(next(numbers))

    def lines(shape, most):
        return "".join(shape() for _ in range(dice.randint(1, most)))

    def fence(marks, margin=""):
        body = lines(lambda: f"{margin}c{next(numbers)}x = a[0] ** 2\n", 30)
        return f"{margin}{marks}py\n{body}{margin}{marks}\n"

    blocks = [
        lambda: lines(lambda: word() + " ", 90).rstrip() + "\n",
        lambda: lines(lambda: f"- {word()} {word()}\n", 12),
        lambda: HEAD + lines(lambda: f"| {word()} | {word()} |\n", 20),
        lambda: fence(dice.choice(["```", "~~~", "````"])),
        lambda: f"1. {word()}\n" + fence("```", "   "),
    ]
    return lines(lambda: dice.choice(blocks)() + "\n", 6).rstrip(dice.choice(["", "\n"]))


async def perform(dice, answer, text):
    at, statuses, most = 0, (), dice.choice([30, 100, 600])
    while at < len(text):
        at += dice.randint(1, most)
        if dice.random() < 0.1:
            ended = tuple(status.model_copy(update={"state": "done"}) for status in statuses)
            statuses = (*ended, Status(id=str(at), text="Searching"))
        answer.writer.show(Draft(text[:at], statuses))
        await asyncio.sleep(dice.choices([0.01, 0.4, 1.5, 40], [10, 10, 10, 1])[0])
    return statuses


def assert_renders_whole(text):
    for token in PARSER.parse(text + "\n\nEND"):
        assert token.type != "code_block"
        if token.type == "fence":
            assert token.info == "py" and token.content.strip() and "END" not in token.content
        for child in token.children or ():
            assert child.type != "image"
            assert not re.search(r"\*\*|`|\||\]\(|c\d+x|file:", child.content)


async def scenario(seed):
    dice = random.Random(seed)
    max_size, seconds = dice.choice([600, 1500, 9000]), dice.choice([20, 240])
    chat = Chat(
        dice.choice([no_budgets, slack_budgets, teams_budgets]),
        latency=lambda: dice.uniform(0, 0.3),
        max_size=max_size,
        real_size=dice.choice([max_size, max_size, 500]),
        can_stream=dice.random() < 0.8,
        stream_seconds=seconds,
        lifetime=dice.choice([seconds + 60, 15]),
        after_stream=dice.choice(["new_message", "edits"]),
        keepalive_seconds=dice.choice([None, 5]),
    )
    rate = dice.choice([0, 0.05, 0.3])

    def fault(write):
        error = dice.choice([Throttled(2), Unavailable("503"), *FAULTS[write.op]])
        believable = not isinstance(error, TooLong) or len(write.page.text) > 400
        return error if dice.random() < rate and believable else None

    chat.fault = fault
    answer, text = chat.answer(), document(dice)
    if dice.random() < 0.4:
        await perform(
            dice, answer, text[: dice.choice([0, len(text) // 2])].rpartition("\n\n")[0] + document(dice)
        )
        if dice.random() < 0.5:
            # A message whose id was not yet stored is the stated exception, so let each write land.
            await chat.between_writes()
            await answer.writer.abandon()
            answer = chat.answer(written=answer.remembered[-1] if answer.remembered else ())
    statuses = await perform(dice, answer, text)
    sources = (Source(title="Handbook"),) * dice.randint(0, 3)
    state = dice.choice(["done", "waiting"])
    await answer.writer.finish(Draft(text, statuses, sources, state))

    texts = [each for each in chat.texts() if each.strip() not in OWN_WORDS]
    assert [word for each in texts for word in WORD.findall(each)] == WORD.findall(text)
    for each in texts:
        assert_renders_whole(each)
    assert not any(status.state == "running" for page in chat.pages() for status in page.statuses)
    assert [page.sources for page in chat.pages() if page.last] == [sources]
    assert chat.over_budget == 0
    chat.assert_at_rest(state="waiting" if state == "waiting" else "idle")


@pytest.mark.parametrize("seed", range(200))
@virtual
async def test_the_text_is_shown_exactly_once(seed):
    await scenario(seed)
