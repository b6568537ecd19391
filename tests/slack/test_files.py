"""Files from people and to them."""

import pytest

from adapters.slack.files import attachment
from bot.platform import PlatformError, TooLong
from bot.values import File
from tests.fakes.slack import FakeSlack

PAGE = b"<!DOCTYPE html><p>A real page</p>"


@pytest.mark.parametrize(("name", "data"), [("a.pdf", b"%PDF-1.7"), ("saved.html", PAGE), ("none.txt", b"")])
async def test_a_file_is_downloaded_through_an_outage(slack, adapter, name, data):
    slack.fail("download", 503)

    assert await adapter.download(attachment(slack.file(name, data)), 100) == data


@pytest.mark.parametrize("name", ["a.pdf", "saved.html"])
async def test_the_sign_in_page_is_not_taken_for_the_file(slack, adapter, name):
    slack.scopes.remove("files:read")

    with pytest.raises(PlatformError, match="file_access_denied"):
        await adapter.download(attachment(slack.file(name, PAGE)), 100)


async def test_a_stub_is_asked_for_until_it_is_processed(slack, adapter):
    stub = attachment(slack.file("a.txt", b"ready", processing=0.3))
    assert "url" not in stub.address

    assert await adapter.download(stub, 100) == b"ready"


async def test_a_file_past_the_limit_is_refused_whatever_size_it_claims(slack, adapter):
    file = slack.file("big.bin", bytes(1001))

    with pytest.raises(TooLong):
        await adapter.download(attachment(file), 1000)
    assert slack.called("download") == []
    with pytest.raises(TooLong):
        await adapter.download(attachment(file | {"size": 5}), 1000)


async def test_the_token_goes_only_to_slack_also_after_a_redirect(slack, adapter):
    file = slack.file("a.txt", b"ours")
    own = file["url_private_download"]

    def at(url):
        return attachment(file | {"url_private_download": url})

    async with FakeSlack() as elsewhere:
        other = elsewhere.file("a.txt", b"else")["url_private_download"]
        for url in (other, f"{own}?to={other}"):
            with pytest.raises(PlatformError, match="file_not_on_slack"):
                await adapter.download(at(url), 100)
        assert elsewhere.calls == []
    assert await adapter.download(at(f"{own}?to={own}"), 100) == b"ours"


async def test_a_file_that_slack_does_not_hold_is_named_as_such(slack, adapter):
    with pytest.raises(PlatformError, match="file_external"):
        await adapter.download(attachment(slack.file("Plan", b"") | {"mode": "external"}), 100)


async def test_a_file_reaches_the_thread_once_through_faults(slack, adapter, asked):
    thread, message = asked
    slack.fail("upload", "drop")
    slack.fail("files.completeUploadExternal", 503)

    await adapter.send_file(message.thread, File(name="화면.png", data=b"\x89PNG"))

    assert [(file.name, file.data) for one in slack.sent(thread) for file in one.files] == [
        ("화면.png", b"\x89PNG")
    ]


async def test_an_empty_file_is_refused_with_the_cause(adapter, asked):
    with pytest.raises(PlatformError, match="empty_file"):
        await adapter.send_file(asked[1].thread, File(name="empty.csv", data=b""))
