"""The page in Chromium, with the test in the core's place: signing in, the composer, and awkward moments."""

import io
from dataclasses import replace

import pytest
from PIL import Image
from playwright.async_api import expect

from bot.cards import Button, Card, CardField
from bot.draft import Reply, Source, Status
from bot.platform import Page, Write
from bot.values import File
from storage.database import DatabaseDown
from tests.console.browser import PHONE, console_page, overflows
from tests.console.local import local_console
from tests.harness.service import CONSOLE_TOKEN
from tests.harness.waiting import until

MARKUP = '"><img src=x onerror=alert(1)><b>bold</b> {{7*7}}'
CARD = Card(
    id="card-1",
    summary="A change on hr",
    title="Approve?",
    reason_label="Reason",
    buttons=(Button(action="approve", label="Approve", style="primary"), Button(action="deny", label="Deny")),
)


async def say(console, page, text):
    """Returns the message as the core gets it."""
    count = len(console.inbox.received)
    await page.get_by_label("Message Sayso").fill(text)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Message Sayso")).to_have_value("")
    return console.inbox.received[count]


async def hand_over(page, event, name):
    """Pastes or drops a file, which only a script can make up."""
    await page.get_by_label("Message Sayso").evaluate(
        """(box, [event, name]) => {
            const data = new DataTransfer();
            data.items.add(new File([name], name));
            const Kind = event === "paste" ? ClipboardEvent : DragEvent;
            box.dispatchEvent(new Kind(event, {clipboardData: data, dataTransfer: data, bubbles: true}));
        }""",
        [event, name],
    )


async def test_signing_in_by_form_or_link_and_signing_out(console, browser):
    async with console_page(browser, console.console_url, signed_in=False) as page:
        await page.keyboard.type("wrong\n")
        await expect(page.get_by_role("alert")).to_have_text("That is not this console's token.")
        await page.get_by_label("Token").fill(CONSOLE_TOKEN)
        await page.keyboard.press("Enter")
        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_label("Token")).to_be_visible()

        await page.goto(f"/?token={CONSOLE_TOKEN}")

        await expect(page.get_by_label("Message Sayso")).to_be_focused()
        assert page.url == f"{console.console_url}/"
        assert await page.evaluate("document.cookie") == ""


async def test_a_korean_browser_gets_the_banner_and_suggestions_on_a_korean_page(tmp_path, browser):
    async with (
        local_console(tmp_path, banner="A <demo>", suggestions=["연차는 며칠인가요?"]) as console,
        console_page(browser, console.console_url, locale="ko-KR") as page,
    ):
        await expect(page.get_by_text("A <demo>")).to_be_visible()
        await expect(page.get_by_role("heading", name="무엇을 도와드릴까요?")).to_be_visible()

        await page.get_by_role("button", name="연차는 며칠인가요?").click()

        await expect(page.locator("#welcome")).to_be_hidden()
        assert (await until(lambda: console.inbox.received))[0].text == "연차는 며칠인가요?"


async def test_files_are_picked_pasted_dropped_removed_and_downloaded(console, browser):
    async with console_page(browser, console.console_url) as page:
        async with page.expect_file_chooser() as chooser:
            await page.get_by_label("Attach files").click()
        files = [{"name": n, "mimeType": "text/plain", "buffer": n.encode()} for n in ("no.txt", "고른.txt")]
        await (await chooser.value).set_files(files)
        await expect(page.locator("#chosen li")).to_have_count(2)
        await hand_over(page, "paste", "pasted.txt")
        await hand_over(page, "drop", "dropped.txt")
        await page.get_by_label("Remove this file").first.click()

        message = await say(console, page, "Read these")

        assert [file.name for file in message.attachments] == ["고른.txt", "pasted.txt", "dropped.txt"]
        await expect(page.locator("#chosen li")).to_have_count(0)
        async with page.expect_download() as started:
            await page.get_by_role("link", name="고른.txt").click()
        assert (await (await started.value).path()).read_text(encoding="utf-8") == "고른.txt"


