"""`sayso demo`, as a new user meets it."""

import asyncio
import contextlib
import json
import re
import sqlite3
import time
from contextlib import closing
from functools import partial

import aiohttp
import psutil
import pytest
from playwright.async_api import expect

from sayso.demo import people, schedule, tickets
from tests.console.browser import console_page, say
from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.harness.chromium import plain_browser
from tests.harness.service import CONSOLE_TOKEN, Service, free_port
from tests.harness.waiting import until


@pytest.fixture(scope="module")
async def demo(tmp_path_factory):
    nowhere = f"127.0.0.1:{free_port()}"
    # A real installation's settings. Any of them would stop the demo or break it, if it were used.
    real = {
        "SLACK_BOT_TOKEN": "xoxb-real",
        "SLACK_API_URL": f"http://{nowhere}",
        "TEAMS_APP_PASSWORD": "real",
        "SAYSO_DATABASE_URL": f"postgresql://{nowhere}/real",
        "SAYSO_SANDBOX_URL": f"http://{nowhere}",
        "HTTP_PROXY": f"http://{nowhere}",
    }
    folder = tmp_path_factory.mktemp("demo")
    async with Service(folder, None, config="not toml", env=real, command=("demo",), forked=False) as service:
        yield service


@pytest.fixture(scope="module")
async def browser():
    async with plain_browser() as launched:
        yield launched


@pytest.fixture
async def chat(demo):
    async with ConsoleChat() as driver:
        driver.connect(demo)
        yield driver


def intranet(demo):
    return re.findall(r"The sample intranet: (\S+)", demo.log())[-1]


def listening_sandboxes(demo):
    with contextlib.suppress(psutil.Error):
        return [
            child
            for child in psutil.Process(demo.process.pid).children()
            if "sandbox" in child.cmdline()
            and any(line.status == psutil.CONN_LISTEN for line in child.net_connections())
        ]
    return []


async def times_filed(demo, day):
    async with aiohttp.request("GET", intranet(demo)) as response:
        return (await response.text()).count(day)


async def test_a_cited_answer_then_leave_denied_then_approved_and_filed_once(demo, browser):
    assert f"The console: {demo.console_url}/" in demo.log()
    async with console_page(browser, demo.console_url) as page:
        answers = page.locator(".reply")
        await expect(page.locator(".banner")).to_contain_text("scripted model")
        await page.get_by_role("button", name="How many days of annual leave").click()
        await expect(answers.last).to_contain_text("25 days")
        await expect(answers.last).to_contain_text("scripted model")
        await expect(answers.last.locator(".source")).to_contain_text("Leave and time off")
        await expect(page.locator("#chat")).to_have_attribute("data-state", "idle")
        for cite in (page.locator(".source").click, partial(page.locator(".prose a").press, "Enter")):
            async with page.expect_popup() as opened:
                await cite()
            async with await opened.value as document:
                await expect(document.get_by_role("heading", level=1)).to_have_text("Leave and time off")
                await expect(document.locator("mark:target")).to_contain_text("25 days")

        for decision, outcome, times in (
            ("Deny", "not filed your leave", 0),
            ("Approve", "leave is filed", 1),
        ):
            await page.get_by_label("Message Sayso").fill("File leave from 2031-03-03 to 2031-03-07")
            await page.keyboard.press("Enter")
            button = page.get_by_role("button", name=decision, exact=True)
            await expect(button).to_be_visible()
            await expect(page.locator(".card").last).to_contain_text(re.compile(r"Last day\s*2031-03-07"))
            assert await times_filed(demo, "2031-03-03") == 0
            await button.click()
            await expect(answers.last).to_contain_text(outcome)
            await expect(button).to_have_count(0)
            assert await times_filed(demo, "2031-03-03") == times


async def test_after_a_lost_browser_the_approved_leave_is_filed(demo, chat):
    thread = await chat.ask("Book sick leave on 2031-04-01")
    card = await chat.card(thread)
    await chat.reply(thread, "Book leave on 2031-04-09 too")
    await chat.says(thread, "paused until the open request")

    [lost] = listening_sandboxes(demo)
    lost.kill()
    await until(lambda: set(listening_sandboxes(demo)) - {lost}, describe=demo.log)
    await chat.click(card, "Approve")
    await chat.says(thread, "Your leave is filed: sick leave on **Tuesday, 1 April 2031**")
    assert (await times_filed(demo, "Sick leave"), await times_filed(demo, "2031-04-09")) == (1, 0)


