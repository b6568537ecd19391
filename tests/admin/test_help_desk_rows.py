"""Memories, hand-overs and unsettled questions on both databases, and their retention."""

import time

from bot.runtime.retention import DAY, Retention
from storage.records import AuditEntry, Event, add_records
from storage.store import Store
from storage.turns import NewTurn
from tests.admin.conftest import holding, rows


async def test_they_go_with_their_turn_and_the_overview_keeps_its_marks(database):
    store, turns = Store(database), {}
    for word, age in (("Ancient", 31 * DAY), ("Recent", 0)):
        new = NewTurn(word, word, "message", "slack:U1", "Ana", "{}", word, time.time() - age)
        turn = turns[word] = (await store.turns.accept(new)).turn.id
        async with database.write() as connection:
            await add_records(connection, [Event(turn, "search_documents", word)])
        await store.questions.note_uncited(turn)
        await store.turns.rate(turn, "slack:U1", good=False)
        await store.memories.add("slack:U1", word, turn, most=5)
        await store.hand_overs.propose(f"case {turn}", turn, f"thread {turn}", "slack:U1", word)
        entry = AuditEntry("hand_over_open", "slack:U1", "", turn, {})
        await store.hand_overs.move(f"case {turn}", ["proposed"], entry, turn, state="open", chase_at=1)
    await rows(database, "UPDATE turns SET status = 'done'")
    assert await store.memories.add("slack:U1", "Recent", turns["Recent"], most=2) == 2

    async def no_workflows(before):
        return 0

    await Retention(database, None, no_workflows, 30).run()

    assert await store.memories.of("slack:U1") == {2: "Recent"}
    assert not {"memories", "hand_overs"} & await holding(database, "Ancient")
    assert sorted((each.text, each.reason) for each in await store.questions.unsettled(0, 10)) == [
        ("Recent", reason) for reason in ("disliked", "handed_over", "uncited")
    ]
    assert len(await rows(database, "SELECT * FROM question_marks")) == 4

    cases, name = store.hand_overs, f"case {turns['Recent']}"
    assert (await cases.due(), await cases.lease(name)) == ([], None)
    await cases.release(name, drawn="proposed")
    assert [bool(await cases.lease(name)) for _ in range(2)] == [True, False]
    await cases.release(name, drawn="open")
    assert [bool(await cases.claim_chase(name)) for _ in range(2)] == [True, False]
    assert await cases.due() == []
