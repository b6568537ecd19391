"""`sayso forget`, while the service runs."""

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.admin.conftest import holding, idle, rows
from tests.fakes import model as m
from tests.harness.service import free_port


def stored(model, *markers):
    return [model.stored(request.id) for marker in markers for request in model.asked(marker)]


async def test_a_person_goes_from_every_place_that_has_their_words(running, topic):
    slack, model, database = running.slack, running.model, running.database
    secret, cleo = f"secret{topic}", slack.person("cleo")
    own, shared, other, alarm = (f"{topic}{letter}" for letter in "abcd")
    # Her own write, and her rating.
    own_thread = await running.write(own, f"{secret} note", by="cleo")
    await slack.rate(await slack.answer(own_thread), good=False, by="cleo")
    # Words of hers that Sayso reads only from Slack's history, for somebody else's question.
    model.on(shared, "First.", f"She said {secret}.", "Again.", "Afresh.")
    thread = await slack.ask(f"{secret} aside", by="cleo", channel=shared, mention=False)
    await slack.reply(thread, f"What did she say? {shared}", by="ben")
    await slack.answer(thread)
    await slack.reply(thread, "And then?", by="ben")
    await slack.answer(thread, 2)
    # A message of hers that fired an automation, and a schedule.
    model.on(alarm, "Call the desk.")
    await slack.answer(
        await slack.ask(f"Outage {secret} {alarm}", by="cleo", channel="outages", mention=False)
    )
    schedule = {"title": "Weekly", "prompt": f"Check {secret}", "schedule": "0 9 * * 1", "timezone": "UTC"}
    model.on(f"{topic}e", m.Function("propose_schedule", schedule), "Proposed.")
    await slack.card(await slack.ask(f"Weekly {topic}e", by="cleo", direct=True))
    model.on(other, f"Kept{topic}.")
    await slack.answer(await slack.ask(f"Unrelated {other}", by="ben", channel=other))
    await idle(database)
    before = await holding(database, secret)
    assert before >= {"turns", "approvals", "audit_texts", "automations"}
    spent = await rows(database, "SELECT * FROM spend WHERE scope = :id", id=cleo)

    status, output = await running.service.run("forget", "--person", cleo, "--dry-run")

    assert status == 0
    assert all(words in output for words in ("Would remove", "1  approvals", "1  schedules", thread.id))
    assert await holding(database, secret) == before

    status, output = await running.service.run("forget", "--person", cleo)

    assert status == 0, output
    assert await holding(database, secret) == set()
    assert not any(secret.encode() in file.read_bytes() for file in running.service.folder.glob("home/*.db*"))
    assert await holding(database, cleo) == {"audit", "spend"}
    assert await rows(database, "SELECT * FROM spend WHERE scope = :id", id=cleo) == spent
    assert not any(stored(model, own, shared, alarm))
    assert stored(model, other) == [True]
    assert "turns" in await holding(database, f"Kept{topic}")

    entries = await running.export()
    (held,) = (entry for entry in entries if entry["kind"] == "held" and entry["person"] == cleo)
    assert held["text"] == "erased"
    assert held["detail"]["requests"] == [
        {"method": "POST", "url": f"{running.site.origin}/leave", "fields": [{"name": "n"}]}
    ]
    forgot = {
        entry["thread"]: entry for entry in entries if entry["kind"] == "forgot" and entry["person"] == cleo
    }
    assert forgot[thread.id]["detail"]["counts"]["turns"] == 2
    assert forgot[thread.id]["detail"]["operator"]

    # The thread goes on, and Slack's copy of her words is not read in again.
    await slack.reply(thread, f"Still there? {shared}", by="ben")
    await slack.says(thread, "Again.")
    request = model.asked(shared)[-1]
    assert request.previous is None
    assert secret not in request.context_text
    assert "And then?" not in request.context_text


