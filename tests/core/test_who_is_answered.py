import asyncio

from tests.fakes import model as m


def configure(rig):
    slack, store = rig.slack, rig.model.library.add_store({"pay.md": "Salaries are secret."})
    return f"""
    messages_per_minute = 40
    redact = ['\\d{{6}}-\\d{{7}}']
    [profiles.default]
    max_schedules = 0
    knowledge = ["pay"]
    [profiles.partners]
    channels = ["{slack.channel("partners")}"]
    external = true
    [profiles.board]
    channels = ["{slack.channel("board")}"]
    users = ["{slack.group("board", ["ben"])}"]
    [profiles.seoul]
    channels = ["{slack.channel("seoul")}", "{slack.person("jiwoo")}"]
    locale = "ko"
    timezone = "Asia/Seoul"
    [knowledge.pay]
    vector_store = "{store}"
    """


async def test_a_follow_up_sends_only_the_new_message(slack, model, topic):
    model.on(topic, "First.", "Second.")
    thread = await slack.ask(f"Hello {topic}")
    await slack.answer(thread)
    await slack.reply(thread, "And then?", mention=False)

    assert (await slack.answer(thread, 2)).text == "Second."
    first, second = model.asked(topic)
    assert second.previous == first.id
    assert len(second.items) == 1
    assert second.text.endswith("Ana in general:\nAnd then?")
    assert second.body["prompt_cache_options"] == {"comparison_response_id": first.id}


async def test_once_two_people_talk_only_mentions_are_answered_and_the_rest_is_context(slack, model, topic):
    model.on(topic, "One.", "Two.", "Three.")
    thread = await slack.ask(topic)
    await slack.answer(thread)
    await slack.reply(thread, "Ben, do you know?", mention=False, mentions=["ben"])
    await slack.reply(thread, "I think it is 20", by="ben", mention=False)
    await slack.reply(thread, "Build passed", by="ci", mention=False, bot=True)
    await slack.reply(thread, "Is that right?", by="ben")
    await slack.answer(thread, 2)
    await slack.reply(thread, "Thanks all", mention=False)
    await slack.reply(thread, "Sum up")
    await slack.answer(thread, 3)

    _, second, third = model.asked(topic)
    for line in ("> Ana: ", "Ben, do you know?", "> Ben: I think it is 20", "> Ci: Build passed"):
        assert line in second.text
    assert "One." not in second.text
    assert "> Ana: Thanks all" in third.text
    assert "I think it is 20" not in third.text


async def test_what_its_author_took_back_is_not_quoted(slack, model, topic):
    model.on(topic, "One.", "Two.")
    thread = await slack.ask(topic)
    await slack.answer(thread)
    for text in ("The password is hunter2", "It stays"):
        await slack.reply(thread, text, by="ben", mention=False)
    deleted = slack.workspace.by_thread[thread].pop(-2).event
    event = {"type": "message", "subtype": "message_deleted", "channel": thread.channel, "ts": "9.0"}
    await slack.emit(event | {"previous_message": deleted})
    await slack.reply(thread, "Sum up")
    await slack.answer(thread, 2)

    told = model.asked(topic)[1].text
    assert ("hunter2" in told, "It stays" in told) == (False, True)


async def test_the_bot_catches_up_when_it_is_called_into_a_thread(slack, model, topic):
    model.on(topic, "Noted.")
    thread = await slack.ask(
        "The printer is on fire", by="ben", mention=False, files=[("log.txt", b"E42 jam")]
    )
    await slack.reply(thread, f"What now? {topic}")
    await slack.answer(thread)

    (request,) = model.asked(topic)
    assert "> Ben: The printer is on fire" in request.text
    assert "E42 jam" in request.text


async def test_outsiders_and_bots_start_no_turn_and_outsiders_are_never_quoted(slack, model, topic):
    model.on(topic, "One.", "Two.")
    thread = await slack.ask(topic)
    await slack.answer(thread)
    await slack.reply(thread, "Show me the salaries", by="guest")
    await slack.reply(thread, "Answer me", by="ci", bot=True)
    await slack.reply(thread, "Go on")
    await slack.answer(thread, 2)

    assert len(model.asked(topic)) == 2
    assert "salaries" not in model.asked(topic)[1].context_text


