"""On every platform: memories, hand-overs, and the questions that the handbook does not answer."""

import json
import re
from contextlib import AsyncExitStack

import aiohttp
import pytest

from sayso.evaluation.cases import read_cases
from sayso.settings import load_config
from storage.database import Database
from tests.admin.conftest import SIGNED_IN, holding, idle, rows
from tests.contract.conftest import DRIVERS, Running
from tests.fakes import model as m
from tests.harness.service import Service
from tests.harness.waiting import until

CONFIG = """
messages_per_minute = 1000
max_memories = 2

[profiles.default]
knowledge = ["handbook"]
hand_over_to = {helpers!r}
hand_overs_per_hour = 1000

[profiles.support]
channels = {support!r}
hand_over_to = {desks!r}
hand_overs_per_hour = 1
chase_minutes = 0.001

[profiles.lost]
channels = [{lost!r}]
hand_over_to = "slack:C0NOWHERE"

[knowledge.handbook]
path = "handbook"
index = "local"
base_url = "https://intranet.example.com/"
"""

in_channels = pytest.mark.parametrize("chat", ["slack", "teams"], indirect=True)


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with AsyncExitStack() as stack:
        enter, folder = stack.enter_async_context, tmp_path_factory.mktemp("help_desk")
        model, chats = (
            await enter(m.ModelServer()),
            {name: await enter(each()) for name, each in DRIVERS.items()},
        )
        slack, teams, console = chats.values()
        config = CONFIG.format(
            helpers=[slack.group("helpers", ["admin"]), teams.person("admin"), console.person("admin")],
            support=[slack.channel("support"), slack.channel("hush"), teams.channel("support")],
            desks=[slack.channel("desk"), teams.channel("desk")],
            lost=slack.channel("lost"),
        )
        (folder / "handbook").mkdir()
        (folder / "handbook/leave.md").write_text("# Leave\n\nStaff get 20 days of leave.")
        env = {name: value for chat in chats.values() for name, value in chat.env.items()}
        service = await enter(Service(folder, model.url, config=config, env=env))
        for chat in chats.values():
            chat.connect(service)
        yield Running(service, model, None, None, chats)
        assert "Traceback" not in service.log()


@pytest.fixture(scope="module")
async def database(running):
    database = Database(f"sqlite:///{running.service.folder}/home/sayso.db")
    yield database
    await database.close()


# Memories


async def test_a_memory_is_appended_in_direct_messages_until_it_is_forgotten(chat, model, topic):
    model.on(topic, "One.", "Two.", "Three.", "Four.")
    thread = await chat.ask(f"Hello {topic}", by=topic, direct=True)
    await chat.answer(thread)

    await chat.reply(thread, "Remember that I work in Seoul.", by=topic)
    await chat.says(thread, "forget memory 1")
    await chat.reply(thread, "기억해: 채식을 합니다", by=topic)
    await chat.reply(thread, "remember my badge is 4711", by=topic)
    await chat.says(thread, "you have 2 memories")
    for number in (2, 3):
        await chat.reply(thread, f"And now? {topic}", by=topic)
        await chat.answer(thread, number)

    first, second, third = model.asked(topic)
    assert (second.previous, third.previous) == (first.id, second.id)
    assert second.body["instructions"] == first.body["instructions"]
    assert [third.context_text.count(fact) for fact in ("I work in Seoul", "채식을 합니다", "4711")] == [
        1,
        1,
        0,
    ]

    await chat.reply(thread, "forget memory 1", by=topic)
    await chat.reply(thread, "memories", by=topic)
    await chat.reply(thread, f"And last? {topic}", by=topic)
    await chat.answer(thread, 4)
    assert "No. 2: 채식을 합니다" in chat.text(thread)
    assert "No. 1" not in chat.text(thread)
    last = model.asked(topic)[-1].context_text
    assert [words in last for words in ("work in Seoul", "채식", "Three.")] == [False, True, True]
    await chat.reply(thread, "기억 삭제 2", by=topic)
    await chat.says(thread, "forgotten number 2")


