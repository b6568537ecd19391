"""The admin pages' figures and paging, on both databases."""

import re
import time
from datetime import datetime
from html import unescape
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from aiohttp.test_utils import TestClient, TestServer

from adapters.console import console_app
from adapters.console.admin import AdminPages
from adapters.console.admin.overview import edges
from bot.approvals.approval import ApprovalRequest
from bot.config import Config
from bot.state.progress import Task
from bot.tools.toolbox import Toolbox
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.values import Person, Thread
from storage import history, tables
from storage.records import ResponseRecord, add_records
from tests.admin.conftest import SIGNED_IN
from tests.harness.service import CONSOLE_TOKEN

DAY = 86400


@pytest.fixture
async def get(database):
    app, config = console_app(CONSOLE_TOKEN, []), Config.model_validate({})
    AdminPages(database, config, KnowledgeBases(database, None, config), Toolbox(), set(), None, None).add_to(
        app
    )
    async with TestClient(TestServer(app), headers=SIGNED_IN) as client:

        async def get(path, status=200):
            response = await client.get(path)
            assert response.status == status, path
            return await response.text()

        yield get


async def insert(database, table, values):
    async with database.write() as connection:
        await connection.execute(table.insert(), values)


def turn(number, *, days_ago=0, wait=1, **values):
    at = time.time() - days_ago * DAY
    return {
        "id": number,
        "key": str(number),
        "thread_id": f"slack:C1:{number % 7}",
        "kind": "message",
        "person": f"slack:U{number % 2}",
        "person_name": "Ana",
        "input": "",
        "question": "Hello",
        "answer": "",
        "created_at": at,
        "first_text_at": at + wait,
        "status": "done",
        **values,
    }


def response(number, cached, cost, *, days_ago=0, miss=None, dropped=0):
    return ResponseRecord(
        number, None, "m", 1000, cached, 0, 10, 0, 0, dropped, miss, cost, time.time() - days_ago * DAY
    )


def words_of(html, section):
    inner = re.search(rf'<section id="{section}".*?>(.*?)</section>', html, re.S)[1]
    return " ".join(unescape(re.sub("<.*?>", " ", inner)).split())


async def follow(get, path, query, pattern):
    """What each page lists, from the first to the last."""
    pages = []
    while query:
        html = await get(path + query)
        pages.append(re.findall(pattern, html))
        query = (link := re.search('rel="next" href="(.*?)"', html)) and unescape(link[1])
    return pages


async def test_the_overview_sums_its_period_alone(database, get):
    turns = [
        turn(1, days_ago=8, wait=90),
        turn(2, days_ago=2),
        turn(3, wait=2),
        turn(4, wait=9, status="failed"),
        turn(5, kind="command", person="slack:U5"),
        turn(6, kind="decision", person="slack:U6"),
    ]
    await insert(database, tables.turns, turns)
    ratings = [{"turn_id": 3, "person": str(n), "good": n > 0, "at": time.time()} for n in range(4)]
    await insert(database, tables.feedback, ratings)
    async with database.write() as connection:
        await add_records(
            connection,
            [
                response(1, 0, 50, days_ago=8, miss="model_changed"),
                response(2, 0, 1.25, days_ago=2, miss="tools_changed", dropped=3),
                response(3, 900, 0.25, miss="a_new_reason"),
            ],
        )

    week = await get("/admin")

    assert "3 messages and firings; 1 failed" in words_of(week, "turns")
    assert "2 who sent a message" in words_of(week, "people")
    assert "$1.50 $0.50 a turn" in words_of(week, "cost")
    assert "2.0 s median; 95% within 9.0 s" in words_of(week, "first_text")
    assert "75% helpful; ratings: 4" in words_of(week, "feedback")
    assert "33% of questions (3)" in words_of(week, "settled")
    assert "45% of 2,000 input tokens" in words_of(week, "cache")
    assert "a_new_reason 1 Tools changed 1 Reasoning items dropped 3" in words_of(week, "misses")
    tall, short = map(
        float, re.findall(r'<rect class="accent".*?height="(.*?)%"', week.split('id="cost"')[1])[:2]
    )
    assert tall / short == pytest.approx(5, rel=0.01)
    assert "$0.25" in words_of(await get("/admin?days=1"), "cost")
    assert "$51.50" in words_of(await get("/admin?days=90"), "cost")


