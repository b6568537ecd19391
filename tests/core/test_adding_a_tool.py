"""The example in docs/architecture.md, added to a copy of the source as the page says."""

import re
import shutil
from pathlib import Path
from types import ModuleType

import pytest

from bot.tools.toolbox import Toolbox
from tests.core.scene import (
    ANA,
    chained_only,  # noqa: F401 - a fixture
)
from tests.fakes import model as m
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
FILE, LINE = re.search(r"(?s)```python\n(.*?)```.*?`toolbox` with `(.*?)`", PAGE).groups()
ANNOUNCE = m.Function("announce", {"text": "The office is closed on Friday."})


def add_the_example(folder, channel):
    for package in ("bot", "sayso"):
        shutil.copytree(ROOT / package, folder / package)
    (folder / "bot/toolsets/announce.py").write_text(FILE, "utf-8")
    service, line = folder / "sayso/service.py", LINE.replace("slack:C0NEWS", channel)
    source, count = re.subn(
        r"(?s)(return Toolbox\(.*?,\n)(    \))", rf"\1{line}\2", service.read_text("utf-8"), count=1
    )
    assert count == 1
    service.write_text(f"from bot.toolsets.announce import Announcements\n{source}", "utf-8")


async def test_one_file_and_one_line_add_a_tool_that_needs_approval(tmp_path):
    async with m.ModelServer() as model, FakeSlack() as slack:
        add_the_example(tmp_path, slack.channel("news"))
        config = f'admins = ["{slack.person("admin")}"]'
        async with Service(tmp_path, model.url, config=config, env=slack.env, forked=False) as service:
            slack.connect(service)
            model.on("friday", ANNOUNCE, "Everybody knows.")
            thread = await slack.ask("Announce the closure on friday")

            card = await slack.card(thread)
            assert "The office is closed on Friday." in card.text
            assert card.buttons == ["Approve", "Deny", "Withdraw"]
            await slack.click(card, "Approve", by="ana")
            await slack.wait(thread, lambda: slack.notices("ana"))
            assert slack.threads("news") == []

            await slack.click(card, "Approve")
            await slack.says(thread, "Everybody knows.")

            assert [slack.text(each) for each in slack.threads("news")] == ["The office is closed on Friday."]
            assert re.search(r"(?s)announce: sent.*It is posted", model.asked("friday")[-1].text)
        assert model.violations + slack.violations == []


@pytest.fixture
async def posted(scene):
    exec(FILE, vars(example := ModuleType("announce")))
    posted = []

    async def open_thread(to, title):
        posted.append(title)

    scene.bot.platform.open_thread = open_thread
    scene.bot.toolbox = lambda config, *_: Toolbox(example.Announcements(config, "console:news"))
    await scene.start(config={"admins": ["console:admin"]})
    await scene.ask(ANNOUNCE, "Noted.")
    return posted


async def test_an_action_that_was_running_at_a_crash_is_unknown_and_is_not_repeated(scene, posted):
    await scene.click("approve")
    await scene.crash_at(scene.bot.store.approvals, "move", lambda _, __, target: target == "sent")

    await scene.start(config={"admins": ["console:admin"]})
    await scene.settle()

    assert len(posted) == 1
    assert "it is unknown whether" in scene.cards[0].note


async def test_a_denied_action_is_not_sent(scene, posted):
    await scene.click("deny")
    await scene.settle()

    assert posted == []
    assert "announce: denied" in scene.model.requests[-1].text


async def test_a_card_whose_toolset_is_gone_cannot_be_approved_but_can_be_withdrawn(scene, posted):
    scene.bot.toolbox = lambda *_: Toolbox()
    await scene.start(config={"admins": ["console:admin"]})

    assert "approvers" in (await scene.click("approve")).notice
    await scene.click("withdraw", by=ANA)
    await scene.settle()

    assert posted == []
    assert "Withdrawn" in scene.cards[0].note
