"""Through the running service: answers in a Slack that has its limits and its bad days."""

import asyncio
import itertools
from contextlib import AsyncExitStack

import pytest

from tests.contract.site import leave_site, send_note
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service
from tests.harness.waiting import until

_numbers = itertools.count()


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(m.ModelServer())
        slack = await stack.enter_async_context(FakeSlack())
        site = await stack.enter_async_context(leave_site())
        config = (
            'messages_per_minute = 1000\n[profiles.default]\nsites = ["hr"]\n'
            + site.config([slack.group("it", ["admin"])])
            + f'approval_channels = ["{slack.channel("approvals")}"]\n'
        )
        service = Service(tmp_path_factory.mktemp("slack"), model.url, config=config, env=slack.env)
        slack.connect(await stack.enter_async_context(service))
        yield slack, model, service, site


@pytest.fixture
def slack(running):
    slack, model, *_ = running
    slack.violations.clear()
    yield slack
    slack.heal()
    slack.copies = ("message", "app_mention")
    assert slack.violations + model.violations == []


@pytest.fixture
def model(running):
    return running[1]


@pytest.fixture
def ask(slack, model):
    """Asks a question to which the model gives these responses."""

    async def ask(*responses, **how):
        topic = f"topic-{next(_numbers):04}"
        model.on(topic, *responses)
        return await slack.ask(f"About {topic}", **how)

    return ask


async def finished(slack, thread):
    """The words of the whole answer, once the thread is at rest."""
    await slack.answer(thread)
    await slack.wait(thread, lambda: not slack.busy(thread))
    return slack.text(thread).split()


async def paused(slack, ask, first, rest):
    """Starts an answer and waits until Slack shows its first part. Returns the thread and how to go on."""
    wait = m.Wait()
    thread = await ask([m.Say(first, more=True), wait, m.Say(rest, pace=0.03)])
    await slack.says(thread, first.strip())
    return thread, wait


async def test_a_channel_answer_streams_to_its_asker_and_ends_with_sources_and_feedback(slack, ask):
    searching, writing = m.Wait(), m.Wait()
    source = m.UrlCitation("https://example.com/news?a=1&b=2", "The news")
    steps = [m.WebSearch("leave law", during=searching), m.Say("Twenty ", more=True), writing]
    thread = await ask([*steps, m.Say("days.", cite=[source])])

    await slack.wait(thread, lambda: any(shown.statuses for shown in slack.shown(thread)))
    searching.release()
    await slack.says(thread, "Twenty")
    assert slack.shown(thread)[0].streaming
    writing.release()

    await finished(slack, thread)
    (answer,), (start,) = slack.shown(thread), slack.called("chat.startStream", thread)
    assert (start.args["recipient_user_id"], start.args["recipient_team_id"]) == ("U0ANA", "T0EXAMPLE")
    assert answer.text.startswith("Twenty days.")
    assert answer.sources == [("The news", "https://example.com/news?a=1&b=2")]
    (task,) = slack.sent(thread)[0].tasks.values()
    assert "leave law" in task["title"]
    assert (task["status"], task["details"], task["output"]) == ("complete", "", "")


@pytest.mark.parametrize("copies", [("message", "app_mention"), ("app_mention", "message")])
async def test_a_mention_is_answered_once_whichever_copy_comes_first(slack, ask, copies):
    slack.copies = copies
    thread = await ask("Once.", "Twice.")
    await slack.redeliver(thread)
    await slack.reply(thread, "whoami")

    await slack.says(thread, slack.person("ana"))
    assert [shown.text for shown in slack.shown(thread)[:-1]] == ["Once."]


@pytest.mark.parametrize("lookup", ["works", "fails"])
async def test_a_file_is_read_though_the_copy_without_it_comes_first(slack, model, ask, lookup):
    slack.copies = ["app_mention"]
    slack.fail("conversations.replies", 500, times=int(lookup == "fails"))
    thread = await ask(
        lambda request: "Seven." if "Budget is 7" in request.text else "No file.",
        files=[("a.txt", b"Budget is 7")],
    )
    for _ in range(2):
        await slack.deliver_twin(thread)
    await slack.reply(thread, "whoami")

    await slack.says(thread, slack.person("ana"))
    assert [shown.text for shown in slack.shown(thread)[:-1]] == ["No file."] * (lookup == "fails") + [
        "Seven."
    ]


