"""The full-text index, on both databases: what it finds, and that erasing reaches it."""

import json
import time

import pytest
from alembic import command

from bot.state.inputs import Asked, new_turn
from bot.values import Attachment, Message, Person, Thread
from storage import tables
from storage.database import Database, migration_config
from storage.history import History
from storage.store import Store
from tests.admin.conftest import holding, rows
from tests.admin.test_reports import insert, turn
from tests.admin.test_retention import retain

QUESTION = "How many days of “annual” leave, if any, do I get in my first year?"


async def found(database, text):
    return [line.id for line in (await History(database).turns(words=text.split())).turns]


async def ask(database, text, name="Ana", file=None):
    message = Message(
        id=text,
        thread=Thread(id="slack:C1:1", channel="slack:C1", kind="channel"),
        author=Person(id="slack:U1", name=name),
        text=text,
        at=time.time(),
        attachments=(Attachment(name=file, size=1, address={}),) if file else (),
    )
    new = new_turn(json.dumps(text[:50]), Asked(message=message), text)
    return (await Store(database).turns.accept(new)).turn.id


async def test_a_search_ignores_case_accents_and_punctuation(database):
    leave = await ask(database, QUESTION, "Ayşe Özdemir")
    file = await ask(database, "See this \0 \\u0000 req_4e2f9", file='Q3 "final"_plan.v2.xlsx')
    korean = await ask(database, "연차는 며칠인가요?…좋아요🙂 年次有給休暇 छुट्टी")
    long = await ask(database, " ".join(f"w{number}" for number in range(200_000)))

    for text, expected in {
        QUESTION: [leave],
        '"annual leave",': [leave],
        "özdemir AYSE": [leave],
        "annu": [leave],
        "annual OR plan": [],
        "NOT ( * ' & ! \\ :*": [],
        'Q3 "final"_plan.v2.xlsx': [file],
        "plan.v2": [file],
        "4e2f9": [file],
        "연차 좋아요": [korean],
        "休暇": [korean],
        "छुट्टी": [korean],
        " ".join(f"w{number}" for number in range(100)): [long],
        "attachments": [],
    }.items():
        assert await found(database, text) == expected, text


async def test_turns_from_before_the_index_are_found(database_url):
    database = Database(database_url)
    async with database.write() as connection:
        await connection.run_sync(lambda sync: command.upgrade(migration_config(sync), "0005"))
    await insert(database, tables.turns, [turn(1, answer="Özdemir", input='damaged "attachments":[{')])

    await database.migrate()

    assert await found(database, "ozdemir") == [1]
    await database.close()


@pytest.mark.parametrize("others", [0, 3000])
async def test_erased_words_leave_the_index_and_the_file(database, others):
    old = turn(1, days_ago=31, question="qsecretword", reply="xsecretreply")
    await insert(database, tables.turns, [old])
    for number in range(2, others + 2, 500):
        await insert(
            database,
            tables.turns,
            [turn(n, answer=" ".join(f"{k}w{n}" for k in range(60))) for n in range(number, number + 500)],
        )
    await rows(database, "UPDATE turns SET answer = 'zsecretanswer' WHERE id = 1")
    assert await found(database, "qsecretword xsecretreply zsecretanswer") == [1]
    assert any(name.startswith("turn_words") for name in await holding(database, "secretword"))

    await retain(database, 30)

    assert await found(database, "qsecretword") == []
    assert await holding(database, "secret") == set()
    if database.file:
        assert not any(b"secret" in file.read_bytes() for file in database.file.parent.glob("sayso.db*"))
    assert await found(database, "7w2") == ([2] if others else [])
