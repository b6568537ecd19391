"""A reply on a platform that works."""

import asyncio
from itertools import pairwise

import pytest

from bot.draft import Draft, Source, Status
from tests.reply.chat import Chat, slack_budgets
from tests.reply.clock import virtual

TEXT = " ".join(f"word{n}" for n in range(260))
SEARCH = Status(id="s", text="Searching")
FOUND = Status(id="s", text="Searched", state="done")
SOURCES = (Source(title="Handbook"),)


@virtual
async def test_a_four_second_answer_starts_at_once_and_takes_few_calls():
    chat = Chat(slack_budgets)
    answer = chat.answer()
    await answer.give(TEXT, sources=SOURCES)
    assert chat.ops() == ["start", "append", "append", "append", "stop"]
    assert (chat.calls[0].at, chat.calls[0].page.text) == (0, "word0")
    assert chat.texts() == [TEXT]
    assert chat.pages()[0].sources == SOURCES
    assert (len(answer.first_texts), len(answer.remembered)) == (1, 1)
    chat.assert_at_rest()


@pytest.mark.parametrize("can_stream", [True, False])
@virtual
async def test_a_status_does_not_hold_up_the_first_text(can_stream):
    chat = Chat(can_stream=can_stream)
    answer = chat.answer()
    answer.writer.show(Draft(statuses=(SEARCH,)))
    await asyncio.sleep(0.1)
    assert answer.first_texts == []
    answer.writer.show(Draft("Twenty", (FOUND,)))
    await asyncio.sleep(0.1)
    assert (chat.calls[-1].at, chat.texts()) == (0.1, ["Twenty"])
    await answer.writer.abandon()


@virtual
async def test_a_burst_of_statuses_is_merged():
    chat = Chat()
    answer = chat.answer()
    for n in range(25):
        answer.writer.show(Draft(statuses=(Status(id="s", text=f"Step {n}"),)))
        await asyncio.sleep(0.1)
    await asyncio.sleep(1)
    assert all(later.at - call.at >= 1 for call, later in pairwise(chat.calls))
    assert chat.pages()[0].statuses[0].text == "Step 24"
    await answer.writer.abandon()


@virtual
async def test_a_gap_that_the_platform_demands_holds_for_every_frame():
    chat = Chat(stream_gap=1)
    answer = chat.answer()
    answer.writer.show(Draft(statuses=(SEARCH,)))
    await asyncio.sleep(0.1)
    await answer.give(TEXT)
    assert all(later.at - call.at > 1 for call, later in pairwise(chat.calls))
    assert chat.texts() == [TEXT]


@virtual
async def test_a_slow_start_shows_the_working_state_and_the_stop_clears_it():
    chat = Chat()
    answer = chat.answer()
    answer.writer.show(Draft())
    await asyncio.sleep(3)
    await answer.give("Yes.")
    assert chat.ops() == ["working", "start", "stop"]
    chat.assert_at_rest()


@virtual
async def test_a_slow_state_call_neither_delays_text_nor_outlasts_the_reply():
    delays = iter([9])
    chat = Chat(latency=lambda: next(delays, 0.01))
    answer = chat.answer()
    answer.writer.show(Draft())
    await asyncio.sleep(1)
    await answer.give("Yes.")
    assert answer.first_texts[0] < 1.1
    chat.assert_at_rest()


@pytest.mark.parametrize("chat_args, asker", [({"can_stream": False}, {}), ({}, {"asker": None})])
@virtual
async def test_edit_mode(chat_args, asker):
    chat = Chat(**chat_args)
    await chat.answer(**asker).give(TEXT)
    assert chat.ops() == ["post", "working", "edit", "edit", "idle"]
    assert chat.texts() == [TEXT]
    chat.assert_at_rest()


@pytest.mark.parametrize(
    "draft, ops",
    [
        (Draft("Hello", state="done"), ["post"]),
        (Draft("Hello", state="waiting"), ["post", "waiting"]),
        (Draft(state="done"), []),
        (Draft(" \n", state="done"), []),
    ],
)
@virtual
async def test_finish_alone_is_just_a_post(draft, ops):
    chat = Chat()
    await chat.answer().writer.finish(draft)
    assert chat.ops() == ops


@pytest.mark.parametrize("shown_first", [True, False])
@virtual
async def test_statuses_without_text_end_as_a_valid_message(shown_first):
    chat = Chat()
    answer = chat.answer(locale="ko")
    if shown_first:
        answer.writer.show(Draft(statuses=(SEARCH,)))
        await asyncio.sleep(2)
    await answer.writer.finish(Draft(statuses=(SEARCH,), state="waiting"))
    assert chat.texts() == ["결정을 기다리고 있습니다."]
    assert answer.first_texts == []
    chat.assert_at_rest(state="waiting")


@virtual
async def test_a_silent_stream_rolls_over_and_its_running_status_goes_on():
    chat = Chat()
    answer = chat.answer()
    done = Status(id="old", text="Read", state="done")
    answer.writer.show(Draft("Let me look.\n\n", (done, SEARCH)))
    await asyncio.sleep(250)
    first, second = chat.pages()
    assert [status.state for status in first.statuses] == ["done", "done"]
    assert (second.statuses, chat.states["t"]) == ((SEARCH,), "working")
    await answer.writer.finish(Draft("Let me look.\n\nFound.", (done, FOUND), state="done"))
    assert chat.texts() == ["Let me look.\n\n", "Found."]
    assert chat.ops() == ["start", "stop", "start", "stop"]
    assert [[each.streaming for each in written] for written in answer.remembered] == [[True], [False, True]]


