"""The sandbox's live views, people's own logins and Basic authentication."""

import base64
import json
import uuid

import pytest
from aiohttp import web

from sandbox.request import Request
from sandbox.saved_logins import load_login, save_login
from sandbox.view_policy import verdict_in_view
from sandbox.wire import OwnLogin, Replay, Screen, Sight, SiteRules, Trail, ViewOrder, Visit
from tests.harness.waiting import until
from tests.sandbox.conftest import PASSWORD
from tests.sandbox.site import CLICK, LOOK, Pilot, Site, button, html, told
from tests.sandbox.test_logins import Intranet, redirect, state
from tests.sandbox.test_ways_out import outside  # noqa: F401 - a fixture

TAP = {"kind": "click", "x": 20, "y": 20}
ENTER = {"kind": "key", "key": "Enter"}


def typing(text):
    return {"kind": "type", "text": text}


class Hand:
    """Works one live view, as its page does."""

    def __init__(self, sandbox, site, owner="ana", **rules):
        self.sandbox, self.id, self.owner = sandbox, uuid.uuid4().hex, owner
        self.visit = Visit(site="own", rules=SiteRules(origins=[site.origin], account="person", **rules))

    async def do(self, *gestures, **wishes):
        screen = Screen(width=390, height=600, gestures=list(gestures), **wishes)
        order = ViewOrder(visit=self.visit, owner=self.owner, screen=screen).model_dump_json()
        async with self.sandbox.request("POST", f"/views/{self.id}", data=order) as response:
            return Sight.model_validate_json(await response.read())

    async def sees(self, wanted):
        async def look():
            return sight if wanted(sight := await self.do()) else None

        return await until(look)

    def pilot(self, site, login):
        pilot = Pilot(self.sandbox, site)
        pilot.visit = self.visit.model_copy(update={"own": OwnLogin(id=self.id, state=login)})
        return pilot


async def test_a_view_signs_in_at_the_provider_and_sends_no_other_write(sandbox, site):
    async with Site() as provider:
        intranet = Intranet(site, provider)
        provider.routes["/start"] = (
            "<form method=post action=/login><input name=user class=here><input type=password name=word>"
            "<button></button></form>"
        )
        hand = Hand(sandbox, site, login={"url": f"{provider.origin}/start", "origins": [provider.origin]})
        await hand.do(start=True)
        form = await hand.sees(lambda sight: sight.fields)
        assert (form.origin, [field.secret for field in form.fields]) == (provider.origin, [False, True])
        assert (await hand.do(finish=True)).state == "open"

        await hand.do(TAP, typing("sayso"), {"kind": "key", "key": "Tab"}, typing(PASSWORD), ENTER)
        await hand.sees(lambda sight: sight.state == "ready")
        await hand.do(TAP)
        await hand.sees(lambda sight: sight.blocked == f"POST {site.origin}/save")
        done = await hand.do(finish=True)

    assert ([write.path for write in site.writes], (await hand.do()).state) == (["/acs"], "closed")
    async with hand.pilot(site, done.login) as pilot:
        assert (await pilot.act(LOOK)).title == "Home"
        intranet.session = "second"
        site.routes["/rotate"] = lambda _: redirect("/", id="second")
        renewed = (await pilot.goto("/rotate")).renewed
        assert "second" in renewed.state
        assert (await pilot.act(LOOK)).renewed is None

        pilot.visit = pilot.visit.model_copy(update={"own": OwnLogin(id="ben", state='{"cookies": []}')})
        intranet.login_url = f"{site.origin}/login"
        site.routes["/login"] = "<input type=password>"
        assert (await pilot.goto("/")).problem == "login_expired"
    assert PASSWORD not in sandbox.log() + done.login


async def test_a_hold_is_replayed_under_the_newest_login_and_its_new_cookies_are_kept(sandbox, site):
    def page(request):
        response = html("<form method=post action=/save><button class=here>Save</button></form>")
        response.set_cookie("id", request.cookies["id"].rstrip("+") + "+")
        return response

    site.routes["/"] = page
    async with Hand(sandbox, site).pilot(site, json.dumps(state("old"))) as pilot:
        held = await pilot.act(CLICK)
        own = OwnLogin(id="anew", state=json.dumps(state("new")))
        replay = Replay(
            visit=pilot.visit.model_copy(update={"own": own}), hold=held.hold.id, trail=held.trail
        )
        assert (await pilot.send(replay.model_copy(update={"trail": Trail()}))).problem == "lost"
        assert "new+" in (await pilot.send(replay)).renewed.state
        await pilot.release()
    assert [write.headers["Cookie"] for write in site.writes] == ["id=new+"]


async def test_none_of_the_19_ways_leads_out_of_a_view(sandbox, site, outside):  # noqa: F811
    hand = Hand(sandbox, site, login={"url": outside.page}, reads=[{"path": "/page/*"}])
    await hand.do(start=True)
    await hand.sees(lambda sight: sight.origin == site.origin and sight.picture)
    await hand.do(TAP)
    await until(lambda: sum(path.endswith(".js") for path in site.paths) >= 4)
    before = len(site.arrivals)
    await hand.do({"kind": "restart"})
    await until(lambda: len(site.arrivals) > before)

    # The same person's next view ends this one.
    await Hand(sandbox, site).do(start=True)
    assert (await hand.do()).state == "closed"
    assert (outside.reached(), outside.forbidden.connections) == (set(), 0)