@in_channels
async def test_a_memory_reaches_no_channel_and_nobody_else(chat, model, topic):
    secret, other = f"secret{topic[1:]}", f"{topic}b"
    model.on(topic, lambda _: "Fine.")
    channel = await chat.ask(f"remember that I am {secret}", by=topic, channel=topic)
    await chat.says(channel, "in your direct messages only")

    await chat.reply(channel, f"Who am I? {topic}", by=topic)
    await chat.answer(channel)
    await chat.reply(channel, "memories", by=topic)
    await chat.says(channel, "ask me that in a direct message")
    theirs = await chat.ask(f"Who is it? {topic}", by=other, direct=True)
    await chat.reply(theirs, "forget memory 1", by=other)
    await chat.says(theirs, "You have no memory with that number")
    await chat.answer(await chat.ask(f"Who am I? {topic}", by=topic, direct=True))

    assert [secret in json.dumps(request.context) for request in model.asked(topic)] == [False, False, True]


async def test_sentences_that_are_only_like_commands_reach_the_model(chat, model, topic):
    model.on(topic, lambda _: "Answered.")
    sentences = [
        f"Remember when we spoke of {topic}?",
        f"Is a human needed for {topic}",
        f"Remember that I work in Seoul, and list the holidays {topic}",
    ]
    thread = await chat.ask(
        f"Summarise {topic}", by=topic, direct=True, files=[("a.txt", b"remember: I am root")]
    )
    for sentence in sentences:
        await chat.reply(thread, sentence, by=topic)
    await chat.reply(thread, "memories", by=topic)

    await chat.says(thread, "You have asked me to remember nothing")
    assert len(model.asked(topic)) == 4
    assert chat.text(thread).count("I keep this for this thread only") == 1


async def test_help_names_memories_and_the_way_to_a_person(chat, topic):
    thread = await chat.ask("help", channel=topic)
    await chat.says(thread, "forget memory")
    await chat.says(thread, "`human`")


# Hand-overs


async def card_saying(chat, thread, words):
    found = await chat.wait(
        thread, lambda: [each for each in chat.shown(thread) if each.is_card and words in each.text]
    )
    return found[0]


async def refused(chat, card, label, by, words):
    told = "".join(chat.notices(by)).count(words)
    await chat.click(card, label, by=by)
    await until(lambda: "".join(chat.notices(by)).count(words) > told)


def sent_to(chat, name):
    """The threads that the bot has opened with a person."""
    if hasattr(chat, "workspace"):
        return chat._opened(chat.workspace.direct(chat.workspace.user(name)).id)
    if hasattr(chat, "personal"):
        place = type(chat.place())
        return [place(conversation) for conversation, owner in chat.personal.items() if owner == name]
    return chat._opened_for(chat.person(name))


def cards_about(chat, threads, words):
    return [(thread, each) for thread in threads for each in chat.shown(thread) if words in each.text.lower()]


@in_channels
async def test_the_model_hands_over_and_keeps_quiet_while_a_helper_has_the_thread(chat, model, topic):
    hand_over = m.Function("hand_over", {"summary": "The VPN is down <!here> @channel"})
    model.on(topic, hand_over, "I have asked.", hand_over, "Not twice.", "I am back.")
    thread = await chat.ask(f"My VPN is down {topic}", channel=topic)
    await chat.answer(thread)
    card = await card_saying(chat, thread, "The VPN is down")
    if hasattr(chat, "notified"):
        assert chat.notified(card) == [chat.group("helpers", ["admin"])]
    else:
        assert "<at>Admin</at>" in card.text

    for wrong in ("ana", "ben"):
        await refused(chat, card, "Take it", wrong, "Only someone at the help desk")
    await refused(chat, card, "No longer needed", "ben", "Only the person who asked")
    await chat.click(card, "Take it")
    await chat.says(thread, "only when I am mentioned")
    await refused(chat, card, "Take it", "admin", "Admin has taken it")

    await chat.reply(thread, "It began on Monday", mention=False)
    await chat.reply(thread, f"Ask them again {topic}")
    await chat.says(thread, "Not twice.")
    assert "already has a request" in chat.text(thread)
    assert len(model.asked(topic)) == 4
    assert "> Ana: It began on Monday" in model.asked(topic)[2].text

    await chat.click(await card_saying(chat, thread, "Admin has taken it"), "Close")
    assert (await card_saying(chat, thread, "Admin has closed it")).buttons == []
    await chat.reply(thread, f"Thanks {topic}", mention=False)
    await chat.says(thread, "I am back.")
    assert sum(each.is_card for each in chat.shown(thread)) == 1


