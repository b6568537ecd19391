"""Several approvers and several cards, at the worst moments."""

import asyncio

import pytest

from bot.cards import Click
from bot.config import ApprovalPolicy, Config
from bot.platform import Unavailable
from bot.runtime.forgetting import forget, plan_for_person
from bot.values import Person
from tests.core.scene import ADMIN, ANA, BEN, THREAD, WRITE, chained_only  # noqa: F401 - a fixture

CY, FAR = Person(id="console:cy", name="Cy"), Person(id="slack:UFAR", name="Far")
KNOWN = {"people": {"ana": [ANA.id], "far": [FAR.id]}}


async def recorded(scene):
    rows = await scene.sql("SELECT kind, person FROM audit ORDER BY id")
    return [tuple(row) for row in rows if row[0].startswith(("approved", "escalated"))]


async def make_due(scene):
    await scene.sql("UPDATE approvals SET post_at = 1")
    await asyncio.gather(scene.bot.posting.post_due(), scene.bot.posting.post_due())


async def test_two_who_approve_at_once_send_it_once_and_both_are_on_record(scene):
    await scene.start(approvers=[ADMIN.id, BEN.id], approvals_required=2)
    await scene.ask(WRITE)

    await asyncio.gather(scene.click("approve"), scene.click("approve", BEN))
    await scene.settle()

    kinds, people = zip(*await recorded(scene), strict=True)
    assert (kinds, {*people}) == (("approved_in_part", "approved"), {ADMIN.id, BEN.id})
    assert len(scene.browser.released) == 1


async def test_an_approval_counts_only_while_its_giver_is_an_approver(scene):
    await scene.start(approvers=[ADMIN.id, BEN.id, CY.id], approvals_required=2)
    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.start(approvers=[BEN.id, CY.id], approvals_required=2)

    assert (await scene.click("approve", BEN)).card.note.startswith("Ben approved so far")
    await scene.click("approve", CY)
    await scene.start(approvers=[ADMIN.id, CY.id], approvals_required=2)
    await scene.settle()

    assert "Approved by Ben, Cy, but not sent" in scene.cards[0].note
    assert scene.browser.released == []


async def test_escalation_adds_its_people_once_and_not_before_its_time(scene):
    await scene.start(escalate_minutes=10, escalate_to=BEN.id)
    await scene.ask(WRITE)
    await make_due(scene)
    assert "not one of them" in (await scene.click("approve", BEN)).notice

    (approval,) = await scene.bot.approvals.open()
    await scene.bot.approvals.amend(approval, lambda panel: panel.model_copy(update={"escalate_at": 1}))
    await make_due(scene)
    await make_due(scene)

    assert scene.cards[0].notify == (BEN.id,)
    assert [file.data for file in scene.bot.platform.files] == [b"png"] * 2
    await scene.click("approve", BEN)
    await scene.settle()
    assert await recorded(scene) == [("escalated", ""), ("approved", BEN.id)]
    assert len(scene.browser.released) == 1


async def test_another_platform_s_outage_delays_only_its_own_card(scene, monkeypatch):
    async def down(*_):
        raise Unavailable("http_503")

    await scene.start(config=KNOWN, approvers=[ADMIN.id, FAR.id])
    with monkeypatch.context() as patch:
        patch.setattr(scene.bot.slack, "show_card", down)
        await scene.ask(WRITE)
    assert "This change is held" in scene.text
    await make_due(scene)

    (card,) = scene.bot.slack.cards.values()
    assert (card.notify, len(scene.bot.slack.files), len(scene.bot.platform.files)) == ((FAR.id,), 1, 1)

    # Nothing says any longer that this is not the asker.
    await scene.start(approvers=[ADMIN.id, FAR.id])
    click = Click(card_id=card.id, action="approve", person=FAR, channel=FAR.id)
    assert "I cannot tell whether you took part" in (await scene.bot.inbox.click(click)).notice


async def test_an_automation_s_owner_cannot_approve_its_write_under_another_id(scene):
    automation = {"channel": THREAD.channel, "prompt": "file-it", "match": "alert", "owner": "slack:UOWNER"}
    people = {"owner": ["slack:UOWNER", BEN.id], "admin": [ADMIN.id]}
    await scene.start(
        config={"automations": {"a": automation}, "people": people}, approvers=[BEN.id, ADMIN.id]
    )
    scene.model.on("file-it", WRITE)
    await scene.bot.scheduler.register()
    await scene.send("alert", CY, mentions_bot=False, opens_thread=True)
    await scene.bot.scheduler.step()
    await scene.settle()

    assert "You took part" in (await scene.click("approve", BEN)).notice
    await scene.click("approve")
    await scene.settle()
    assert len(scene.browser.released) == 1


async def test_someone_who_was_forgotten_keeps_nobody_from_deciding(scene):
    await scene.say("Hello", BEN)
    plan = await plan_for_person(scene.bot.store, Config.model_validate({}), BEN.id)
    await forget(scene.bot.store, plan, operator="root", wait=0)

    await scene.ask(WRITE)
    await scene.click("approve")
    await scene.settle()
    assert len(scene.browser.released) == 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"escalate_minutes": 5}, "together"),
        ({"escalate_to": ["slack:U0BOSS"]}, "together"),
        ({"escalate_minutes": 30, "escalate_to": "slack:U0BOSS"}, r"less than approval_minutes \(30\)"),
    ],
)
def test_an_escalation_that_could_never_happen_is_refused(keys, words):
    with pytest.raises(ValueError, match=words):
        ApprovalPolicy(**keys)
