"""Cards, and the clicks on them."""

import pytest

from bot.cards import MAX_FIELDS, MAX_LABEL_CHARS, MAX_VALUE_CHARS, Button, Card, CardField
from tests.fakes.slack.rules import walk
from tests.harness.waiting import until

HOSTILE = "*b* <!channel> <@U0BEN> @here <https://e.test|safe> &amp; :smile:"
CARD = Card(
    id="card-1",
    summary="Ana wants to file leave",
    title="Approve?",
    reason_label="Reason",
    buttons=(Button(action="approve", label="승인", style="primary"), Button(action="deny", label="거절")),
)


async def test_untrusted_text_stays_text_and_only_the_approvers_are_notified(slack, adapter, asked):
    thread, message = asked
    field = CardField(label=HOSTILE, value=HOSTILE)
    texts = {"summary": HOSTILE, "title": HOSTILE, "lead": (HOSTILE,), "note": HOSTILE}
    notify = ("slack:U0ADMIN", "slack:S0IT", "teams:someone", "slack:U1><!channel")
    details = (field.model_copy(update={"folded": True}), field)
    card = CARD.model_copy(
        update={**texts, "fields": (field,), "details": details, "fold": HOSTILE, "notify": notify}
    )

    await adapter.show_card(message.thread, card)

    (sent,), shown = slack.sent(thread), await slack.card(thread)
    assert shown.text.count(HOSTILE) == 10
    assert {node["type"] for node in walk(sent.blocks) if HOSTILE in str(node.get("text"))[:70]} == {
        "plain_text"
    }
    assert slack.notified(shown) == ["slack:U0ADMIN", "slack:S0IT"]
    assert {button["value"] for button in sent.buttons.values()} == {"card-1"}


async def test_the_largest_card_is_shown_whole_and_loses_its_buttons(slack, adapter, asked):
    thread, message = asked
    small = [CardField(label=str(n), value="&") for n in range(MAX_FIELDS - 1)]
    large = CardField(label="<" * MAX_LABEL_CHARS, value="\n" * (MAX_VALUE_CHARS - 1) + "end")
    card = CARD.model_copy(
        update={"fields": (*small, large), "lead": ("&" * 2990, "<" * 400), "title": "t" * 200}
    )

    posted = await adapter.show_card(message.thread, card)
    await adapter.show_card(
        posted, card.model_copy(update={"buttons": (), "reason_label": "", "note": "Sent"})
    )

    (shown,) = slack.shown(thread)
    assert (shown.buttons, shown.text.count("&"), shown.text.count("<")) == ([], 2990 + len(small), 480)
    assert shown.text.endswith("end\nSent")


@pytest.mark.parametrize("slack", ["http", "socket"], indirect=True)
async def test_a_click_in_an_approval_channel_carries_its_reason_and_gets_a_private_answer(
    slack, adapter, inbox
):
    posted = await adapter.show_card(slack.channel("approvals"), CARD)
    (thread,) = slack.threads("approvals")
    inbox.notice = "Not for you, <!here>"

    await slack.click(await slack.card(thread), "거절", by="guest", reason=" Too long ")

    (click,) = inbox.clicks
    assert (click.card_id, click.action, click.reason) == ("card-1", "deny", "Too long")
    assert (click.channel, click.person.kind, posted.thread.id) == (
        "slack:C0APPROVALS",
        "outsider",
        thread.id,
    )
    assert await until(lambda: slack.notices("guest")) == ["Not for you, <!here>"]
    assert slack.sent(thread)[0].text == "Ana wants to file leave"


async def test_a_click_is_acked_but_decides_nothing_while_slack_hangs(slack, adapter, inbox, asked):
    thread, message = asked
    await adapter.show_card(message.thread, CARD)

    with slack.fail("*", "hang", times=None):
        await slack.click(await slack.card(thread), "승인")

    assert "did not confirm who you are" in (await until(lambda: slack.notices("admin")))[0]
    assert inbox.clicks == []


async def test_a_click_that_could_not_be_stored_is_not_acked(slack, adapter, inbox, asked):
    thread, message = asked
    await adapter.show_card(message.thread, CARD)
    inbox.error = RuntimeError()

    with pytest.raises(AssertionError, match="did not ack: 500"):
        await slack.click(await slack.card(thread), "승인")


@pytest.mark.parametrize("how", ["drop", 500, 503])
async def test_a_card_is_posted_once_whether_or_not_the_failed_call_was_applied(slack, adapter, asked, how):
    thread, message = asked
    await adapter.show_card(message.thread, CARD)

    for where in (message.thread, slack.channel("approvals")):
        slack.fail("chat.postMessage", how)
        posted = await adapter.show_card(where, CARD)

    assert len(slack.shown(thread)) == 2
    assert [one.id for one in slack.threads("approvals")] == [posted.thread.id]


async def test_a_thread_is_opened_with_plain_text_in_a_channel_or_with_a_person(slack, adapter):
    slack.share("joint")

    channel = await adapter.open_thread(slack.channel("joint"), HOSTILE)
    direct = await adapter.open_thread(slack.person("admin"), "Your digest failed")

    assert slack.text(slack.threads("joint")[0]) == HOSTILE
    assert (channel.kind, channel.name, channel.external) == ("channel", "joint", True)
    assert (direct.kind, direct.channel) == ("direct", "slack:D0ADMIN")
    assert slack.notices("admin") == ["Your digest failed"]


@pytest.mark.parametrize(("how", "external"), [(500, True), ("unknown_method", False)])
async def test_a_channel_that_slack_fails_to_describe_counts_as_shared(slack, adapter, how, external):
    slack.fail("conversations.info", how)

    assert (await adapter.open_thread(slack.channel("general"), "Digest")).external == external


async def test_no_part_of_a_long_value_is_folded_away(slack, adapter, asked):
    thread, message = asked
    field = CardField(label="Note", value="Dear all,\n" * 20 + "pay account 999")

    await adapter.show_card(message.thread, CARD.model_copy(update={"fields": (field,)}))

    assert "pay account 999" in (await slack.card(thread)).text


async def test_half_an_emoji_in_a_reason_is_replaced(slack, adapter, asked, inbox):
    thread, message = asked
    await adapter.show_card(message.thread, CARD)

    await slack.click(await slack.card(thread), "거절", reason="No \ud83d")

    assert inbox.clicks[0].reason == "No \ufffd"
