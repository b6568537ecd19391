"""What the console does as a platform, beyond the contract that every adapter shares."""

import pytest

from adapters.console.markdown import markdown
from bot.cards import Button, Card
from bot.draft import Reply, Source
from bot.platform import Gone, Page, TooLong, Write
from bot.values import File
from tests.console.local import BEARER, local_console
from tests.fakes.console import ConsoleChat
from tests.harness.postgres import Postgres
from tests.harness.waiting import until

CARD = Card(
    id="card-1",
    summary="A change on hr",
    title="Approve?",
    buttons=(Button(action="approve", label="Approve"), Button(action="withdraw", label="Withdraw")),
)


@pytest.fixture
async def chat(console):
    async with ConsoleChat() as chat:
        chat.connect(console)
        yield chat


async def test_messages_come_from_you_in_a_direct_thread(console, chat):
    thread = await chat.ask("One\r\nTwo")
    await chat.reply(thread, "Three")

    first, second = console.inbox.received
    assert (first.author.id, first.thread.channel, first.thread.kind) == (
        "console:you",
        "console:chat",
        "direct",
    )
    assert (first.text, first.opens_thread, second.opens_thread) == ("One\nTwo", True, False)
    assert first.thread == second.thread
    assert first.id != second.id


async def test_a_reply_is_found_again_by_its_turn(console, chat):
    await chat.ask("Hi")
    adapter, thread = console.adapter, console.inbox.received[0].thread
    replies = Reply(1, "en"), Reply(2, "en"), Reply(2, "en", aside=True)
    ids = [await adapter.write(thread, Write("post", reply, Page("Hello"))) for reply in replies]

    assert [each.id for each in await adapter.find_reply(thread, Reply(2, "en"), 0)] == [ids[1]]
    assert await adapter.find_reply(thread, Reply(3, "en"), 0) == []


async def test_the_admin_decides_and_the_requester_withdraws(console, chat):
    thread = await chat.ask("Hi")
    await console.adapter.show_card(console.inbox.received[0].thread, CARD)
    card = await chat.card(thread)

    await chat.click(card, "Approve", reason=" Fine ")
    await chat.click(card, "Withdraw")

    assert [
        (click.card_id, click.action, click.person.id, click.reason) for click in console.inbox.clicks
    ] == [
        ("card-1", "approve", "console:admin", "Fine"),
        ("card-1", "withdraw", "console:you", ""),
    ]
    everyone = ["console:you", "console:admin", "console:other", "slack:U0ANA"]
    assert await console.adapter.people(everyone) == {"console:you", "console:admin"}


async def test_the_bot_opens_threads_in_the_channel_and_for_people(console, chat):
    await console.adapter.open_thread("console:chat", "Daily *digest*\0")
    await console.adapter.open_thread("console:admin", "The cap is near")
    await console.adapter.show_card("console:chat", CARD)

    await until(lambda: len(chat.threads("general")) == 2 and chat.notices("admin"))
    assert [chat.text(thread) for thread in chat.threads("general")] == ["Daily *digest*\0", "Approve?"]
    assert chat.notices("admin") == ["The cap is near"]
    with pytest.raises(Gone):
        await console.adapter.open_thread("console:elsewhere", "Hello")


async def test_replicas_share_threads_and_files_on_postgresql(tmp_path):
    async with Postgres() as postgres:
        url = await postgres.database()
        async with (
            local_console(tmp_path, url=url) as one,
            local_console(tmp_path, url=url) as other,
            ConsoleChat() as chat,
        ):
            chat.connect(one)
            thread = await chat.ask("Hi\0there", files=[("a.bin", b"\0\xff")])
            [message] = one.inbox.received
            page = Page("From next\0door", closed=True, last=True)

            await other.adapter.write(message.thread, Write("post", Reply(1, "en"), page))

            assert (await chat.answer(thread)).text == page.text
            assert await other.adapter.download(message.attachments[0], 2) == b"\0\xff"


async def test_an_attachment_is_kept_whole_and_refused_past_the_cores_limit(console, chat):
    await chat.ask("", files=[("휴가.csv", b"\x00\xff" * 500)])

    [attachment] = console.inbox.received[0].attachments
    assert (attachment.name, attachment.size) == ("휴가.csv", 1000)
    assert await console.adapter.download(attachment, 1000) == b"\x00\xff" * 500
    with pytest.raises(TooLong):
        await console.adapter.download(attachment, 999)


async def test_only_pictures_open_in_the_browser(console, chat):
    thread = await chat.ask("Hi")
    for name, kind, disposition in (
        ("shot.PNG", "image/png", "inline; filename*=UTF-8''shot.PNG"),
        ("a.svg", "application/octet-stream", "attachment; filename*=UTF-8''a.svg"),
        ('가"\r\n.html', "application/octet-stream", "attachment; filename*=UTF-8''%EA%B0%80%22%20.html"),
    ):
        count = len(chat.shown(thread))
        await console.adapter.send_file(console.inbox.received[0].thread, File(name=name, data=b"<script>"))
        [entry] = await until(lambda count=count: chat.shown(thread)[count:])

        response = await console.http.get(f"/files/{entry.id}", headers=BEARER)

        assert (response.content_type, response.headers["Content-Disposition"]) == (kind, disposition)
        assert await response.read() == b"<script>"


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)>",
        "[a](javascript:alert(1))",
        "[a](/sign-out) [b](//example.com) <data:text/html,x>",
        "notes.md and setup.py",
    ],
)
def test_markdown_makes_no_markup_of(text):
    assert "<" not in markdown(text).removeprefix("<p>").removesuffix("</p>\n")


def test_an_image_is_only_a_link():
    html = markdown("![a](https://example.com/a.png)")
    assert (
        html
        == '<p>!<a href="https://example.com/a.png" target="_blank" rel="noopener noreferrer">a</a></p>\n'
    )


def test_only_the_number_of_a_source_is_a_citation():
    html = markdown("[See [1]](https://a.example), [1], not [2] or `a[1]`", [Source(title='"><b>')])
    mark, blank = (
        '<sup class="cite" title="&#34;&gt;&lt;b&gt;">1</sup>',
        'target="_blank" rel="noopener noreferrer"',
    )
    assert html == (
        f'<p><a href="https://a.example" {blank}>See {mark}</a>, '
        f'<a href="/admin/knowledge?q=%22%3E%3Cb%3E" {blank}>{mark}</a>, not [2] or <code>a[1]</code></p>\n'
    )
