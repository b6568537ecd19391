"""A platform that is down for longer than the writer waits."""

import pytest

from bot.approvals.approval import Approval, Decision
from bot.platform import Unavailable
from bot.reply import writer
from bot.turn import delivery
from tests.core.scene import (
    WRITE,
    chained_only,  # noqa: F401 - a fixture
)
from tests.fakes import model as m
from tests.harness.waiting import until

HALF, REST = "You may delete the table ", "ONLY after the backup."


class Outage:
    """Counts the calls that it fails."""

    def __init__(self, platform):
        self.on, self.failed = False, 0
        for name in ("write", "show_card"):
            setattr(platform, name, self._guarded(getattr(platform, name)))

    def _guarded(self, method):
        async def guarded(*arguments):
            if self.on:
                self.failed += 1
                raise Unavailable("http_503")
            return await method(*arguments)

        return guarded

    async def goes_on(self):
        wanted = self.failed + 4
        await until(lambda: self.failed >= wanted, timeout=20)


@pytest.fixture
def outage(scene, monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE", 0)
    monkeypatch.setattr(delivery, "_LONGEST_PAUSE", 0.02)
    return Outage(scene.bot.platform)


async def cut_off(scene, outage):
    wait = m.Wait()
    scene.model.on("may-i", [m.Say(HALF, more=True), wait, m.Say(REST)], "Next.")
    await scene.send("may-i")
    await until(lambda: "table" in scene.text)
    outage.on = True
    wait.release()
    await outage.goes_on()


@pytest.mark.parametrize("restart", [False, True])
async def test_the_reply_is_finished_when_the_platform_is_back_and_the_next_follows_it(
    scene, outage, restart
):
    await cut_off(scene, outage)
    await scene.send("And then?")
    if restart:
        await scene.start()
    await outage.goes_on()
    outage.on = False
    await scene.settle()

    assert scene.text == f"{HALF}{REST}\nNext."
    assert len(scene.model.requests) == 2


@pytest.mark.parametrize("ending", ["day", "stop"])
async def test_a_day_or_a_stop_frees_the_thread(scene, outage, monkeypatch, ending):
    errors = []
    monkeypatch.setattr(delivery.log, "error", lambda event, **_: errors.append(event))
    await cut_off(scene, outage)
    if ending == "day":
        monkeypatch.setattr(delivery, "WAIT_SECONDS", 0)
    else:
        await scene.send("stop")
    await until(lambda: errors)
    outage.on = False
    await scene.send("And then?")
    await scene.settle()

    assert errors == ["the reply was not delivered"]
    assert (REST in scene.text, "Stopped" in scene.text) == (False, ending == "stop")
    assert scene.text.endswith("Next.")


async def test_a_card_waits_for_the_platform_too(scene, outage):
    outage.on = True
    scene.model.on("file-it", WRITE, "Filed.")
    await scene.send("file-it")
    await outage.goes_on()
    outage.on = False
    await scene.settle()
    await scene.click("approve")
    await scene.settle()

    assert (len(scene.cards), len(scene.browser.released), len(scene.bot.platform.files)) == (1, 1, 1)
    assert scene.text.count("is held until") == 1


async def test_a_card_that_expires_in_the_outage_is_not_posted_and_the_cause_is_said(scene, outage):
    outage.on = True
    scene.model.on("file-it", WRITE, "Not filed.")
    await scene.send("file-it")
    await outage.goes_on()
    (row,) = await until(scene.bot.store.approvals.open)
    await scene.bot.approvals.move(Approval.of(row), "expired", decision=Decision())
    await outage.goes_on()
    outage.on = False
    await scene.settle()

    assert (scene.cards, scene.browser.released) == ([], [])
    assert "was down until the approval expired" in scene.text