RULES = SiteRules(
    origins=["https://hr.test"],
    deny=[{"path": "/admin/login"}],
    login={
        "url": "https://hr.test/app/",
        "origins": ["https://sso.test"],
        "writes": [{"method": "PUT", "path": "/step"}],
    },
)


@pytest.mark.parametrize(
    ("line", "body", "before", "after"),
    [
        ("POST https://sso.test/any", "a=1", True, True),
        ("POST https://hr.test/user/two_factor", "passcode=1", True, True),
        ("POST https://hr.test/users/sign_in", "a=1", True, True),
        ("POST https://hr.test/acs", "SAMLResponse=1", True, True),
        ("PUT https://hr.test/step", "a=1", True, True),
        ("POST https://hr.test/app/?do=any", "a=1", True, False),
        ("POST https://hr.test/people/new", "word=typed", True, False),
        ("POST https://hr.test/people/new", "word=other", False, False),
        ("POST https://hr.test/issues/1", "state=closed", False, False),
        ("POST https://hr.test/user/login/issues/new", "a=1", False, False),
        ("POST https://hr.test/user/two_factor/disable", "a=1", False, False),
        ("POST https://hr.test/admin/auth/user/", "action=wipe&post=yes", False, False),
        ("POST https://hr.test/admin/auth/user/12/", "is_staff=on", False, False),
        ("POST https://hr.test/api/sessions", "kernel=python", False, False),
        ("POST https://hr.test/api/sessions", "word=typed", True, False),
        ("POST https://hr.test/admin/login", "word=typed", False, False),
        ("DELETE https://hr.test/session", "", False, False),
        ("GET https://hr.test/people/1/delete", "", False, False),
        ("POST https://other.test/login", "word=typed", False, False),
    ],
)
def test_what_leaves_a_view_before_and_after_the_password_is_accepted(line, body, before, after):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    request = Request(*line.split(), headers, body.encode(), "Document")
    verdicts = [verdict_in_view(RULES, request, passwords) for passwords in ({"typed"}, None)]
    assert [verdict in ("pass", "read", "login") for verdict in verdicts] == [before, after]


def behind_basic(site, page="<title>Wiki</title>"):
    def guarded(request):
        if (
            request.headers.get("Authorization")
            == f"Basic {base64.b64encode(f'sayso:{PASSWORD}'.encode()).decode()}"
        ):
            return html(page)
        return web.Response(status=401, text="Who?", headers={"WWW-Authenticate": "Basic realm=wiki"})

    site.routes |= {"/": guarded, "/save": guarded}


async def test_basic_auth_goes_only_to_the_first_origin_and_a_write_is_sent_once(sandbox, site):
    async with Site() as other:
        page = (
            button("fetch('/save', {method: 'POST'})") + f"<title>{PASSWORD}</title><img src={other.origin}/>"
        )
        behind_basic(site, page)
        behind_basic(other)
        basic = {"user": "sayso", "secret": "SAYSO_SECRET_PASSWORD"}
        async with Pilot(sandbox, site, origins=[site.origin, other.origin], basic_auth=basic) as pilot:
            held = await pilot.act(CLICK)
            sent = await pilot.release()
    assert ([each.status for each in sent.deliveries], len(site.writes)) == ([200], 1)
    assert {"Authorization" in arrival.headers for arrival in other.arrivals} == {False}
    assert "rse" not in held.title + held.hold.model_dump_json()


async def test_a_wrong_basic_password_is_tried_once(sandbox, site):
    behind_basic(site)
    for _ in range(2):
        basic = {"user": "sayso", "secret": "SAYSO_SECRET_WRONG"}
        result = await Pilot(sandbox, site, name="wiki", basic_auth=basic).act(LOOK)
        assert (result.problem, "basic_auth" in told(result)) == ("login_failed", True)
    assert sum("Authorization" in each.headers for each in site.arrivals if each.path == "/") == 1


async def test_a_person_answers_basic_authentication_in_the_view(sandbox, site):
    behind_basic(site)
    hand = Hand(sandbox, site)
    await hand.do(start=True)
    await hand.sees(lambda sight: sight.basic == site.origin)
    wrong = await hand.do({"kind": "basic", "user": "sayso", "text": "wrong"}, finish=True)
    assert (wrong.state, wrong.basic) == ("open", site.origin)
    await hand.do({"kind": "basic", "user": "sayso", "text": PASSWORD})
    await hand.sees(lambda sight: sight.state == "ready")
    async with hand.pilot(site, (await hand.do(finish=True)).login) as pilot:
        assert (await pilot.act(LOOK)).title == "Wiki"


def test_a_login_that_was_saved_in_the_clear_opens_and_is_then_encrypted(tmp_path, monkeypatch):
    file = tmp_path / "logins/hr.json"
    file.parent.mkdir()
    file.write_text(json.dumps(state("s3cret")))
    for _ in range(2):
        assert load_login(tmp_path, "hr").cookies == state("s3cret")["cookies"]
        assert "s3cret" not in file.read_text()

    monkeypatch.setenv("SAYSO_ENCRYPTION_KEY", "another key")
    with pytest.raises(Exception, match="saved under another key"):
        load_login(tmp_path, "hr")
    save_login(tmp_path, "hr", json.dumps(state("new")).encode())
    assert load_login(tmp_path, "hr").cookies == state("new")["cookies"]
