"""An approval in Teams, with a real browser and a slow site."""

import asyncio

from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.fakes import model as m
from tests.harness.waiting import until
from tests.teams.running import running_service

FORM = """<form method="post"><label>Days <input name="days" value="3"></label>
<button style="position: fixed; inset: 50px 0 0; width: 100%">Save</button></form>"""


class SlowSite:
    def __init__(self):
        self.writes, self.may_answer = [], asyncio.Event()
        self.app = web.Application()
        self.app.router.add_route("*", "/", self.page)

    async def page(self, request):
        if request.method == "POST":
            self.writes.append(await request.text())
            await self.may_answer.wait()
        return web.Response(text=FORM, content_type="text/html")


async def test_a_click_is_answered_at_once_and_acts_once(tmp_path):
    site = SlowSite()

    def config(teams):
        return f"""
            profiles.default.sites = ["hr"]
            [sites.hr]
            origins = ["http://127.0.0.1:{server.port}"]
            approvers = ["{teams.person("admin")}"]
            approval_channels = ["{teams.channel("approvals")}"]
        """

    async with TestServer(site.app) as server, running_service(tmp_path, config=config) as running:
        teams = running.teams
        marker = running.script(m.Computer([m.screenshot()]), m.Computer([m.click(400, 400)]), "Booked.")
        place = await teams.ask(f"{marker} Book three days.", direct=True)
        (approvals,) = await until(lambda: teams.threads("approvals"), describe=lambda: teams.shown(place))
        card = await teams.card(approvals)
        assert "<at>Admin</at>" in card.text and "Days: 3" in card.text
        assert "Ana" in teams.find(card.id).activity["summary"]
        await teams.wait(approvals, lambda: [shown for shown in teams.shown(approvals) if shown.files])
        await teams.wait(place, lambda: not teams.busy(place))

        for name in "ana", "guest":
            await teams.click(card, "Approve", by=name)
            assert teams.notices(name)
        assert site.writes == []

        await asyncio.gather(*(teams.click(card, "Approve") for _ in range(3)))
        await until(lambda: site.writes)
        await teams.click(card, "Approve")
        site.may_answer.set()
        await teams.says(place, "Booked.")
        await teams.says(approvals, "HTTP 200")
        assert site.writes == ["days=3"]
        assert teams.shown(approvals)[0].buttons == []
