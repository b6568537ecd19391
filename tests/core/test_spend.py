import re

import aiohttp

from sayso.demo import model as m
from tests.harness.service import CONSOLE_TOKEN


def configure(rig):
    # Tokens are free here, so that one web search is exactly one dollar.
    return f"""
    admins = ["{rig.slack.channel("ops")}"]
    cap.monthly = 12
    prices."gpt-6.2-sol" = {{ input = 0, output = 0, web_search = 1000 }}
    [profiles.default]
    person_cap.daily = 5
    max_cost = 50
    [profiles.small]
    channels = ["{rig.slack.channel("small")}"]
    cap.daily = 2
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


async def test_caps_hold_for_a_turn_a_person_a_profile_and_everyone(rig, slack, model, topic):
    model.on(topic, [m.WebSearch("x"), m.Function("more", misbehave=True)], "Wrapped up.")
    await slack.says(await slack.ask(topic, by="eve", channel="frugal"), "reached its limit")
    assert model.asked(topic)[1].tools == {}

    assert await spend(slack, model, topic, 3) == "Paid for."
    await slack.says(await slack.ask("usage"), "Today: $3.00 of $5.00")
    assert warnings(slack) == []
    await spend(slack, model, topic, 1)
    await slack.wait(None, lambda: warnings(slack))
    await spend(slack, model, topic, 1)
    asked = len(model.requests)
    refusal = await spend(slack, model, topic, 1)
    assert re.search(r"your daily spending cap.*resets on \d{4}-\d\d-\d\d \d\d:\d\d", refusal)
    assert len(model.requests) == asked
    assert warnings(slack) == [
        f"Sayso: {slack.person('ana')} has passed 80% of its daily cap, with $4.00 of $5.00 spent."
    ]

    assert await spend(slack, model, topic, 2, by="ben", channel="small") == "Paid for."
    assert "channel's profile is reached" in await spend(slack, model, topic, 1, by="cy", channel="small")

    assert await spend(slack, model, topic, 4, by="cy") == "Paid for."
    assert "company's monthly spending cap" in await spend(slack, model, topic, 1, by="dee")

    token = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
    async with aiohttp.request("GET", f"{rig.service.console_url}/metrics", headers=token) as response:
        assert 'sayso_cost_dollars_total{profile="small"} 2.0' in await response.text()
