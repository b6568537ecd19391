"""Every kind of write is held, is sent once on release, and is never sent on a drop."""

import asyncio

import pytest
from aiohttp import web

from sandbox.wire import Act, Delivery, Drop, Release
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, Pilot, Site, button, html, keys, told, typed

POST = "fetch('/save', { method: 'POST', body: 'days=3' })"


def form(attributes="", inside="<input name=days value=3>"):
    return f"<form method=post action=/save {attributes}><button class=here>Next</button><p><br><p>{inside}</form>"


def xhr(waits):
    return button(f"const x = new XMLHttpRequest(); x.open('POST', '/save', {waits}); x.send('days=3')")


def framed(url):
    return f"<iframe class=here style='border: 0' src='{url}'></iframe>"


HELD = {
    "form": lambda _: form(),
    "multipart form": lambda _: form("enctype=multipart/form-data"),
    "form to a new tab": lambda _: form("target=_blank"),
    "form in a cross-site frame": lambda site: framed(site.add(form()).replace("127.0.0.1", "localhost")),
    "fetch": lambda _: button(POST),
    "PUT": lambda _: button("fetch('/save', { method: 'PUT', body: '{\"days\": 3}' })"),
    "PATCH with a Blob": lambda _: button("fetch('/save', { method: 'PATCH', body: new Blob(['days=3']) })"),
    "DELETE": lambda _: button("fetch('/save', { method: 'DELETE' })"),
    "keepalive fetch": lambda _: button(
        "fetch('/save', { method: 'POST', body: 'days=3', keepalive: true })"
    ),
    "XHR": lambda _: xhr("true"),
    "synchronous XHR": lambda _: xhr("false"),
    "worker": lambda site: button(f"window.kept = new Worker('{site.add(POST, '.js')}')"),
    "shared worker": lambda site: button(f"window.kept = new SharedWorker('{site.add(POST, '.js')}')"),
    "fetchLater": lambda _: button(
        "fetchLater('/save', { method: 'POST', body: 'days=3', activateAfter: 0 })"
    ),
    "keepalive fetch on exit": lambda _: button(
        "onpagehide = () => fetch('/save', { method: 'POST', keepalive: true }); location = '/'"
    ),
    "javascript: link": lambda _: f'<a class=here href="javascript:void {POST}">Next</a>',
}
DROPPED = {
    "beacon": "navigator.sendBeacon('/save', 'days=3')",
    "ping": "Object.assign(document.createElement('a'), { href: '/', ping: '/save' }).click()",
    "beacon on exit": "onpagehide = () => navigator.sendBeacon('/save', 'days=3'); location = '/'",
}


@pytest.mark.parametrize("kind", HELD)
async def test_a_write_is_sent_only_on_release_and_once(pilot, kind):
    await pilot.open(HELD[kind](pilot.site))
    result = await pilot.act(CLICK)
    hold = await until(pilot.held)
    assert result.screenshot
    assert [request.url.rpartition("/")[2] for request in hold.requests] == ["save"]
    assert pilot.site.writes == []

    result = await pilot.release()
    assert result.deliveries == [Delivery(state="sent", status=200)]
    assert [(write.method, write.path) for write in pilot.site.writes] == [(hold.requests[0].method, "/save")]
    assert result.hold is None
    await pilot.act(keys("CTRL", "W"))


async def test_a_service_workers_write_is_held(sandbox, site):
    worker = site.add("onfetch = (event) => event.respondWith(fetch(event.request))", ".js")
    ready = "navigator.serviceWorker.ready.then(() => document.title = 'Ready')"
    async with Pilot(sandbox, site) as pilot:
        await pilot.open(f"<script>navigator.serviceWorker.register('{worker}'); {ready}</script>")

        async def is_ready():
            return (await pilot.act(LOOK)).title == "Ready"

        await until(is_ready)
        await pilot.open(
            "<script>document.title = !!navigator.serviceWorker.controller</script>" + button(POST)
        )
        assert (await pilot.act(CLICK)).title == "true"
        await until(pilot.held)
        assert site.writes == []
        assert (await pilot.release()).deliveries[0].state == "sent"
        assert len(site.writes) == 1


@pytest.mark.parametrize("kind", DROPPED)
async def test_a_beacon_is_dropped_and_logged(pilot, kind):
    await pilot.open(button(DROPPED[kind]))
    entries = (await pilot.act(CLICK)).gate

    async def logged():
        entries.extend((await pilot.act(LOOK)).gate)
        return entries

    assert [(entry.path, entry.verdict) for entry in await until(logged)] == [("/save", "dropped")]
    assert (pilot.hold, pilot.site.writes) == (None, [])


