"""Replies through the running service, under both sets of streaming rules."""

import asyncio

from tests.fakes import model as m
from tests.harness.waiting import until
from tests.teams.running import running_service


async def everywhere(running, scenario):
    await asyncio.gather(*map(scenario, running.places()))


async def half_answered(running, options, first="One, ", rest="two."):
    """Returns once the first half is shown. Releasing the Wait brings the rest."""
    wait = m.Wait()
    marker = running.script([m.Say(first, more=True), wait, m.Say(rest)])
    place = await running.teams.ask(marker, **options)
    await running.teams.says(place, first.split()[0])
    return place, wait, marker


async def test_an_answer_streams_with_its_status_label_and_sources(running):
    teams = running.teams

    async def scenario(options):
        searching, writing = m.Wait(), m.Wait()
        source = m.UrlCitation("https://example.com/leave", "Leave rules")
        steps = [m.WebSearch("leave", during=searching), m.Say("You get ", more=True), writing]
        place = await teams.ask(running.script([*steps, m.Say("20 days.", cite=[source])]), **options)
        await teams.wait(place, lambda: any(shown.statuses for shown in teams.shown(place)))
        searching.release()
        await teams.says(place, "You get")
        assert teams.shown(place)[0].streaming
        writing.release()

        answer = await teams.answer(place)
        assert answer.text.startswith("You get 20 days.") and "[1]" in answer.text
        assert answer.sources == [("Leave rules", "https://example.com/leave")]
        assert set(running.routes(place)) == {"start", "append", "stop"} and not teams.busy(place)
        assert "AIGeneratedContent" in str(teams.find(answer.id).activity["entities"])

    await everywhere(running, scenario)


async def test_under_the_older_rules_shared_places_get_edits_and_are_asked_once(running):
    teams = running.teams
    teams.streaming = "old"

    async def scenario(options):
        place, wait, _ = await half_answered(running, options)
        wait.release()
        assert (await teams.answer(place)).text == "One, two."
        if "direct" in options:
            assert running.routes(place)[-1] == "stop"
            return
        assert running.routes(place) == ["start", "post", "edit"]
        await teams.reply(
            place, running.script([m.Say("Three, ", more=True), wait := m.Wait(), m.Say("four.")])
        )
        await teams.says(place, "Three,")
        wait.release()
        await teams.answer(place, 2)
        assert running.routes(place)[3:] == ["post", "edit"]

    await everywhere(running, scenario)


async def test_a_search_in_mid_answer_is_shown_and_then_taken_away(running):
    teams = running.teams

    async def scenario(options):
        pause, searching = m.Wait(), m.Wait()
        steps = [m.Say("Let me check."), pause, m.WebSearch("rates", during=searching), m.Say("It is 5.")]
        place = await teams.ask(running.script(steps), **options)
        await teams.says(place, "Let me check.")
        pause.release()
        await teams.wait(place, lambda: teams.shown(place)[0].statuses)
        searching.release()
        answer = await teams.answer(place)
        assert teams.find(answer.id).activity["text"] == "Let me check.\n\nIt is 5."
        assert len(teams.shown(place)) == 1

    await everywhere(running, scenario)


async def test_a_burst_of_statuses_shows_the_newest_and_keeps_the_stream(running):
    teams, first, last = running.teams, m.Wait(), m.Wait()
    burst = [m.WebSearch(f"query {n}") for n in range(8)]
    steps = [m.WebSearch("first", during=first), *burst, last, m.Say("Found.")]
    place = await teams.ask(running.script(steps), direct=True)
    await until(lambda: running.routes(place))
    first.release()
    await teams.wait(place, lambda: "query 7" in teams.shown(place)[0].statuses[-1])
    last.release()
    assert (await teams.answer(place)).text == "Found."
    assert len(running.routes(place)) < 8 and running.routes(place)[-1] == "stop"


