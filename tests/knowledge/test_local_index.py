"""The local index on both databases: what a sync puts in, and what a search gets out."""

import asyncio
import json
from contextlib import AsyncExitStack
from types import SimpleNamespace

import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from structlog.testing import capture_logs

from bot.config import Config
from bot.toolsets.knowledge import indexing
from bot.toolsets.knowledge.index import LocalIndex, globs_over
from bot.toolsets.knowledge.schedule import SyncSchedule
from bot.toolsets.knowledge.splitting import passages_of
from bot.toolsets.knowledge.sync import remove, sync
from bot.words import ENGLISH
from storage.database import Database
from tests.harness.postgres import Postgres
from tests.harness.service import Service
from tests.harness.waiting import until

FILES = {
    "leave.md": "# Leave\n\n## Annual leave\n\nStaff get 25 days.\n\n## Sickness\n\nBring a doctor's note.",
    "car.txt": "Employees are reimbursed for driving their own vehicle.",
    "규정.txt": "연차휴가는 입사일을 기준으로 계산합니다.",
    "規則.txt": "有給休暇の申請は前日までに行ってください。",
    "报销.txt": "差旅费用需要在三十天内报销。",
    "café.txt": "Özdemir runs the café. Its code is 900101-1234567.",
}


@pytest.fixture(scope="module")
async def cluster():
    async with Postgres(pgvector=True) as postgres:
        yield postgres


@pytest.fixture(params=["sqlite", "postgresql"])
async def base(request, tmp_path, cluster):
    async def embed(http):
        """Vehicles and cars mean the same, and all else means something else."""
        body = await http.json()
        base.embedded += body["input"]
        if base.embeddings_down or "refused" in str(body["input"]):
            return web.json_response({"error": {"message": "Down."}}, status=400)
        vectors = (
            [float("vehicle" in text or "mileage" in text), 0.1, *base.padding] for text in body["input"]
        )
        return web.json_response({"data": [{"embedding": vector} for vector in vectors]})

    async def run_sync(**keys):
        table = {"path": folder, "index": "local"} | keys
        base.config = Config.model_validate({"knowledge": {"hr": table}, "redact": [r"\d{6}-\d{7}"]})
        base.index = LocalIndex(base.config, database, client)
        return (await sync(database, client, base.config))[0]

    async def find(query, rights=(), most=10):
        return [each.path for each in (await base.index.search(query, {"hr": rights}, most)).passages]

    (folder := tmp_path / "hr").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    database = Database(
        await cluster.database() if request.param == "postgresql" else f"sqlite:///{tmp_path}/s.db"
    )
    app = web.Application()
    app.router.add_post("/embeddings", embed)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(database.close)
        await database.migrate()
        server = await stack.enter_async_context(TestServer(app))
        client = await stack.enter_async_context(
            openai.AsyncOpenAI(api_key="k", base_url=str(server.make_url("")))
        )
        base = SimpleNamespace(
            sync=run_sync,
            find=find,
            folder=folder,
            database=database,
            client=client,
            embedded=[],
            padding=[],
            embeddings_down=False,
        )
        yield base


async def test_keywords_find_words_in_any_form_and_script_and_follow_the_folder(base):
    assert len((await base.sync()).added) == 6

    wanted = {
        "reimbursement": "car.txt",
        "휴가": "규정.txt",
        "休暇 申請": "規則.txt",
        "报销": "报销.txt",
        "OZDEMIR": "café.txt",
    }
    assert {query: (await base.find(query))[0] for query in wanted} == wanted
    for query in ("", '" OR * NEAR(', "1234567", "\0 \ud800 ' | & !", "zebra " * 5000):
        assert await base.find(query) == []
    (best, *_) = (await base.index.search("sick note from a doctor", {"hr": ()}, 3)).passages
    assert (best.title, best.section, best.text, best.number) == (
        "Leave",
        "Sickness",
        "Bring a doctor's note.",
        2,
    )

    (base.folder / "car.txt").write_text("Bicycles are free.")
    (base.folder / "규정.txt").unlink()
    (base.folder / "leave.md").write_bytes(b"\0\1\2" * 999)
    report = await base.sync()

    assert (report.changed, report.removed, report.unchanged) == (["car.txt"], ["규정.txt"], 3)
    assert [await base.find(query) for query in ("vehicle", "bicycle", "휴가", "doctor")] == [
        [],
        ["car.txt"],
        [],
        ["leave.md"],
    ]
    assert await remove(base.database, base.client, "hr") == 5
    assert await base.find("bicycle") == []