def test_a_day_follows_the_clock_through_a_change_of_time():
    found = edges(datetime(2026, 11, 3, 12, tzinfo=ZoneInfo("America/New_York")), 7)

    assert [(end - start) / 3600 for start, end in pairwise(found)] == [24, 24, 24, 24, 25, 24, 24]


async def test_paging_and_search_miss_no_turn(database, get, monkeypatch):
    turns = [turn(number) for number in range(1, 121)]
    turns[4] |= {"question": "Is 100% of my LEAVE paid?", "status": "failed"}
    turns[80] |= {"answer": "연차 leave is 100 days.", "status": "open"}
    await insert(database, tables.turns, turns)
    await insert(
        database, tables.feedback, [{"turn_id": n, "person": "p", "good": n == 8, "at": 0} for n in (8, 9)]
    )

    async def found(query):
        pages = await follow(get, "/admin/turns", query, r'href="/admin/turns/(\d+)"')
        return [[*map(int, page)] for page in pages]

    assert await found("?q=") == [[*range(120, 70, -1)], [*range(70, 20, -1)], [*range(20, 0, -1)]]
    assert await found("?q=slack:U1") == [[*range(119, 19, -2)], [*range(19, 0, -2)]]
    monkeypatch.setattr(history, "_SLICE", 40)
    monkeypatch.setattr(history, "SEARCH_SECONDS", 60)
    assert await found("?q=ana") == await found("?q=")
    for query, numbers in {
        "q=leave+100": [81, 5],
        "q=100%25&inside=1": [5],
        "q=eav&inside=1": [81, 5],
        "q=leave&show=failed": [5],
        "q=leave&show=open": [81],
        "q=%00leave": [81, 5],
        "q=_": [],
        "q=연차": [81],
        "q=leave+slack:C1:5": [5],
        "show=failed": [5],
        "show=open": [81],
        "show=disliked": [9],
    }.items():
        assert await found(f"?{query}") == [numbers], query
    assert "Turn 81" in await get("/admin/turns?q=%2381")

    # A search that runs out of time says so, and goes on where it stopped.
    monkeypatch.setattr(history, "SEARCH_SECONDS", 0)
    assert "The search has read back to" in await get("/admin/turns?q=leave&inside=1")
    assert await found("?q=leave&inside=1") == [[81], [], [5]]


async def test_approvals_are_paged_through_equal_times(database, get):
    thread, ana = (
        Thread(id="slack:C1:1", channel="slack:C1", kind="channel"),
        Person(id="slack:U1", name="Ana"),
    )
    common = {"thread_id": thread.id, "site": "hr", "requester": ana.id, "created_at": 1.1, "expires_at": 9}
    common["question"] = ApprovalRequest(thread=thread, requester=ana, task=Task()).model_dump_json()
    await insert(
        database,
        tables.approvals,
        [common | {"id": f"{n:03}", "turn_id": n, "state": "expired" if n else "open"} for n in range(60)],
    )

    pages = await follow(get, "/admin/approvals", "?show=unsent", r'href="/admin/turns/(\d+)"')

    assert pages == [[str(n) for n in range(59, 9, -1)], [str(n) for n in range(9, 0, -1)]]
    assert "Approvals waiting for a decision: 1" in await get("/admin")


async def test_empty_pages_and_wrong_addresses_explain_themselves(get):
    for page, words in {
        "": "Nothing in this period",
        "/turns": "No turns yet",
        "/approvals": "No approvals here",
        "/automations": "No automations",
        "/knowledge": "No knowledge bases",
    }.items():
        assert words in await get(f"/admin{page}")
    for page, words in {
        "?days=1000": "“days”",
        "/turns?show=x": "“show”",
        "/turns?before=1e99": "“before”",
        "/knowledge/document?name=%00": "“name”",
        "/knowledge/document?name=a/b&turn=x": "“turn”",
        "/approvals?before=1_%00": "“before”",
    }.items():
        assert words in await get(f"/admin{page}", 400)
    for page in ("turns/1", f"turns/{'9' * 30}", "screenshots/1"):
        await get(f"/admin/{page}", 404)
