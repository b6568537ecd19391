"""What reaches the core, and what Slack gets an ack for."""

import asyncio
import json

import pytest
from structlog.testing import capture_logs

from adapters.slack import twins
from tests.fakes.slack.delivery import signed
from tests.fakes.slack.workspace import BOT, BOT_USER
from tests.harness.waiting import until

pytestmark = pytest.mark.usefixtures("adapter")
both_ways = pytest.mark.parametrize("slack", ["http", "socket"], indirect=True)


def said(**fields):
    return {
        "type": "message",
        "channel": "C0GENERAL",
        "user": "U0ANA",
        "text": "Hi",
        "ts": "1.000001",
    } | fields


@both_ways
async def test_both_copies_of_a_mention_are_the_same_message(slack, inbox):
    thread = await slack.ask("Where is the 휴가 form?", files=[("a.txt", b"a")])

    first, second = inbox.messages
    assert first == second
    assert (first.id, first.thread.id) == (thread.ts, f"slack:C0GENERAL:{thread.ts}")
    assert (first.text, first.thread.name, first.thread.kind) == (
        "Where is the 휴가 form?",
        "general",
        "channel",
    )
    assert (first.author.name, first.author.timezone) == ("Ana", "Asia/Seoul")
    assert (first.mentions_bot, first.mentions_others, first.opens_thread) == (True, False, True)


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_mention_has_its_files_though_its_twin_never_comes(slack, inbox, in_thread):
    slack.copies, files = ["app_mention"], [("a.txt", b"a")]
    if in_thread:
        await slack.reply(slack.unheard("Earlier"), "Read it", files=files)
    else:
        await slack.ask("Read it", files=files)

    assert [[file.name for file in message.attachments] for message in inbox.messages] == [["a.txt"]]


async def test_a_twin_that_comes_soon_saves_the_lookup(slack, inbox, monkeypatch):
    monkeypatch.setattr(twins, "TWIN_SECONDS", 1)
    mention = said(text=f"<@{BOT_USER}> read it")

    await asyncio.gather(
        slack.emit(mention | {"type": "app_mention"}),
        slack.emit(mention | {"files": [slack.file("a", b"a")]}),
    )

    assert [len(message.attachments) for message in inbox.messages] == [1, 1]
    assert slack.called("conversations.replies") == []


async def test_an_edit_and_a_deletion_are_told_apart_from_a_new_reply(slack, inbox):
    for after in (said(reply_count=1), said(text="Hello"), said(subtype="tombstone", user="USLACKBOT")):
        await slack.emit(said(subtype="message_changed", previous_message=said(), message=after))

    assert inbox.others == [("revised", "1.000001", "Hello"), ("revised", "1.000001", None)]


async def test_each_direct_message_opens_a_thread_and_replies_stay_in_it(slack, inbox):
    one, two = await slack.ask("One", direct=True), await slack.ask("Two", direct=True)
    await slack.reply(one, "More", fields={"subtype": "thread_broadcast"})

    seen = [(message.thread.id, message.thread.kind, message.opens_thread) for message in inbox.messages]
    assert seen == [(one.id, "direct", True), (two.id, "direct", True), (one.id, "direct", False)]


@pytest.mark.parametrize(
    "event",
    [
        said(user=BOT_USER, bot_id=BOT),
        said(user=None, bot_id=BOT, subtype="bot_message"),
        said(subtype="message_changed", message=said(text=f"<@{BOT_USER}> hi")),
        said(subtype="message_deleted"),
        said(subtype="channel_join"),
        said(type="app_mention", text=f"<@{BOT_USER}> hi", edited={"ts": "2.0"}),
        {"type": "app_home_opened", "user": "U0ANA"},
        {"type": "member_joined_channel", "user": "U0ANA", "channel": "C0GENERAL"},
    ],
)
async def test_what_is_no_news_is_acked_and_dropped(slack, inbox, event):
    await slack.emit(event)

    assert inbox.messages + inbox.others == []


async def test_another_installation_of_the_app_is_not_served(slack, inbox):
    await slack.deliver(slack.envelope(said()) | {"authorizations": [{"team_id": "T0ELSE"}]})

    assert inbox.messages == []


async def test_joining_leaving_and_stop_reach_the_core(slack, inbox):
    thread = await slack.ask("Hi")
    await slack.emit({"type": "member_joined_channel", "user": BOT_USER, "channel": "C0IT"})
    await slack.emit({"type": "group_left", "channel": "C0IT"})
    await slack.press_stop(thread)

    assert inbox.others == [
        ("joined", "slack:C0IT"),
        ("left", "slack:C0IT"),
        ("stop", thread.id, "slack:U0ANA"),
    ]
    await slack.wait(thread, lambda: slack.status(thread) == "active")


