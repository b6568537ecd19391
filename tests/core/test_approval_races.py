"""An approval that meets a stop, a crash, a stubborn page or a change of config at the worst moment."""

import asyncio
import itertools
from contextlib import aclosing
from typing import get_args

import pytest
import structlog

from bot.approvals import desk, states
from bot.cards import Click
from bot.values import Message, Person, Thread
from bot.words import catalogue
from sandbox import wire
from sayso.demo import model as m
from tests.core.in_process import Bot

THREAD = Thread(id="console:chat:1", channel="console:chat", kind="channel")
ANA, BEN, ADMIN = (Person(id=f"console:{name.lower()}", name=name) for name in ("Ana", "Ben", "Admin"))
LOOK, WRITE = m.Computer([m.screenshot()]), m.Computer([m.keypress("ENTER")])
FLAGGED = m.Computer([m.click(1, 2)], ["Risky."])
REQUEST = wire.HeldRequest(method="POST", url="https://hr.example/leave")
SENT, UNSENT = wire.Delivery(state="sent", status=200), wire.Delivery(state="not_sent")
RETRIED = wire.Result(screenshot=b"png", hold=wire.Hold(id="retried", requests=[REQUEST]))


class Scene:
    def __init__(self, model, bot):
        self.model, self.bot, self.browser = model, bot, bot.browser
        self._numbers = itertools.count(1)

    async def start(self, sites=("hr",), **hr):
        await self.bot.crash()
        known = {
            "hr": {"origins": ["https://hr.example"], "approvers": [ADMIN.id]} | hr,
            "wiki": {"origins": ["https://wiki.example"]},
        }
        await self.bot.start({"profiles": {"default": {"sites": sites}}, "sites": known})

    async def send(self, text, by=ANA):
        number = next(self._numbers)
        message = Message(id=str(number), thread=THREAD, author=by, text=text, at=number, mentions_bot=True)
        await self.bot.inbox.receive(message)

    async def ask(self, *script):
        self.model.on("file-it", *script)
        await self.send("file-it")
        await self.settle()

    async def click(self, action, by=ADMIN):
        click = Click(card_id=self.cards[-1].id, action=action, person=by, channel=THREAD.channel)
        await self.bot.inbox.click(click)

    async def expire(self):
        approval = await states.find(self.bot.core, self.cards[-1].id)
        await states.move(self.bot.core, approval, "expired", decision=states.Decision())

    async def settle(self):
        await self.bot.idle()
        await desk.refresh_stale(self.bot.core)

    async def crash_at(self, owner, name, when):
        """The process dies on the first call of that method for which `when` holds."""
        reached, real = asyncio.Event(), getattr(owner, name)

        async def hang(*arguments, **more):
            if when(*arguments):
                reached.set()
                await asyncio.Future()
            return await real(*arguments, **more)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, hang)
            await reached.wait()
            await self.bot.crash()

    def answer(self, kind, result):
        async def fixed(order):
            return result

        self.browser.before[kind] = fixed

    @property
    def cards(self):
        return list(self.bot.platform.cards.values())

    @property
    def text(self):
        return "\n".join(self.bot.platform.texts.values())


@pytest.fixture
async def scene(database):
    async with m.ModelServer() as model, aclosing(Bot(database, model.url)) as bot:
        scene = Scene(model, bot)
        await scene.start()
        with structlog.testing.capture_logs() as logs:
            yield scene
    assert model.violations == []
    assert [entry for entry in logs if entry["log_level"] == "error"] == []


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
    await scene.crash_at(scene.bot.core.store.approvals, "move", lambda _, __, target: target == "not_sent")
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
    assert {f"approval.withdrawn_{cause}" for cause in get_args(states.Cause)} == {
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


async def test_flagged_steps_are_shown_with_the_page_that_they_aim_at(scene):
    await scene.ask(LOOK, FLAGGED)

    assert [(file.name, file.data) for file in scene.bot.platform.files] == [("page.png", b"png")]


async def test_a_stop_after_the_claim_leaves_no_safety_check_unanswered(scene):
    async def stop_on_the_way(approval_id, sources, target, **more):
        if target == "sent":
            await scene.send("stop")
        return await move(approval_id, sources, target, **more)

    await scene.ask(FLAGGED, "Still here.")
    approvals = scene.bot.core.store.approvals
    move, approvals.move = approvals.move, stop_on_the_way
    await scene.click("approve")
    await scene.settle()
    await scene.send("Hello")
    await scene.settle()

    assert scene.model.requests[-1].items[0]["acknowledged_safety_checks"]


async def test_actions_aimed_at_one_site_never_land_in_another(scene):
    await scene.start(sites=["hr", "wiki"], users=[ANA.id])
    await scene.ask(LOOK, "Seen.", m.Computer([m.click(1, 2)]), "Done.")
    await scene.send("Click it", by=BEN)
    await scene.settle()

    order = scene.browser.orders[-1]
    assert (order.visit.site, order.resume) == ("wiki", True)
