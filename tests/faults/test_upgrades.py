"""Today's version opens what every release stored (see record.py), and finishes the work in it."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import sayso.serving  # noqa: F401 - whatever the service stores, it has imported the tables of
from storage.database import Database
from storage.passages import WORDS_INDEX
from storage.search import INDEX
from storage.tables import metadata
from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.fakes.slack.workspace import Message, Thread
from tests.faults.record import SHOP, SQLITE_FILES, STORED, add_guarded_service
from tests.faults.site import order
from tests.faults.stage import ORDERED, WHOLE, Case, Stage
from tests.harness.postgres import query
from tests.harness.waiting import until

RECORDINGS = {f"{file.parent.name}-{file.stem}": file for file in sorted(STORED.glob("*/*.json"))}
GUARDED = [name for name in RECORDINGS if "-guards-" in name]


async def _load(stage, folder):
    def dump(name):
        return (folder / name).read_text(encoding="utf-8").replace(SHOP, stage.shop.origin)

    if stage.database:
        await query(stage.database, dump("postgresql.sql"))
        # However young the recording is, its replica has been dead for long.
        await stage.sql("UPDATE replicas SET beat_at = 0")
        return
    (stage.service.folder / "home").mkdir()
    for name, engine in SQLITE_FILES.items():
        with closing(stage.sqlite(engine=engine)) as connection:
            connection.executescript(dump(name))


@pytest.fixture(scope="module", params=[name for name in RECORDINGS if name not in GUARDED])
async def old(request, tmp_path_factory, postgres):
    file = RECORDINGS[request.param]
    database = await postgres.database() if file.stem == "postgresql" else None
    async with Stage(tmp_path_factory.mktemp("upgrade"), database) as stage, ConsoleChat() as console:
        # The recording has a turn in Slack too, which has been switched off since.
        service = stage.add_service(config=stage.shop.config(console), **dict.fromkeys(stage.slack.env, ""))
        await _load(stage, file.parent)
        cases = {name: Case(console, **case) for name, case in json.loads(file.read_text()).items()}
        for case in cases.values():
            stage.model.on(case.topic, lambda request: "Next." if request.text.endswith("next") else WHOLE)
        await service.start()
        console.connect(service)
        for case in cases.values():
            console.watch(case.thread)
        yield SimpleNamespace(**cases, stage=stage)


async def test_a_turn_in_mid_flight_ends_in_its_message(old):
    await old.browsing.ends_as(WHOLE)


async def test_a_queued_turn_follows_the_running_one(old):
    case = old.streaming
    await case.rests_after("Next.")
    shown = case.chat.shown(case.thread)
    assert (shown[0].id, [each.text for each in shown]) == (case.message, [WHOLE, "Next."])


async def test_an_open_card_takes_its_decision(old):
    case = old.card
    await case.approve()
    await case.rests_after(WHOLE)
    await case.chat.wait(case.thread, lambda: "the browser was lost" in case.cards()[0].text)
    assert "POST /orders: not_sent" in old.stage.model.asked(case.topic)[-1].context_text


async def test_a_finished_thread_is_remembered(old):
    case = old.finished
    await case.chat.reply(case.thread, "next")
    await case.rests_after("Next.")
    assert WHOLE in old.stage.model.asked(case.topic)[-1].context_text


async def test_a_turn_on_a_platform_that_is_now_off_is_given_up(old):
    failed = await until(lambda: old.stage.sql("SELECT error FROM turns WHERE status = 'failed'"))
    assert failed == [("not delivered: slack is switched off",)]


def _clerk(topic, done):
    """Orders the item until it is told that the order was sent."""
    return lambda request: (
        done if ": sent." in request.text and "POST" in request.text else m.Computer(order(topic))
    )


@pytest.fixture(scope="module", params=GUARDED)
async def guarded(request, tmp_path_factory, postgres):
    """Slack and the provider still have what they had, so cards take clicks and chains go on."""
    file = RECORDINGS[request.param]
    database = await postgres.database() if file.stem == "postgresql" else None
    async with Stage(tmp_path_factory.mktemp("upgrade"), database) as stage, ConsoleChat() as console:
        service, model, workspace = add_guarded_service(stage), stage.model, stage.slack.workspace
        await _load(stage, file.parent)
        kept = json.loads(file.read_text().replace(SHOP, stage.shop.origin))
        for fields in kept["slack"]:
            message = workspace.messages[fields["ts"]] = Message(
                **fields | {"thread": Thread(**fields["thread"])}
            )
            workspace.by_thread[message.thread].append(message)
        cases = {name: Case(console, **case) for name, case in kept["cases"].items()}
        for name, case in cases.items():
            if isinstance(case.thread, dict):
                case.chat, case.thread = stage.slack, Thread(**case.thread)
            done = json.dumps({"all_clear": False, "found": ORDERED}) if name == "quiet" else ORDERED
            model.on(case.topic, WHOLE if name == "turn" else _clerk(case.topic, done))
        model.on("patrol-item", json.dumps({"all_clear": True, "found": "nothing"}))
        for response in kept["responses"]:
            model.restore(response.pop("body"), response)
        await service.start()
        console.connect(service)
        for name in ("turn", "flagged"):
            console.watch(cases[name].thread)
        heads = {response["id"] for response in kept["responses"]}
        yield SimpleNamespace(**cases, stage=stage, console=console, heads=heads)
        stage.assert_contracts_kept()


async def _only_admin_can_approve(stage, case, number=1):
    """ "boss" is an approver too, but wrote the message that the automation quoted to the model."""
    card, before = await stage.slack.card(case.thread, number), len(stage.slack.notices("boss"))
    await stage.slack.click(card, "Approve", by="boss")
    await until(lambda: stage.slack.notices("boss")[before:], describe=case.cards)
    assert "Approve" in case.cards()[number - 1].buttons
    await case.approve(number)


async def _ordered_in_its_old_chain(guarded, case):
    await case.rests_after(ORDERED)
    assert guarded.stage.shop.orders[case.topic] == 1
    assert guarded.stage.model.asked(case.topic)[0].previous in guarded.heads


async def test_a_turn_beside_them_ends_in_its_message(guarded):
    await guarded.turn.ends_as(WHOLE)


async def test_a_safety_check_is_echoed_once_its_old_card_is_approved(guarded):
    case = guarded.flagged
    assert "phishing" in (await case.chat.card(case.thread)).text
    await case.approve()
    await case.approve(2)
    await _ordered_in_its_old_chain(guarded, case)
    assert guarded.stage.model.asked(case.topic)[0].items[0]["acknowledged_safety_checks"]


async def test_a_hold_still_bars_the_approver_who_was_quoted(guarded):
    await _only_admin_can_approve(guarded.stage, guarded.hold)
    # The browser did not outlive the upgrade, so the steps are done again, and the bar goes with the task.
    await _only_admin_can_approve(guarded.stage, guarded.hold, 2)
    await _ordered_in_its_old_chain(guarded, guarded.hold)


async def test_a_thread_still_bars_the_approver_who_was_quoted(guarded):
    case = guarded.quoted
    # Or else the message would be quoted once more, and bar its author anew.
    await case.chat.delete(case.chat.workspace.messages[case.thread.ts], announced=False)
    await case.chat.reply(case.thread, "Yes")
    await _only_admin_can_approve(guarded.stage, case)
    await _ordered_in_its_old_chain(guarded, case)


async def test_a_quiet_firing_moves_to_its_thread_with_its_schema_and_its_bar(guarded):
    case = guarded.quiet
    await _only_admin_can_approve(guarded.stage, case)
    await _ordered_in_its_old_chain(guarded, case)
    assert f"**Found:** {ORDERED}" in case.chat.text(case.thread)


async def test_a_quiet_firing_that_finds_nothing_opens_no_thread(guarded):
    query = "SELECT status FROM turns WHERE thread_id = 'console:automation:patrol' AND status != 'open'"
    assert await until(lambda: guarded.stage.sql(query)) == [("done",)]
    (asked,) = guarded.stage.model.asked("patrol-item")
    assert asked.format["type"] == "json_schema"
    assert await guarded.stage.sql("SELECT count(*) FROM console_threads") == [(2,)]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_the_migrations_make_the_tables_that_the_code_uses(kind, tmp_path, postgres):
    def differences(connection):
        # On SQLite, Alembic takes an empty string and itself for different defaults.
        options = {"compare_server_default": kind == "postgresql"}
        options["include_name"] = lambda name, *_: not (name or "").startswith((INDEX, WORDS_INDEX))
        return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)

    database = Database(f"sqlite:///{tmp_path}/new.db" if kind == "sqlite" else await postgres.database())
    try:
        await database.migrate()
        async with database.read() as connection:
            assert await connection.run_sync(differences) == []
    finally:
        await database.close()
