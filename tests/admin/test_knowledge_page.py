"""The Knowledge page after syncs that went well and badly, and the documents behind it, in Chromium."""

import re
import shutil

import openai
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from playwright.async_api import expect

from adapters.console import console_app
from adapters.console.admin import AdminPages
from adapters.console.admin.knowledge import excerpt, translated
from adapters.console.markdown import address
from adapters.console.roles import VIEWER, Viewer
from bot.config import Config
from bot.draft import SOURCES, Source
from bot.toolsets.knowledge.bases import KnowledgeBases
from bot.toolsets.knowledge.sync import sync
from bot.words import ENGLISH, Words
from storage import tables
from tests.admin.conftest import SIGNED_IN
from tests.admin.test_reports import insert, turn
from tests.console.browser import console_page
from tests.core.scene import ANA
from tests.fakes import model as m
from tests.harness.service import CONSOLE_TOKEN, Service
from tests.harness.waiting import until


async def test_documents_skipped_files_and_a_failed_sync_are_shown(tmp_path, browser):
    (folder := tmp_path / "handbook" / "hr").mkdir(parents=True)
    (folder / "연차 #1.md").write_text("# Annual leave\n\nYou get <b>25</b> days, says 900101-1234567.")
    (folder / "rules.txt").write_text("Be kind.")
    (folder / "empty.txt").touch()
    config = "redact = ['\\d{6}-\\d{7}']\n[knowledge.handbook]\npath = 'handbook'"
    async with m.ModelServer() as model, Service(tmp_path, model.url, config=config) as service:
        assert (await service.run("knowledge", "sync"))[0] == 0
        async with console_page(browser, service.console_url, "/admin/knowledge") as page:
            await expect(page.locator(".badge.good")).to_have_text("Synced")
            await expect(page.locator(".skipped")).to_contain_text(re.compile(r"hr/empty.txt\s*.*empty"))
            await expect(page.locator(".documents a")).to_have_text(["rules.txt", "Annual leave"])
            await page.get_by_role("searchbox").fill("ANNUAL")
            await page.keyboard.press("Enter")
            await expect(page.locator(".files dt")).to_have_text(["hr/연차 #1.md"])
            await page.get_by_role("link", name="Annual leave").click()
            await expect(page.locator("#document")).to_contain_text("You get <b>25</b> days")
            await expect(page.locator("#document")).not_to_contain_text("1234567")

            async with console_page(browser, service.console_url, "/admin/knowledge", locale="ko") as korean:
                await expect(korean.locator(".skipped dd")).to_have_text("내용이 비어 있습니다.")

            model.library.delete_store(*model.library.stores)
            await page.reload()
            await expect(page.get_by_text("no longer in a knowledge base")).to_be_visible()

            shutil.rmtree(folder.parent)
            assert (await service.run("knowledge", "sync"))[0] == 1
            await page.goto("/admin/knowledge")
            await expect(page.locator(".badge")).to_have_text("Sync failed")
            await expect(page.locator(".alert")).to_contain_text("cannot be read")
        async with console_page(browser, service.console_url, "/admin/knowledge", locale="ko") as page:
            await expect(page.locator(".alert")).to_contain_text("handbook 폴더를 읽을 수 없습니다")


def test_stored_reasons_are_translated_with_their_numbers_and_causes():
    def said(words):
        pages, failure = words("files.too_many_pages", limit=1000), words("sync.unopened", reason="{busy}")
        return f"{pages} {words('sync.kept')} {failure} Unknown."

    assert translated(said(ENGLISH), Words("ko")) == said(Words("ko"))
    assert translated(said(ENGLISH), ENGLISH) == said(ENGLISH)


