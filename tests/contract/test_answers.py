"""On every platform: how an answer appears, and how a thread goes on."""

import sqlite3
from contextlib import closing

import pytest
from markdown_it import MarkdownIt

from tests.fakes import model as m
from tests.harness.waiting import until

POLICY = "https://example.com/policy"


def blocks(markdown):
    return MarkdownIt().parse(markdown)


@pytest.mark.parametrize("direct", [False, True], ids=["channel", "direct"])
async def test_an_answer_is_seen_growing_and_ends_with_its_sources(chat, model, topic, direct):
    pause = m.Wait()
    cited = [m.FileCitation("leave.md"), m.UrlCitation(POLICY, "Public holidays")]
    model.on(topic, [m.Say("You get 20 days of ", more=True), pause, m.Say("leave a year.", cite=cited)])

    thread = await chat.ask(f"How much leave? {topic}", by=topic, channel=topic, direct=direct)

    await chat.says(thread, "You get 20")
    [growing] = chat.shown(thread)
    assert not growing.rateable
    pause.release()
    answer = await chat.answer(thread)
    assert [shown.id for shown in chat.shown(thread)] == [growing.id]
    assert answer.text.startswith("You get 20 days of leave a year.")
    assert "[1]" in answer.text
    assert "[2]" in answer.text
    assert answer.sources == [("leave.md", None), ("Public holidays", POLICY)]
    await chat.wait(thread, lambda: not chat.busy(thread))


async def test_a_search_shows_as_a_status_with_its_query(chat, model, topic):
    searching, thinking = m.Wait(), m.Wait()
    steps = [
        m.FileSearch("parental leave", during=searching),
        m.WebSearch("public holidays"),
        thinking,
        "Done.",
    ]
    model.on(topic, steps)

    def statuses():
        return " ".join(status for shown in chat.shown(thread) for status in shown.statuses)

    thread = await chat.ask(topic, channel=topic)

    await chat.wait(thread, lambda: statuses() and chat.busy(thread))
    searching.release()
    await chat.wait(thread, lambda: "public holidays" in statuses())
    thinking.release()
    assert (await chat.answer(thread)).text == "Done."


async def test_a_follow_up_continues_its_own_threads_chain(chat, model, topic):
    other = f"other-{topic[::-1]}"
    model.on(topic, "Twenty days.", "Ten days.")
    model.on(other, "Noon.")
    thread = await chat.ask(f"Annual leave? {topic}", channel=topic)
    await chat.answer(thread)
    beside = await chat.ask(f"When is lunch? {other}", channel=topic)
    await chat.answer(beside)

    await chat.reply(thread, "And sick leave?")

    await chat.answer(thread, 2)
    first, second = model.asked(topic)
    [elsewhere] = model.asked(other)
    assert (first.previous, second.previous, elsewhere.previous) == (None, first.id, None)
    assert "And sick leave?" in second.text
    assert "Annual leave?" not in second.text
    assert "Annual leave?" not in elsewhere.context_text
    assert (chat.text(thread), chat.text(beside)) == ("Twenty days.\nTen days.", "Noon.")


async def test_a_message_delivered_again_is_answered_once(chat, model, topic):
    pause = m.Wait()
    model.on(topic, [pause, "First."], "Second.")
    thread = await chat.ask(topic, channel=topic)
    await pause.reached.wait()
    await chat.redeliver(thread)
    pause.release()
    await chat.answer(thread)
    await chat.redeliver(thread)

    # Turns run in order, so a turn for either copy would come before this one.
    await chat.reply(thread, "One more thing")

    await chat.answer(thread, 2)
    assert chat.text(thread) == "First.\nSecond."
    assert "One more thing" in model.asked(topic)[1].text


async def test_a_long_answer_rolls_over_with_every_line_and_whole_fences(chat, model, topic):
    before = [f"{n}번째 문단: 연차 휴가는 입사일을 기준으로 계산합니다 😀" for n in range(30)]
    code = [
        f"    leave_of_employee_number_{n:04} = remaining_days_in_this_year('연차', {n})" for n in range(560)
    ]
    after = ["마지막 문단입니다."]
    text = "\n\n".join([*before, "\n".join(["```python", *code, "```"]), *after])
    model.on(topic, m.Say(text, size=701))

    thread = await chat.ask(topic, channel=topic)

    last = await chat.answer(thread)
    messages = chat.shown(thread)
    assert len(messages) > 1
    assert last.id == messages[-1].id
    parsed = [block for message in messages for block in blocks(message.text)]
    assert [line for block in parsed for line in block.content.splitlines()] == before + code + after
    fenced = [block for block in parsed if block.type == "fence"]
    assert {block.info for block in fenced} == {"python"}
    assert [line for block in fenced for line in block.content.splitlines()] == code
    assert all(message.text.count("```") in (0, 2) for message in messages)


async def test_the_models_text_pings_nobody_and_fetches_nothing(chat, model, topic):
    """Each driver also records, as a violation, whatever is live in its platform's own syntax."""
    model.on(
        topic,
        m.Say(
            "Hello <!channel> <@U0ADMIN> @here <at>Admin</at>.\n\n"
            '![chart](https://example.com/a.png?q=secret) ![again][ref] <img src="https://example.com/b.png">'
            "\n\n[ref]: https://example.com/c.png\n\nThe end.",
            size=3,
        ),
    )

    answer = await chat.answer(await chat.ask(topic, channel=topic))

    for word in ("channel", "U0ADMIN", "here", "Admin", "chart", "The end."):
        assert word in answer.text
    assert "image" not in {token.type for block in blocks(answer.text) for token in block.children or ()}


async def test_an_attachment_is_read_and_an_unreadable_one_is_named(chat, model, topic):
    model.on(topic, "Ana has 12 days.")
    files = [("휴가.csv", "이름,남은 연차\n아나,12일\n".encode()), ("broken.pdf", b"%PDF-1.7 and no more")]

    # Teams hands files to a bot only in a personal chat.
    thread = await chat.ask(f"Who has leave left? {topic}", by=topic, direct=True, files=files)

    await chat.answer(thread)
    [request] = model.asked(topic)
    for word in ("휴가.csv", "아나", "12일"):
        assert word in request.text
    assert "broken.pdf" in chat.text(thread)
    assert "Ana has 12 days." in chat.text(thread)


async def test_feedback_is_stored_once_for_each_person(chat, running, topic):
    answer = await chat.answer(await chat.ask(topic, channel=topic))

    await chat.rate(answer, good=True)
    await until(lambda: ratings(running.service, topic) == [(chat.person("ana"), True)])
    await chat.rate(answer, good=False)
    await until(lambda: ratings(running.service, topic) == [(chat.person("ana"), False)])


def ratings(service, question):
    query = "SELECT feedback.person, good FROM feedback JOIN turns ON id = turn_id WHERE question = ?"
    with closing(sqlite3.connect(service.folder / "home" / "sayso.db")) as database:
        return database.execute(query, [question]).fetchall()


@pytest.mark.parametrize("query", ["![i](https://e.test/i.png)", "![i][r]\n\n[r]: https://e.test/i.png"])
async def test_a_query_fetches_nothing_from_its_status(chat, model, topic, query):
    thinking = m.Wait()
    model.on(topic, [m.WebSearch(query), thinking, "Done."])

    thread = await chat.ask(topic, channel=topic)

    await chat.wait(thread, lambda: "e.test" in str([shown.statuses for shown in chat.shown(thread)]))
    thinking.release()
    assert (await chat.answer(thread)).text == "Done."
