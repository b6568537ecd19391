"""Which browser tools a model gets, and what becomes of its calls to those for text."""

import pytest

from bot.toolsets.browser.client import SandboxTooOld
from sandbox.wire import Result, Snapshot
from tests.apps.reader import READ
from tests.core.scene import LOOK
from tests.fakes import model as m

BY_TEXT = {"read_page", "use_page"}
LOCAL = {"profiles": {"default": {"sites": ["hr"], "model": "local"}}}


@pytest.mark.parametrize(
    ("settings", "tools"),
    [
        ({}, {"computer"}),
        ({"browse": "text"}, BY_TEXT),
        ({"browse": "text", "sites": ["hr", "wiki"]}, {"computer", *BY_TEXT}),
        ({"config": LOCAL | {"models": {"local": {}}}}, BY_TEXT),
        ({"config": LOCAL | {"models": {"local": {"supports": ["computer"]}}}}, {"computer"}),
    ],
)
async def test_the_site_and_the_model_choose_the_tools(scene, settings, tools):
    await scene.start(**settings)
    await scene.ask(m.Function("goto", {"url": "https://hr.example/"}), "Done.")
    assert scene.model.requests[0].declared.keys() & {"computer", *BY_TEXT} == tools
    assert [order.visit.by_text for order in scene.browser.orders] == [tools != {"computer"}]


async def test_each_site_is_used_only_in_its_own_way(scene):
    await scene.start(sites=["hr", "wiki"], browse="text")
    await scene.ask(LOOK, m.Function("goto", {"url": "https://wiki.example/"}), READ, "Done.")
    told = scene.model.requests[-1].context_text
    assert "in hr, which takes read_page and use_page" in told
    assert "in wiki, which takes the computer tool" in told
    assert [order.kind for order in scene.browser.orders] == ["goto"]


async def test_a_snapshot_is_quoted_and_redacted_and_its_cut_is_said(scene):
    await scene.start(browse="text")
    scene.answer("act", Result(snapshot=Snapshot(number=7, text='"Ana"\n"900101-1234567"', part=2, parts=3)))
    await scene.ask(m.Function("read_page", {"part": 2}), "Done.")
    assert scene.browser.orders[0].part == 2
    told = 'Snapshot 7:\n> "Ana"\n> "[redacted]"\nThe snapshot is cut: this is part 2 of 3.'
    assert told in scene.model.requests[-1].text


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ('{"snapshot": 1, "act', "its arguments: Invalid JSON"),
        ({"actions": [{"do": "click", "ref": "e1"}]}, "snapshot: Field required"),
        ({"snapshot": 1, "actions": [{"do": "tap", "ref": "e1"}]}, "actions.0.do: Input should be 'click'"),
    ],
)
async def test_a_wrong_call_is_told_why_and_runs_nothing(scene, arguments, why):
    await scene.start(browse="text")
    await scene.ask(m.Function("use_page", arguments), "Sorry.")
    assert f"Not run: {why}" in scene.model.requests[-1].text
    assert scene.browser.orders == []


async def test_the_thread_hears_that_the_sandbox_is_too_old(scene):
    async def refuse(order):
        raise SandboxTooOld("it refuses the command")

    await scene.start(browse="text")
    scene.browser.before["act"], scene.expected_errors = refuse, ["the sandbox failed"]
    await scene.ask(READ, "Sorry.")
    assert "Ask an admin to upgrade and restart `sayso sandbox`" in scene.text
