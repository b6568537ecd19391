"""The service account is signed in before the model sees a page, and its password is never seen."""

import json
import stat
from urllib.parse import parse_qs

import aiohttp
import pytest
from aiohttp import web

from bot.config import Config
from bot.toolsets.browser.client import Sandbox as Client
from sandbox.wire import Back
from sayso.doctor.sites import check_sites
from tests.faults.relay import Relay
from tests.harness.sandbox import TOKEN
from tests.sandbox.conftest import PASSWORD
from tests.sandbox.site import CLICK, LOOK, Pilot, Site, html, told

SIGN_IN = (
    "<form method=post><input id=user name=user><input id=word name=word type=password><button>Go</button>"
)
HOME = "<title>Home</title><form method=post action=/save><button class=here>Save</button></form>"


def steps(secret="SAYSO_SECRET_PASSWORD"):
    return [{"fill": "#user", "value": "sayso"}, {"fill": "#word", "secret": secret}, {"click": "button"}]


def redirect(to, **cookies):
    response = web.Response(status=303, headers={"Location": to})
    for name, value in cookies.items():
        response.set_cookie(name, value)
    return response


class Intranet:
    """Every page needs the current session. With `provider`, that is where people sign in."""

    def __init__(self, site, provider=None):
        self.site = site
        self.session = "first"
        self.provider_session = "first"
        self.saved = 0
        self.login_url = f"{(provider or site).origin}/login"
        self._provider = provider
        site.routes |= {
            "/": self._page,
            "/save": self._page,
            "/acs": lambda _: redirect("/", id=self.session),
        }
        (provider or site).routes["/login"] = self._login

    def _page(self, request):
        if request.cookies.get("id") != self.session:
            return redirect(self.login_url)
        self.saved += request.method == "POST"
        return html(HOME)

    async def _login(self, request):
        given = parse_qs((await request.read()).decode())
        known = self._provider and request.cookies.get("sso") == self.provider_session
        if given != {"user": ["sayso"], "word": [PASSWORD]} and not known:
            return html(SIGN_IN)
        if not self._provider:
            return redirect("/", id=self.session)
        form = (
            f"<form method=post action={self.site.origin}/acs><input type=hidden name=SAMLResponse value=yes>"
        )
        response = html(form + "</form><script>document.forms[0].submit()</script>")
        response.set_cookie("sso", self.provider_session)
        return response


def state(session):
    return {"cookies": [{"name": "id", "value": session, "domain": "127.0.0.1", "path": "/"}], "origins": []}


async def test_a_scripted_login_runs_first_and_again_when_it_expires(sandbox, site):
    intranet = Intranet(site)
    async with Pilot(sandbox, site, login={"url": intranet.login_url, "steps": steps()}) as pilot:
        first = await pilot.act(LOOK)
        assert (first.title, first.hold, first.notes, first.opened) == ("Home", None, [], [f"{site.origin}/"])
        assert [(entry.path, entry.verdict) for entry in first.gate] == [("/login", "login")]
        assert "no earlier page" in told(await pilot.send(Back(visit=pilot.visit)))

        await pilot.act(CLICK)
        intranet.session = "second"
        swallowed = await pilot.release()
        assert [(each.state, each.status, each.location) for each in swallowed.deliveries] == [
            ("sent", 303, intranet.login_url)
        ]
        assert (swallowed.title, intranet.saved, "may have had no effect" in told(swallowed)) == (
            "Home",
            0,
            True,
        )
    everything = "".join(result.model_dump_json(exclude={"screenshot"}) for result in (first, swallowed))
    assert "c0rrect" not in everything + sandbox.log()


async def test_single_sign_on_and_its_renewal_need_no_hold(sandbox, site):
    async with Site() as provider:
        intranet = Intranet(site, provider)
        login = {"url": site.origin, "origins": [provider.origin], "renewals": [f"{site.origin}/acs"]}
        async with Pilot(sandbox, site, login={**login, "steps": steps()}) as pilot:
            assert (await pilot.act(LOOK)).title == "Home"

            intranet.session = "renewed"
            result = await pilot.goto("/")
            assert (result.title, result.hold, result.notes, len(provider.writes)) == ("Home", None, [], 1)
            assert [(entry.path, entry.verdict) for entry in result.gate] == [("/acs", "login")]

            intranet.session = intranet.provider_session = "both expired"
            result = await pilot.goto("/")
            assert (result.title, "signed in to again" in told(result), len(provider.writes)) == (
                "Home",
                True,
                2,
            )
            assert "was not opened" in told(await pilot.goto(provider.origin))
            assert (await pilot.act(CLICK)).hold


@pytest.mark.parametrize(
    ("secret", "why"),
    [("SAYSO_SECRET_WRONG", "did not accept the login"), ("SAYSO_SECRET_UNSET", "needs SAYSO_SECRET_UNSET")],
)
async def test_a_failed_login_says_why_and_is_not_tried_again_at_once(sandbox, site, secret, why):
    login = {"url": Intranet(site).login_url, "steps": steps(secret)}
    browsers = (await sandbox.health()).browsers
    for _ in range(2):
        result = await Pilot(sandbox, site, name=secret, login=login).act(LOOK)
        assert (result.problem, result.screenshot, why in told(result)) == ("login_failed", None, True)
    assert len(site.writes) <= 1
    assert (await sandbox.health()).browsers == browsers


async def test_a_saved_login_is_used_and_its_expiry_is_reported(sandbox, site):
    intranet = Intranet(site)
    async with sandbox.request("PUT", "/logins/hr", json=state("first")) as response:
        assert response.status == 204
    assert stat.S_IMODE((sandbox.folder / "home/logins/hr.json").stat().st_mode) == 0o600
    async with Pilot(sandbox, site, name="hr") as pilot:
        assert (await pilot.act(LOOK)).title == "Home"
        intranet.session = "second"
        result = await pilot.goto("/")
        assert (result.problem, "`sayso site login hr`" in told(result)) == ("login_expired", True)
        async with sandbox.request("PUT", "/logins/hr", json=state("second")):
            assert (await pilot.act(LOOK)).title == "Home"


async def test_a_saved_login_stays_in_its_folder_and_must_be_a_storage_state(sandbox):
    async with sandbox.request("PUT", "/logins/..%2Fout", json=state("x")):
        assert not (sandbox.folder / "home/out.json").exists()
    async with sandbox.request("PUT", "/logins/bad", data=json.dumps({"token": "s3cret"})) as response:
        assert (response.status, await response.text()) == (400, "cookies: Field required")


async def test_doctor_points_to_signed_out_only_where_a_site_shows_pages_to_anyone(sandbox, site):
    async def doctor():
        login = {"url": intranet.login_url, "steps": steps()}
        config = Config.model_validate({"sites": {"hr": {"origins": [site.origin], "login": login}}})
        async with aiohttp.ClientSession() as http, Relay(sandbox.url) as down:
            # A sandbox that is down does not spoil the checks of the next.
            down.cut()
            client = Client(http, f"{down.url},{sandbox.url}", TOKEN)
            return [check async for check in check_sites(config, client)][-1]

    intranet = Intranet(site)
    closed = await doctor()
    site.routes["/"] = "<title>Welcome</title><a href=/login>Sign in</a>"
    public = await doctor()

    assert (closed.ok, closed.warns, public.warns) == (True, False, True)
    assert "sites.hr.login.signed_out" in public.remedy
