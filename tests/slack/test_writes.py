"""Single writes: what they draw, and what each of Slack's errors becomes."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adapters.slack import escape
from bot import platform as port
from bot.draft import Reply, Source, Status
from bot.markup.markdown import BREAK, clean, settled
from bot.platform import Page, Write
from tests.fakes.slack.rules import hazards_in_markdown
from tests.harness.waiting import until

FRAGMENTS = st.sampled_from(
    [
        *("<", "!", "@", "#", ">", "|", "`", "```", "\n", " ", "\\", "&lt;", "a", "한"),
        *("channel", "here", "U0BEN", "subteam^S1", "https://e.test", "<!here>", "![x](https://e.test)"),
    ]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(FRAGMENTS, max_size=14).map("".join))
@example("```html\n<!-- a --><![CDATA[]]><!DOCTYPE x><!here>")
def test_escaped_text_is_never_live_and_only_grows_as_it_streams(text):
    whole = escape.markdown(clean(text), final=True)

    assert hazards_in_markdown(whole) == []
    for end in range(len(text)):
        assert whole.startswith(escape.markdown(clean(text[: settled(text[:end])]), final=False))


def test_code_and_links_come_through_unchanged():
    text = (
        "[a](https://e.test/?a=1&b=2) a@channel.test `List<T>`\n```html\n<!DOCTYPE html><!-- a < b -->\n```"
    )

    assert escape.markdown(text, final=True) == text
    assert escape.markdown("a < b `<@U1>`", final=True) == f"a &lt; b `<{BREAK}@U1>`"


@pytest.fixture
def write(adapter, asked):
    message = asked[1]

    async def write(op, page, *rest, from_model=True):
        reply = Reply(7, "en", message.author, from_model=from_model)
        return await adapter.write(message.thread, Write(op, reply, page, *rest))

    return write


@pytest.mark.parametrize(
    ("op", "how", "error"),
    [
        ("start", "channel_type_not_supported", port.StreamRefused),
        ("start", "an_error_not_yet_invented", port.StreamRefused),
        ("start", "not_in_channel", port.Gone),
        ("append", "message_not_in_streaming_state", port.StreamEnded),
        ("append", "stopped_by_user", port.StoppedByUser),
        ("stop", "msg_too_long", port.TooLong),
        ("edit", "streaming_state_conflict", port.StreamOpen),
        ("edit", "edit_window_closed", port.CannotEdit),
        ("post", "restricted_action_read_only_channel", port.Gone),
        ("post", "rate_limited", port.Throttled),
        ("post", 403, port.PlatformError),
    ],
)
async def test_errors_become_the_ports(slack, write, op, how, error):
    slack.fail("*", how, when=lambda call: call.method.startswith("chat."))

    with pytest.raises(port.PlatformError) as raised:
        await write(op, Page("ab"), *(() if op in ("start", "post") else ("1.1", Page("a"))))

    assert type(raised.value) is error


@pytest.mark.parametrize(("how", "maybe_applied"), [("drop", True), (500, True), (503, False)])
async def test_an_append_is_never_resent_and_says_whether_it_may_have_landed(
    slack, write, how, maybe_applied
):
    stream = await write("start", Page("a"))
    slack.fail("chat.appendStream", how)

    with pytest.raises(port.Unavailable) as raised:
        await write("append", Page("ab"), stream, Page("a"))

    assert (raised.value.maybe_applied, len(slack.called("chat.appendStream"))) == (maybe_applied, 1)


async def test_throttling_says_for_how_long(slack, write):
    slack.fail("chat.postMessage", 429, retry_after=17)

    with pytest.raises(port.Throttled) as raised:
        await write("post", Page("a"))

    assert raised.value.retry_after == 17


@pytest.mark.parametrize(("op", "method"), [("start", "chat.startStream"), ("post", "chat.postMessage")])
async def test_a_new_message_whose_answer_was_lost_is_found(slack, write, asked, op, method):
    slack.fail(method, "drop")

    assert [await write(op, Page("a"))] == [message.id for message in slack.shown(asked[0])]


async def test_a_slack_without_streams_is_remembered(slack, adapter, write, asked):
    assert adapter.limits(asked[1].thread).can_stream
    slack.fail("chat.startStream", "unknown_method")

    with pytest.raises(port.StreamRefused):
        await write("start", Page("a"))

    assert not adapter.limits(asked[1].thread).can_stream


async def test_sources_and_statuses_stay_text_and_those_that_do_not_fit_are_counted(slack, write, asked):
    sources = (
        Source(title="<!here> | a\nb", url="https://e.test/a b|c>?x=1&y=휴"),
        Source(title="Script", url="javascript:alert(1)"),
        *(Source(title=f"Page {n}", url="https://e.test/" + "p" * 900) for n in range(10)),
    )
    status = Status(id="s", text="Searching <!channel> @here " + "x" * 300, state="done")

    await write("stop", Page("a", (status,), sources, True, True), await write("start", Page("a")), Page("a"))

    (shown,) = slack.shown(asked[0])
    assert shown.sources[:2] == [
        ("<!here> | a b", "https://e.test/a%20b%7Cc%3E?x=1&y=%ED%9C%B4"),
        ("Script", None),
    ]
    assert f"{12 - len(shown.sources)} more sources" in str(slack.sent(asked[0])[0].blocks)
    assert shown.statuses[0].startswith("Searching <!channel> @here")


async def test_only_the_models_words_are_labelled_and_rated(slack, write, inbox, asked):
    for from_model in (False, True):
        await write("post", Page("a", closed=True, last=True), from_model=from_model)

    assert ["Written by AI" in str(message.blocks) for message in slack.sent(asked[0])] == [False, True]
    await slack.rate(await slack.answer(asked[0]), good=False, by="ben")
    assert inbox.others == [("feedback", 7, "slack:U0BEN", False)]


async def test_refused_blocks_cost_neither_text_nor_sources(slack, write, asked):
    slack.fail("*", "invalid_blocks", times=None, when=lambda call: "blocks" in call.args)
    page = Page("a &lt;!here> & b", sources=(Source(title="Leave"),), closed=True, last=True)

    await write("post", page)
    await write("stop", page, await write("start", Page("a")), Page("a"))

    texts = [shown.text for shown in slack.shown(asked[0])]
    assert texts == ["a <!here> & b\n[1] Leave", "a <!here> & b\n\n[1] Leave"]
    with pytest.raises(port.TooLong):
        await write("post", Page("x" * 3501))


async def test_a_slow_status_holds_nothing_up_and_does_not_outlast_the_answer(slack, adapter, write, asked):
    thread, message = asked
    with slack.fail("agents.sessions.setStatus", "hang") as hang:
        await adapter.set_state(message.thread, "working")
        await until(lambda: hang.hits)
        stream = await write("start", Page("a"))
        await write("stop", Page("a", closed=True, last=True), stream, Page("a"), 2, "waiting")

    await until(lambda: [call.outcome for call in slack.called("agents.")] == ["ok", "ok"])
    assert slack.status(thread) == "suspended"


@pytest.mark.parametrize("state", ["working", "idle"])
async def test_an_app_without_statuses_stops_asking(slack, adapter, asked, state):
    slack.fail("agents.sessions.setStatus", "not_agent_app", times=None)

    async def stays_quiet():
        before = len(slack.called("agents."))
        await adapter.set_state(asked[1].thread, "idle")
        return len(slack.called("agents.")) == before > 0

    await adapter.set_state(asked[1].thread, state)

    await until(stays_quiet)


async def test_a_reply_is_found_again_but_not_another_turns_or_what_was_said_beside_it(adapter, asked):
    thread, replies = asked[1].thread, (Reply(6, "en"), Reply(7, "en"), Reply(7, "en", aside=True))
    ids = [await adapter.write(thread, Write("post", reply, Page("Hello"))) for reply in replies]

    assert await adapter.find_reply(thread, replies[1], asked[1].at) == [port.Written(id=ids[1])]


async def test_a_stream_is_found_again_while_it_is_the_newest_message_and_once_it_is_stopped(
    adapter, asked, write
):
    message = asked[1]

    async def found(turn):
        return await adapter.find_reply(message.thread, Reply(turn, "en"), message.at)

    ts = await write("start", Page("One"))
    assert await found(7) == [port.Written(id=ts, streaming=True)]
    await adapter.write(message.thread, Write("post", Reply(6, "en"), Page("Below")))
    assert await found(8) == []
    await write("stop", Page("One", closed=True, last=True), ts, Page("One"))
    assert (await found(7), await found(8)) == ([port.Written(id=ts)], [])