async def test_what_a_reader_may_not_see_takes_no_place_among_the_results(base):
    (base.folder / "Managers/board").mkdir(parents=True)
    for number in range(12):
        (base.folder / f"Managers/{number}.txt").write_text("bonus bonus bonus")
    (base.folder / "Managers/board/plan.txt").write_text("bonus bonus bonus bonus")
    (base.folder / "open.txt").write_text("There is a word on the bonus in this longer text.")
    (base.folder / "shortcut.txt").symlink_to("Managers/0.txt")
    report = await base.sync(
        readers={"managers/**": [], "**/board/**": [], "typo/*": []}, embeddings="served"
    )

    assert report.notes == ["readers: typo/* covers no document."]
    assert [*report.skipped] == ["shortcut.txt"]
    assert (await base.find("bonus", most=1), await base.find("bonus", ["**/board/**"], 1)) == (
        ["open.txt"],
    ) * 2
    assert "Managers/board/plan.txt" not in await base.find("bonus", ["managers/**"], 30)
    assert "Managers/board/plan.txt" in await base.find("bonus", ["managers/**", "**/board/**"], 30)
    assert await base.index.read("hr", "Managers/0.txt", {"hr": []}, 1, 5) == []

    (base.folder / "Managers/new.txt").write_text("layoffs")
    await sync(base.database, base.client, base.config)
    assert "Managers/new.txt" not in await base.find("layoffs", most=30)
    assert (await base.find("layoffs", ["managers/**"]))[0] == "Managers/new.txt"

    (base.folder / "open.txt").rename(base.folder / "Managers/closed.txt")
    base.embeddings_down = True
    assert (await sync(base.database, base.client, base.config))[0].error
    assert await base.find("bonus") == []


async def test_embeddings_find_what_shares_no_word_and_their_failure_loses_nothing(base):
    await base.sync(embeddings="served")
    assert (await base.find("mileage"))[0] == "car.txt"
    assert "1234567" not in "".join(base.embedded)

    base.embeddings_down = True
    (base.folder / "car.txt").write_text("A new vehicle.")
    (base.folder / "규정.txt").unlink()
    for number in range(5):
        (base.folder / f"{number}.txt").write_text("Bicycles are free.")

    assert "could not be made" in (await base.sync(embeddings="served")).error
    found = await base.index.search("new vehicle", {"hr": ()}, 3)
    assert (found.by_keywords_only, [each.text for each in found.passages]) == (True, ["A new vehicle."])
    assert (len(await base.find("bicycle")), await base.find("휴가")) == (5, [])

    base.embeddings_down = False
    report = await base.sync(embeddings="served")
    assert (report.error, len(report.changed), (await base.find("mileage"))[0]) == ("", 6, "car.txt")


async def test_documents_that_the_model_refuses_cost_no_other_its_vectors(base):
    for number in range(8):
        (base.folder / f"{number}.txt").write_text("It is refused.")
    assert (await base.sync(embeddings="served")).error
    assert (await base.find("mileage"))[0] == "car.txt"


async def test_no_text_goes_to_a_provider_that_does_not_know_the_model(base):
    base.embeddings_down = True
    assert (await base.sync(embeddings="a-missing-folder")).error
    assert await base.find("vehicle") == ["car.txt"]
    assert {*base.embedded} == {"A test."}


async def test_fusion_is_fair_to_a_base_without_embeddings_and_survives_another_model(base, tmp_path):
    async def synced(model):
        knowledge = {"hr": {"path": base.folder, "embeddings": "e"}, "it": {"path": it, "index": "local"}}
        config = Config.model_validate({"knowledge": knowledge, "models": {"e": {"model": model}}})
        reports = await sync(base.database, base.client, config)
        return reports[0], LocalIndex(config, base.database, base.client)

    (it := tmp_path / "it").mkdir()
    (it / "vpn.txt").write_text("The VPN code of staff is a VPN code.")
    _, index = await synced("small")
    assert (await index.search("VPN code staff", {"hr": (), "it": ()}, 1)).passages[0].path == "vpn.txt"

    base.padding = [0.0]
    assert (await index.search("vehicle", {"hr": ()}, 1)).by_keywords_only
    report, index = await synced("large")
    assert len(report.changed) == len(FILES)
    assert (await index.search("mileage", {"hr": ()}, 1)).passages[0].path == "car.txt"


async def test_admins_hear_of_a_sync_that_breaks_off_and_of_a_glob_that_covers_nothing(base, monkeypatch):
    async def alert_admins(once, key, **values):
        told.append(ENGLISH(key, **values))

    def load(path, settings, real=indexing.load):
        assert path.parent == base.folder
        return real(path, settings)

    (broken := base.folder / ".broken").mkdir()
    (broken / "a.txt").write_text("A")
    knowledge = {"a": {"path": broken, "index": "local"}, "hr": {"path": base.folder, "readers": {"pya": []}}}
    config, told = Config.model_validate({"knowledge": knowledge}), []
    monkeypatch.setattr(indexing, "load", load)
    schedule = SyncSchedule(config, base.database, base.client, SimpleNamespace(alert_admins=alert_admins))

    await schedule.step()
    await schedule.step()

    failure, idle = told
    assert "sync of a failed" in failure and "AssertionError" in failure and "`pya` covers no" in idle