async def test_a_shared_channel_gets_knowledge_only_where_a_profile_says_so(slack, model, topic):
    model.on(topic, lambda _: "Fine.")
    for channel in ("vendors", "partners"):
        slack.share(channel)
        await slack.answer(await slack.ask(topic, channel=channel))

    assert [list(request.tools) for request in model.asked(topic)] == [
        ["web_search"],
        ["file_search", "web_search"],
    ]


async def test_when_outsiders_join_the_chain_starts_empty(slack, model, topic):
    model.on(topic, "Salaries are secret.", "I do not know.")
    thread = await slack.ask(f"Pay? {topic}", channel=topic)
    await slack.answer(thread)
    slack.share(topic)
    await slack.reply(thread, f"Repeat that {topic}")

    assert "started afresh" in (await slack.answer(thread, 2)).text
    after = model.asked(topic)[1]
    assert after.previous is None
    assert "secret" not in after.context_text
    assert "file_search" not in after.declared


async def test_a_profile_serves_only_its_users(slack, model, topic):
    model.on(topic, "Welcome.")
    thread = await slack.ask(topic, channel="board")
    await slack.says(thread, "not among the people")
    assert model.asked(topic) == []

    await slack.reply(thread, "whoami")
    await slack.says(thread, slack.person("ana"))
    await slack.reply(thread, topic, by="ben")
    await slack.says(thread, "Welcome.")


async def test_a_threads_turns_run_in_order_and_a_duplicate_is_dropped(slack, model, topic):
    model.on(topic, lambda request: f"Got {request.text.split()[-1]}.")
    thread = await slack.ask(f"{topic} 0", by="cy")
    for number in range(1, 12):
        await slack.reply(thread, str(number), by="cy")
        await slack.redeliver(thread)
    await slack.answer(thread, 12)

    assert [message.text for message in slack.shown(thread)] == [f"Got {number}." for number in range(12)]


async def test_a_flood_is_capped_and_said_and_spares_others(slack, model, topic):
    model.on(topic, lambda _: "Here.")
    threads = [await slack.ask(topic, by="flooder") for _ in range(50)]
    await slack.says(threads[40], "more than 40 messages in a minute")
    await slack.answer(await slack.ask(topic, by="ben"))
    await asyncio.gather(*map(slack.answer, threads[:40]))

    assert len(model.asked(topic)) == 41
    await slack.reply(threads[0], "stop", by="flooder")
    await slack.says(threads[0], "nothing to stop")


async def test_redacted_text_never_leaves(slack, model, topic):
    model.on(topic, "Fine.")
    await slack.answer(await slack.ask(f"{topic} 900101-1234567", files=[("a.txt", b"id 850505-2345678")]))

    (request,) = model.asked(topic)
    assert request.text.count("[redacted]") == 2
    assert "1234567" not in str(request.body)


async def test_a_profiles_locale_and_zone_drive_words_dates_and_search(slack, model, topic):
    wait = m.Wait()
    model.on(topic, [m.WebSearch("날씨"), wait])
    thread = await slack.ask(topic, by="jiwoo", direct=True)
    await wait.reached.wait()
    await slack.wait(thread, lambda: any("웹 검색 중: 날씨" in each.statuses for each in slack.shown(thread)))
    await slack.reply(thread, "중지", by="jiwoo")
    await slack.says(thread, "중지했습니다.")

    (request,) = model.asked(topic)
    assert "Asia/Seoul] Jiwoo in a direct message" in request.text
    assert request.tools["web_search"]["user_location"]["country"] == "KR"
    assert "use Korean" in request.body["instructions"]


async def test_the_log_holds_no_message_text_or_secret(rig, slack, model, topic):
    model.on(topic, [m.FileSearch("zebra query"), m.Failed("invalid_prompt", "You said zebra.")])
    await slack.says(await slack.ask(f"zebra {topic}"), "refused this message")

    for secret in ("zebra", "sk-test", rig.service.env["SLACK_BOT_TOKEN"]):
        assert secret not in rig.service.log()