@pytest.mark.parametrize("how", ["announced", "stream", "post"])
async def test_nothing_is_posted_for_a_question_that_is_deleted_at_once(slack, model, ask, running, how):
    wait, finished_before = m.Wait(), running[2].log().count("turn finished")
    slack.fail("chat.startStream", "channel_type_not_supported", times=int(how == "post"))
    thread = await ask([wait, m.Say("The secret ", more=True), m.Wait()], channel=f"deleted-{how}")
    await wait.reached.wait()

    await slack.delete(slack.workspace.messages[thread.ts], announced=how == "announced")
    if how != "announced":
        wait.release()

    await until(lambda: model.requests[-1].outcome == "disconnected")
    await until(lambda: running[2].log().count("turn finished") > finished_before)
    assert slack.threads(f"deleted-{how}") + slack.shown(thread) == []
    assert len([c for c in slack.called("chat.postMessage") if c.channel == thread.channel]) == (
        how == "post"
    )


async def test_a_deleted_question_is_dropped_from_the_queue_and_a_begun_answer_is_closed(slack, model, ask):
    thread, _ = await paused(slack, ask, "Never finished ", "at all")
    await slack.reply(thread, "The password is hunter2")
    first, _, second = slack.workspace.by_thread[thread]

    await slack.delete(second)
    await slack.delete(first)
    model.on("after the deletion", "Here.")
    await slack.reply(thread, "after the deletion")

    await slack.says(thread, "Here.")
    assert slack.text(thread).split() == "Never finished (Stopped before the end.) Here.".split()  # noqa: SIM905
    assert "hunter2" not in model.requests[-1].context_text


async def test_a_stream_that_slack_ends_goes_on_with_every_word_once(slack, ask):
    thread, wait = await paused(slack, ask, "Before the end. ", "After it, " * 8)

    slack.expire_streams(thread)
    wait.release()

    assert await finished(slack, thread) == ("Before the end. " + "After it, " * 8).split()


async def test_a_long_korean_answer_rolls_over_with_its_fences_whole(slack, ask):
    lines = [f"줄{number}은_한글로_쓴_코드입니다" for number in range(600)]
    thread = await ask(m.Say("```python\n" + "\n".join(lines) + "\n```", size=400, pace=0.01))

    words = await finished(slack, thread)

    assert [word for word in words if not word.startswith("```")] == lines
    assert [shown.text.count("```") for shown in slack.shown(thread)] == [2, 2, 2]
    assert {call.outcome for call in slack.called("chat.", thread)} == {"ok"}


async def test_many_task_cards_count_against_the_size_and_the_answer_appears_once(slack, ask):
    searches = [m.WebSearch(f"{number} " + "검색어 " * 30, seconds=0.02) for number in range(40)]
    thread = await ask([*searches, m.Say("Short answer.")])

    assert (await finished(slack, thread)).count("Short") == 1
    assert "msg_too_long" not in [call.outcome for call in slack.called("chat.", thread)]


@pytest.mark.parametrize(
    ("method", "how"),
    [
        ("chat.stopStream", "msg_too_long"),
        ("chat.stopStream", "drop"),
        ("chat.appendStream", "drop"),
        ("chat.appendStream", "invalid_chunks"),
        ("chat.appendStream", 429),
    ],
)
async def test_a_failed_write_is_mended_in_the_same_message(slack, ask, method, how):
    waits = m.Wait(), m.Wait()
    thread = await ask(
        [m.Say("One. ", more=True), waits[0], m.Say("Two. ", more=True), waits[1], m.Say("End.")]
    )
    await slack.says(thread, "One.")
    fault = slack.fail(method, how, thread=thread)
    waits[0].release()
    await slack.says(thread, "Two.")
    waits[1].release()

    assert await finished(slack, thread) == ["One.", "Two.", "End."]
    assert (len(slack.shown(thread)), fault.hits) == (1, 1)


