"""An admin pauses, resumes and runs automations in the console."""

import json
import sqlite3
from contextlib import closing

from playwright.async_api import expect

from tests.automations.conftest import WEBHOOK, automation, opened, told
from tests.console.browser import console_page
from tests.harness.chromium import plain_browser
from tests.harness.service import CONSOLE_TOKEN
from tests.harness.waiting import until


def configure(rig, schedule="0 9 1 1 *"):
    slack = rig.chats["slack"]
    return "".join(
        [
            automation(slack, "digest", schedule=schedule, prompt="Write the-digest."),
            automation(slack, "alerts", **WEBHOOK, title="{name}"),
            automation(slack, "outages", match="outage"),
        ]
    )


async def control(rig, do, name, **more):
    async with rig.http.post(
        f"{rig.service.console_url}/admin/automations",
        data={"do": do, "name": name, **more},
        headers={"Authorization": f"Bearer {CONSOLE_TOKEN}"},
        allow_redirects=False,
    ) as response:
        return response.status


def sql(rig, statement):
    with closing(sqlite3.connect(rig.service.folder / "home/sayso.db")) as connection, connection:
        return connection.execute(statement).fetchall()


async def test_calls_are_kept_through_a_pause_and_fire_when_it_is_resumed(rig, model):
    slack = rig.chats["slack"]
    model.on("disk-full", "Free some space.")
    async with (
        plain_browser() as browser,
        console_page(browser, rig.service.console_url, "/admin/automations") as page,
    ):
        alerts = page.locator("#of-alerts")
        await alerts.get_by_role("button", name="Pause").click()
        await expect(alerts).to_contain_text("an admin has paused it")
        await told(slack, "alertsowner", "until an admin resumes it")
        # Long enough ago for one that had nowhere to post to try again.
        sql(rig, "UPDATE automations SET tried_at = 0")
        await rig.call("alerts", {"name": "disk-full"})
        await until(
            lambda: sql(rig, "SELECT 1 FROM automations WHERE name = 'alerts' AND due_at > unixepoch() + 60")
        )
        assert (await rig.summary("alerts")).last_run is None

        await alerts.get_by_role("button", name="Resume").click()
        await slack.says(await opened(slack, "alerts"), "Free some space.")
        await expect(alerts.locator(".badge")).to_have_text("Active")

    entries = map(json.loads, (await rig.service.run("audit", "export"))[1].splitlines())
    assert [
        (each["kind"], each["person"], each["detail"]["automation"])
        for each in entries
        if each["kind"].startswith("automation_")
    ] == [("automation_paused", "console:admin", "alerts"), ("automation_resumed", "console:admin", "alerts")]


async def test_only_an_admin_ends_an_admin_s_pause(rig, model):
    slack = rig.chats["slack"]
    model.on("the-digest", "All quiet.")
    assert [await control(rig, "pause", name) for name in ("digest", "outages")] == [303, 303]
    rig.service.configure(configure(rig, schedule="* * * * * *"))
    await rig.service.restart()
    await slack.ask("An outage!", channel="outages", mention=False)
    due = "SELECT due_at FROM automations WHERE name = 'digest'"
    first = sql(rig, due)
    await until(lambda: sql(rig, due) > first)
    assert (await rig.summary("digest")).last_run is None

    # The form is sent twice, as by a double click.
    assert [await control(rig, "run", "digest", once="a1") for _ in range(2)] == [303, 303]
    await slack.says(await opened(slack, "digest"), "All quiet.")

    assert (await rig.settled("digest", "delivered")).paused_for == "admin"
    assert len(sql(rig, "SELECT 1 FROM audit WHERE kind = 'automation_run'")) == 1
    assert len(slack.threads("digest")) == 1
    outages = await rig.summary("outages")
    assert (outages.paused_for, outages.waiting, outages.last_run) == ("admin", 0, None)


async def test_a_bad_request_is_refused(rig, model):
    assert await control(rig, "run", "nothing") == 404
    assert await control(rig, "delete", "alerts") == 400
    assert await control(rig, "run", "al\0erts") == 400
    assert await control(rig, "run", "alerts", once="\0") == 400
