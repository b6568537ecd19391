"""Waiting for a browser, and a card that waits for days."""

import pytest

from bot.runtime.retention import DAY, Retention
from sandbox import wire
from tests.core.scene import LOOK, WRITE
from tests.fakes import model as m

HOLD = wire.Hold(id="hold", requests=[wire.HeldRequest(method="POST", url="https://hr.example/leave")])
HELD = wire.Result(
    hold=HOLD, trail=wire.Trail(steps=[wire.TrailStep(kind="goto", text="https://hr.example")])
)


@pytest.mark.parametrize(
    ("cause", "words"), [("", "All browsers stayed in use"), (wire.OWN_SHARE, "Your other tasks kept")]
)
async def test_a_person_who_waits_in_vain_is_told_why(scene, monkeypatch, cause, words):
    async def busy(_):
        monkeypatch.setattr("bot.tools.deadline.Deadline.share_used", 1)
        return wire.Result(problem="busy", cause=cause)

    scene.browser.before["act"] = busy
    await scene.ask(LOOK)
    assert (words in scene.text, "ask for less" in scene.text) == (True, False)


async def test_so_is_one_whose_approved_write_finds_no_browser(scene, monkeypatch):
    async def busy(_):
        monkeypatch.setattr("bot.tools.deadline.Deadline.share_used", 1)
        return wire.Result(problem="busy")

    scene.answer("act", HELD)
    scene.browser.before["replay"] = busy
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.settle()
    assert ("no browser came free" in scene.text, "ask for less" in scene.text) == (True, False)
    assert scene.browser.released == []


async def test_a_crash_during_a_replay_costs_another_replay_and_nothing_else(scene):
    scene.answer("act", HELD)
    scene.answer("replay", HELD)
    await scene.ask(WRITE, m.Say("Filed."))
    await scene.click("approve")
    await scene.crash_at(scene.browser, "send", lambda *given: given[2].kind == "replay")
    await scene.start()
    await scene.settle()
    assert (scene.browser.released, len(scene.cards), "Filed." in scene.text) == (["hold"], 1, True)


async def test_a_block_outlives_the_browser_that_was_closed_under_its_card(scene):
    scene.answer("act", HELD)
    scene.answer("drop", wire.Result(problem="lost"))
    await scene.ask(WRITE, LOOK)
    await scene.click("silence")
    await scene.settle()
    assert scene.browser.orders[-1].visit.muted == [("POST", "https://hr.example", "/leave")]


async def test_retention_erases_around_an_open_card_and_then_withdraws_it(scene):
    async def no_workflows(_):
        return 0

    async def retain(question):
        await scene.sql(f"UPDATE turns SET created_at = created_at - {3 * DAY} WHERE question = '{question}'")
        await scene.sql("UPDATE responses SET response_id = NULL")
        await Retention(scene.bot.store.database, None, no_workflows, 2).run()
        await scene.settle()
        return [text for (text,) in await scene.sql("SELECT question FROM turns ORDER BY id")]

    scene.model.on("hello", m.Say("Hi."))
    await scene.say("hello")
    await scene.ask(WRITE, m.Say("It waits."))
    await scene.say("any news")
    assert await retain("hello") == ["", "file-it", "any news"]
    assert scene.cards[0].buttons

    assert await retain("file-it") == ["", "", "any news"]
    assert (scene.cards[0].buttons, "was erased" in scene.cards[0].note) == ((), True)
    assert await scene.sql("SELECT id FROM approvals") == []
    scene.model.on("once-more", WRITE)
    await scene.say("once-more")
    assert (len(scene.cards), scene.browser.released) == (2, [])
