"""The fake has teeth: the other tests' empty `violations` would mean nothing otherwise."""

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from tests.fakes.slack import FakeSlack

HERE = {"channel": "C0GENERAL", "thread_ts": "1.000001"}
TO_ANA = {**HERE, "recipient_user_id": "U0ANA", "recipient_team_id": "T0EXAMPLE"}


@pytest.fixture
async def fake():
    """With Slack's own client, which sends JSON, forms and query strings."""
    async with FakeSlack(rate_tiers=True) as slack, aiohttp.ClientSession() as http:
        client = AsyncWebClient(slack.env["SLACK_BOT_TOKEN"], slack.env["SLACK_API_URL"], session=http)
        client.proxy = None
        yield slack, client


async def refusal(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response["error"]


async def test_it_keeps_a_streams_rules(fake):
    slack, client = fake
    assert await refusal(client.chat_startStream(**HERE)) == "missing_recipient_user_id"
    stream = {
        "channel": "C0GENERAL",
        "ts": (await client.chat_startStream(**TO_ANA, markdown_text="<!he"))["ts"],
    }
    chunks = [{"type": "markdown_text", "text": "x"}]

    assert await refusal(client.chat_appendStream(**stream, chunks=chunks)) == "streaming_mode_mismatch"
    assert await refusal(client.chat_appendStream(**stream, markdown_text="x" * 11_999)) == "msg_too_long"
    assert await refusal(client.chat_update(**stream, text="x")) == "streaming_state_conflict"
    await client.chat_appendStream(**stream, markdown_text="re>")
    assert slack.violations[-1] == "live in a message: <!here>"
    slack.chat.stream_lifetime = 0
    assert await refusal(client.chat_stopStream(**stream)) == "message_not_in_streaming_state"


async def test_it_records_previews_and_images_and_throttles(fake):
    slack, client = fake

    await client.chat_postMessage(**HERE, markdown_text="![x](https://e.test)", unfurl_links=False)

    assert slack.violations == [
        "live in a message: image https://e.test",
        "chat.postMessage: Slack may unfurl, which fetches URLs",
    ]
    for _ in range(20):
        await client.chat_startStream(**TO_ANA)
    assert await refusal(client.chat_startStream(**TO_ANA)) == "ratelimited"


async def test_it_refuses_long_blocks_and_a_file_that_is_still_being_processed(fake):
    slack, client = fake
    slack.rate_tiers, slack.other.processing_seconds = False, 60
    file = (await client.files_upload_v2(content=b"png", filename="a.png"))["file"]["id"]

    for block in (
        {"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}},
        {"type": "image", "alt_text": "A screenshot", "slack_file": {"id": file}},
    ):
        assert await refusal(client.chat_postMessage(**HERE, text="x", blocks=[block])) == "invalid_blocks"
    assert (await client.users_info(user="U0GUEST"))["user"]["is_restricted"]
