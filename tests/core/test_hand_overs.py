"""A hand-over through an outage, a change of the config and a fresh start."""

import pytest

from bot.hand_overs.posting import CardPoster
from bot.platform import Unavailable
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms
from tests.core.scene import ADMIN, ANA, BEN, chained_only  # noqa: F401 - a fixture
from tests.core.test_memories import DIRECT


async def start(scene, helper):
    await scene.start(config={"profiles": {"default": {"hand_over_to": helper.id}}})


async def test_a_reminder_that_an_outage_stops_is_sent_later_and_once(scene):
    platform, store = scene.bot.platform, scene.bot.store.hand_overs
    poster = CardPoster(store, Platforms([platform], Pacer()))
    await start(scene, ADMIN)
    await scene.say("human")

    async def chase():
        await scene.sql("UPDATE hand_overs SET chase_at = 1 WHERE chase_at IS NOT NULL")
        await poster.step()

    async def down(*_):
        raise Unavailable("down")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(platform, "show_card", down)
        await chase()
    await chase()

    assert scene.cards[-1].title == "Ana still waits for a person"
    assert await scene.sql("SELECT chase_at FROM hand_overs") == [(None,)]


async def test_send_shares_nothing_with_someone_who_has_left_the_help_desk(scene):
    await start(scene, BEN)
    await scene.say("human", thread=DIRECT)
    await start(scene, ADMIN)

    assert "The help desk has changed" in (await scene.click("share", ANA)).notice
    assert await scene.sql("SELECT state FROM hand_overs") == [("proposed",)]


async def test_a_question_from_before_new_does_not_count_as_handed_over(scene):
    await start(scene, ADMIN)
    for text in ("Where is the canteen?", "new", "human"):
        await scene.say(text)

    assert await scene.sql("SELECT state FROM hand_overs") == [("open",)]
    assert await scene.bot.store.questions.unsettled(0, 10) == []
