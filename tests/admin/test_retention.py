"""`retention_days` in the running service, on both databases. Rows are aged in place; a start runs the job."""

import time

from bot.runtime.retention import DAY, Retention
from bot.state.thread import ThreadState
from bot.values import Message, Person, Thread
from storage.automations import Trigger
from storage.database import Database
from storage.records import Event, add_records
from storage.store import Store
from storage.turns import NewTurn
from tests.admin.conftest import holding, idle, rows
from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.harness.service import Service
from tests.harness.waiting import until

_TIMES = {
    "turns": "created_at",
    "console_entries": "at",
    "console_files": "at",
    "console_threads": "updated_at",
}


async def test_old_text_goes_everywhere_and_its_threads_go_on(database, database_url, tmp_path):
    engine = Database(await database.engine_url())
    workflows = "dbos.workflow_status" if database.shared else "workflow_status"
    async with m.ModelServer() as model, ConsoleChat() as chat:
        service = Service(
            tmp_path, model.url, config="retention_days = 30", env={"SAYSO_DATABASE_URL": database_url}
        )
        async with service:
            chat.connect(service)
            model.on("ended", "Ancient answer.", "Afresh.")
            model.on(
                "lasting", [m.WebSearch("Ancient query"), m.Say("Ancient too.")], "Recent answer.", "Onward."
            )
            ended = await chat.ask("Ancient question, ended", files=[("a.txt", b"Ancient file")])
            lasting = await chat.ask("Ancient question, lasting")
            await chat.answer(ended)
            await chat.answer(lasting)
            await idle(database)
            for table, column in _TIMES.items():
                await rows(database, f"UPDATE {table} SET {column} = {column} - {31 * DAY}")
            await chat.reply(lasting, "Recent question, lasting")
            await chat.answer(lasting, 2)
            await idle(database)
            await service.stop()
            await rows(engine, f"UPDATE {workflows} SET created_at = created_at - {8 * DAY * 1000}")
            assert await holding(database, "Ancient") >= {
                "turns",
                "events",
                "console_entries",
                "console_threads",
            }

            await service.start()

            await until(lambda: "removed old data" in service.log(), describe=service.log)
            assert await holding(database, "Ancient") == set()
            assert await holding(database, "Recent answer") == {"turns", "console_entries"}
            assert await rows(engine, f"SELECT * FROM {workflows}") == []
            assert [model.stored(each.id) for each in model.asked("lasting")] == [False, True]

            # A late copy of an erased message is still a duplicate.
            await chat.redeliver(ended)
            await chat.reply(ended, "Hello again, ended")
            await chat.reply(lasting, "Go on, lasting")
            await until(lambda: len(model.asked("ended")) == 2 and len(model.asked("lasting")) == 3)
            await idle(database)
            afresh, onward = model.asked("ended")[-1], model.asked("lasting")[-1]
            assert (afresh.previous, onward.previous) == (None, None)
            assert "Hello again" in afresh.text
            assert "Ancient" not in afresh.context_text + onward.context_text
            assert "Recent question" in onward.context_text

            status, output = await service.run("forget", "--thread", f"console:chat:{lasting}")

            assert status == 0, output
            assert await holding(database, "lasting") == set()
            assert not any(model.stored(each.id) for each in model.asked("lasting"))
            assert "turns" in await holding(database, "Hello again")
        assert model.violations == []
    await engine.close()


async def retain(database, days):
    async def no_workflows(_):
        return 0

    await Retention(database, None, no_workflows, days).run()


async def add_turn(store, thread, *, days_ago, status="done"):
    key = f"{thread} {time.time()}"
    turn = NewTurn(
        key, thread, "message", "slack:U1", "Ana", "{}", f"text in {thread}", time.time() - days_ago * DAY
    )
    number = (await store.turns.accept(turn)).turn.id
    await rows(store.database, "UPDATE turns SET status = :status WHERE id = :id", status=status, id=number)
    return number


async def overhear(store, thread_id, *, days_ago):
    at, thread = time.time() - days_ago * DAY, Thread(id=thread_id, channel="teams:c", kind="channel")
    message = Message(
        id=str(days_ago), thread=thread, author=Person(id="teams:a", name="A"), text="Hi", at=at
    )
    await store.overheard.add(thread_id, message.id, "teams:a", at, message.model_dump_json())