async def test_an_open_card_is_withdrawn_and_an_outage_leaves_work_for_a_second_run(running, topic):
    slack, model, service = running.slack, running.model, running.service
    dan, done, waiting = slack.person("dan"), f"{topic}a", f"{topic}b"
    model.on(done, "One.", "Two.")
    thread = await slack.ask(f"private{topic} {done}", by="dan", channel=done)
    await slack.answer(thread)
    unread = await slack.ask(f"private{topic} unread", by="dan", channel=done, mention=False)
    carded = await running.write(waiting, f"private{topic}", label=None, by="dan")
    await slack.says(carded, "is held until")
    await idle(running.database)
    working, service.env["OPENAI_BASE_URL"] = (
        service.env["OPENAI_BASE_URL"],
        f"http://127.0.0.1:{free_port()}/v1",
    )
    try:
        status, output = await service.run("forget", "--person", dan, "--wait", "0")
    finally:
        service.env["OPENAI_BASE_URL"] = working

    assert status == 1
    assert "in flight" not in output
    assert "NOT DONE: the provider could not be reached" in output
    assert await holding(running.database, f"private{topic}") == set()
    assert stored(model, done) == [True]

    await slack.says(carded, "Withdrawn: the request's stored text was erased")
    card = await slack.card(carded)
    assert (card.buttons, f"private{topic}" in card.text) == ([], False)
    await slack.reply(thread, f"later{topic} {done}", by="ben")
    await slack.says(thread, "Two.")
    status, output = await service.run("forget", "--person", dan)

    assert status == 0, output
    assert stored(model, done, waiting) == [False, True, False]
    assert "turns" in await holding(running.database, f"later{topic}")
    model.on(f"{topic}c", "Nothing before.")
    await slack.reply(unread, f"What was said? {topic}c", by="ben")
    await slack.answer(unread)
    assert f"private{topic}" not in model.asked(f"{topic}c")[0].context_text


async def test_an_approvers_reason_counts_as_their_words(running, topic):
    slack = running.slack
    thread = await running.write(topic, "All of August", label=None)
    await slack.click(await slack.card(thread), "Deny", by="boss", reason=f"because{topic}")
    await slack.says(thread, "That is settled.")
    await idle(running.database)
    assert await holding(running.database, f"because{topic}") >= {"turns", "approvals", "audit_texts"}

    status, output = await running.service.run("forget", "--person", slack.person("boss"))

    assert status == 0, output
    assert await holding(running.database, f"because{topic}") == set()


async def test_a_forwarded_message_counts_as_its_authors_words(running, topic):
    slack, eun = running.slack, running.slack.person("eun")
    shared = {"is_share": True, "author_id": eun.removeprefix("slack:"), "text": f"private{topic}"}
    await slack.answer(await slack.ask("What of this?", by="ben", fields={"attachments": [shared]}))
    await idle(running.database)

    status, output = await running.service.run("forget", "--person", eun)

    assert status == 0, output
    assert await holding(running.database, f"private{topic}") == set()


async def test_a_gateway_without_the_route_has_deleted_nothing(running, topic, monkeypatch):
    thread = await running.slack.ask(topic, channel=topic)
    await running.slack.answer(thread)
    await idle(running.database)
    async with TestServer(web.Application()) as gateway:
        with monkeypatch.context() as patch:
            patch.setitem(running.service.env, "OPENAI_BASE_URL", str(gateway.make_url("/v1")))
            status, output = await running.service.run("forget", "--thread", thread.id)

    assert (status, "NOT DONE: the provider answered HTTP 404" in output) == (1, True), output
    assert (await running.service.run("forget", "--thread", thread.id))[0] == 0
    assert not running.model.stored(running.model.requests[-1].id)


async def test_a_wrong_id_is_not_taken_for_success(command):
    for arguments, words in (
        ((), "either --person or --thread"),
        (("--person", "U0ANA"), "holds nothing of 'U0ANA'"),
        (("--thread", "slack:C1:1"), "holds nothing of 'slack:C1:1'"),
    ):
        status, output = await command("forget", *arguments)
        assert (status, words in output) == (2, True), output