@pytest.mark.parametrize(
    ("reply", "number", "passage"),
    [
        ("Sick days are paid [1]. 연차 휴가를 25일 받습니다 [2].", 1, "Ten sick days\nare paid.\n"),
        ("Sick days are paid [1]. 연차 휴가를 25일 받습니다 [2].", 2, "연차는 25일의 휴가입니다."),
        ("In Tokyo it is 210 [1] [2]", 2, "Tokyo, 210"),
        ("Something else [1]", 1, ""),
        ("Sick days are paid.", 1, ""),
    ],
)
def test_the_marked_passage_is_the_one_that_the_words_before_the_mark_share(reply, number, passage):
    table = "Paris, 180\n" * 30_000 + "Tokyo, 210\n"
    text = f"# Leave\n\nTen sick days\nare paid.\n\n{table}\n연차는 25일의 휴가입니다."

    shown = excerpt(text, reply, number)

    assert (shown.passage, shown.is_whole) == (passage, False)
    assert shown.before + shown.passage + shown.after in text


async def test_the_service_syncs_by_itself_or_when_asked_and_shows_what_the_model_would_get(
    tmp_path, browser
):
    (folder := tmp_path / "handbook").mkdir()
    (folder / "leave.md").write_text("# Leave\n\n## Annual leave\n\nYou get <b>25</b> days.")
    config = "admins = ['console:admin']\n[knowledge.handbook]\npath = 'handbook'\nreaders = { 'pay*' = [] }"
    async with (
        m.ModelServer() as model,
        Service(tmp_path, model.url, config=config) as service,
        console_page(browser, service.console_url, "/admin/knowledge?q=days") as page,
    ):

        async def shows(selector, words):
            await page.goto("/admin/knowledge?q=days" if selector == "#found" else "/")
            return words in await page.locator(selector).inner_text()

        await until(lambda: shows("#found", "You get <b>25</b> days."))
        (folder / "pay.md").write_text("Pay comes in 30 days.")
        await page.get_by_role("button", name="Sync now").click()
        await until(lambda: shows("#found", "only for the readers of pay*"))

        shutil.rmtree(folder)
        await page.get_by_role("button", name="Sync now").click()
        await until(lambda: shows("body", "The sync of handbook failed"))
        assert model.requests == []


async def test_no_role_shows_a_restricted_document_and_a_citation_opens_only_while_it_may_be_read(
    database, tmp_path
):
    async def get(path, role, *readers):
        @web.middleware
        async def sign_in(request, handler):
            request[VIEWER] = Viewer(ANA, role, reads_direct_messages=True)
            return await handler(request)

        config = Config.model_validate({"knowledge": {"hr": {"path": folder, "readers": {"pay": readers}}}})
        await sync(database, client := openai.AsyncOpenAI(api_key="unused"), config)
        app = console_app(CONSOLE_TOKEN, [])
        app.middlewares.append(sign_in)
        AdminPages(
            database, config, KnowledgeBases(database, client, config), None, set(), None, None
        ).add_to(app)
        async with TestClient(TestServer(app), headers=SIGNED_IN) as http:
            return await (await http.get(path)).text()

    ((folder := tmp_path / "hr") / "pay").mkdir(parents=True)
    (folder / "pay/layoffs.md").write_text("# Layoffs\n## When\nIn early May.\n## Who\nAll of sales.")
    (folder / "pay/layoffs.txt").touch()
    cited = [Source(title="Layoffs", place=place, document="hr/pay/layoffs.md") for place in ("When", "Who")]
    said = {"answer": "In early May [1]. All of sales [2].", "sources": SOURCES.dump_json(cited).decode()}
    await insert(database, tables.turns, turn(1, person=ANA.id, **said))
    link = address(cited[1], 1)

    for path in "/admin/knowledge", "/admin/knowledge?q=sales", link:
        assert "Layoffs" in await get(path, "admin", ANA.id)
        assert "layoffs" not in (await get(path, "admin")).lower()
    assert '<mark id="passage">All of sales.' in await get(link, "member", ANA.id)
    assert "sales" not in await get(link, "member")
