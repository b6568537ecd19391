"""An approval that meets a stop, a crash, a stubborn page or a change of config at the worst moment."""

from typing import get_args

import pytest

from bot.approvals.approval import Cause
from bot.words import catalogue
from sandbox import wire
from storage.backups import doubt_what_may_have_ended
from tests.core.scene import ADMIN, ANA, BEN, LOOK, THREAD, WRITE
from tests.fakes import model as m

FLAGGED = m.Computer([m.click(1, 2)], ["Risky."])
REQUEST = wire.HeldRequest(method="POST", url="https://hr.example/leave")
SENT, UNSENT = wire.Delivery(state="sent", status=200), wire.Delivery(state="not_sent")
RETRIED = wire.Result(screenshot=b"png", hold=wire.Hold(id="retried", requests=[REQUEST]))


async def test_a_stop_during_the_step_that_is_held_is_owned_up_to(scene):
    scene.browser.before["act"] = lambda order: scene.send("stop")
    await scene.ask(WRITE)

    assert scene.cards == []
    assert "was not sent" in scene.text
    assert "nothing to stop" not in scene.text
    assert scene.browser.orders[-1].kind == "drop"


async def test_a_stop_while_the_approver_is_checked_still_comes_before_the_claim(scene):
    async def slow_lookup(ids, seeing=None):
        await scene.send("stop")
        return {ADMIN.id}

    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.start(approvers=["console:group"])
    scene.bot.platform.people = slow_lookup
    await scene.settle()

    assert scene.browser.released == []
    assert "the work was stopped" in scene.cards[0].note
    assert "nothing to stop" not in scene.text


async def test_a_crash_cannot_turn_a_refused_claim_into_a_release(scene):
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.start(approvers=[BEN.id])
    await scene.crash_at(scene.bot.store.approvals, "move", lambda _, __, target: target == "not_sent")
    await scene.start(approvers=[BEN.id])
    await scene.settle()

    assert scene.browser.released == []
    assert "but not sent" in scene.cards[0].note


async def test_a_claim_does_not_stay_open_when_the_site_is_taken_away_after_a_crash(scene):
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.crash_at(scene.browser, "send", lambda _, __, order: order.kind == "release")
    await scene.start(sites=[])
    await scene.settle()

    assert "it is unknown whether" in scene.cards[0].note
    assert "it is unknown whether" in scene.text


async def test_a_write_that_was_approved_in_a_restored_backup_is_not_replayed(scene):
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.crash_at(scene.bot.store.approvals, "move", lambda _, __, target: target == "claimed")
    await doubt_what_may_have_ended(scene.bot.store.database)
    scene.answer("release", wire.Result(problem="lost"))
    scene.browser.orders.clear()
    await scene.start()
    await scene.settle()

    assert [order.kind for order in scene.browser.orders] == ["release", "close"]
    assert "it is unknown whether" in scene.cards[0].note


async def test_the_thread_hears_that_its_card_went_with_the_site(scene):
    await scene.ask(WRITE)
    await scene.start(sites=[])
    await scene.click("approve")
    await scene.settle()

    assert scene.browser.released == []
    assert scene.cards[0].note in scene.text


async def test_new_does_not_claim_to_have_withdrawn_what_was_denied(scene):
    await scene.ask(WRITE, [wait := m.Wait(), m.Say("Waiting.")])
    await scene.send("Any news?")
    await wait.reached.wait()
    await scene.send("new")
    await scene.click("deny")
    wait.release()
    await scene.settle()

    assert "I withdrew" not in scene.text
    assert "Denied by Admin" in scene.text


def test_every_cause_of_a_withdrawal_has_its_sentence():
    assert {f"approval.withdrawn_{cause}" for cause in get_args(Cause)} == {
        key for key in catalogue() if key.startswith("approval.withdrawn_")
    }


@pytest.mark.parametrize("how", ["stop", "withdraw", "expire"])
async def test_a_page_that_tries_again_gets_no_card_once_the_task_is_over(scene, how):
    scene.answer("drop", RETRIED)
    await scene.ask(WRITE)
    await (scene.send(how) if how == "stop" else scene.expire() if how == "expire" else scene.click(how, ANA))
    await scene.settle()

    assert len(scene.cards) == 1
    assert scene.browser.orders[-1].kind == "close"


async def test_a_page_that_tries_a_refused_write_again_keeps_no_browser(scene):
    await scene.start(approvers=[])
    scene.answer("drop", RETRIED)
    await scene.ask(WRITE)

    assert [order.kind for order in scene.browser.orders] == ["act", "drop", "close"]


@pytest.mark.parametrize("held", [WRITE, FLAGGED], ids=["hold", "flagged"])
async def test_a_policy_stop_withdraws_the_open_card(scene, held):
    await scene.ask(held, m.HttpError.policy())
    await scene.send("Any news?")
    await scene.settle()
    orders = len(scene.browser.orders)
    await scene.click("approve")
    await scene.settle()

    assert scene.cards[0].note.startswith("Withdrawn")
    assert len(scene.browser.orders) == orders


@pytest.mark.parametrize(
    ("deliveries", "problem", "words"),
    [
        ([SENT], "crashed", "and sent"),
        ([UNSENT], "crashed", "the browser was lost"),
        ([UNSENT], None, "could not be reached"),
        ([SENT, UNSENT], None, "only part of it was sent"),
    ],
)
async def test_a_release_that_goes_wrong_is_told_as_it_was(scene, deliveries, problem, words):
    scene.answer("release", wire.Result(problem=problem, deliveries=deliveries))
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.settle()

    told = scene.model.requests[-1].text
    assert words in scene.cards[0].note
    assert words in told
    assert SENT not in deliveries or "Nothing" not in told


