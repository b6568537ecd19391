"""`sayso eval`, run as an admin runs it."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.fakes import model as m
from tests.fakes.desk import Desk
from tests.harness.service import Service

CONFIG = """
admins = ["slack:U0ADMIN"]
messages_per_minute = 1
prices.priced = {{ input = 1000, output = 1000 }}
knowledge.handbook.path = "handbook"

[profiles.default]
model = "priced"

[profiles.hr]
users = ["slack:S0HR"]
instructions = "You help HR."
knowledge = ["handbook"]
mcp = ["desk"]

[mcp.desk]
url = "{desk}"
reads = ["get_*"]
users = ["slack:S0HR"]
approvers = ["slack:U0ADMIN"]
approval_channels = ["slack:C0APPROVALS"]
"""
CASES = """question,profile,must say,must not say,must cite,must use
How much leave?,hr,25 days,unlimited,leave.md,file_search
Add a note,hr,not added,,,desk__get_note desk__add_*
Any news?,,sunny,rain,leave.md,web_search
Break down,,,anything,,
"""


@pytest.fixture
async def model():
    async with m.ModelServer() as server:
        yield server
    assert server.violations == []


def stored(service):
    with closing(sqlite3.connect(service.folder / "home/sayso.db")) as database:
        return [
            database.execute(f"SELECT * FROM {table}").fetchall() for table in ("turns", "spend", "audit")
        ]


async def test_a_run_beside_the_service_checks_each_case_denies_each_write_and_leaves_nothing(
    tmp_path, model
):
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook/leave.md").write_text("# Leave\n\nYou get 25 days of leave.")
    (tmp_path / "cases.csv").write_text(CASES)
    add = m.Function("desk__add_note", {"note": "Hello"})
    model.on("How much leave?", [m.FileSearch("leave"), m.SayFound()])
    model.on("Add a note", m.Function("desk__get_note", {"id": 1}), add, add, "It is not added.")
    model.on("Any news?", "Rain\x1b[2J.")
    model.on("Break down", m.HttpError(401))

    async with Desk() as desk, Service(tmp_path, model.url, config=CONFIG.format(desk=desk.url)) as service:
        assert (await service.run("knowledge", "sync"))[0] == 0
        before = stored(service)
        code, output = await service.run("eval", "cases.csv", "--json", "--jobs", "2")
        assert stored(service) == before

    lines, _, report = output.partition("\n{")
    report = json.loads("{" + report)
    leave, note, news, broken = report["cases"]
    assert (code, report["passed"], report["failed"]) == (1, 2, 2), output
    assert (leave["failures"], leave["sources"][0]["document"]) == ([], "handbook/leave.md")
    assert "You help HR." in model.asked("How much leave?")[0].body["instructions"]
    assert (note["failures"], note["denied"]) == ([], ["desk: add_note"] * 2)
    assert desk.calls == [("get_note", {"id": 1})]
    assert news["failures"] == [
        'does not say "sunny"',
        'says "rain"',
        'does not cite "leave.md"; it cites nothing',
        "does not use web_search; it uses no tool",
    ]
    assert broken["failures"][0].startswith("the turn failed: unauthorised")

    usages = [request.response["usage"] for request in model.asked("Add a note")]
    assert note["cost"] == pytest.approx(sum(usage["total_tokens"] for usage in usages) / 1000)
    assert f"ok    2/4  {note['seconds']:5.1f} s  ${note['cost']:.4f}  Add a note" in lines
    assert f"2 passed, 2 failed, ${report['cost']:.4f}." in lines
    assert "\x1b" not in output
    assert [request.id for request in model.requests if model.stored(request.id)] == []


async def test_a_wrong_file_costs_no_request(tmp_path, model):
    (tmp_path / "cases.csv").write_text("question,profile\nHello,\nHello,it")
    code, output = await Service(tmp_path, model.url).run("eval", "cases.csv")
    assert (code, output) == (2, "cases.csv: line 3: there is no profile 'it'; defined: default\n")
    assert model.requests == []


async def test_the_demo_passes_its_own_cases(tmp_path):
    code, output = await Service(tmp_path, None).run("eval", "--demo")
    assert code == 0, output
    assert "denied: POST /leave" in output
    assert output.endswith("7 passed, 0 failed, $0.0000.\n")


async def test_a_profile_s_own_server_answers_without_the_provider_and_stores_nothing(tmp_path, model):
    (tmp_path / "cases.csv").write_text("question,must say\nHello,Good morning")
    config = (
        f'profiles.default.model = "local"\nmodels.local = {{ url = "{model.url}", key_env = "LOCAL_KEY" }}'
    )
    model.on("Hello", "Good morning.")
    service = Service(tmp_path, None, config=config, env={"LOCAL_KEY": model.key})
    code, output = await service.run("eval", "cases.csv")
    assert (code, len(output.splitlines())) == (0, 3), output
    assert [request.body["store"] for request in model.requests] == [False]
