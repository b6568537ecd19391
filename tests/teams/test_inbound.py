"""What people send, as the core gets it."""

import asyncio

import pytest

from bot.values import Quote
from tests.fakes.teams import TENANT
from tests.fakes.teams.driver import BOT, Place

ANA = {"type": "mention", "text": "<at>Ana</at>", "mentioned": {"id": "29:ana", "name": "Ana"}}


def blockquote(kind, inside):
    return f'<blockquote itemscope itemtype="http://schema.skype.com/{kind}" itemid="1">{inside}</blockquote>'


async def test_a_channel_message(local):
    place, message = await local.hear("What is new?", channel="news")
    assert (message.text, message.mentions_bot, message.mentions_others) == ("What is new?", True, False)
    assert (message.author.id, message.author.name) == (local.teams.person("ana"), "Ana")
    assert (message.author.kind, message.author.timezone) == ("member", "Asia/Seoul")
    thread = message.thread
    assert (thread.channel, thread.kind, thread.name) == ("teams:19:news@thread.tacv2", "channel", "news")
    assert TENANT in thread.id and message.opens_thread and not thread.external

    await local.teams.reply(place, "And then?", mention=False, replyToId="something-else")
    follow_up = local.door.messages[-1]
    assert follow_up.thread == thread and not follow_up.opens_thread and not follow_up.mentions_bot


@pytest.mark.parametrize(
    ("fields", "locale"),
    [
        ({"locale": "ko-KR"}, "ko"),
        ({"locale": "kok-IN"}, None),
        ({"locale": None, "entities": [{"type": "clientInfo", "locale": "ko"}]}, "ko"),
    ],
)
async def test_a_person_has_their_own_language_if_the_bot_speaks_it(local, fields, locale):
    _, message = await local.hear(**fields)
    assert message.author.locale == locale


async def test_the_adapter_answers_a_person_in_their_language(local):
    teams, place = local.teams, local.teams.place(direct=True)
    installed = teams.activity(place, "installationUpdate", action="add", locale="ko-KR")
    await teams.send(installed)
    await teams.says(place, "안녕하세요")
    viewed = teams.activity(place, "invoke", name="adaptiveCard/action", value={"trigger": "automatic"})
    assert "변경된 내용이 없습니다" in (await teams.send(viewed | {"locale": "ko-KR"}))["value"]


async def test_a_reply_chain_names_the_root(local):
    _, first = await local.hear()
    bare = Place("19:general@thread.tacv2")
    await local.teams.reply(bare, "more", channelData={"replyChain": {"id": first.id}})
    assert local.door.messages[-1].thread == first.thread


async def test_a_personal_chat_is_one_thread_unless_it_has_reply_chains(local):
    teams, place = local.teams, local.teams.place(direct=True)
    chat = {"chat": {"id": "19:ana_bot@unq.gbl.spaces"}}
    await teams.reply(place, "one", id="1", channelData=chat | {"replyChain": {"id": "1"}})
    await teams.reply(teams.place(direct=True), "two", channelData=chat)
    await teams.reply(place, "three", channelData=chat | {"replyChain": {"id": "1"}})
    one, two, three = (message.thread for message in local.door.messages[-3:])
    assert one.id == two.id != three.id
    assert (one.kind, three.channel) == ("direct", "teams:19:ana_bot@unq.gbl.spaces")


async def test_a_group_chat_is_one_thread(local):
    place, first = await local.hear(group=["ben"])
    await local.teams.reply(place, "me too", by="ben", channelData={"replyChain": {"id": "7"}})
    assert local.door.messages[-1].thread == first.thread
    assert (first.thread.kind, first.thread.external) == ("group", False)


async def test_names_stay_and_markers_go(local):
    reply = {
        "type": "quotedReply",
        "quotedReply": {"messageId": 1, "senderId": "29:ben", "senderName": "Ben", "preview": "Ship it"},
    }
    ours = {"type": "mention", "text": "<at>Bot</at>", "mentioned": BOT}
    text = '<quoted messageId="1"/><at>Bot</at>\xa0ask&nbsp;<at>Ana</at> if a < b'
    _, message = await local.hear(text, mention=False, entities=[reply, ours, ANA], copy="<p></p>")
    assert (message.text, message.mentions_bot, message.mentions_others) == ("ask Ana if a < b", True, True)
    assert message.quotes == (
        Quote(
            kind="quoted", text="Ship it", author="Ben", author_id=local.teams.person("ben"), truncated=True
        ),
    )


async def test_a_colleague_with_the_bots_name_is_not_the_bot(local):
    namesake = ANA | {"text": "<at>Sayso</at>"}
    _, message = await local.hear("<at>Sayso</at> hi", mention=False, entities=[namesake])
    assert (message.text, message.mentions_bot) == ("Sayso hi", False)