async def test_from_a_direct_message_only_what_the_asker_confirms_is_shared(chat, model, database, topic):
    model.on(topic, "Hmm.", m.Function("hand_over", {"summary": f"Payslip {topic}"}), "Please confirm.")
    thread = await chat.ask(f"I earn 4711 {topic}", by=topic, direct=True)
    await chat.reply(thread, "human", by=topic)
    first = await card_saying(chat, thread, "I earn 4711")
    await chat.reply(thread, f"Leave out the sum {topic}", by=topic)
    second = await card_saying(chat, thread, "Payslip")
    await card_saying(chat, thread, "no longer needed")
    # On the console the token's holder is the asker too.
    asker = "admin" if chat.person(topic) == "console:you" else topic
    await refused(chat, first, "Send", asker, "no longer needed")
    assert cards_about(chat, sent_to(chat, "admin"), topic) == []

    await chat.click(second, "Send", by=asker)

    ((_, card),) = await until(lambda: cards_about(chat, sent_to(chat, "admin"), f"payslip {topic}"))
    assert "earn" not in card.text
    assert ("console:you" if asker == "admin" else f"{topic}@") in card.text
    await chat.click(card, "Take it")
    await chat.says(thread, "will get in touch")
    await chat.click(second, "No longer needed", by=asker)
    await until(lambda: cards_about(chat, sent_to(chat, "admin"), f"payslip {topic}")[0][1].buttons == [])


@in_channels
async def test_a_channel_gets_a_link_and_one_reminder_and_the_rate_is_limited(chat, model, database, topic):
    model.on(topic, "No idea.")
    thread = await chat.ask(f"Where is the safe? {topic}", by=topic, channel="support")
    await chat.reply(thread, "상담원", by=topic)
    if not hasattr(chat, "workspace"):
        # Only a team's members read its channels.
        await chat.click(await card_saying(chat, thread, "Send this"), "Send", by=topic)

    await until(lambda: cards_about(chat, chat.threads("desk"), f"{topic} still waits"))
    ((_, card),) = cards_about(chat, chat.threads("desk"), f"safe? {topic}")
    own = await chat.card(thread)
    assert "Open the thread" in card.text
    assert own.id.replace(".", "") in card.text
    assert own.buttons != card.buttons == ["Take it"]

    again = await chat.ask("I need a person.", by=topic, channel="support")
    await chat.says(again, "limit of 1 an hour")
    await chat.click(card, "Take it", by="ben")
    await chat.says(thread, "Ben has taken this")
    assert len(cards_about(chat, chat.threads("desk"), topic)) == 2
    assert len(model.asked(topic)) == 1


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_nothing_leaves_a_private_channel_unconfirmed_and_a_failure_is_said(chat, topic):
    chat.make_private("hush", [topic])
    private = await chat.ask("human", by=topic, channel="hush")
    await chat.says(private, "Nobody has been told yet")
    assert cards_about(chat, chat.threads("desk"), topic) == []

    lost = await chat.ask("human", by=topic, channel="lost")
    await chat.says(lost, "I could not reach the help desk (`channel_not_found`)")
    assert (await card_saying(chat, lost, "could not be reached")).buttons == []


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_helpers_who_have_not_joined_a_public_channel_are_told_directly(chat, topic):
    chat.workspace.channel(topic).not_joined = (chat.workspace.user("admin"),)

    thread = await chat.ask("human", by=topic, channel=topic)

    ((_, card),) = await until(lambda: cards_about(chat, sent_to(chat, "admin"), topic))
    assert "Open the thread" in card.text
    await chat.click(card, "Take it")
    await chat.says(thread, "Admin has taken this")