async def test_a_message_that_fails_stays_in_the_box_and_keeps_its_id(console, browser):
    async with console_page(browser, console.console_url) as page:
        console.inbox.failure = DatabaseDown()
        await page.keyboard.type("One")
        await page.keyboard.press("Shift+Enter")
        await page.keyboard.type("Two\n")
        await expect(page.get_by_role("alert")).to_contain_text("try again")
        await expect(page.get_by_label("Message Sayso")).to_have_value("One\nTwo")

        console.inbox.failure = None
        await page.keyboard.press("Enter")

        await expect(page.get_by_label("Message Sayso")).to_have_value("")
        await expect(page.get_by_role("alert")).to_be_hidden()
        await expect(page.locator(".message")).to_have_count(1)
        first, second = console.inbox.received
        assert (second.id, second.text, second.opens_thread) == (first.id, "One\nTwo", True)


async def test_many_windows_leave_a_connection_for_a_message(console, browser):
    async with console_page(browser, console.console_url) as page:
        await say(console, page, "First")
        windows = [await page.context.new_page() for _ in range(6)]
        for window in windows:
            await window.goto(page.url)

        await say(console, page, "Second")

        for window in windows:
            await expect(window.locator(".message")).to_have_text(["First", "Second"])


async def test_unsent_text_outlives_a_reload_and_stays_with_its_thread(console, browser):
    async with console_page(browser, console.console_url) as page:
        box = page.get_by_label("Message Sayso")
        await box.fill("Not yet 보냄")
        await page.reload()
        await expect(box).to_have_value("Not yet 보냄")

        await console.adapter.show_card((await say(console, page, "Sent")).thread, CARD)
        await page.get_by_label("Reason").fill("Half a reason")
        await box.fill("Half a message")
        await page.reload()
        await expect(page.get_by_label("Reason")).to_have_value("Half a reason")
        await expect(box).to_have_value("Half a message")

        await page.get_by_role("link", name="New thread").click()
        await expect(page.locator("#welcome")).to_be_visible()
        await expect(box).to_have_value("")
        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_label("Token")).to_be_visible()
        assert await page.evaluate("sessionStorage.length") == 0


@pytest.mark.parametrize("failure", [None, DatabaseDown()])
async def test_messages_entered_during_a_send_follow_it_or_come_back(console, browser, failure):
    async with console_page(browser, console.console_url) as page:
        console.inbox.open.clear()
        await page.get_by_label("Message Sayso").press_sequentially("One\n\nTwo\nThree\nFo")
        console.inbox.failure = failure
        console.inbox.open.set()

        if failure:
            await expect(page.get_by_label("Message Sayso")).to_have_value("One\nTwo\nThree\nFo")
        else:
            await until(lambda: len(console.inbox.received) == 3)
            assert [message.text for message in console.inbox.received] == ["One", "Two", "Three"]
            await expect(page.get_by_label("Message Sayso")).to_have_value("Fo")


async def test_a_file_keeps_its_name_and_is_told_one_limit(console, browser, tmp_path):
    names = ['the "final" plan.txt', "100%22.txt", "a;b=c\\d.txt"]
    async with console_page(browser, console.console_url) as page:
        for megabytes in (30, 60):
            with (big := tmp_path / f"{megabytes}.pdf").open("wb") as file:
                file.truncate(megabytes * 2**20)
            await page.locator("#picker").set_input_files(big)
            await expect(page.get_by_role("alert")).to_contain_text("A file can be 25 MB at most")
            await page.reload()
        for name in names:
            await hand_over(page, "drop", name)

        message = await say(console, page, "Read these")

        assert [file.name for file in message.attachments] == names
        await expect(page.locator(".download .title")).to_have_text(names)


async def test_on_a_phone_a_card_is_read_from_its_top_whatever_follows_it(console, browser):
    fields = tuple(CardField(label=f"Field {n}", value="A value") for n in range(14))
    async with console_page(browser, console.console_url, **PHONE) as page:
        thread = (await say(console, page, "Hi")).thread
        posted = await console.adapter.show_card(thread, CARD.model_copy(update={"fields": fields}))
        picture = io.BytesIO()
        Image.new("RGB", (1440, 900)).save(picture, "PNG")
        await console.adapter.send_file(thread, File(name="page.png", data=picture.getvalue()))
        await console.adapter.write(thread, Write("post", Reply(1, "en"), Page("Waiting.")))

        for _ in ("as it arrived", "as a whole page"):
            await expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 1440)
            await expect(page.get_by_text("Waiting.")).to_be_attached()
            await expect(page.get_by_role("heading", name="Approve?")).to_be_in_viewport(ratio=1)
            await expect(page.get_by_text("Field 0")).to_be_in_viewport(ratio=1)
            await page.reload()

        await console.adapter.show_card(posted, CARD.model_copy(update={"fields": fields, "buttons": ()}))
        await expect(page.get_by_text("Waiting.")).to_be_in_viewport()


