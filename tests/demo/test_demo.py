"""`sayso demo`, as a new user meets it."""

import asyncio
import contextlib
import re

import aiohttp
import psutil
import pytest
from playwright.async_api import expect

from sayso.demo import model as m
from tests.console.browser import console_page
from tests.fakes.console import ConsoleChat
from tests.harness.chromium import plain_browser
from tests.harness.service import Service, free_port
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


async def test_a_cited_answer_then_leave_denied_then_approved_and_filed_once(demo):
    assert f"The console: {demo.console_url}/" in demo.log()
    async with plain_browser() as browser, console_page(browser, demo.console_url) as page:
        answers = page.locator(".reply")
        await expect(page.locator(".banner")).to_contain_text("scripted model")
        await page.get_by_role("button", name="How many days of annual leave").click()
        await expect(answers.last).to_contain_text("25 days")
        await expect(answers.last).to_contain_text("scripted model")
        await expect(answers.last.locator(".source")).to_contain_text("Leave and time off")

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


async def test_after_a_lost_browser_the_same_leave_is_asked_for_again(demo, chat):
    thread = await chat.ask("Book sick leave on 2031-04-01")
    card = await chat.card(thread)
    await chat.reply(thread, "Book leave on 2031-04-09 too")
    await chat.says(thread, "paused until the open request")

    [lost] = listening_sandboxes(demo)
    lost.kill()
    await until(lambda: set(listening_sandboxes(demo)) - {lost}, describe=demo.log)
    await chat.click(card, "Approve")
    again = await chat.card(thread, 2)
    assert "Nothing was filed" in chat.text(thread)
    assert "Sick leave" in again.text
    await chat.click(again, "Approve")
    await chat.says(thread, "Your leave is filed: sick leave on **Tuesday, 1 April 2031**")
    assert (await times_filed(demo, "Sick leave"), await times_filed(demo, "2031-04-09")) == (1, 0)


async def test_the_script_answers_from_the_handbook_or_says_why_not(chat):
    cases = {
        "What is the hotel limit in Tokyo?": ("| Tokyo | 210 | 70 |", ["travel-rates.csv"]),
        "I lost my laptop. What should I do?": ("extension 4100", ["IT and security"]),
        "How do I request leave?": ("a week's notice", ["Leave and time off"]),
        "Is there a dress code for the canteen?": ("nothing about that in the handbook", []),
        "Search the web for flights": ("cannot search the web", []),
        "Book leave on 2031-02-30": ("not on the calendar", []),
        "Book leave from 2031-03-07 to 2031-03-03": ("not in order", []),
    }
    threads = await asyncio.gather(*map(chat.ask, cases))
    for thread, (words, sources) in zip(threads, cases.values(), strict=True):
        answer = await chat.answer(thread)
        assert words in answer.text
        assert [title for title, _ in answer.sources] == sources


async def test_the_intranet_refuses_a_wrong_form_and_keeps_what_was_typed(demo):
    form = {"employee": '"><b>', "kind": "Sick leave", "first_day": "2031-05-02", "last_day": "soon"}
    async with aiohttp.request("POST", f"{intranet(demo)}leave", data=form) as response:
        page = await response.text()
    assert response.status == 422
    assert "last_day: " in page
    assert 'value="&#34;&gt;&lt;b&gt;"' in page
    assert await times_filed(demo, "2031-05-02") == 0


async def test_a_second_demo_is_refused_and_a_later_run_continues_old_threads(demo, chat):
    code, output = await demo.run("demo")
    assert (code, "already running" in output) == (2, True)
    thread = await chat.ask("How many sick days do I get?")
    assert "10 paid sick days" in (await chat.answer(thread)).text

    await demo.restart()
    await chat.reply(thread, "And parental leave?")
    answer = await chat.answer(thread, 2)
    assert "18 weeks" in answer.text
    assert answer.sources == [("Leave and time off", None)]


async def test_with_a_key_the_handbook_goes_to_that_api_and_its_model_answers(tmp_path, model):
    model.on("pay day", [m.FileSearch("salary paid"), m.SayFound()])
    async with Service(tmp_path, model.url, command=("demo",)) as service, ConsoleChat() as chat:
        chat.connect(service)
        assert "25th" in (await chat.answer(await chat.ask("When is pay day?"))).text
    assert {"file_search", "web_search", "computer"} <= model.requests[0].tools.keys()
    assert "scripted" not in service.log()
