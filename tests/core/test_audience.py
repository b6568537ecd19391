"""What a chain holds reaches only those who may see it, and the provider only what `redact` lets through."""

import json

import pytest

from bot.platform import Unavailable
from bot.tools import scope
from sandbox import wire
from tests.core.in_process import Platform
from tests.core.scene import ADMIN, ANA, BEN, LOOK, WRITE
from tests.fakes import model as m

PAGE = wire.Result(screenshot=b"png", url="https://hr.example/salaries", title="Secret salaries")


def private_in(request):
    return [word for word in ("computer_screenshot", "Secret salaries") if word in str(request.context)]


@pytest.fixture
async def hr(scene):
    await scene.start(users=[ANA.id, ADMIN.id])
    scene.answer("act", PAGE)
    return scene


@pytest.mark.parametrize("stored_by_0_1", [False, True])
async def test_a_page_does_not_reach_the_turn_of_someone_outside_the_sites_users(hr, stored_by_0_1):
    await hr.ask(LOOK, "It lists the team.")
    await hr.say("And then?", ADMIN)
    assert len(private_in(hr.model.requests[-1])) == 2
    if stored_by_0_1:
        await hr.sql("UPDATE threads SET state = json_remove(state, '$.used_by', '$.chain.drawn_on')")

    await hr.say("What was on that page?", BEN)
    await hr.say("Really?", BEN)

    bens, again = hr.model.requests[-2:]
    assert private_in(bens) == private_in(again) == []
    assert "It lists the team." in bens.context_text
    assert again.previous == bens.id


async def test_nor_does_the_page_that_followed_a_decision(hr):
    del hr.browser.before["act"]
    hr.answer("release", PAGE.model_copy(update={"deliveries": [wire.Delivery(state="sent", status=200)]}))
    await hr.ask(WRITE, "Filed.")
    await hr.click("approve")
    await hr.settle()
    assert private_in(hr.model.requests[-1])

    await hr.say("What was on that page?", BEN)
    assert private_in(hr.model.requests[-1]) == []
    assert "Approved by Admin" in hr.model.requests[-1].context_text


async def test_a_chain_is_emptied_when_the_right_that_it_used_is_taken_away(hr):
    await hr.ask(LOOK, "Ben earns 100.")
    await hr.start(users=[ADMIN.id])
    await hr.say("Say that again")

    assert "earns" not in hr.model.requests[-1].context_text
    assert "started afresh" in hr.text


@pytest.mark.parametrize("kept_by", ["transcript", "outage", "summary"])
async def test_a_redact_pattern_holds_for_text_that_is_older_than_it(scene, kept_by):
    scene.model.default = m.HttpError.quota() if kept_by == "outage" else "Noted: PIN 4711."
    await scene.say("My PIN 4711")
    scene.model.default, before = "Fine.", len(scene.model.requests)
    profile = {"sites": ["hr"]} | ({"model": "gpt-6-luna"} if kept_by == "transcript" else {})
    config = {
        "redact": [r"PIN \d+"],
        "api": {"disable": ["compaction_trigger"]},
        "profiles": {"default": profile},
    }
    await scene.start(config=config)
    await scene.say("compact" if kept_by == "summary" else "Go on")

    sent = json.dumps([request.body for request in scene.model.requests[before:]])
    assert "[redacted]" in sent
    assert "PIN 4711" not in sent


async def test_only_new_lifts_a_policy_stop(scene):
    await scene.ask(m.HttpError.policy())
    await scene.start(sites=[])
    await scene.say("Go on")
    assert len(scene.model.requests) == 1

    await scene.say("new")
    await scene.say("Hello")
    assert len(scene.model.requests) == 2


@pytest.fixture
def groups(monkeypatch):
    """Members by group. For a group that is missing here, the platform gives no answer."""
    known = {"console:staff": {ANA.id}, "console:leads": {ADMIN.id}}

    async def people(self, ids, *, seeing=None):
        found = [known.get(one, {one} if one in (ANA.id, BEN.id, ADMIN.id) else None) for one in ids]
        if None in found:
            raise Unavailable("group_unknown")
        return set().union(*found)

    monkeypatch.setattr(Platform, "people", people)
    monkeypatch.setattr(scope, "LOOKUP_SECONDS", 0)
    return known


@pytest.mark.parametrize("of", ["site", "profile"])
async def test_a_group_that_is_unknown_neither_ends_the_conversation_nor_opens_it(scene, groups, of):
    profile = {"sites": ["hr"], "users": ["console:staff"] if of == "profile" else None}
    await scene.start(users=["console:staff"], config={"profiles": {"default": profile}})
    scene.answer("act", PAGE)
    await scene.ask(LOOK, "It lists the team.")
    before, staff = scene.model.requests[-1], groups.pop("console:staff")

    await scene.say("And then?")
    await scene.say("whoami")
    assert scene.model.requests[-1] is before
    assert "could not look up your groups" in scene.text

    groups["console:staff"] = staff
    await scene.say("And now?")
    assert scene.model.requests[-1].previous == before.id
    assert "afresh" not in scene.text


async def test_an_answer_does_without_a_site_whose_group_is_unknown_and_says_so(scene, groups):
    await scene.start(users=["console:lost"])
    await scene.say("Hello")

    assert len(scene.model.requests) == 1
    assert "computer" not in str(scene.model.requests[0].body["tool_choice"])
    assert "does without the sites" in scene.text


async def test_one_unknown_group_does_not_hide_another(scene, groups):
    await scene.start(users=["console:lost", "console:staff"])
    scene.answer("act", PAGE)
    await scene.ask(LOOK, "It lists the team.")

    assert private_in(scene.model.requests[-1])


async def test_a_card_waits_for_approvers_whose_group_is_unknown(scene, groups):
    await scene.start(approvers=["console:leads"])
    leads = groups.pop("console:leads")
    await scene.ask(WRITE, "Filed.")

    assert "could not look up your groups" in (await scene.click("approve")).notice
    groups["console:leads"] = leads
    await scene.click("approve")
    await scene.settle()
    assert "Filed." in scene.text