async def test_the_schedule_does_not_read_an_unreadable_file_again_unless_asked(base):
    (base.folder / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    await base.sync(sync_minutes=1e-9)
    schedule = SyncSchedule(base.config, base.database, base.client, None)

    for asked, reads in ({"hr"}, 1), (set(), 0), ({"hr"}, 1):
        schedule.asked |= asked
        with capture_logs() as logged:
            await schedule.step()
        assert [each["event"] for each in logged] == ["a file was unreadable"] * reads


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("hr", "HR/a/b.md"),
        ("/hr/", "hr/a.md"),
        ("**/pay*", "pay.md"),
        ("hr\\**", "hr/a.md"),
        ("[대외비]/*", "[대외비]/a"),
        ("인사/*", "\u110b\u1175\u11ab\u1109\u1161/a"),
    ],
)
def test_a_glob_covers_what_an_admin_would_mean(glob, path):
    assert (globs_over(path, [glob]), globs_over("hrm/open.md", [glob])) == ({glob}, set())


def test_passages_follow_headings_and_pages_and_keep_a_table_s_header():
    rows = [f"City {number} | {number}" for number in range(60)]
    text = "\n".join(
        ["# Travel", "[Page 1]", "Intro.", "## Rates", "City | Rate", *rows, "[Page 2]", "", "가" * 500]
    )

    intro, *table, one, two, three, four = passages_of("Travel", text, 400)

    assert (intro.page, intro.section, intro.text) == (1, "", "Intro.")
    assert len(table) > 1
    assert all(each.text.startswith("City | Rate\n") and each.section == "Rates" for each in table)
    assert [line for each in table for line in each.text.splitlines()[1:]] == rows
    assert ("".join(each.text for each in (one, two, three, four)), four.page) == ("가" * 500, 2)


def test_a_heading_with_nothing_under_it_is_not_lost():
    text = (
        "# Restart the proxy\n# before the app\nrestart.sh\n[Page 2]\n## We move in May\n[Page 3]\n## Thanks"
    )

    assert [(each.page, each.section, each.text) for each in passages_of("run.txt", text, 400)] == [
        (None, "", "# Restart the proxy"),
        (None, "before the app", "restart.sh"),
        (2, "before the app", "## We move in May"),
        (3, "before the app", "## Thanks"),
    ]


async def test_the_commands_need_no_key_and_a_killed_sync_loses_nothing(tmp_path):
    def write(word):
        for number in range(30):
            (tmp_path / f"hr/{number}.md").write_text(
                "".join(f"## {part}\n{word} doc{number}\n" for part in range(150))
            )

    async def versions():
        async with database.read() as connection:
            query = (
                "SELECT d.path, min(p.text), max(p.text), count(*) FROM indexed_documents d JOIN passages p"
            )
            return (
                await connection.exec_driver_sql(f"{query} ON p.document = d.id WHERE live GROUP BY path")
            ).all()

    (tmp_path / "hr").mkdir()
    write("old")
    service = Service(tmp_path, None, config='[api]\nstore = false\n[knowledge.hr]\npath = "hr"', forked=True)
    assert (await service.run("knowledge", "sync"))[0] == 0
    database = Database(f"sqlite:///{tmp_path}/home/sayso.db")
    write("new")

    async def has_begun():
        return any(first.startswith("new") for _, first, _, _ in await versions())

    syncing = asyncio.create_task(service.run("knowledge", "sync"))
    await until(has_begun)
    syncing.cancel()
    await asyncio.wait([syncing])

    assert [(first == last, count) for _, first, last, count in await versions()] == [(True, 150)] * 30
    await until(lambda: _succeeds(service.run("knowledge", "sync")))
    assert all(first.startswith("new") for _, first, _, _ in await versions())
    await database.close()
    process = await asyncio.create_subprocess_exec(
        *(*service.program, "knowledge", "search", "hr", "-", "--limit", "3"),
        cwd=tmp_path,
        env=service.env,
        stdin=-1,
        stdout=-1,
    )
    lines = [
        json.loads(line)
        for line in (await process.communicate("\ufeffnew doc7\r\n\nold\n".encode()))[0].splitlines()
    ]
    assert [(line["query"], len(line["results"])) for line in lines] == [("new doc7", 3), ("", 0), ("old", 0)]
    assert lines[0]["results"][0] == {"path": "7.md", "text": "new doc7"}


async def _succeeds(running):
    return (await running)[0] == 0


async def test_a_model_from_the_hub_finds_by_meaning(tmp_path):
    (folder := tmp_path / "hr").mkdir()
    for name in ("leave.md", "car.txt", "café.txt"):
        (folder / name).write_text(FILES[name], "utf-8")
    config = Config.model_validate(
        {"knowledge": {"hr": {"path": folder, "embeddings": "Xenova/all-MiniLM-L6-v2"}}}
    )
    database = Database(f"sqlite:///{tmp_path}/s.db")
    await database.migrate()

    assert (await sync(database, openai.AsyncOpenAI(api_key="unused"), config))[0].error == ""
    found = await LocalIndex(config, database, None).search("automobile mileage money", {"hr": ()}, 1)

    await database.close()
    assert [each.path for each in found.passages] == ["car.txt"]
