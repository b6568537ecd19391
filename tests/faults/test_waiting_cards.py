"""Cards that wait without a browser, with two sandboxes of one browser each. `python -m bench cards` opens 50."""

from collections import Counter

import pytest

from tests.fakes import model as m
from tests.faults.relay import Relay
from tests.faults.stage import Stage
from tests.faults.till import CHECK, PAID, READ, Till, cards_in, clerk, open_cards
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until

CARDS = 3


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with Stage(tmp_path_factory.mktemp("waiting")) as stage:
        enter, one = stage.enter_async_context, {"SAYSO_SANDBOX_MAX_BROWSERS": "1"}
        stage.till, stage.model.default = await enter(Till()), clerk
        stage.sandboxes = [await enter(Sandbox(stage.folder / name, env=one)) for name in "ab"]
        stage.link = await enter(Relay(stage.sandboxes[0].url))
        env = stage.sandboxes[0].settings | {
            "SAYSO_SANDBOX_URL": f"{stage.link.url}, {stage.sandboxes[1].url}"
        }
        await stage.add_service(config=stage.till.config(stage.slack), **env).start()
        yield stage


@pytest.fixture
async def stage(running):
    """Both sandboxes are empty, so the first browser opens in the one behind the link."""
    before = set(running.slack.workspace.by_thread)
    yield running
    running.link.mend()
    running.till.paid.clear()
    running.till.item = ""
    for thread in set(running.slack.workspace.by_thread) - before:
        if running.slack.workspace.by_thread[thread][0].event:
            await running.slack.reply(thread, "new")

    async def empty():
        return await browsers(running) == [0, 0]

    await until(empty)
    running.assert_contracts_kept()


async def browsers(stage):
    return [(await each.health()).browsers for each in stage.sandboxes]


async def approve(slack, thread, number=1):
    await slack.click(await slack.card(thread, number), "Approve")


async def test_more_cards_than_browsers_keep_nobody_waiting_and_each_sends_one_write(stage):
    slack, till = stage.slack, stage.till
    threads = await open_cards(slack, CARDS)
    assert await browsers(stage) == [1, 1]
    reading = await slack.ask("look", by="ben")
    await slack.says(reading, READ)
    assert "in use" not in str(slack.called("", reading))

    # Every click of the model would now miss.
    till.banner, asked = "<p>We close at five.</p>", len(stage.model.requests)
    for thread in threads.values():
        await approve(slack, thread)
    for thread in threads.values():
        await slack.says(thread, PAID)
    till.banner = ""

    assert till.paid == Counter((item, 100) for item in threads)
    assert [len(cards_in(slack, thread)) for thread in threads.values()] == [1] * CARDS
    # The one that tells the person.
    assert len(stage.model.requests) - asked == CARDS
    assert len(await stage.sql("SELECT 1 FROM audit WHERE kind = 'replayed'")) >= CARDS - 1


async def test_after_a_restart_a_changed_value_is_not_sent_and_a_new_card_shows_it(stage):
    slack, till = stage.slack, stage.till
    ((item, thread),) = (await open_cards(slack, 1)).items()
    await stage.sandboxes[0].kill()
    await stage.sandboxes[0].start()
    till.price, asked = 900, len(stage.model.requests)
    await approve(slack, thread)
    card, till.price = await slack.card(thread, 2), 100

    assert all(words in card.text for words in ("Since the approval: price", "100 → 900"))
    assert card.text.count("Since the approval") == 1
    await slack.wait(thread, lambda: "the page has changed the request" in cards_in(slack, thread)[0].text)
    assert (till.paid, len(stage.model.requests)) == ({}, asked)
    await approve(slack, thread, 2)
    await slack.says(thread, PAID)
    assert till.paid == {(item, 900): 1}


async def test_a_colleagues_change_is_not_overwritten_unseen_though_all_sandboxes_are_restarting(stage):
    slack, till = stage.slack, stage.till
    till.item = "tea"
    ((item, thread),) = (await open_cards(slack, 1)).items()
    for sandbox in stage.sandboxes:
        await sandbox.kill()
    till.item, logged = "coffee", len(stage.service.log())
    await approve(slack, thread)
    await until(lambda: stage.service.log()[logged:].count("a sandbox failed") > 1)
    for sandbox in stage.sandboxes:
        await sandbox.start()
    card = await slack.card(thread, 2)

    assert all(words in card.text for words in ("Since the approval: Item, in the site", "tea → coffee"))
    assert till.paid == {}
    await approve(slack, thread, 2)
    await slack.says(thread, PAID)
    assert till.paid == {(item, 100): 1}


async def test_a_host_out_of_reach_costs_a_replay_and_its_hold_is_not_sent_when_it_is_back(stage):
    slack, till = stage.slack, stage.till
    ((item, thread),) = (await open_cards(slack, 1)).items()
    stage.link.cut()
    till.wait = m.Wait()
    await approve(slack, thread)
    await until(till.wait.reached.is_set)
    assert await browsers(stage) == [1, 1]

    # The next process knows only of the first host, where the hold is still open.
    await stage.service.kill()
    stage.link.mend()
    till.wait.release()
    await stage.service.start()
    await slack.says(thread, PAID)
    assert (till.paid, len(cards_in(slack, thread))) == ({(item, 100): 1}, 1)

    till.wait = None
    await stage.sandboxes[0].stop()
    await stage.sandboxes[0].start()


async def test_a_thread_stays_with_its_browser_and_steps_that_lead_nowhere_go_back_to_the_model(stage):
    slack, till = stage.slack, stage.till
    thread = await slack.ask("look")
    await slack.says(thread, READ)
    await slack.reply(thread, "buy-tea")
    await slack.card(thread)
    assert await browsers(stage) == [1, 0]

    stage.link.cut()
    till.button = "<button disabled>Pay</button>"
    await approve(slack, thread)
    await slack.says(thread, CHECK)
    till.button = "<button>Pay</button>"
    assert "no longer lead to this request" in slack.text(thread)
    assert "do the steps again" in stage.model.requests[-1].text
    assert till.paid == {}
    await stage.sandboxes[0].stop()
    await stage.sandboxes[0].start()