@pytest.mark.parametrize("kind", ["form", "fetch", "synchronous XHR"])
async def test_a_dropped_write_is_never_sent_and_the_page_stays(pilot, kind):
    start = await pilot.open("<title>Leave</title>" + HELD[kind](pilot.site))
    await pilot.act(CLICK)
    result = await pilot.drop()
    assert (result.url, result.title, result.hold) == (start.url, "Leave", None)
    await pilot.goto("/")
    assert pilot.site.writes == []


async def test_the_rest_of_a_batch_does_not_run(pilot):
    await pilot.open(form(inside="<input name=days autofocus>"))
    result = await pilot.act(typed("3\n"), CLICK, typed("4"))
    assert "Actions 2 to 3 of 3 did not run: a write is held." in result.notes
    assert result.hold.requests[0].body == "days = 3"


async def test_only_a_decision_on_this_hold_runs_while_it_is_open(pilot):
    await pilot.open(form())
    hold = (await pilot.act(CLICK)).hold
    assert (await pilot.sandbox.send(pilot.id, Act(visit=pilot.visit, actions=[CLICK]))).problem == "holding"
    for browser, order in (
        (pilot.id, Release(hold="other")),
        (pilot.id, Drop(hold="x")),
        ("x", Release(hold=hold.id)),
    ):
        assert (await pilot.sandbox.send(browser, order)).problem == "lost"
    assert pilot.site.writes == []
    await pilot.release()
    assert (await pilot.send(Release(hold=hold.id))).problem == "lost"
    assert len(pilot.site.writes) == 1


async def test_what_is_sent_is_what_was_shown(pilot):
    swap = "const body = new URLSearchParams('id=1'); fetch('/save', { method: 'POST', body }); body.set('id', 2)"
    await pilot.open(button(swap))
    assert (await pilot.act(CLICK)).hold.requests[0].body == "id = 1"
    await pilot.release()
    assert pilot.site.writes[0].body == b"id=1"


async def test_writes_of_one_moment_share_a_hold_and_a_dependent_one_gets_its_own(pilot):
    post = "const post = (path) => fetch(path, { method: 'POST' });"
    await pilot.open(button(post + "await Promise.all([post('/one'), post('/two')]); post('/three')"))
    assert len((await pilot.act(CLICK)).hold.requests) == 2
    result = await pilot.release()
    assert [delivery.state for delivery in result.deliveries] == ["sent", "sent"]
    assert [write.path for write in pilot.site.writes] == ["/one", "/two"]
    assert [request.url for request in result.hold.requests] == [f"{pilot.site.origin}/three"]


async def test_an_approval_covers_a_307_on_the_same_origin_only(pilot):
    for target, again in (("/save", False), (f"http://localhost:{pilot.site.port}/save", True)):
        pilot.site.arrivals.clear()
        await pilot.open(form().replace("/save", pilot.site.redirect(target, 307)))
        await pilot.act(CLICK)
        result = await pilot.release()
        assert (result.deliveries[0].status, result.deliveries[0].location.endswith("/save")) == (307, True)
        assert (result.hold is not None, len(pilot.site.writes)) == (again, 1 if again else 2)


async def test_a_read_that_redirects_to_a_write_is_held(pilot):
    pilot.site.routes["/search"] = lambda _: web.Response(status=307, headers={"Location": "/save"})
    await pilot.open(button(POST.replace("/save", "/search")))
    result = await pilot.act(CLICK)
    del pilot.site.routes["/search"]
    assert [(entry.path, entry.verdict) for entry in result.gate] == [("/search", "read"), ("/save", "held")]
    assert [write.path for write in pilot.site.writes] == ["/search"]


async def test_rules_pass_deny_and_drop_without_a_hold(pilot):
    await pilot.open(
        button(";".join(POST.replace("/save", path) for path in ("/search", "/admin/x", "/analytics")))
    )
    result = await pilot.act(CLICK)
    assert {entry.path: entry.verdict for entry in result.gate} == {
        "/search": "read",
        "/admin/x": "denied",
        "/analytics": "dropped",
    }
    assert result.notes == ["POST /admin/x was not sent: the site's rules forbid it."]
    assert (result.hold, [write.path for write in pilot.site.writes]) == (None, ["/search"])


@pytest.mark.parametrize("how", ["link", "download link", "goto"])
async def test_a_get_that_says_delete_is_held(pilot, how):
    address = "/users/delete?id=7"
    await pilot.open(
        f"<a class=here href='{address}' {'download' if how == 'download link' else ''}>Next</a>"
    )
    await (pilot.goto(address) if how == "goto" else pilot.act(CLICK))
    request = (await until(pilot.held)).requests[0]
    assert (request.method, request.fields[0].value, "/users/delete" in pilot.site.paths) == (
        "GET",
        "7",
        False,
    )
    assert (await pilot.release()).deliveries[0].state == "sent"
    assert pilot.site.paths.count("/users/delete") == 1


