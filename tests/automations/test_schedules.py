"""Schedules from the config and from chat, and automations that work in a site."""

import json
import re
import sqlite3
import time
from contextlib import closing

import pytest

from tests.automations.conftest import QUIET, WEBHOOK, automation, opened, table, told
from tests.contract.site import send_note
from tests.fakes import model as m
from tests.harness.waiting import until

YEARLY = "0 9 1 1 *"


def configure(rig, *, every_second=""):
    slack, teams, _ = rig.chats.values()
    approvers = [chat.person(name) for chat in (slack, teams) for name in ("admin", "boss")]
    return "".join(
        [
            f"admins = {[slack.person('root')]!r}\n",
            table("profiles.default", max_schedules=2),
            table("profiles.korean", channels=[slack.channel("seoul")], locale="ko"),
            table("profiles.closed", channels=[slack.channel("closed")], users=[slack.person("ben")]),
            table("profiles.it", channels=[slack.channel("filing"), teams.channel("sweep")], sites=["hr"]),
            rig.site.config(approvers),
            automation(slack, "filing", match="file", owner=slack.person("ben")),
            automation(teams, "sweep", **WEBHOOK, **QUIET, owner=teams.person("boss")),
            automation(slack, "closed", schedule=YEARLY),
            automation(teams, "digest", schedule=YEARLY, timezone="Asia/Seoul", title="Digest"),
            automation(teams, "cutoff", **WEBHOOK),
            every_second,
        ]
    )


def propose(title, schedule="0 9 * * 1-5", **more):
    arguments = {"title": title, "prompt": f"Sum up {title}.", "schedule": schedule, "timezone": ""}
    return m.Function("propose_schedule", arguments | more)


