"""The local index in a turn: citations, and who learns of which document."""

import json
import random
import re

import pytest

from bot.chain.items import digest
from bot.config import Config
from bot.toolsets.knowledge.sync import sync
from bot.turn.answer import Answer
from bot.values import Person, Thread
from tests.core.scene import ANA, BEN
from tests.fakes import model as m

PEOPLE = [ANA, BEN, Person(id="console:cy", name="Cy")]
CHANNELS = [Thread(id=f"console:chat:{n}", channel="console:chat", kind="channel") for n in (1, 2)]
FILES = {
    "leave.md": "# Leave\n\n## Annual leave\n\nStaff get 25 days.\n\n## Sickness\n\nBring a note.",
    "open/bonus.md": "# Open\n\nAsk your manager about a bonus.",
    "payzq/planzq.md": "# Titlepayzq\n\nThe bonus salary is secretpayzq.",
    "boardzq/planzq.md": "# Titleboardzq\n\nThe bonus merger is secretboardzq.",
}


def script(request):
    """Searches for the newest message's words, and cites all that it gets. It repeats no passage."""
    if "call_id" in request.items[-1]:
        return "Found. " + " ".join(re.findall(r"\[S\w+\]", request.text))
    verb, what = re.findall(r"(find|open) (\S+)", f"find nothing {request.text}")[-1]
    if verb == "open":
        return m.Function("read_document", {"document": f"hr/{what}zq/planzq.md", "start": "1"})
    return m.Function("search_documents", {"query": what})


@pytest.fixture
async def start(scene, database, tmp_path):
    async def start(**keys):
        config = {
            "profiles": {"default": {"knowledge": ["hr"]}},
            "knowledge": {"hr": {"path": tmp_path / "hr", "index": "local"} | keys},
            "messages_per_minute": 999,
        }
        await scene.start(config=config)
        return Config.model_validate(config)

    for name, text in FILES.items():
        (tmp_path / "hr" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "hr" / name).write_text(text)
    await sync(database, scene.bot._client, await start())
    scene.model.default = script
    return start


async def test_a_citation_names_its_section_also_in_a_later_turn_and_a_made_up_one_is_dropped(scene, start):
    def cite(request):
        days, note = (
            re.search(rf"(\[S\w+\]) Leave › {name}", request.context_text)[1] for name in ("Annual", "Sick")
        )
        return m.Say(f"It is 25 days {days}. Bring a note{note}(soon). So I hear [S000000].", size=3)

    await start(base_url="https://wiki.example/")
    scene.model.on("file-it", m.Function("search_documents", {"query": "days note"}), cite, cite)
    await scene.say("file-it")
    await scene.say("file-it again")

    for answer, sources in await scene.sql("SELECT answer, sources FROM turns"):
        assert answer == "It is 25 days [1]. Bring a note [2] (soon). So I hear."
        assert [(each["title"], each["url"]) for each in json.loads(sources)] == [
            (f"Leave › {name}", "https://wiki.example/leave.md") for name in ("Annual leave", "Sickness")
        ]


async def test_sources_are_stored_before_they_are_shown_so_that_their_links_open(scene, start, monkeypatch):
    stored = []

    async def write(thread, write, real=scene.bot.platform.write):
        if write.page.sources:
            stored.extend(await scene.sql("SELECT sources FROM turns"))
        return await real(thread, write)

    monkeypatch.setattr(scene.bot.platform, "write", write)
    await scene.say("find days")

    assert [each["document"] for each in json.loads(stored[0][0])] == ["hr/leave.md"]


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_marks_are_replaced_however_the_text_is_cut(size):
    text, answer, seen = (
        "A [Sale] [Saaaaaa, Sbbbbbb]. B【Sbbbbbb】[Saaaaaa] [S12",
        Answer(number_of={"[Saaaaaa]": 1, "[Sbbbbbb]": 2}.get),
        "",
    )
    for at in range(0, len(text), size):
        answer.add("part", text[at : at + size])
        answer.flush()
        assert answer.text.startswith(seen)
        seen = answer.text
    answer.flush(final=True)

    assert answer.text.replace(" ", "") == "A[Sale][1][2].B[2][1][S12"


async def test_a_reader_s_question_in_a_channel_is_answered_in_private(scene, start):
    await start(readers={"payzq/**": [ANA.id]})

    await scene.say("find salary")
    await scene.say("find salary", by=BEN)

    rows = await scene.sql("SELECT thread_id, coalesce(reply, answer) FROM turns ORDER BY id")
    assert rows == [
        ("console:chat:1", "I answer this one in your direct messages."),
        ("console:direct:console:ana", "Found. [1]"),
        ("console:chat:1", "Found. "),
    ]


@pytest.mark.parametrize("seed", range(4))
async def test_no_restricted_passage_reaches_anyone_who_may_not_read_it(scene, start, seed):
    chance, in_channels, seen, writes = random.Random(seed), seed % 2 == 1, set(), []
    readers, write = {"pay": {ANA.id, BEN.id}, "board": {ANA.id}}, scene.bot.platform.write

    async def record(thread, given):
        writes.append((thread, str(given)))
        return await write(thread, given)

    async def restart():
        await start(
            readers={f"{name}zq/**": sorted(ids) for name, ids in readers.items()}, in_channels=in_channels
        )

    scene.bot.platform.write = record
    await restart()
    for _ in range(40):
        person, before = chance.choice(PEOPLE), len(scene.model.requests)
        direct = await scene.bot.platform.open_thread(person.id, "")
        writes.clear()
        if chance.random() < 0.15:
            readers[chance.choice([*readers])] ^= {person.id}
            await restart()
            continue
        words = chance.choice(
            ["find bonus", "find salary", "find merger", "find days", "open pay", "open board"]
        )
        await scene.say(words, by=person, thread=chance.choice([*CHANNELS, direct]))
        told = [
            (request.body["safety_identifier"] == digest(direct.id), request.context_text)
            for request in scene.model.requests[before:]
        ]
        for is_direct, text in told + [(thread == direct, text) for thread, text in writes]:
            for name in re.findall(r"(?:Title|secret|hr/)(pay|board)zq", text):
                seen.add(name)
                assert person.id in readers[name]
                assert is_direct or in_channels
    assert seen


async def test_a_new_glob_empties_a_chain_that_has_read_what_it_covers(scene, start):
    await scene.say("find salary")
    await start(readers={"payzq/**": [BEN.id]})

    await scene.say("find days")

    assert "secretpayzq" in scene.model.requests[1].context_text
    assert "secretpayzq" not in scene.model.requests[-1].context_text
