"""The audit record: what it holds, that it cannot be changed, and its export."""

import csv
import json
from datetime import datetime

import pytest
import sqlalchemy as sa

from storage.database import DatabaseDown
from storage.records import AuditEntry, add_records
from tests.admin.conftest import idle, rows


async def add(database, *entries):
    async with database.write() as connection:
        await add_records(connection, entries)


def asked(name, at="2026-12-01T10:00Z"):
    return AuditEntry(
        "asked", "slack:U1", "slack:C1:1", 1, {"name": name}, datetime.fromisoformat(at).timestamp()
    )


async def test_it_says_who_asked_what_was_held_who_decided_and_what_the_site_answered(running, topic):
    slack = running.slack
    thread = await running.write(topic, "Trip to Jeju")
    await running.alert({"title": f"Disk full {topic}"})
    await slack.answer((await slack.wait(thread, lambda: slack.threads("alerts")))[-1])
    await idle(running.database)

    entries = await running.export()

    own = {entry["kind"]: entry for entry in entries if entry["thread"] == thread.id}
    assert [kind for kind in own if kind != "gate"] == [
        "asked",
        "opened",
        "held",
        "approved",
        "claimed",
        "sent",
    ]
    assert own["asked"]["person"] == own["held"]["person"] == slack.person("ana")
    assert own["opened"]["detail"]["url"].startswith(running.site.origin)
    (request,) = own["held"]["detail"]["requests"]
    assert (request["method"], request["url"]) == ("POST", f"{running.site.origin}/leave")
    assert [(field["label"], field["value"]) for field in request["fields"]] == [
        ("Note to your manager", "Trip to Jeju")
    ]
    assert own["approved"]["person"] == slack.person("admin")
    assert own["sent"]["detail"]["deliveries"] == [{"state": "sent", "status": 200}]
    assert "alerts" in [entry["detail"]["automation"] for entry in entries if entry["kind"] == "fired"]


async def test_the_database_refuses_to_change_it(database):
    await add(database, asked("Ana"))
    replace = (
        "REPLACE INTO audit SELECT id, at, 'other', person, thread_id, turn_id, detail, digest FROM audit"
    )

    for statement in (
        "UPDATE audit SET person = 'x'",
        "DELETE FROM audit",
        "TRUNCATE audit" if database.shared else replace,
    ):
        with pytest.raises((sa.exc.DBAPIError, DatabaseDown), match="append-only"):
            await rows(database, statement)

    assert await rows(database, "SELECT kind, person FROM audit") == [("asked", "slack:U1")]


async def test_an_export_has_every_entry_between_its_dates_once(database, command):
    # More than a page, all at one moment.
    many = [asked(f"n{number}", "2026-12-02T23:59:59Z") for number in range(2100)]
    await add(database, asked("early", "2026-12-01T23:59:59Z"), *many, asked("late", "2026-12-03T00:00Z"))

    status, output = await command("audit", "export", "--since", "2026-12-02", "--until", "2026-12-02")

    assert status == 0
    assert [json.loads(line)["detail"]["name"] for line in output.splitlines()] == [
        f"n{n}" for n in range(2100)
    ]
    _, output = await command("audit", "export", "--since", "2026-12-03T09:00+09:00")
    assert json.loads(output)["at"] == "2026-12-03T00:00:00.000+00:00"


async def test_text_stays_text_in_a_spreadsheet_and_on_its_line(database, command, tmp_path):
    formulas = ['=HYPERLINK("x")', "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", " =1"]
    plain = ['Kim, "Ana"; =1', "김아나"]
    odd = "a\u2028b\x1b[2J\0"
    await add(database, *map(asked, [*formulas, *plain, odd]))

    assert await command("audit", "export", "-o", "audit.csv") == (0, "")

    file = tmp_path / "audit.csv"
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    assert file.stat().st_mode & 0o077 == 0
    names = [row["name"] for row in csv.DictReader(file.read_text("utf-8-sig").splitlines())]
    assert [name[0] for name in names[: len(formulas)]] == ["'"] * len(formulas)
    assert names[len(formulas) :] == [*plain, "a b [2J "]
    _, output = await command("audit", "export")
    assert [json.loads(line)["detail"]["name"] for line in output.splitlines()] == [*formulas, *plain, odd]


async def test_an_export_shows_text_that_was_changed_in_the_database(database, command):
    await add(database, asked("Ana"))
    await rows(database, "UPDATE audit_texts SET body = replace(body, 'Ana', 'Ben')")

    status, output = await command("audit", "export")

    assert status == 1
    assert json.loads(output.splitlines()[0])["text"] == "altered"
    assert "Ben" not in output

    await rows(database, "DELETE FROM audit_texts")
    status, output = await command("audit", "export")
    assert (status, json.loads(output.splitlines()[0])["text"]) == (1, "missing")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_wrong_export_says_why(command, monkeypatch):
    for arguments, words in (
        (("--since", "yesterday"), "--since: 'yesterday' is not a date"),
        (("--since", "2026-12-02", "--until", "2026-12-01"), "--until must be later"),
        (("-o", "missing/audit.csv"), "cannot write missing/audit.csv"),
    ):
        status, output = await command("audit", "export", *arguments)
        assert (status, words in output) == (2, True), output

    monkeypatch.setenv("SAYSO_HOME", "elsewhere")
    monkeypatch.delenv("SAYSO_DATABASE_URL")
    assert await command("audit", "export") == (
        2,
        "There is no data in elsewhere. Set SAYSO_HOME or SAYSO_DATABASE_URL.\n",
    )