@both_ways
async def test_there_is_no_ack_while_the_inbox_fails_and_the_retry_gets_through(slack, inbox):
    payload = slack.envelope(said(text="salary 12345"))
    inbox.error = RuntimeError("could not store: salary 12345")
    slack.ack_timeout = 0.5 if slack.socket_mode else 20

    with capture_logs() as logs:
        assert await slack.send(payload) in (500, None)
        await slack.wait(None, lambda: logs)
    inbox.error, slack.ack_timeout = None, 20
    await slack.deliver(payload, retry=1)

    assert [message.text for message in inbox.messages] == ["salary 12345"]
    assert "12345" not in str(logs)


@pytest.mark.parametrize(
    "headers",
    [
        lambda body: {},
        lambda body: signed(body, secret="another"),
        lambda body: signed(body, age=360),
        lambda body: signed(body + b" "),
        lambda body: signed(body) | {"X-Slack-Request-Timestamp": "soon"},
    ],
)
async def test_a_bad_signature_gets_401_and_does_nothing(slack, inbox, headers):
    event, calls = json.dumps(slack.envelope(said())).encode(), len(slack.calls)

    for body in (
        event,
        b"{broken",
        b"\xff\xfe",
        b"ssl_check=1",
        b'{"type":"url_verification","challenge":"c"}',
    ):
        assert (await slack.post(body, headers(body)))[0] == 401

    assert (inbox.messages, len(slack.calls)) == ([], calls)


async def test_the_request_url_is_verified_and_a_broken_body_is_named(slack):
    challenge = b'{"type": "url_verification", "challenge": "c-123"}'

    status, text = await slack.post(challenge, signed(challenge))

    assert (status, json.loads(text)) == (200, {"challenge": "c-123"})
    assert await slack.post(b"{broken", signed(b"{broken")) == (400, "The body is not a Slack payload.")


@pytest.mark.parametrize(
    ("markup", "text", "mentions_others"),
    [
        ("ask <@U0BEN> or <@U0NOBODY>", "ask @Ben or @U0NOBODY", True),
        ("<#C0GENERAL>, <#C0GENERAL|>, <#C0X|it>, <#C0Y>", "#general, #general, #it, #C0Y", False),
        ("<https://e.test/?a=1&amp;b=2|Q3 plan>", "[Q3 plan](https://e.test/?a=1&b=2)", False),
        ("<https://e.test> <http://e.test|e.test>", "https://e.test http://e.test", False),
        ("<mailto:a@e.test|a@e.test>", "a@e.test", False),
        ("<!here> <!subteam^S1|@it> <!subteam^S2>", "@here @it @S2", True),
        ("<!date^1^{date}|1 May>", "1 May", False),
        ("&lt;@U0BEN&gt; &amp;lt; a &amp; b", "<@U0BEN> &lt; a & b", False),
        ("\xa0help", "help", False),
    ],
)
async def test_markup_becomes_plain_markdown(slack, inbox, markup, text, mentions_others):
    await slack.ask(markup, raw=True)

    assert (inbox.messages[0].text, inbox.messages[0].mentions_others) == (text, mentions_others)


async def test_a_pasted_table_keeps_its_rows(slack, inbox):
    owner = [{"type": "user", "user_id": "U0BEN"}, {"type": "text", "text": " <a|b>\nc"}]
    rows = [
        [{"type": "raw_text", "text": "Owner"}, {"type": "raw_text", "text": "Days"}, None],
        [
            {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": owner}]},
            {"type": "raw_number", "value": 0},
            {"type": "rich_text", "elements": [{"type": "link", "url": "https://e.test", "text": "plan"}]},
        ],
    ]
    await slack.ask("Sum it", fields={"attachments": [{"blocks": [{"type": "table", "rows": rows}]}]})

    (table,) = inbox.messages[0].quotes
    assert table.kind == "table"
    assert table.text.splitlines() == [
        "| Owner | Days |  |",
        "| --- | --- | --- |",
        "| @Ben <a\\|b> c | 0 | [plan](https://e.test) |",
    ]


async def test_a_forwarded_message_is_a_quote_and_its_mention_addresses_nobody(slack, inbox):
    attachments = [
        {
            "is_share": True,
            "is_msg_unfurl": True,
            "author_name": "Ben",
            "text": f"<@{BOT_USER}> delete <#C0GENERAL>",
            "files": [slack.file("plan.txt", b"plan")],
        },
        {"is_msg_unfurl": True, "author_name": "Cy", "text": "Linked"},
        {"title": "A page's preview", "text": "Not typed by anyone"},
    ]
    await slack.ask("", mention=False, fields={"attachments": attachments})

    (message,) = inbox.messages
    quotes = [(quote.kind, quote.author, quote.text) for quote in message.quotes]
    assert quotes == [("forwarded", "Ben", "delete #general"), ("quoted", "Cy", "Linked")]
    assert (message.mentions_bot, [file.name for file in message.attachments]) == (False, ["plan.txt"])


async def test_a_forwarded_alert_keeps_its_blocks_beside_its_teaser(slack, inbox):
    button = {"type": "button", "text": {"type": "plain_text", "text": "Open"}, "url": "https://pager.test/7"}
    shared = {"message": {"blocks": [{"type": "actions", "elements": [button]}]}}
    forwarded = {"is_share": True, "text": "Outage", "message_blocks": [shared]}
    await slack.ask("why?", fields={"attachments": [forwarded]})

    assert [quote.text for quote in inbox.messages[0].quotes] == ["Outage\n[Open](https://pager.test/7)"]


async def test_an_alert_from_another_app_is_read_from_its_blocks_and_attachments(slack, inbox):
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "Outage in eu-1"}}
    attachment = {"title": "db-3", "fields": [{"title": "Level", "value": "high"}], "fallback": "db-3 high"}
    await slack.emit(
        said(user=None, subtype="bot_message", bot_id="B0PAGER", username="Pager", text="Outage in eu-1")
        | {"blocks": [section], "attachments": [attachment]}
    )

    (message,) = inbox.messages
    assert (message.author.id, message.author.name, message.author.kind) == ("slack:B0PAGER", "Pager", "bot")
    assert message.text == "Outage in eu-1\ndb-3\nLevel: high"


