"""What the admin pages say of turns, decisions and automations, in Chromium."""

import re

from playwright.async_api import expect

from tests.admin.conftest import idle, rows
from tests.console.browser import console_page
from tests.fakes import model as m
from tests.harness.waiting import until

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"


def admin_page(running, browser, path, **options):
    return console_page(browser, running.service.console_url, path, **options)


async def turn_pages(running, thread):
    await idle(running.database)
    query = "SELECT id FROM turns WHERE thread_id = :id ORDER BY id"
    return [f"/admin/turns/{number}" for (number,) in await rows(running.database, query, id=thread.id)]


async def test_a_decision_names_who_made_it_and_when_and_what_the_site_said(running, browser, topic):
    thread = await running.write(topic, "break")
    async with admin_page(running, browser, f"/admin/turns?q={thread.id}") as page:
        decision = page.locator("tbody tr").first
        await expect(decision).to_contain_text(re.compile("decided by admin.*asked by ana", re.I))
        await decision.get_by_role("link").click()
        await expect(page.locator(".facts")).to_contain_text(
            re.compile(r"Decided by\s*admin.*Asked by\s*ana", re.I | re.S)
        )

        await page.get_by_role("link", name="Approvals").click()
        record = page.locator(".approval", has_text=topic)
        await expect(record.locator(".badge.bad")).to_have_text("Site error")
        await expect(record).to_contain_text(re.compile(f"Asked {TIME} · Decided {TIME}"))
        await expect(record).to_contain_text("HTTP 500")

    async with admin_page(running, browser, (await turn_pages(running, thread))[1], locale="ko") as page:
        await expect(page.locator(".timeline li", has_text="HTTP 500")).to_contain_text("님이 승인")


async def test_a_turn_shows_its_reply_however_it_ended_and_names_its_sources(running, browser, topic):
    slack, pause = running.slack, m.Wait()
    cited = m.Say("You get 20 days of leave.", cite=[m.FileCitation("leave.md")])
    running.model.on(
        topic, [m.FileSearch("leave"), cited], m.HttpError.quota(), [m.Say("Half an answer."), pause]
    )
    thread = await slack.ask(f"Leave? {topic}", channel=topic)
    await slack.answer(thread)
    await slack.reply(thread, f"Fail {topic}")
    await slack.answer(thread, 2)
    await slack.reply(thread, f"Go on {topic}")
    await slack.says(thread, "Half an")
    await slack.reply(thread, "stop")
    await slack.says(thread, "Stopped")
    await slack.reply(thread, "whoami")
    await slack.says(thread, slack.person("ana"))
    answered, failed, stopped, _, command = await turn_pages(running, thread)

    async with admin_page(running, browser, "/admin") as page:
        for path, words in ((failed, "credit"), (stopped, "Half an answer."), (command, slack.person("ana"))):
            await page.goto(path)
            await expect(page.locator("#answer")).to_contain_text(words)
        await page.goto(answered)
        async with page.expect_popup() as opened:
            await page.locator(".source", has_text="leave.md").click()
        await expect((await opened.value).locator("mark")).to_have_text("Staff get 20 days of leave.")


async def test_the_overview_counts_people_and_leaves_commands_out(running, browser, topic):
    async with admin_page(running, browser, "/admin") as page:
        turns, people = [int(await page.inner_text(f"#{name} .value")) for name in ("turns", "people")]
        running.model.on(topic, "Hello.")
        thread = await running.slack.ask(f"Hi {topic}", channel=topic, by=topic)
        await running.slack.answer(thread)
        await running.slack.reply(thread, "stop", by=topic)
        await running.slack.says(thread, "nothing to stop")
        await page.reload()

        await expect(page.locator("#turns .value")).to_have_text(str(turns + 1))
        await expect(page.locator("#people .value")).to_have_text(str(people + 1))


async def test_a_pasted_question_a_name_and_a_file_are_found(running, browser, topic):
    question = f'Could Özdemir, who is "new" here, take leave in the first week, {topic}?'
    running.model.on(topic, "Yes.")
    thread = await running.slack.ask(question, channel=topic, files=[(f"plan_{topic}.txt", b"Monday")])
    await running.slack.answer(thread)
    async with admin_page(running, browser, "/admin/turns") as page:
        for text in (question, f"özdemir {topic}", f"plan_{topic}.txt", topic[2:]):
            await page.get_by_role("searchbox").fill(text)
            async with page.expect_navigation():
                await page.keyboard.press("Enter")
            if text == topic[2:]:
                await page.get_by_role("link", name="Look inside words").click()
            await expect(page.locator(".question")).to_have_text([question])


async def test_an_automation_shows_its_prompt_and_its_result_in_words(running, browser, topic):
    async def last_run(step, locale):
        running.model.on(marker := topic + locale, lambda _: step)
        await running.slack.ask(f"An outage: {marker}", channel="outages", mention=False)
        await until(lambda: running.model.asked(marker))
        await idle(running.database)
        async with admin_page(running, browser, "/admin/automations", locale=locale) as page:
            return await page.locator(".item", has_text="(?i)outage").inner_text()

    failed = await last_run(m.HttpError(500), "en")
    assert "Say what to do." in failed
    assert "The model's provider failed or did not answer (server_error)" in failed
    assert "전달됨" in await last_run("Restart it.", "ko")