async def test_the_script_answers_from_the_handbook_or_says_why_not(chat):
    cases = {
        "What is the hotel limit in Tokyo?": ("| Tokyo | 210 | 70 |", ["travel-rates.csv"]),
        "I lost my laptop. What should I do?": ("extension 4100", ["IT and security"]),
        "How do I request leave?": ("a week's notice", ["Leave and time off"]),
        "Is there a dress code for the canteen?": ("nothing about that in the handbook", []),
        "Make a schedule": ("Say when and what", []),
        "Every day at 99, remind me to rest": ("could not propose", []),
        "Search the web for flights": ("cannot search the web", []),
        "Book leave on 2031-02-30": ("not on the calendar", []),
        "Book leave from 2031-03-07 to 2031-03-03": ("not in order", []),
    }
    threads = await asyncio.gather(*map(chat.ask, cases))
    for thread, (words, sources) in zip(threads, cases.values(), strict=True):
        answer = await chat.answer(thread)
        assert words in answer.text
        assert [title.partition(" › ")[0] for title, _ in answer.sources] == sources


async def test_the_intranet_refuses_a_wrong_form_and_keeps_what_was_typed(demo):
    form = {"employee": '"><b>', "kind": "Sick leave", "first_day": "2031-05-02", "last_day": "soon"}
    async with aiohttp.request("POST", f"{intranet(demo)}leave", data=form) as response:
        page = await response.text()
    assert response.status == 422
    assert "last_day: " in page
    assert 'value="&#34;&gt;&lt;b&gt;"' in page
    assert await times_filed(demo, "2031-05-02") == 0


async def test_a_second_demo_is_refused(demo):
    code, output = await demo.run("demo")
    assert (code, "already running" in output) == (2, True)


async def test_threads_an_open_card_and_the_intranet_outlive_a_restart(demo, chat, browser):
    before = intranet(demo)
    form = {"employee": "Kim", "kind": "Annual leave", "first_day": "2031-06-02", "last_day": "2031-06-03"}
    async with aiohttp.request("POST", f"{before}leave", data=form) as response:
        assert response.ok
    thread = await chat.ask("How many sick days do I get?")
    assert "10 paid sick days" in (await chat.answer(thread)).text
    await chat.reply(thread, "Book leave on 2031-06-10")
    await chat.says(thread, "is held until")

    await demo.restart()

    assert (intranet(demo), await times_filed(demo, "2031-06-02")) == (before, 1)
    async with console_page(browser, demo.console_url, f"/threads/{thread}") as page:
        await say(page, "And parental leave?")
        await expect(page.locator(".reply").last).to_contain_text("18 weeks")
        await expect(page.locator(".reply").last.locator(".source")).to_contain_text("Leave and time off")
        # It says who it is once in a chain, so a second time would show that the chain was lost.
        await expect(page.get_by_text("I quote the passage")).to_have_count(1)

        # The browser ended with the demo, so the steps are replayed.
        await page.locator(".card").get_by_role("button", name="Approve").click()
        await expect(page.locator(".reply").last).to_contain_text("Your leave is filed")
        await expect(page.locator(".card")).to_have_count(1)
        await expect(page.get_by_role("log")).not_to_contain_text(re.compile("afresh|Withdrawn"))
    assert await times_filed(demo, "<td>2031-06-10") == 2, "its first and its last day"


async def test_the_welcome_promises_what_works_and_a_schedule_is_made_and_runs(demo, browser):
    async with console_page(browser, demo.console_url) as page:
        await expect(page.locator("#welcome p")).to_contain_text("on a schedule")
        await expect(page.locator("#welcome p")).not_to_contain_text("the web")
        await page.get_by_role("button", name="Every Monday").click()
        await expect(page.locator(".card")).to_contain_text(re.compile(r"\(Mon\) 09:00"))
        await page.get_by_role("button", name="Confirm").click()
        await expect(page.get_by_role("button", name="Confirm")).to_have_count(0)

        with closing(sqlite3.connect(demo.folder / "home/demo-scripted/sayso.db")) as database, database:
            database.execute("UPDATE automations SET due_at = ?", [time.time()])

        await page.locator("#threads a[data-to='console:chat']").click()
        await expect(page.locator(".reply table")).to_contain_text(re.compile(r"Tokyo\s*210"))
        await page.get_by_role("link", name="Automations").click()
        await expect(page.locator(".item")).to_contain_text("Tell me the hotel limit in Tokyo")


