"""One task in Django admin by screenshots and by text, through the whole service: `python -m bench.by_text`.

The model is scripted to take the shortest way, with all that it can do on one page in one call. Tokens are computed
from the requests, not billed.
"""

import asyncio
import json
import math
import re
import tempfile
from pathlib import Path

from bench.figure import HEADING, ratio
from sandbox.tabs import HEIGHT, WIDTH
from tests.apps.office import office_with, toml
from tests.apps.reader import READ, use
from tests.apps.sites import django_admin
from tests.fakes import model as m

SCREENSHOT_TOKENS = math.ceil(WIDTH / 32) * math.ceil(HEIGHT / 32)
CHARS_IN_TOKEN = {"prose": 4, "snapshot": 2.6}
"""That of a snapshot was measured on these pages, with the tokenizer o200k_base."""
SITE = """
[profiles.{way}]
channels = ["{channel}"]
sites = ["{way}"]

[sites.{way}]
origins = ["{url}"]
browse = "{way}"
approvers = ["{admin}"]
login = {login}
"""


async def by_screenshots(twin):
    await twin.goto("/")
    await twin.follow("th a:text-is('Employees')")
    calls = [[m.screenshot()], twin.take()]
    await twin.fill("#searchbar", "Dara Mockford")
    async with twin.page.expect_navigation():
        await twin.press("ENTER")
    calls.append(twin.take())
    await twin.follow("#result_list a:text-is('Dara Mockford')")
    calls.append(twin.take())
    await twin.fill("#id_email", "screenshots@example.com")
    # Where an option is shows only once its list is open.
    await twin.click("#id_team")
    calls.append(twin.take())
    await twin.click("#id_team option:text-is('Legal')")
    await twin.aim("[name=_save]")
    return [m.Computer(actions) for actions in (*calls, twin.take())]


BY_TEXT = (
    READ,
    use(("click", 'link "Employees"')),
    use(("fill", 'textbox "Search"', "Dara Mockford"), ("press", "", "Enter")),
    use(("click", 'link "Dara Mockford"')),
    use(
        ("fill", 'textbox "Work address:"', "text@example.com"),
        ("select", 'combobox "Department:"', "Support"),
        ("click", 'button "Save"'),
    ),
)


def tokens(request):
    """All that the model reads for one response."""
    read = json.dumps(
        [request.body["instructions"], request.body["tools"], *request.context], ensure_ascii=False
    )
    read, screenshots = re.subn(r'"data:image[^"]*"', "", read)
    snapshots = re.findall(r"(?m)^Snapshot \d+:\n((?:> .*\n?)+)", request.context_text)
    prose = len(read) - sum(len(json.dumps(each, ensure_ascii=False)) for each in snapshots)
    return round(
        screenshots * SCREENSHOT_TOKENS
        + prose / CHARS_IN_TOKEN["prose"]
        + sum(map(len, snapshots)) / CHARS_IN_TOKEN["snapshot"]
    )


async def play(office, way, calls, team):
    """The calls, and the tokens of each request."""
    before = len(office.model.requests)
    thread = await office.ask("Change Dara's address and team", *calls, "It is changed.", channel=way)
    await office.slack.click(await office.slack.card(thread), "Approve")
    await office.slack.says(thread, "It is changed.")
    saved = office.app.sql("SELECT email, team FROM staff_employee WHERE name = 'Dara Mockford'")
    assert saved == [{"email": f"{way}@example.com", "team": team}], saved
    return len(calls), [*map(tokens, office.model.requests[before:])]


async def run(folder):
    def configure(slack):
        site = {"url": app.url, "login": toml(app.login), "admin": slack.person("admin")}
        return "".join(
            SITE.format(way=way, channel=slack.channel(way), **site) for way in ("screenshots", "text")
        )

    async with django_admin(folder) as app, office_with(app, folder / "sayso", configure) as office:
        their_calls, theirs = await play(office, "screenshots", await by_screenshots(office.twin), team=2)
        calls, ours = await play(office, "text", BY_TEXT, team=3)
    rows = {
        "Calls to the browser": (calls, their_calls),
        "Input tokens of the last request": (ours[-1], theirs[-1]),
        "Input tokens of all requests": (sum(ours), sum(theirs)),
    }
    figures = (ratio(name, *pair, "{:,}".format, beside="screenshots") for name, pair in rows.items())
    print(HEADING, *figures, sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(run(Path(scratch)))
