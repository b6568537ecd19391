"""Single writes: what goes on the wire, and what each of Teams' errors becomes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.teams.markdown import escape
from bot import platform
from bot.draft import Reply, Source, Status
from bot.markup.markdown import clean, settled
from bot.platform import Page, Write
from tests.fakes.teams import rules

REPLY = Reply(turn_id=1, locale="en", reply_to="1")
NOT_ALLOWED = 403, "ContentStreamNotAllowed"


@pytest.mark.parametrize(
    ("op", "answer", "error"),
    [
        ("append", (*NOT_ALLOWED, "Content stream was canceled by user."), platform.StoppedByUser),
        ("stop", (*NOT_ALLOWED, "Content stream was canceled by user."), platform.StoppedByUser),
        ("append", (*NOT_ALLOWED, "Finished due to exceeded streaming time."), platform.StreamEnded),
        (
            "stop",
            (*NOT_ALLOWED, "Not allowed on an already completed streamed message"),
            platform.StreamEnded,
        ),
        ("append", (*NOT_ALLOWED, "Should contain the previously streamed content"), platform.StreamEnded),
        ("append", (*NOT_ALLOWED, "Message size too large"), platform.TooLong),
        ("append", (*NOT_ALLOWED, "Something new"), platform.StreamEnded),
        ("stop", (202, "ContentStreamSequenceOrderPreConditionFailed"), platform.StreamEnded),
        ("start", (*NOT_ALLOWED, "Content stream is not allowed"), platform.StreamRefused),
        ("start", (405, ""), platform.StreamRefused),
        ("start", (403, "BotDisabledByAdmin"), platform.Gone),
        ("append", (403, "ConversationBlockedByUser"), platform.Gone),
        ("post", (404, "ConversationNotFound"), platform.Gone),
        ("edit", (404, "ActivityNotFoundInConversation"), platform.CannotEdit),
        ("post", (413, "MessageSizeTooBig"), platform.TooLong),
        ("post", (429, ""), platform.Throttled),
        *(("edit", (status, ""), platform.Unavailable) for status in (412, 502, 503, 504)),
    ],
)
async def test_errors_are_told_apart(local, op, answer, error):
    _, message = await local.hear(direct=True)
    local.teams.fail(op, *answer)
    write = Write(op, REPLY, Page("text"), None if op in ("start", "post") else "1", sequence=2)
    with pytest.raises(error):
        await local.adapter.write(message.thread, write)


async def test_a_dropped_frame_is_no_error(local):
    _, message = await local.hear(direct=True)
    local.teams.fail("append", 202, "ContentStreamSequenceOrderPreConditionFailed")
    assert (
        await local.adapter.write(message.thread, Write("append", REPLY, Page("a"), "1", sequence=2)) == "1"
    )


@pytest.mark.parametrize(("op", "how", "unsure"), [("post", "drop", True), ("append", "hang", False)])
async def test_only_a_write_that_could_show_twice_is_unsure(local, op, how, unsure):
    _, message = await local.hear(direct=True)
    local.teams.fail(op, how=how)
    write = Write(op, REPLY, Page("a"), "1" if op == "append" else None)
    with pytest.raises(platform.Unavailable) as raised:
        await local.another(TEAMS_TIMEOUT_SECONDS="0.5").write(message.thread, write)
    assert raised.value.maybe_applied == unsure


@pytest.mark.parametrize("fault", [{"status": 405}, {"how": "no_id"}])
async def test_a_refusal_is_remembered_for_its_conversation_only(local, fault):
    (_, refused), (_, other) = await local.hear(direct=True), await local.hear(direct=True)
    local.teams.fail("start", **fault)
    with pytest.raises(platform.StreamRefused):
        await local.adapter.write(refused.thread, Write("start", REPLY, Page("a")))
    assert [local.adapter.limits(m.thread).can_stream for m in (refused, other)] == [False, True]


async def test_a_stored_address_on_a_host_that_is_no_longer_listed_gets_nothing(local):
    place, message = await local.hear()
    with pytest.raises(platform.PlatformError, match="service_host_not_listed"):
        adapter = local.another(TEAMS_SERVICE_HOSTS="127.0.0.1:1")
        await adapter.write(message.thread, Write("post", REPLY, Page("a")))
    assert local.teams.shown(place) == []


async def test_every_source_can_be_seen(local):
    place, message = await local.hear()
    sources = [Source(title=f"Page {n}", url=f"https://x.test/{n}") for n in range(1, 24)]
    sources[:2] = Source(title="가" * 200), Source(title="Trap", url="javascript:alert(1)")
    page = Page("Yes [1].", sources=tuple(sources), closed=True, last=True)
    await local.adapter.write(message.thread, Write("post", REPLY, page))
    expected = [("가" * 79 + "…", None), ("Trap", None), *((s.title, s.url) for s in sources[2:])]
    assert local.teams.shown(place)[0].sources == expected


@pytest.mark.parametrize("from_model", [True, False])
async def test_only_the_models_words_are_labelled_and_rateable(local, from_model):
    place, message = await local.hear()
    reply = Reply(turn_id=1, locale="en", from_model=from_model)
    await local.adapter.write(message.thread, Write("post", reply, Page("a", closed=True, last=True)))
    labelled = "AIGeneratedContent" in str(local.teams.posts[place.conversation][0].activity)
    assert labelled == local.teams.shown(place)[0].rateable == from_model


async def test_a_long_status_fits_its_frame_and_stays_text(local):
    _, message = await local.hear(direct=True)
    page = Page(statuses=(Status(id="1", text="![a](https://x.test) <at>Ana</at>" + "😀" * 1000),))
    for op in "start", "post":
        await local.adapter.write(message.thread, Write(op, REPLY, page))
        text = local.teams.calls[-1].body["text"]
        assert "![a](" not in text and "<at>" not in text and text.endswith("😀…")


@pytest.mark.parametrize("unit", ["가", "😀", '"\n'])
async def test_a_full_page_is_within_teams_advice(local, unit):
    _, message = await local.hear()
    limits = local.adapter.limits(message.thread)
    count = limits.max_size * 1000 // limits.size(Page(unit * 1000))
    page = Page(unit * count, statuses=(Status(id="1", text="😀" * 1000),))
    await local.adapter.write(message.thread, Write("post", REPLY, page))
    assert 70_000 < rules.size(local.teams.calls[-1].body) < 80_000


@pytest.mark.parametrize(
    ("text", "text_format", "expected"),
    [
        ("Ask <at>Ana</at>", "markdown", "Ask &lt;at>Ana&lt;/at>"),
        ('<IMG src="https://x.test/?secret">', "markdown", '&lt;IMG src="https://x.test/?secret">'),
        ("a < b, <https://x.test>, `List<int>`", "markdown", None),
        ("`<at>Ana</at>`", "markdown", "`<\u200bat>Ana</at>`"),
        ("$5 or \\$6, `$HOME`", "extendedmarkdown", "\\$5 or \\$6, `$HOME`"),
        ("$5 or $6", "markdown", None),
        ("## **Leave** days\n```sh\n# comment\n```", "markdown", "**Leave days**\n```sh\n# comment\n```"),
        ("## Leave", "extendedmarkdown", None),
        ("`C`# is a language", "markdown", None),
    ],
)
def test_escaping(text, text_format, expected):
    assert escape(text, text_format, final=True) == (expected or text)


PIECES = ["<", "at", ">", "img", "https:", "$", "\\", "# ", "\n", "`", "\n```\n", "**", " ", "a", "를"]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=12).map("".join),
    st.sampled_from(["markdown", "extendedmarkdown"]),
)
def test_streamed_text_only_grows(text, text_format):
    whole = escape(clean(text), text_format, final=True)
    assert "<at>" not in whole and "<img" not in whole
    for end in range(len(text)):
        start = text[: settled(text[:end])]
        assert whole.startswith(escape(clean(start), text_format, final=False))