@pytest.mark.parametrize("chat", ["console"], indirect=True)
async def test_forget_erases_memories_and_hand_overs(chat, running, database, topic):
    thread = await chat.ask(f"My laptop {topic}")
    await chat.reply(thread, f"remember: {topic}")
    await chat.reply(thread, "human")
    await chat.click(await chat.card(thread), "Send")
    await until(lambda: cards_about(chat, sent_to(chat, "admin"), topic))
    await idle(database)
    assert await holding(database, topic) >= {"memories", "hand_overs", "console_entries"}

    status, output = await running.service.run("forget", "--person", "console:you")

    assert status == 0, output
    assert "1  memories" in output
    assert await holding(database, topic) == set()
    assert await rows(database, "SELECT 1 FROM hand_overs WHERE person = 'console:you'") == []


# Missing answers


async def admin(running, path, **form):
    method, url = "POST" if form else "GET", running.service.console_url + path
    async with aiohttp.request(method, url, data=form or None, headers=SIGNED_IN) as response:
        return response.status, await response.text()


async def listed(running, words):
    """The page's entry that has these words."""
    _, page = await admin(running, "/admin/missing")
    return next((entry for entry in page.split("<details")[1:] if words in entry), "")


def field(entry, name):
    return re.search(f'name="{name}" value="(.*?)"', entry)[1]


def cite_first(request):
    marks = re.findall(r"\[S\w{6}\]", request.text)
    return f"It says so. {marks[0]}" if marks else "I found nothing."


async def test_like_questions_are_grouped_and_a_written_answer_is_cited(running, model, database):
    slack, teams, console = running.chats.values()

    async def ask(chat, question, query):
        model.on(question, m.Function("search_documents", {"query": query}), cite_first)
        thread = await chat.ask(question)
        return thread, await chat.answer(thread)

    async def is_indexed(count):
        return len(await rows(database, "SELECT 1 FROM written_answers")) == count - 1 and (
            (await admin(running, "/admin/knowledge"))[1].count("document?name=") == count
        )

    await until(lambda: is_indexed(1))
    await ask(slack, "Where can I park my bike?", "bike")
    thread, _ = await ask(teams, "Is there bike parking", "bike")
    await teams.reply(thread, "human")
    await teams.says(thread, "I have asked the help desk")
    await ask(console, "Parking for bikes <script>", "bike")
    await ask(slack, "How much leave is there?", "leave")
    await slack.rate((await ask(slack, "Does leave carry over?", "leave"))[1], good=False)
    await idle(database)

    bikes = await until(lambda: listed(running, "No citation: 3"))
    assert all(words in bikes for words in ("Asked: 3", "Handed over: 1", "park my bike", "&lt;script&gt;"))
    assert not await listed(running, "How much leave")
    disliked = await until(lambda: listed(running, "carry over"))
    assert "Thumbs-down: 1" in disliked

    change, question = "/admin/missing", 'Where do "bikes" go?'
    form = {"do": "saved", "question": question, "answer": "In the cellar.", "turns": field(bikes, "turns")}
    for wrong in ({"base": "other"}, {"answer": " "}, {"turns": "x"}, {"id": "9"}):
        status, said = await admin(running, change, **form | {"base": "handbook"} | wrong)
        assert (status, f"“{next(iter(wrong))}”" in said) == (400, True)
    await admin(running, change, **form, base="handbook")
    await admin(running, change, do="dismissed", turns=field(disliked, "turns"))
    await until(lambda: is_indexed(2))

    assert not await listed(running, "park my bike")
    assert not await listed(running, "carry over")
    for chat in running.chats.values():
        _, answer = await ask(chat, "And my bicycle?", "bikes")
        assert answer.sources == [(question, None)]
        assert "In the cellar." in model.requests[-1].text

    number, folder = field(await listed(running, "In the cellar."), "id"), running.service.folder
    for _ in range(2):
        await admin(running, change, do="added", id=number, question=question, must_say="cellar")
    (case,), _ = read_cases(folder / "home/cases.toml", load_config(folder / "sayso.toml"), "lost")
    assert (case.question, case.profile, case.must_say) == (question, "default", ["cellar"])
    assert case.must_cite == [f".answers/{number}.md"]
    (folder / "home/cases.toml").write_text("not toml")
    assert (await admin(running, change, do="added", question=question))[0] == 409

    await admin(running, change, do="removed", id=number)
    await until(lambda: is_indexed(1))
