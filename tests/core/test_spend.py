import re

import aiohttp

from tests.fakes import model as m
from tests.harness.service import CONSOLE_TOKEN


def configure(rig):
    # Tokens are free here, so that one web search is exactly one dollar.
    return f"""
    admins = ["{rig.slack.channel("ops")}"]
    cap.monthly = 12.1
    prices."gpt-6.2-sol" = {{ input = 0, output = 0, web_search = 1000 }}
    prices.priced = {{ input = 10, output = 0, web_search = 100 }}
    [profiles.default]
    person_cap.daily = 5
    max_cost = 50
    [profiles.small]
    channels = ["{rig.slack.channel("small")}"]
    cap.daily = 2
    [profiles.priced]
    channels = ["{rig.slack.channel("priced")}"]
    model = "priced"
    [profiles.frugal]
    channels = ["{rig.slack.channel("frugal")}"]
    max_cost = 1
    """


async def spend(slack, model, topic, dollars, **who):
    model.on(topic, [*(m.WebSearch("x") for _ in range(dollars)), m.Say("Paid for.")])
    thread = await slack.ask(topic, **who)
    await slack.wait(thread, lambda: slack.shown(thread) and not slack.busy(thread))
    return slack.text(thread)


def warnings(slack):
    return [slack.text(thread) for thread in slack.threads("ops")]


async def test_a_stopped_response_is_charged_for_its_input_and_searches(slack, model, topic):
    model.on(topic, [m.WebSearch("a"), m.WebSearch("b"), m.Say("So far", more=True), m.Wait()])
    thread = await slack.ask(f"{topic} {'word ' * 4000}", by="fay", channel="priced")
    await slack.says(thread, "So far")
    await slack.reply(thread, "stop", by="fay")
    await slack.reply(thread, "usage", by="fay")

    # 5,000 tokens and two searches.
    await slack.says(thread, "Today: $0.25 of")


async def test_caps_hold_for_a_turn_a_person_a_profile_and_everyone(rig, slack, model, topic):
    model.on(topic, [m.WebSearch("x"), m.Function("more", misbehave=True)], "Wrapped up.")
    await slack.says(await slack.ask(topic, by="eve", channel="frugal"), "reached its limit")
    assert model.asked(topic)[1].tools == {}

    assert await spend(slack, model, topic, 3) == "Paid for."
    await slack.says(await slack.ask("usage"), "Today: $3.00 of $5.00")
    assert warnings(slack) == []
    with slack.fail("chat.postMessage", "not_in_channel") as lost:
        await spend(slack, model, topic, 1)
        await slack.wait(None, lambda: lost.hits)
    # A warning that reached nobody is given again, after the next turn that costs anything.
    model.on(topic, [m.FileSearch("x", misbehave=True), m.Say("Cheap.")])
    await slack.answer(await slack.ask(topic))
    await slack.wait(None, lambda: warnings(slack))
    await spend(slack, model, topic, 1)
    asked = len(model.requests)
    refusal = await spend(slack, model, topic, 1)
    assert re.search(r"your daily spending cap.*resets on \d{4}-\d\d-\d\d \d\d:\d\d", refusal)
    assert len(model.requests) == asked
    await slack.wait(None, lambda: warnings(slack)[1:])
    near, full = warnings(slack)
    assert near == f"Sayso: {slack.person('ana')} has passed 80% of its daily cap, with $4.00 of $5.00 spent."
    assert f"{slack.person('ana')} has reached its daily cap, with $5.00 of $5.00" in full

    assert await spend(slack, model, topic, 2, by="ben", channel="small") == "Paid for."
    assert "channel's profile is reached" in await spend(slack, model, topic, 1, by="cy", channel="small")

    assert await spend(slack, model, topic, 4, by="cy") == "Paid for."
    assert "company's monthly spending cap" in await spend(slack, model, topic, 1, by="dee")

    token = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
    async with aiohttp.request("GET", f"{rig.service.console_url}/metrics", headers=token) as response:
        assert 'sayso_cost_dollars_total{profile="small"} 2.0' in await response.text()