async def test_a_half_typed_reason_outlives_a_redrawn_card_and_enter_does_not_approve(console, browser):
    async with console_page(browser, console.console_url) as page:
        posted = await console.adapter.show_card((await say(console, page, "Hi")).thread, CARD)
        await page.get_by_label("Reason").press_sequentially("Not ")
        await console.adapter.show_card(posted, CARD.model_copy(update={"note": "Expires soon"}))
        await expect(page.get_by_text("Expires soon")).to_be_visible()
        console.inbox.notice = "Already decided."

        await page.keyboard.type("now\n")
        for key in ("Tab", "Tab", "Enter"):
            await page.keyboard.press(key)

        await expect(page.get_by_role("alert")).to_have_text("Already decided.")
        assert [(click.action, click.reason) for click in console.inbox.clicks] == [("deny", "Not now")]


async def test_the_page_follows_a_growing_answer_unless_the_reader_scrolls_up(console, browser):
    async with console_page(browser, console.console_url) as page:
        thread = (await say(console, page, "Hi")).thread
        write = Write("post", Reply(1, "en"), Page("\n\n".join(f"Line {n}." for n in range(80))))
        message_id = await console.adapter.write(thread, write)
        await expect(page.get_by_text("Line 79.")).to_be_in_viewport()
        await page.get_by_text("Line 20.").scroll_into_view_if_needed()
        before = await page.get_by_text("Line 20.").bounding_box()

        grown = Page(write.page.text + "\n\nMore." * 40 + "\n\nThe end.")
        await console.adapter.write(thread, replace(write, op="edit", page=grown, message_id=message_id))

        await expect(page.get_by_text("The end.")).not_to_be_in_viewport()
        await expect(page.get_by_text("The end.")).to_be_attached()
        assert abs((await page.get_by_text("Line 20.").bounding_box())["y"] - before["y"]) < 2


async def test_every_text_stays_text_and_fits_a_phone(console, browser):
    text = MARKUP + "W" * 200
    field = CardField(label=text, value=text)
    card = Card(
        **dict.fromkeys(("id", "summary", "title", "note", "reason_label", "fold"), text),
        lead=(text,),
        fields=(field, CardField(label="A diff", value=f"\n+ {text}")),
        details=(CardField(label=text, value=f"Folded {text}", folded=True), field),
        buttons=(Button(action=MARKUP, label="<b>Go</b>"),),
    )
    answer = Page(
        f"{text} [1]\n\n```\n{text}\n```\n\n| a | b |\n|--:|:-:|\n| {text} | ![x](https://a.example/) |",
        statuses=(Status(id="1", text=text, state="done"),),
        sources=(Source(title=text, url="javascript:alert(1)"),),
        closed=True,
        last=True,
    )
    async with console_page(browser, console.console_url, color_scheme="dark", **PHONE) as page:
        thread = (await say(console, page, text)).thread
        await console.adapter.write(thread, Write("post", Reply(1, "en"), answer))
        await console.adapter.show_card(thread, card)
        await console.adapter.send_file(thread, File(name=text, data=b"x"))

        for _ in ("as it arrived", "as a whole page"):
            await expect(page.locator(".entry").filter(has_text=MARKUP)).to_have_count(4)
            await expect(page.locator("b, .entry img, [onerror], [href^=javascript]")).to_have_count(0)
            await expect(page.get_by_text("Folded")).to_be_hidden()
            await page.locator(".fold summary").click()
            await expect(page.get_by_text("Folded")).to_be_visible()
            assert not await overflows(page)
            await page.reload()

        await expect(page.locator("#threads")).to_be_hidden()
        await page.get_by_role("button", name="Menu").click()
        await expect(page.locator("#threads").get_by_role("link", name=MARKUP)).to_be_visible()