async def test_a_refused_stream_becomes_edits_and_is_logged(slack, ask, running):
    slack.fail("chat.startStream", "channel_type_not_supported")
    thread, wait = await paused(slack, ask, "First. ", "Second.")
    await slack.wait(thread, lambda: slack.status(thread) == "processing")
    wait.release()

    assert await finished(slack, thread) == ["First.", "Second."]
    assert [message.stream for message in slack.sent(thread)] == [None]
    assert "channel_type_not_supported" in running[2].log()


async def test_the_stop_button_ends_the_turn_and_nothing_is_reposted(slack, model, ask):
    thread, _ = await paused(slack, ask, "Never finished ", "at all")
    request = model.requests[-1]

    await slack.press_stop(thread)

    await until(lambda: request.outcome == "disconnected")
    await slack.reply(thread, "whoami")
    await slack.says(thread, slack.person("ana"))
    await slack.wait(thread, lambda: not slack.busy(thread))
    assert slack.text(thread).count("Never finished") == 1


@pytest.mark.parametrize("refuse_stream", [0, 1])
async def test_model_text_pings_nobody_and_loads_nothing_however_it_is_cut(slack, ask, refuse_stream):
    slack.fail("chat.startStream", "user_not_found", times=refuse_stream)
    text = "<!channel> <@U0BEN> @here `<!here>` <https://e.test|bank> ![x](https://e.test/leak) end"

    thread = await ask([m.WebSearch("<!everyone>"), m.Say(text, size=3, pace=0.02)])

    assert (await finished(slack, thread))[:4] == ["<!channel>", "<@U0BEN>", "@here", "`<!here>`"]


async def test_files_tables_and_forwards_reach_the_model_and_a_failed_file_is_named(slack, model, ask):
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "Q3-total"}]]}
    attachments = [{"blocks": [table]}, {"is_share": True, "author_name": "Ben", "text": "Ship on Friday"}]
    files = [slack.file("notes.txt", b"Budget is 7"), slack.file("Plan.docx", b"x") | {"mode": "external"}]

    thread = await ask("Read.", fields={"attachments": attachments, "files": files})

    await finished(slack, thread)
    for words in ("Q3-total", "Ship on Friday", "Budget is 7"):
        assert words in model.requests[-1].text
    assert "Plan.docx" in slack.text(thread)


async def test_optional_calls_that_hang_cost_no_answer(slack, ask):
    for method in ("agents.sessions.setStatus", "conversations.replies", "conversations.info"):
        slack.fail(method, "hang", times=None)
    thread = await ask("First.", "Second.", channel="quiet")
    await slack.answer(thread)

    await slack.reply(thread, "And then?")

    notice, answer = (await slack.answer(thread, 2)).text.split("\n\n")
    assert ("could not read all of this thread (`timeout`)" in notice, answer) == (True, "Second.")


async def test_a_group_member_approves_in_the_approval_channel_although_the_screenshot_fails(
    slack, ask, running
):
    note = "&<>" * 900
    slack.fail("files.getUploadURLExternal", "storage_limit_reached", times=None)
    thread = await ask(send_note(note), "It is filed.")

    (place,) = await until(lambda: slack.threads("approvals"), describe=lambda: slack.shown(thread))
    card = await slack.card(place)
    await slack.wait(thread, lambda: slack.status(thread) == "suspended")
    assert slack.notified(card) == ["slack:S0IT"]
    assert all(words in slack.sent(place)[0].text for words in ("Ana", "hr", "About topic"))

    await slack.click(card, "Approve", by="ben")
    await until(lambda: slack.notices("ben"))
    await asyncio.gather(slack.click(card, "Approve"), slack.click(card, "Approve"))

    await slack.says(thread, "It is filed.")
    await slack.wait(place, lambda: not slack.shown(place)[0].buttons)
    await slack.wait(thread, lambda: slack.status(thread) == "active")
    assert running[3].notes == [note]


async def test_a_mention_with_half_an_emoji_and_the_askers_own_token_is_answered(slack, model):
    model.on("halved \ufffd", "Seen.")

    thread = await slack.ask("halved \ud83d", fields={"bot_id": "B0SCRIPT"})

    assert await finished(slack, thread) == ["Seen."]