@pytest.mark.parametrize(
    ("text", "line", "task"),
    [
        (
            "Remind me to water the plants every weekday at 5:30 pm",
            "30 17 * * 1-5",
            "Remind me to water the plants",
        ),
        ("every Tuesday and Sunday at 12am tell me the meal limit", "0 0 * * 2,0", "Tell me the meal limit"),
        ("Every 5 minutes, say the leave rules.", "*/5 * * * *", "Say the leave rules"),
        ("Tell me the hotel limit daily", "0 9 * * *", "Tell me the hotel limit"),
    ],
)
def test_a_schedule_is_read_from_a_sentence(text, line, task):
    assert schedule.is_wanted(text)
    [call] = schedule.propose(text)
    arguments = json.loads(call["arguments"])
    assert (arguments["schedule"], arguments["prompt"]) == (line, task)


async def test_with_a_key_that_api_s_model_answers_from_the_handbook(tmp_path, model):
    model.on(
        "pay day", m.Function("search_documents", {"query": "salary paid"}), lambda request: request.text
    )
    async with Service(tmp_path, model.url, command=("demo",)) as service, ConsoleChat() as chat:
        chat.connect(service)
        assert "25th" in (await chat.answer(await chat.ask("When is pay day?"))).text
    assert {"search_documents", "web_search", "computer"} <= model.requests[0].tools.keys()
    assert "scripted" not in service.log()


async def test_a_thread_goes_on_after_compact_and_its_source_opens(demo, chat):
    thread = await chat.ask("How many sick days do I get?")
    await chat.answer(thread)
    await chat.reply(thread, "compact")
    await chat.says(thread, "I have compacted")
    await chat.reply(thread, "And parental leave?")
    assert "18 weeks" in (await chat.answer(thread, 2)).text
    signed_in = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
    source = f"{demo.console_url}/admin/knowledge/document?name=handbook/leave.md"
    async with aiohttp.request("GET", source, headers=signed_in) as response:
        assert "10 paid sick days" in await response.text()


async def test_the_help_desk_is_read_at_once_and_written_after_approve(chat):
    async def listed():
        thread = await chat.ask(tickets.EXAMPLES[0])
        return thread if "A second monitor" in (await chat.answer(thread)).text else None

    thread = await until(listed)
    await chat.reply(thread, tickets.EXAMPLES[1])
    card = await chat.card(thread)
    assert "helpdesk: open_ticket" in card.text
    assert "My keyboard is broken" in card.text

    await chat.click(card, "Approve")

    await chat.says(thread, "Ticket 3 is open: My keyboard is broken")


async def test_a_hand_over_reaches_the_desk_and_a_missing_answer_is_written(demo, browser, chat):
    question = "May I bring my dog?"
    await chat.says(await chat.ask(question), "I found nothing")
    async with console_page(browser, demo.console_url) as page:
        await page.get_by_role("button", name=people.EXAMPLE).click()
        await page.locator(".card").get_by_role("button", name="Send").click()
        await page.locator("#threads a[data-to='console:admin']").click()
        await page.get_by_role("button", name="Take it").click()
        await expect(page.locator(".card")).to_contain_text("Admin has taken it")

        await page.get_by_role("link", name="Missing answers").click()
        await expect(page.locator(".gap", has_text="payslip")).to_contain_text("Handed over: 1")
        dog = page.locator(".gap", has_text=question)
        await dog.locator("summary").click()
        await dog.get_by_label("Answer", exact=True).fill("Yes, on Fridays.")
        await dog.get_by_role("button", name="Add to the eval file").click()
        await expect(page.get_by_role("status")).to_contain_text("cases.toml")
        await dog.get_by_role("button", name="Save as a document").click()
        await expect(page.locator("#written")).to_contain_text("Yes, on Fridays.")

    async def is_answered():
        return "Yes, on Fridays." in (await chat.answer(await chat.ask(question))).text

    await until(is_answered)