async def test_work_in_flight_is_left_and_does_not_hold_up_the_rest(database):
    store = Store(database)
    # More than a batch, ahead of all else.
    for _ in range(51):
        await add_turn(store, "running", days_ago=9)
    await add_turn(store, "running", days_ago=9, status="open")
    carded = await add_turn(store, "carded", days_ago=8)
    await rows(
        database,
        "INSERT INTO approvals (id, thread_id, turn_id, site, requester, question, state, created_at, expires_at) "
        "VALUES ('a', 'carded', :turn, 'hr', 'slack:U1', '{}', 'approved', 0, 0)",
        turn=carded,
    )
    async with database.write() as connection:
        await add_records(
            connection, [Event(turn, "browser", "click", b"png") for turn in (carded, carded + 1)]
        )
    await add_turn(store, "idle", days_ago=7)
    await add_turn(store, "young", days_ago=1.9)
    for thread, days in (("running", 3), ("young", 3), ("young", 1)):
        await overhear(store, thread, days_ago=days)
    for days in (3, 1):
        trigger = Trigger(time.time() - days * DAY, "Alert", f"{days} days")
        await store.automations.add_trigger("paused", trigger, unless_seen={}, most=9)

    await retain(database, 2)

    assert await rows(database, "SELECT thread_id FROM turns WHERE question = ''") == [("idle",)]
    assert (
        await rows(database, "SELECT turn_id FROM events UNION ALL SELECT turn_id FROM approvals")
        == [(carded,)] * 2
    )
    assert sorted(await rows(database, "SELECT thread_id, message_id FROM overheard")) == [
        ("running", "3"),
        ("young", "1"),
    ]
    assert await rows(database, "SELECT payload FROM triggers") == [("1 days",)]


async def test_without_retention_days_only_what_nothing_needs_goes(database):
    store = Store(database)
    await add_turn(store, "joined", days_ago=400)
    for thread, days in (("joined", 400), ("unjoined", 31), ("unjoined", 29)):
        await overhear(store, thread, days_ago=days)

    await retain(database, None)

    assert await rows(database, "SELECT question FROM turns") == [("text in joined",)]
    assert sorted(await rows(database, "SELECT thread_id, message_id FROM overheard")) == [
        ("joined", "400"),
        ("unjoined", "29"),
    ]


async def test_a_request_that_waits_for_a_sign_in_goes_with_its_turn(database):
    store = Store(database)
    for days_ago in (9, 0):
        await add_turn(store, "waiting", days_ago=days_ago)
    thread = Thread(id="waiting", channel="slack:C1", kind="channel")
    state = ThreadState(thread=thread, signing_in={"slack:U1": "Ancient request"})
    await rows(
        database,
        "INSERT INTO threads (id, state, version, updated_at) VALUES ('waiting', :state, 1, :at)",
        at=time.time(),
        state=state.model_dump_json(),
    )
    assert await holding(database, "Ancient") == {"threads"}

    await retain(database, 5)

    assert await holding(database, "Ancient") == set()


async def test_the_items_of_a_replayed_chain_go_with_its_oldest_turn(database, database_url, tmp_path):
    config, env = "retention_days = 30\napi.store = false", {"SAYSO_DATABASE_URL": database_url}
    async with (
        m.ModelServer(zero_retention=True) as model,
        ConsoleChat() as chat,
        Service(tmp_path, model.url, config=config, env=env) as service,
    ):
        chat.connect(service)
        thread, other = await chat.ask("Ancient question"), await chat.ask("Another thread")
        await chat.answer(thread)
        await chat.answer(other)
        await chat.reply(thread, "Recent question")
        await chat.answer(thread, 2)
        await idle(database)
        await rows(
            database, f"UPDATE turns SET created_at = created_at - {31 * DAY} WHERE question LIKE 'Anc%'"
        )
        assert "chain_items" in await holding(database, "Ancient")

        await service.restart()
        await until(lambda: "removed old data" in service.log(), describe=service.log)

        assert "chain_items" not in await holding(database, "Ancient")
        assert "chain_items" in await holding(database, "Another thread")
        await chat.reply(thread, "Go on")
        await until(lambda: "Go on" in model.requests[-1].text)
    assert ("Ancient" in str(model.requests[-1].body), "Recent" in model.requests[-1].text) == (False, True)
    assert model.violations == []