def turn_back(rig, seconds):
    """As if the service had been down for that long: every schedule was last looked at back then."""
    with closing(sqlite3.connect(rig.service.folder / "home/sayso.db")) as database, database:
        due = "UPDATE automations SET due_at = ? WHERE due_at IS NOT NULL"
        database.execute(due, [time.time() // 60 * 60 - seconds])


async def confirmed(chat, model, marker, **how):
    model.on(marker, propose(marker), "Please confirm.")
    thread = await chat.ask(f"Every weekday at 9: {marker}", **how)
    await chat.says(thread, "Please confirm.")
    await chat.click(await chat.card(thread), "Confirm", by=how["by"])
    await chat.says(thread, "Confirmed by")
    return thread, re.search(r"schedule (\d+)", chat.text(thread))[1]


async def test_a_schedule_exists_only_once_its_owner_confirms(rig, chat, on, model):
    name, owner = f"{on}news", f"{on}reader"
    model.on(name, propose(name, timezone="Asia/Seoul" if on == "teams" else ""), "Please confirm.")
    thread = await chat.ask(f"Every weekday at 9, post {name}", by=owner, channel=name)

    card = await chat.card(thread)
    assert f"Sum up {name}." in card.text
    assert len(re.findall(r"\((?:Mon|Tue|Wed|Thu|Fri)\) 09:00 Asia/Seoul", card.text)) == 3
    await chat.click(card, "Confirm", by="ben")
    await told(chat, "ben", "can decide about this schedule")
    assert await rig.summary(name) is None

    await chat.click(card, "Confirm", by=owner)
    await chat.click(card, "Confirm", by=owner)

    await chat.says(thread, "Confirmed by")
    summary = await rig.summary(name)
    assert (summary.from_chat, summary.owner, summary.next_run % 86400) == (True, chat.person(owner), 0)
    await chat.click(await chat.card(thread), "Cancel schedule", by=owner)
    await chat.says(thread, "Cancelled by")
    await chat.click(card, "Confirm", by=owner)
    await told(chat, owner, "was cancelled")
    assert await rig.summary(name) is None


async def test_people_list_and_cancel_their_own_up_to_a_cap(rig, model):
    slack = rig.chats["slack"]
    model.on("spare", propose("spare"), "Please confirm.")
    spare = await slack.card(await slack.ask("spare", by="cy"))
    private, first = await confirmed(slack, model, "jobsearch", by="cy", direct=True)
    thread, second = await confirmed(slack, model, "standup", by="cy")

    await slack.click(spare, "Confirm", by="cy")
    await told(slack, "cy", "as many schedules as")
    model.on("third", propose("third"), "You are at the cap.")
    assert "as many schedules as" in (await slack.answer(await slack.ask("third", by="cy"))).text

    listed = await slack.ask("Schedules", by="cy")
    await slack.says(listed, f"**{second}** standup")
    assert f"**{first}** (in another chat)" in slack.text(listed)
    await slack.says(await slack.ask(f"cancel schedule {first}", by="ben"), f"no schedule {first}")
    await slack.says(await slack.ask(f"예약 취소 {first}번", by="cy", channel="seoul"), "취소했습니다")
    await slack.says(private, "Cancelled by Cy")
    await slack.ask(f"cancel schedule {second}", by="root")
    await slack.says(thread, "Cancelled by Root")
    await told(slack, "cy", "has cancelled your schedule")
    await slack.says(await slack.ask("schedules", by="cy"), "no schedules")
    await slack.says(await slack.ask("help"), "`cancel schedule 3`")


async def test_the_operator_confirms_their_own_schedule_in_the_console(rig, model):
    await confirmed(rig.chats["console"], model, "chores", by="admin")

    assert (await rig.summary("chores")).owner == "console:you"


async def test_a_bad_proposal_goes_back_to_the_model(rig, model):
    slack = rig.chats["slack"]
    bad = {
        "15 minutes apart": propose("a", "0,50 9,10 * * *"),
        "five fields": propose("a", "0 0 9 * * *"),
        "ever ticks": propose("a", "0 9 30 2 *"),
        "not a time zone": propose("a", timezone="Seoul"),
        "2000 characters": propose("a", prompt="x" * 2001),
        "Invalid JSON": m.Function("propose_schedule", "{"),
    }
    model.on("clumsy", *bad.values(), "I could not.")

    thread = await slack.ask("clumsy")

    await slack.says(thread, "I could not.")
    for words, request in zip(bad, model.asked("clumsy")[1:], strict=True):
        assert words in request.text
    assert not any(shown.is_card for shown in slack.shown(thread))


async def test_a_payload_cannot_make_a_schedule(rig, model):
    teams, result = rig.chats["teams"], json.dumps({"all_clear": True, "severity": "", "affected_hosts": []})
    sneaky = m.Function("propose_schedule", propose("sneaky").arguments, misbehave=True)
    model.on("sneak", sneaky, result)

    await rig.call("sweep", {"note": "sneak"})

    await rig.settled("sweep", "nothing to report")
    assert "only a person" in model.asked("sneak")[1].text
    assert teams.threads("sweep") == []


@pytest.mark.parametrize("follow_up", [False, True])
async def test_whoever_wrote_the_matching_message_cannot_approve_its_write(rig, model, follow_up):
    slack = rig.chats["slack"]
    note, notices = f"From a match, {follow_up}", len(slack.notices("boss"))
    model.on('"filing"', *["Shall I?"] * follow_up, send_note(note), "It is filed.")
    thread = await slack.ask("Please file my leave", by="boss", channel="filing", mention=False)
    if follow_up:
        await slack.says(thread, "Shall I?")
        await slack.reply(thread, "Yes")
    card = await slack.card(thread)

    await slack.click(card, "Approve", by="boss")
    await until(lambda: slack.notices("boss")[notices:])
    assert note not in rig.site.notes
    await slack.click(card, "Approve")

    await slack.says(thread, "It is filed.")
    assert rig.site.notes.count(note) == 1


async def test_a_quiet_firing_opens_its_thread_for_a_card_that_its_owner_cannot_approve(rig, model):
    teams = rig.chats["teams"]
    model.on(
        "cleanup",
        send_note("From a webhook"),
        json.dumps({"all_clear": False, "severity": "filed", "affected_hosts": []}),
        "Yes.",
    )
    await rig.call("sweep", {"title": "cleanup"})
    thread = await opened(teams, "sweep")
    card = await teams.card(thread)
    assert all(words in card.text for words in ("Automation “sweep”", "Triage this.", "cleanup"))

    await teams.click(card, "Approve", by="boss")
    assert teams.notices("boss")
    assert "From a webhook" not in rig.site.notes
    await teams.click(card, "Approve")

    await teams.says(thread, "**How bad:** filed")
    await teams.reply(thread, "Really?")
    await teams.says(thread, "Yes.")
    first, decided, follow_up = model.asked("cleanup")
    assert (decided.previous, follow_up.previous, follow_up.format) == (
        first.id,
        decided.id,
        {"type": "text"},
    )
    assert rig.site.notes.count("From a webhook") == 1


async def test_after_a_crash_and_an_outage_the_newest_tick_runs_once_and_all_goes_on(rig, model):
    slack, teams, _ = rig.chats.values()
    await confirmed(slack, model, "briefing", by="dee", channel="briefings")
    await confirmed(teams, model, "agenda", by="eve", direct=True)
    model.on("Sum up briefing", "Your briefing.")
    model.on("Sum up agenda", "Your agenda.")
    stuck = m.Wait()
    model.on('"cutoff"', [stuck, "Never said."], "After the crash.")
    await rig.call("cutoff", {})
    await stuck.reached.wait()
    model.on('"digest"', "Three advisories.", "The second one.")
    await rig.service.kill()
    turn_back(rig, 3 * 366 * 86400)
    rig.service.configure(configure(rig, every_second=automation(slack, "pulse", schedule="* * * * * *")))

    await rig.service.start()

    thread = await opened(teams, "digest")
    await teams.says(thread, "Three advisories.")
    assert re.search(r"Digest.*01.+01 09.+00 Asia.+Seoul.*missed", teams.shown(thread)[0].text, re.DOTALL)
    await teams.reply(thread, "Which is worst?", mention=False)
    await teams.says(thread, "The second one.")
    firing, follow_up = model.asked('"digest"')
    assert (follow_up.previous, len(teams.threads("digest"))) == (firing.id, 1)
    await slack.says(await opened(slack, "briefings"), "Your briefing.")
    await told(teams, "eve", "Your agenda.")
    (cutoff,) = teams.threads("cutoff")
    await teams.says(cutoff, "After the crash.")
    await slack.answer(await opened(slack, "pulse", 2))
    await told(slack, "closedowner", "not among")
    assert slack.threads("closed") == []