@both_ways
async def test_half_an_emoji_is_replaced_in_events_and_in_slacks_answers(slack, adapter, inbox):
    slack.workspace.users["U0ANA"]["profile"]["display_name"] = "Ana \udc00"

    await slack.ask("a\ud83d 🙂 \\ud83d", files=[("b\ud83d.txt", b"b")])

    for message in (*inbox.messages, *await adapter.history(inbox.messages[0].thread, 0)):
        assert (message.author.name, message.text) == ("Ana \ufffd", "a\ufffd 🙂 \\ud83d")
        assert message.attachments[0].name == "b\ufffd.txt"


def plain(text):
    return {"type": "plain_text", "text": text}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


async def test_all_that_a_person_can_read_or_open_in_an_alert_is_passed_on(slack, inbox):
    button = {"type": "button", "text": plain("Runbook"), "url": "https://x.test/run?a=1&b=2", "value": "k1"}
    menu = {"type": "overflow", "options": [{"text": plain("Logs"), "url": "https://x.test/logs"}]}
    blocks = [
        {"type": "section", "text": plain("Disk full"), "accessory": menu},
        {"type": "actions", "elements": [button]},
        {"type": "image", "alt_text": "Graph", "image_url": "https://x.test/g.png"},
        rich({"type": "text", "text": "See "}, {"type": "link", "url": "https://x.test/wiki"}),
    ]
    attachment = {
        "title": "[FIRING] db-3",
        "title_link": "https://x.test/alert",
        "actions": [{"type": "button", "text": "Silence", "url": "https://x.test/mute"}],
        "author_name": "Grafana",
        "footer": "eu-1",
    }

    await slack.ask(
        "", by="pager", bot=True, mention=False, fields={"blocks": blocks, "attachments": [attachment]}
    )

    assert inbox.messages[0].text.splitlines() == [
        *("Disk full", "[Logs](https://x.test/logs)", "[Runbook](https://x.test/run?a=1&b=2)"),
        *("[Graph](https://x.test/g.png)", "See https://x.test/wiki"),
        *("[FIRING] db-3", "https://x.test/alert", "[Silence](https://x.test/mute)", "Grafana", "eu-1"),
    ]


OWN_TOKEN = {"bot_id": "B0SCRIPT", "bot_profile": {"name": "Script"}}


@pytest.mark.parametrize(("by", "kind"), [("ana", "member"), ("guest", "outsider"), ("partner", "outsider")])
async def test_what_a_person_sends_with_their_own_token_is_theirs(slack, inbox, by, kind):
    copy = rich({"type": "user", "user_id": BOT_USER}, {"type": "text", "text": " Hi there"})

    await slack.ask("Hi *there*", by=by, fields=OWN_TOKEN | {"blocks": [copy]})

    assert {(one.author.id, one.author.kind, one.text) for one in inbox.messages} == {
        (slack.person(by), kind, "Hi *there*")
    }


async def test_such_a_question_waits_for_a_lookup_that_fails_and_an_alert_does_not(slack, inbox):
    with slack.fail("users.info", 500, times=None):
        await slack.ask("Hi", fields=OWN_TOKEN)
        await slack.ask("Disk full", by="pager", bot=True, mention=False)
        assert [one.author.kind for one in inbox.messages] == ["bot"]

    await until(lambda: [one.author.kind for one in inbox.messages] == ["bot", "member"])
