"""From the sign-in to a cited answer, through the real service."""

import re

import aiohttp

from tests.fakes import model as m
from tests.fakes.graph import CLIENT, HOST, SECRET, FakeGraph
from tests.fakes.slack import FakeSlack
from tests.harness.service import Service
from tests.harness.waiting import until
from tests.sharepoint.conftest import link_in, way_back

CONFIG = """
profiles.default.knowledge = ["hr"]

[knowledge.hr]
sharepoint = "{host}/sites/hr"
graph_url = "{url}"
oauth = {{ issuer = "{url}/tenant/v2.0", client_id = "{client}", client_secret_env = "ENTRA_SECRET" }}
"""


def script(request):
    if mark := re.search(r"(\[S\w+\]) Leave.txt\\n> 25 days", str(request.items)):
        return f"You have 25 days. {mark[1]}"
    if found := re.search(r"\(document (\S+),", str(request.items)):
        return m.Function("read_sharepoint", {"base": "hr", "document": found[1], "part": "1"})
    if "search_sharepoint" not in request.tools:
        return "OK"
    return m.Function("search_sharepoint", {"base": "hr", "query": "leave", "page": "1"})


async def test_the_first_use_signs_in_and_the_answer_cites_the_file(tmp_path):
    async with m.ModelServer() as model, FakeGraph() as graph, FakeSlack() as slack:
        graph.add("sites/hr/Leave.txt", "25 days", {"ana"})
        graph.add("sites/hr/Unused.txt", "More on leave")
        config, model.default = CONFIG.format(host=HOST, url=graph.url, client=CLIENT), script
        service = Service(tmp_path, model.url, config=config, env=slack.env | {"SAYSO_LOG_LEVEL": "debug"})
        service.env |= {"SAYSO_PUBLIC_URL": service.url, "ENTRA_SECRET": SECRET}
        async with service, aiohttp.ClientSession() as http:
            slack.connect(service)
            thread = await slack.ask("How much leave?", direct=True)
            back = await way_back(await until(lambda: link_in(slack.text(thread))), "ana")
            async with http.get(back) as page:
                await slack.reply(thread, re.search(r"connect \d+", await page.text())[0])
            await slack.says(thread, "You have 25 days.")
            await slack.wait(thread, lambda: f"{HOST}/sites/hr/" in str(slack.shown(thread)))
            assert "Unused" not in str(slack.shown(thread)) and "synced" not in slack.text(thread)

            await slack.reply(thread, "accounts")
            await slack.says(thread, "disconnect hr")
            _, checks = await service.run("doctor")
            assert checks.count("Knowledge hr") == 1 and back.partition("?")[0] in checks, checks
            assert "no folder to sync" in (await service.run("knowledge", "sync", "hr"))[1]
            assert (
                "their own accounts"
                in (await service.run("forget", "--person", slack.person("ana"), "--yes"))[1]
            )
            await slack.says(await slack.ask("accounts", direct=True), "not connected")

        assert model.violations + graph.violations + slack.violations == []
        assert not any(each in service.log() for each in [*graph.issued, SECRET, "tempauth", '"exception"'])