async def test_stop_is_noticed_in_silence_and_ends_the_turn(running):
    teams = running.teams

    async def scenario(options):
        place, _, marker = await half_answered(running, options)
        await teams.press_stop(place)
        await until(lambda: running.model.asked(marker)[0].outcome == "disconnected")
        await teams.reply(place, running.script("Still here."))
        assert (await teams.answer(place)).text == "Still here."
        assert teams.shown(place)[0].text.strip() == "One,"
        refused = teams.called("append", "stop", "edit", where=place.conversation)
        assert [call.status for call in refused].count(403) == 1

    await everywhere(running, scenario)


async def test_a_stream_that_teams_ends_early_gets_the_whole_answer_by_one_edit(running):
    teams, searching = running.teams, m.Wait()
    teams.stream_seconds = 0.5
    place = await teams.ask(running.script([m.WebSearch("x", during=searching), m.Say("Late.")]), direct=True)
    await until(lambda: running.routes(place) and not teams.busy(place))
    searching.release()
    assert (await teams.answer(place)).text == "Late."
    assert len(teams.shown(place)) == 1 and running.routes(place).count("edit") == 1


async def test_no_fault_costs_text_or_shows_it_twice(running):
    teams = running.teams
    faults = [
        ("stop", {"status": 403, "code": "ContentStreamNotAllowed", "message": "Something new"}),
        ("stop", {"status": 429, "retry_after": 1}),
        ("stop", {"status": 500}),
        ("stop", {"status": 502, "code": ""}),
        ("stop", {"how": "drop"}),
    ]

    async def scenario(route, fault):
        place, wait, _ = await half_answered(running, {"direct": True})
        failure = teams.fail(route, where=place.conversation, **fault)
        wait.release()
        await teams.answer(place)
        await teams.reply(place, running.script("Next."))
        await teams.answer(place, 2)
        assert failure.hits and teams.text(place) == "One, two.\nNext."

    async def deleted():
        place, wait, _ = await half_answered(running, {"direct": True})
        teams.delete(teams.shown(place)[0].id)
        wait.release()
        assert (await teams.answer(place)).text == "One, two."

    async def without_an_id():
        place, wait = teams.place(direct=True), m.Wait()
        teams.fail(("start", "post"), how="no_id", times=2, where=place.conversation)
        await teams.reply(place, running.script([m.Say("One.", more=True), wait, m.Say(" Two.")]))
        await until(lambda: "post" in running.routes(place))
        wait.release()
        assert (await teams.answer(place)).text.strip() == "Two."

    await asyncio.gather(deleted(), without_an_id(), *(scenario(*each) for each in faults))


async def test_a_long_answer_goes_on_in_new_messages(running):
    lines = [f"{n}번째 줄입니다. " + "가나다 " * 20 + "끝." for n in range(900)]
    place = await running.teams.ask(running.script(m.Say("\n\n".join(lines), size=4000)), direct=True)
    await running.teams.answer(place)
    assert len(running.teams.shown(place)) > 2
    assert running.teams.text(place).split() == " ".join(lines).split()


async def test_with_teams_real_limits(tmp_path):
    env = {"TEAMS_STREAM_SECONDS": "1.5", "TEAMS_TEXT_FORMAT": "extendedmarkdown"}
    async with running_service(tmp_path, env=env, rate_limits=True) as running:
        teams = running.teams

        async def outlives_its_stream():
            place, wait, _ = await half_answered(running, {"direct": True}, "From $5 ", "to $6.")
            await until(lambda: "stop" in running.routes(place))
            wait.release()
            answer = await teams.answer(place)
            assert (answer.text, len(teams.shown(place))) == ("From \\$5 to \\$6.", 1)
            assert teams.find(answer.id).activity["textFormat"] == "extendedmarkdown"

        async def shares_a_busy_channel(number):
            place = await teams.ask(running.script(f"Answer {number}."), by=f"person-{number}")
            assert (await teams.answer(place)).text == f"Answer {number}."

        await asyncio.gather(outlives_its_stream(), *map(shares_a_busy_channel, range(10)))
        assert {call.status for call in teams.calls} <= {200, 201, 202}