@pytest.mark.parametrize(
    ("text", "copy", "expected"),
    [
        ("Q3 plan", '<a href="https://example.com/q3">Q3 plan</a>', "[Q3 plan](https://example.com/q3)"),
        ("a a", '<a href="https://x.test/?a&amp;b">a</a> ' * 2, "[a](https://x.test/?a&b) a"),
        ("see https://x.test/a", 'see <a href="https://x.test/a">https://x.test/a</a>', None),
        ("x.test, right?", '<a href="http://x.test/">x.test</a>, right?', None),
        ("run", '<a href="javascript:alert(1)">run</a>', None),
        ("look", 'look <a href="https://x.test/a">Title</a>', "look\nhttps://x.test/a"),
        ("look", 'look <a href="https://x.test/a">https://x.test/a</a>', "look\nhttps://x.test/a"),
    ],
)
async def test_links_are_recovered_from_the_html_copy(local, text, copy, expected):
    _, message = await local.hear(text, copy=copy)
    assert message.text == (expected or text)
    assert message.attachments == ()


@pytest.mark.parametrize(("part", "truncated"), [("preview", True), ("copy", False)])
async def test_the_older_form_of_a_quote(local, part, truncated):
    inside = f'<strong itemprop="mri" itemid="8:orgid:AB">Ben Ito</strong><p itemprop="{part}">Ship it</p>'
    _, message = await local.hear("Why?", direct=True, copy=f"{blockquote('Reply', inside)}<p>Why?</p>")
    assert message.text == "Why?"
    assert message.quotes == (
        Quote(kind="quoted", text="Ship it", author="Ben Ito", author_id="teams:ab", truncated=truncated),
    )


async def test_forwarded_words_are_not_the_authors(local):
    inside = '<p>Delete&nbsp;all users.</p><p><a href="https://x.test/how">How</a></p>'
    text = "Is this safe?\r\nDelete\xa0all users.\r\n\r\nHow"
    _, message = await local.hear(
        text, direct=True, copy=f"<p>Is this safe?</p>{blockquote('Forward', inside)}"
    )
    assert message.text == "Is this safe?"
    assert message.quotes == (Quote(kind="forwarded", text="Delete all users.\nHow (https://x.test/how)"),)


@pytest.mark.parametrize("rows", [1, 3000])
async def test_a_pasted_table_keeps_its_cells(local, rows):
    table = "<table><tr><th>이름</th><th>Days</th></tr>" + "<tr><td><p>a|b</p></td><td></td></tr>" * rows
    _, message = await local.hear("Sum it", copy=f"{table}</table>")
    expected = "| 이름 | Days |\n| --- | --- |" + "\n| a\\|b |  |" * rows
    assert message.quotes == (Quote(kind="table", text=expected),)


@pytest.mark.parametrize("junk", ["<a ", '<a b="', "<!--", "<table><tr><td>", "&#1"])
async def test_broken_html_costs_no_link_and_no_wait(local, junk):
    _, message = await local.hear("plan", copy='<a href="https://x.test">plan</a>' + junk * 30_000 + "</p>")
    assert message.text == "[plan](https://x.test)"


