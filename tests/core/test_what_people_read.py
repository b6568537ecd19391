"""The bot's own words: their language, a card's reason and expiry, and the thread's status."""

import re

import pytest

from bot.values import Person, Thread
from tests.core.scene import (
    ADMIN,
    ANA,
    THREAD,
    WRITE,
    chained_only,  # noqa: F401 - a fixture
)

MINA = Person(id="console:mina", name="Mina", locale="ko", timezone="Asia/Seoul")


@pytest.mark.parametrize(("profile", "approve"), [({}, "승인"), ({"locale": "en"}, "Approve")])
async def test_words_follow_the_person_unless_the_profile_sets_a_locale(scene, profile, approve):
    await scene.start(config={"profiles": {"default": {"sites": ["hr"]} | profile}})
    scene.model.on("file-it", WRITE)

    await scene.say("file-it", by=MINA)
    await scene.say("도움말", by=MINA)

    assert scene.cards[0].buttons[0].label == approve
    assert ("Nothing has been sent" in scene.text, "도움" in scene.text or "대기" in scene.text) == (
        bool(profile),
        not profile,
    )
    assert "Only this site's approvers" in (await scene.click("approve", by=ANA)).notice
    assert "use English" in scene.model.asked("file-it")[0].body["instructions"]


async def test_an_expiry_has_its_date_in_the_asker_s_zone(scene):
    scene.model.on("file-it", WRITE)
    await scene.say("file-it", by=MINA)
    await scene.say("pending", by=MINA)

    when = r"\d{4}-\d\d-\d\d \d\d:\d\d Asia/Seoul"
    assert re.search(when, scene.cards[0].note)
    assert len(re.findall(when, scene.text)) == 2


async def test_pending_links_to_a_card_of_the_console_only_in_the_console(scene):
    ana = Person(id="slack:U1", name="Ana")
    await scene.start(approvers=[ADMIN.id], config={"people": {"ana": ["console:ana", ana.id]}})
    await scene.ask(WRITE)

    await scene.say("pending")
    await scene.say("pending", by=ana, thread=Thread(id="slack:D1:1", channel="slack:D1", kind="direct"))

    (in_slack,) = scene.bot.slack.texts.values()
    assert "#entry-" in scene.text
    assert "file-it" in in_slack
    assert "https:" not in in_slack


@pytest.mark.parametrize(("action", "kept"), [("deny", True), ("approve", False)])
async def test_a_reason_is_shown_whole_and_only_with_a_denial(scene, action, kept):
    reason = "because " * 60 + "of the audit"
    await scene.ask(WRITE, "Done.")

    await scene.click(action, reason=reason)
    await scene.settle()

    for text in (scene.text, scene.cards[0].note, scene.model.requests[-1].text):
        assert (reason in text, "because" in text) == (kept, kept)


@pytest.mark.parametrize("how", ["withdraw", "stop", "new"])
async def test_a_thread_no_longer_shows_waiting_once_its_card_is_withdrawn(scene, how):
    await scene.ask(WRITE)
    assert scene.bot.platform.states[THREAD.id] == "waiting"

    await (scene.click(how, by=ANA) if how == "withdraw" else scene.send(how))
    await scene.settle()

    assert scene.bot.platform.states[THREAD.id] == "idle"