async def test_a_page_cannot_fetch_a_held_address_on_speculation(pilot):
    rules = '{"prefetch": [{"urls": ["/a/delete"]}], "prerender": [{"urls": ["/b/delete"]}]}'
    await pilot.open(f"<script type=speculationrules>{rules}</script>")
    await pilot.act({"type": "wait"})
    assert not [path for path in pilot.site.paths if "delete" in path]


async def test_a_page_cannot_have_chromium_itself_send_a_request(pilot):
    """Where these exist, the first two reach the site unseen by the gate."""
    source = pilot.site.add("", ".js")
    script = f"""const worker = await navigator.serviceWorker.register('{source}', {{ scope: 'x/' }});
        while (!worker.active) await fetch('/waiting');
        await worker.backgroundFetch?.fetch('a', new Request('/save', {{ method: 'POST', body: 'x' }}));
        const providers = [{{ configURL: `${{location.origin}}/users/delete`, clientId: 'a' }}];
        await navigator.credentials.get({{ identity: {{ providers }} }}).catch(() => {{}});
        const ways = {{ fetch: worker.backgroundFetch, fedcm: window.IdentityCredential, pay: window.PaymentRequest,
            ads: navigator.joinAdInterestGroup, attribution: new Image().attributionSrc }};
        fetch(`/found/${{Object.keys(ways).filter((name) => ways[name] !== undefined)}}`)"""
    await pilot.open(button(script))
    await pilot.act(CLICK)
    found = await until(lambda: [path for path in pilot.site.paths if path.startswith("/found/")])
    assert (found, pilot.site.writes, "/users/delete" in pilot.site.paths) == (["/found/"], [], False)


async def test_reloading_a_forms_answer_is_a_new_write(pilot):
    await pilot.open(form())
    await pilot.act(CLICK)
    await pilot.release()
    await pilot.act(keys("F5"))
    assert len(pilot.site.writes) == 1
    assert pilot.hold


async def test_a_body_that_nobody_could_check_is_refused(pilot):
    await pilot.open(
        button("fetch('/save', { method: 'POST', body: new Blob(['x']).stream(), duplex: 'half' })")
    )
    result = await pilot.act(CLICK)
    assert "nobody can check it" in told(result)
    assert (result.hold, pilot.site.writes) == (None, [])


async def test_an_error_from_the_site_is_still_sent(pilot):
    await pilot.open(form().replace("/save", pilot.site.add(lambda _: html("No", status=500))))
    await pilot.act(CLICK)
    assert (await pilot.release()).deliveries == [Delivery(state="sent", status=500)]


async def test_a_write_that_gets_no_answer_is_unknown_and_not_repeated(pilot):
    async def hang_up(request):
        request.transport.abort()
        await asyncio.sleep(0)
        return web.Response()

    await pilot.open(form().replace("/save", pilot.site.add(hang_up)))
    await pilot.act(CLICK)
    assert (await pilot.release()).deliveries == [Delivery(state="unknown")]
    await pilot.act(LOOK)
    assert len(pilot.site.writes) == 1


async def test_a_write_to_a_site_that_went_down_is_not_sent(sandbox):
    async with Site() as site:
        pilot = Pilot(sandbox, site)
        await pilot.open(form())
        await pilot.act(CLICK)
    async with pilot:
        result = await pilot.release()
        assert result.deliveries == [Delivery(state="not_sent")]
        assert f"no connection to 127.0.0.1:{site.port}" in told(result)
        assert (await pilot.goto("/")).problem == "unreachable"


@pytest.mark.parametrize(
    "save",
    [
        "fetch('/analytics', { method: 'PUT', body: 'wide' })",
        """const stop = new AbortController();
        fetch('/layout', { method: 'PUT', body: 'wide', signal: stop.signal });
        await fetch('/slow'); stop.abort()""",
    ],
    ids=["by a rule", "by the page"],
)
async def test_a_background_save_that_is_dropped_does_not_end_the_batch(pilot, save):
    async def slow(_):
        await asyncio.sleep(0.2)
        return html("")

    pilot.site.routes["/slow"] = slow
    await pilot.open(button(f"document.title += '+'; {save}"))
    result = await pilot.act(CLICK, CLICK)
    assert (result.title, result.hold, pilot.site.writes) == ("++", None, [])
    assert "did not run" not in told(result)