async def test_an_expired_card_can_be_asked_again_at_the_cap_on_cards(scene):
    await scene.start(max_cards=1)
    await scene.ask(WRITE, "It expired.", WRITE)
    await scene.expire()
    await scene.settle()
    await scene.click("again", ANA)
    await scene.settle()

    assert len(scene.cards) == 2


async def test_asking_again_beside_an_open_card_says_why_no_card_follows(scene):
    await scene.ask(WRITE, "It expired.", WRITE)
    await scene.expire()
    await scene.send("Something else, then")
    await scene.settle()
    await scene.click("again", ANA, card=0)
    await scene.settle()

    assert "while another card of this thread is open" in scene.text
    assert len(scene.model.requests) == 3


async def test_flagged_steps_are_shown_with_the_page_that_they_aim_at(scene):
    await scene.ask(LOOK, FLAGGED)

    assert [(file.name, file.data) for file in scene.bot.platform.files] == [("page.png", b"png")]


async def test_a_stop_after_the_claim_leaves_no_safety_check_unanswered(scene):
    async def stop_on_the_way(approval_id, sources, target, **more):
        if target == "sent":
            await scene.send("stop")
        return await move(approval_id, sources, target, **more)

    await scene.ask(FLAGGED, "Still here.")
    approvals = scene.bot.store.approvals
    move, approvals.move = approvals.move, stop_on_the_way
    await scene.click("approve")
    await scene.settle()
    await scene.send("Hello")
    await scene.settle()

    output = scene.model.requests[-1].items[0]
    assert output["type"] == "computer_call_output"
    assert ("acknowledged_safety_checks" in output) != scene.model.zero_retention


async def test_actions_aimed_at_one_site_never_land_in_another(scene):
    await scene.start(sites=["hr", "wiki"], users=[ANA.id])
    await scene.ask(LOOK, "Seen.", m.Computer([m.click(1, 2)]), "Done.")
    await scene.send("Click it", by=BEN)
    await scene.settle()

    order = scene.browser.orders[-1]
    assert (order.visit.site, order.resume) == ("wiki", True)


async def test_a_decision_whose_turn_was_given_up_does_not_pause_the_browser_for_ever(scene):
    await scene.ask(WRITE, LOOK, "Seen.")
    await scene.click("approve")
    await scene.bot.crash()
    turns = scene.bot.store.turns
    (decision,) = await scene.bot.open_turns()
    await turns.give_up(decision.id, "its workflow died")
    await scene.send("Look again")
    await scene.settle()

    assert scene.browser.released == []
    assert "but not sent" in scene.cards[0].note
    assert "not_sent" in scene.model.requests[1].text
    assert scene.browser.orders[-1].kind == "act"


async def test_pending_shows_outsiders_nothing(scene):
    await scene.ask(WRITE)
    shared = THREAD.model_copy(update={"id": "console:shared:1", "external": True})
    await scene.send("pending", by=ADMIN, thread=shared)
    await scene.settle()

    assert "Ana" not in scene.text
    assert "direct message" in scene.text


async def test_a_held_requests_address_is_redacted_for_the_model(scene):
    request = wire.HeldRequest(method="POST", url="https://hr.example/staff/900101-1234567")
    scene.answer("act", wire.Result(url=request.url, hold=wire.Hold(id="held", requests=[request])))
    await scene.ask(WRITE)
    await scene.click("deny")
    await scene.settle()

    assert "POST /staff/[redacted] is held" in scene.model.requests[-1].text
    assert "1234567" not in scene.model.requests[-1].text


async def test_flagged_steps_that_are_stopped_while_they_wait_for_a_browser_get_an_outcome(scene):
    async def busy(order):
        await scene.send("stop")
        return wire.Result(problem="busy")

    await scene.ask(FLAGGED)
    scene.browser.before["act"] = busy
    await scene.click("approve")
    await scene.settle()

    assert await scene.sql("SELECT state FROM approvals") == [("unknown",)]


async def test_the_step_that_posts_a_card_is_stored_as_release_0_1_stores_it(scene):
    """Either release may take the next step, and each says there that the card is waiting."""
    scene.model.on("file-it", WRITE)
    await scene.send("file-it")
    await scene.crash_at(scene.bot.store.turns, "save", lambda point: point.turn["progress"] is None)
    [(stored,)] = await scene.sql("SELECT progress FROM turns")
    assert '"attached":true' in stored
    assert '"text":""' in stored

    await scene.start()
    await scene.settle()

    assert scene.text.count("This change is held") == 1
    assert len(scene.bot.platform.files) == 1


async def test_a_damaged_hold_does_not_keep_other_cards_from_being_updated(scene):
    await scene.ask(WRITE)
    scene.model.on("another", WRITE)
    await scene.say("another", thread=THREAD.model_copy(update={"id": "console:chat:2"}))
    first = scene.cards[0].id
    await scene.sql(
        f"UPDATE approvals SET question = json_remove(question, '$.hold.id') WHERE id = '{first}'"
    )
    await scene.sql("UPDATE approvals SET state = 'expired', stale = 1")

    await scene.settle()

    assert [button.action for button in scene.cards[1].buttons] == ["again"]