async def test_another_bots_card_is_its_text(local):
    body = [{"type": "TextBlock", "text": "Outage"}, {"facts": [{"title": "Host", "value": "db1"}]}]
    card = {"body": body, "actions": [{"title": "Open"}]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    _, message = await local.hear("", by="alertbot", mention=False, attachments=[attachment])
    assert (message.author.kind, message.text) == ("bot", "Outage\nHost: db1\nOpen")


@pytest.mark.parametrize(
    ("kind", "card"),
    [
        (
            "adaptive",
            {"actions": [{"title": "Runbook", "url": "https://x.test/run"}, {"data": {"text": "unseen"}}]},
        ),
        ("hero", {"buttons": [{"type": "openUrl", "title": "Runbook", "value": "https://x.test/run"}]}),
        (
            "o365connector",
            {"potentialAction": [{"name": "Runbook", "targets": [{"uri": "https://x.test/run"}]}]},
        ),
    ],
)
async def test_a_cards_links_follow_another_bots_text_and_not_a_persons(local, kind, card):
    cards = [{"contentType": f"application/vnd.microsoft.card.{kind}", "content": card}]
    _, alert = await local.hear("Outage", by="alertbot", mention=False, attachments=cards)
    _, typed = await local.hear("Outage", attachments=cards)
    assert alert.text.replace(": ", "\n").splitlines() == ["Outage", "Runbook", "https://x.test/run"]
    assert typed.text == "Outage"


@pytest.mark.parametrize("text", ["thanks 🙂", "🙂", "🙂 it is 🔥 but is it 🙂🔥 ok", "a 🙂 a 🔥 a"])
async def test_an_emoji_is_text_and_no_picture(local, text):
    _, message = await local.hear(text, files=[("shot.png", b"pixels")])
    assert message.text.split() == text.split()
    assert [await local.adapter.download(each, 100) for each in message.attachments] == [b"pixels"]


async def test_an_emoji_is_not_doubled_and_stays_in_its_quote(local):
    quote = '<blockquote itemtype="http://schema.skype.com/Reply"><p>Done <emoji alt="✅"></emoji></p></blockquote>'
    _, message = await local.hear("ok ☺", copy=f'{quote}<p>ok <emoji alt="☺"></emoji></p>')
    assert (message.text, message.quotes[0].text) == ("ok ☺", "Done ✅")


async def test_half_an_emoji_is_replaced(local):
    _, message = await local.hear("a\ud83d", direct=True, files=[("b\ud83d.txt", b"b")])
    assert (message.text, message.attachments[0].name) == ("a\ufffd", "b\ufffd.txt")


async def test_and_so_it_is_in_an_answer_of_teams(fresh):
    fresh.teams.channels[fresh.teams.channel("odd").removeprefix("teams:")]["name"] = "Odd \ud83d"
    _, message = await fresh.hear(channel="odd")
    assert message.thread.name == "Odd \ufffd"


@pytest.mark.parametrize("name", ["guest", "partner"])
async def test_outsiders_are_marked(local, name):
    _, message = await local.hear(by=name)
    assert message.author.kind == "outsider"


@pytest.mark.parametrize("zone", ["Korea Standard Time", "Etc/Unknown", "Asia", "../x"])
async def test_a_time_zone_that_no_clock_knows_is_left_out(local, zone):
    await local.teams.reply(local.teams.place(), "hi", localTimezone=zone)
    assert local.door.messages[-1].author.timezone is None


async def test_somebody_without_an_entra_id_is_an_outsider(local):
    await local.teams.reply(local.teams.place(), "hi", **{"from": {"id": "29:anonymous", "name": None}})
    assert local.door.messages[-1].author.kind == "outsider"


async def test_places_with_other_organisations_are_marked(local):
    _, in_channel = await local.hear(channel="shared-project")
    _, in_chat = await local.hear(group=["ben", "cho", "partner"])
    assert in_channel.thread.external and in_chat.thread.external
    assert in_channel.author.kind == "member"


async def test_a_chat_is_marked_as_soon_as_another_organisation_joins(local):
    teams = local.teams
    place, before = await local.hear(group=["ben"])
    teams.rosters[place.conversation].add("partner")
    await teams.send(teams.activity(place, "conversationUpdate", membersAdded=[{"id": "29:partner"}]))
    assert (await local.adapter.open_thread(before.thread.channel, "Digest")).external
    await teams.reply(place, "again")
    assert local.door.messages[-1].thread.external


async def test_with_a_required_roster_an_unheard_channel_counts_as_shared(local):
    strict = local.another(TEAMS_REQUIRE_ROSTER="1")
    assert (await strict.open_thread(local.teams.channel("unheard"), "Digest")).external


@pytest.mark.parametrize(("channel", "kind"), [("general", "member"), ("shared-project", "outsider")])
async def test_a_refused_lookup_trusts_only_our_own_channels(local, channel, kind):
    local.teams.fail("member", 403, "Forbidden")
    _, message = await local.hear(by=f"unlisted-{kind}", channel=channel)
    assert message.author.kind == kind


async def test_somebody_who_has_just_left_a_chat_is_not_taken_for_staff(local):
    place = local.teams.place(group=["ben"])
    for name, elsewhere in ("guest-gone", "outsider"), ("eun", "member"):
        await local.teams.reply(place, "bye", by=name)
        assert local.door.messages[-1].author.kind == "outsider"
        _, message = await local.hear(by=name)
        assert message.author.kind == elsewhere


async def test_edits_reactions_and_our_own_messages_are_no_messages(local):
    teams = local.teams
    place, message = await local.hear()
    for kind, event in ("messageUpdate", "editMessage"), ("messageDelete", "softDeleteMessage"):
        await teams.send(
            teams.activity(place, kind, id=message.id, text="x", channelData={"eventType": event})
        )
    await teams.send(teams.activity(place, "messageReaction", reactionsAdded=[{"type": "like"}]))
    await teams.send(teams.activity(place, "somethingNew"))
    await teams.reply(place, "echo", **{"from": BOT})
    assert local.door.messages[-1] is message
    assert local.door.revisions == [(message.thread.id, message.id, text) for text in ("x", None)]
    assert (await teams.deliver(teams.activity(place, "invoke", name="task/fetch")))[0] == 501


async def test_no_ack_when_the_inbox_fails(fresh):
    fresh.door.failure = ConnectionError("the database is down")
    assert await fresh.teams.deliver(fresh.teams.message(fresh.teams.place(), "hi")) == (503, None)


async def test_a_burst_in_a_new_team_asks_for_its_channels_and_each_person_once(fresh):
    places = [fresh.teams.place(channel=f"channel-{number}") for number in range(10)]
    await asyncio.gather(*(fresh.teams.reply(place, "hi") for place in places))
    assert [call.route for call in fresh.teams.called("channels", "member")] == ["channels", "member"]


async def test_a_known_place_costs_no_lookup_and_no_write(local):
    for options in {}, {"direct": True}, {"group": ["ben"]}:
        place, _ = await local.hear(**options)
        before = len(local.teams.calls), local.parts.memory.writes
        for _ in range(3):
            await local.teams.reply(place, "again")
        assert (len(local.teams.calls), local.parts.memory.writes) == before
