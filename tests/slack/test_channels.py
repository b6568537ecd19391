"""Reading a whole channel back, at Slack's real rate tiers."""

import asyncio
import time

import pytest

from tests.fakes.slack import FakeSlack
from tests.harness.waiting import until
from tests.slack.rig import Notes, built, listening

GENERAL = "slack:C0GENERAL"


@pytest.fixture
async def slack():
    async with FakeSlack(rate_tiers=True) as slack:
        yield slack
    assert slack.violations == []


@pytest.fixture
async def adapter(slack, memory):
    async with listening(slack, memory, Notes()) as adapter:
        yield adapter


async def calls_until_held_back(slack, adapter, method):
    api, reading = adapter._api, asyncio.create_task(adapter.channel_history(GENERAL, 0, time.time()))
    most = api.budgets(method)[0].count
    await until(lambda: len(slack.called(method)) >= most and not api.pacer.free(api.budgets(method)))
    assert reading.cancel()
    return len(slack.called(method))


async def test_a_new_reply_in_an_old_thread_is_found_across_pages(slack, adapter):
    slack.other.page_size = 2
    old = slack.unheard("Old question.", "Old reply.")
    for _ in range(3):
        slack.unheard("Old and quiet.", "Old reply.")
    after = time.time()
    slack.unheard("First.", "Second.", "Third.", by="ana", thread=old)
    slack.unheard("Alone.")
    slack.workspace.add(old.channel, old.ts, text="The bot's own.")
    before = time.time()
    slack.unheard("Late.", thread=old)

    found = await adapter.channel_history(GENERAL, after, before)

    assert [(each.text, each.thread.id == old.id) for each in sorted(found, key=lambda each: each.at)] == [
        *((text, True) for text in ("Old question.", "First.", "Second.", "Third.")),
        ("Alone.", False),
    ]
    assert (found.skipped, found.error, len(slack.called("conversations.replies"))) == (False, "", 2)


@pytest.mark.parametrize("older", [400, 1000])
async def test_a_thread_that_is_too_old_to_be_searched_is_reported(slack, adapter, older):
    old = slack.unheard("Old question.")
    for _ in range(older):
        slack.unheard("Old and quiet.")
    after = time.time()
    slack.unheard("New reply.", thread=old)

    found = await adapter.channel_history(GENERAL, after, time.time())

    assert (len(found), float(old.ts) < found.threads_from < after) == (
        (2, False) if older < 500 else (0, True)
    )


async def test_many_threads_stay_within_the_tier_and_the_cut_is_reported(slack, adapter):
    for number in range(60):
        slack.unheard(f"Question {number}", f"Reply {number}")

    found = await adapter.channel_history(GENERAL, 0, time.time())
    texts = {each.text for each in found}
    assert (found.skipped, found.error) == (True, "")
    assert {"Question 0", "Reply 30", "Reply 59"} <= texts and "Reply 29" not in texts

    assert await calls_until_held_back(slack, adapter, "conversations.replies") == 40


async def test_many_authors_stay_within_the_tier(slack, adapter):
    for number in range(120):
        slack.unheard("Hello.", by=f"person{number}")

    assert await calls_until_held_back(slack, adapter, "users.info") == 80


async def test_a_429_is_waited_out_and_an_error_keeps_what_was_read(slack, adapter):
    broken = slack.unheard("Older.", "Lost.")
    slack.fail("conversations.replies", 429, thread=slack.unheard("Question.", "Reply."))
    slack.fail("conversations.replies", "access_denied", thread=broken)

    found = await adapter.channel_history(GENERAL, 0, time.time())

    assert ([each.text for each in found], found.error) == (
        ["Question.", "Older.", "Reply."],
        "access_denied",
    )


async def test_a_missing_scope_is_the_error_and_doctor_names_it(slack, memory):
    slack.scopes.discard("channels:history")
    async with built(slack, memory) as adapter:
        (failed,) = [check for check in await adapter.checks() if not check.ok]
        assert "channels:history (to follow threads in public channels, and read them back)" in failed.detail
        assert (await adapter.channel_history(GENERAL, 0, time.time())).error == "missing_scope"