@virtual
async def test_with_nothing_after_a_roll_over_the_first_message_gets_the_sources():
    chat = Chat()
    answer = chat.answer()
    answer.writer.show(Draft("All of it"))
    await asyncio.sleep(250)
    await answer.writer.finish(Draft("All of it", sources=SOURCES, state="done"))
    assert [(page.text, page.sources) for page in chat.pages()] == [("All of it", SOURCES)]
    chat.assert_at_rest()


@virtual
async def test_a_slow_answer_rolls_over_between_words():
    chat = Chat()
    await chat.answer().give(TEXT, piece=3, pace=1)
    assert "".join(chat.texts()) == TEXT
    assert [text[-1] for text in chat.texts()] == [" ", " ", "9"]
    assert not any(call.error for call in chat.calls)


@virtual
async def test_an_old_stream_goes_on_by_edits_where_the_platform_prefers_that():
    chat = Chat(after_stream="edits", stream_seconds=110, keepalive_seconds=5)
    answer = chat.answer()
    answer.writer.show(Draft(statuses=(SEARCH,)))
    await asyncio.sleep(130)
    assert chat.ops() == ["start", *["append"] * 21, "stop", "edit"]
    assert chat.pages()[0].statuses == (SEARCH,)
    await answer.give(TEXT)
    assert chat.texts() == [TEXT]
    chat.assert_at_rest()


@pytest.mark.parametrize("piece", [7, 100_000])
@pytest.mark.parametrize(
    "head, row, tail",
    [("```python\n", "print({})\n", "```"), ("| n | 값 |\n|---|---|\n", "| {} | 가나다 |\n", "")],
)
@virtual
async def test_code_and_tables_are_reopened(head, row, tail, piece):
    rows = "".join(row.format(n) for n in range(200))
    chat = Chat(max_size=1000)
    await chat.answer().give(f"{head}{rows}{tail}", piece=piece, pace=0.1)
    assert len(chat.texts()) > 2
    assert all(text.startswith(head) and text.endswith(f"\n{tail}") for text in chat.texts())
    assert "".join(text.removeprefix(head).removesuffix(tail) for text in chat.texts()) == rows
    assert "edit" not in chat.ops()


@virtual
async def test_code_in_a_list_is_reopened_outside_it():
    chat = Chat(max_size=400)
    await chat.answer().writer.finish(
        Draft("10. Run:\n    ```sh\n" + "    if x:\n      y\n" * 30 + "    ```\n")
    )
    assert chat.texts()[0].endswith("\n    ```")
    assert chat.texts()[1].startswith("```sh\n")
    assert chat.texts()[1].endswith("\nif x:\n  y\n```\n")


@pytest.mark.parametrize(
    "unit",
    [
        "👨‍👩‍👧",
        "🇰🇷",
        "👍🏽",
        "\u1112\u1161\u11ab",
        "e\u0301",
        "[a b c](https://example.com/) ",
        "**굵은 글씨** ",
        "`a b` ",
    ],
)
@virtual
async def test_no_cut_falls_inside_a_grapheme_a_link_or_a_run(unit):
    chat = Chat(max_size=500)
    await chat.answer().writer.finish(Draft(unit * 300))
    assert "".join(chat.texts()) == unit * 300
    assert {text.replace(unit, "") for text in chat.texts()} == {""}


@pytest.mark.parametrize("unit", ["`", "~", "[", "|", "*", "a", "가", "\u0301", " ", "\n", "```\n", "| a "])
@virtual
async def test_text_without_any_good_cut_still_gets_through(unit):
    chat = Chat(max_size=500)
    await chat.answer().give(f"Start\n{unit * 2000}\nEnd", piece=300, pace=1)
    shown = "".join(chat.texts())
    assert shown.startswith("Start") and "End" in chat.texts()[-1]
    assert unit.isspace() or shown.count(unit.strip()) >= 2000
    chat.assert_at_rest()


@pytest.mark.parametrize("piece", [300, 9000])
@virtual
async def test_endless_trailing_space_makes_no_more_messages(piece):
    chat = Chat(max_size=500)
    await chat.answer().give("Yes." + "\n" * 2000, piece=piece, pace=1)
    assert [text.strip() for text in chat.texts()] == ["Yes."]
    chat.assert_at_rest()


@virtual
async def test_many_statuses_count_towards_the_size():
    chat = Chat(max_size=1000)
    answer, statuses = chat.answer(), ()
    for n in range(40):
        statuses += (Status(id=str(n), text=f"Clicked button {n}", state="done"),)
        answer.writer.show(Draft(statuses=statuses))
        await asyncio.sleep(1.5)
    await answer.writer.finish(Draft("Short.", statuses, state="done"))
    assert tuple(status for page in chat.pages() for status in page.statuses) == statuses
    assert "".join(chat.texts()).count("Short.") == 1
    assert not any(call.error for call in chat.calls)


@virtual
async def test_work_grows_with_the_length_and_no_faster():
    work = []
    for length in (20_000, 200_000):
        chat = Chat()
        await chat.answer().give("abc def " * (length // 8), piece=500, pace=1)
        work.append(chat.escaped)
    assert work[1] < 12 * work[0]


@virtual
async def test_abandon_writes_nothing_more_and_frees_the_budget():
    chat = Chat(one_stream_per="c")
    answer = chat.answer()
    await answer.type("Half an")
    await answer.writer.abandon()
    answer.writer.show(Draft("Half an answer"))
    await asyncio.sleep(400)
    assert chat.ops() == ["start"]
    await chat.answer("other").give("Next")
    assert chat.ops() == ["start", "start", "stop"]
