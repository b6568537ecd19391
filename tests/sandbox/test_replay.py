"""A hold comes back in a new browser, by the steps since the last page that was opened by GET."""

import asyncio
import re
import secrets

from aiohttp import web

from sandbox.wire import Close, Replay, Transfer, Upload
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, Pilot, button, html, keys, typed

FORM = """{banner}<form method=post action=/save enctype=multipart/form-data>
<input type=hidden name=_csrf value={token}><label>Note <input name=note></label>
<label>Team <select name=team><option>Sales<option>Legal</select></label>
<input type=file name=proof aria-label=Proof><button>Save</button></form>"""


def use(result, do, name, text=""):
    ref = re.search(rf'(?:box|button|link) "{name}".*?\[(\w+)\]', result.snapshot.text)[1]
    return {"type": "element", "do": do, "ref": ref, "text": text}


async def again(pilot, held, **files):
    await pilot.send(Close())
    return await pilot.send(Replay(visit=pilot.visit, hold=held.hold.id, trail=held.trail, files=files))


async def test_a_form_that_was_filled_by_text_comes_back_with_its_file_and_its_dropped_write(sandbox, site):
    banners = iter(["", "<input aria-label=Search>", ""])
    site.routes["/"] = "<a href=/form>Form</a>"
    site.routes["/form"] = lambda _: html(FORM.format(banner=next(banners), token=secrets.token_hex(32)))
    proof = Transfer(name="a", data=b"one")
    async with Pilot(sandbox, site) as pilot:
        pilot.visit = pilot.visit.model_copy(update={"by_text": True})
        page = await pilot.act(use(await pilot.act(), "click", "Form"))
        await pilot.act(use(page, "fill", "Note", "May"), use(page, "click", "Proof"))
        await pilot.act(use(await pilot.send(Upload(visit=pilot.visit, file=proof)), "click", "Save"))
        page = await pilot.drop()
        held = await pilot.act(use(page, "select", "Team", "Legal"), use(page, "click", "Save"))
        assert held.trail.steps[0].text == f"{site.origin}/form"

        assert ((await again(pilot, held, a=proof)).hold.id, site.writes) == (held.hold.id, [])
        await pilot.release()
        (write,) = site.writes
        assert all(value in write.body for value in (b"May", b"Legal", b"one"))

        # The card would be the same.
        other = await again(pilot, held, a=Transfer(name="a", data=b"two"))
        assert (other.hold.id != held.hold.id, len(site.writes)) == (True, 1)


async def test_a_trail_never_leads_through_a_write_that_was_sent(pilot):
    await pilot.open(button("await fetch('/add', { method: 'POST', body: 'one' })"))
    await pilot.act(CLICK)
    await pilot.release()
    assert [step.kind for step in (await pilot.act(CLICK)).trail.steps] == ["goto", "act"]
    await pilot.drop()

    pilot.site.routes["/next"] = "<form method=post action=/last><button class=here>Finish</button></form>"
    await pilot.open("<form method=post action=/next><button class=here>Next</button></form>")
    await pilot.act(CLICK)
    await pilot.release()
    assert (await pilot.act(CLICK)).trail.steps == []


async def test_a_trail_never_leads_through_a_message_on_a_socket_however_late_it_leaves(sandbox, site):
    started, heard = asyncio.Event(), []

    async def kernel(request):
        socket = web.WebSocketResponse()
        await started.wait()
        await socket.prepare(request)
        async for message in socket:
            heard.append(message.data)
        return socket

    site.routes["/kernel"] = kernel
    site.routes["/"] = button(
        """if (window.socket) return fetch('/save', { method: 'POST' });
        window.socket = new WebSocket(`ws://${location.host}/kernel`);
        socket.onopen = () => socket.send('run');"""
    )
    async with Pilot(sandbox, site, sockets=[{"path": "/kernel"}]) as pilot:
        await pilot.act(CLICK)
        started.set()
        await until(lambda: heard)
        assert (await pilot.act(CLICK)).trail.steps == []


async def test_a_trail_holds_no_secret(pilot):
    await pilot.open("<form method=post action=/save><input class=here type=password name=p></form>")
    held = await pilot.act(CLICK, typed("ab"), keys("c"), keys("ENTER"))
    assert (held.trail.steps, held.trail.fingerprint) == ([], "")
    await pilot.drop()

    form = pilot.site.add("<form method=post action=/save><button class=here>Save</button></form>")
    await pilot.open(f"<a class=here href={pilot.site.redirect(f'{form}?ticket=ST-1234')}>Open</a>")
    trail = (await pilot.act(CLICK, CLICK)).trail
    assert (len(trail.steps), "ST-1234" in trail.model_dump_json()) == (3, False)


async def test_steps_are_not_done_again_under_rules_that_might_send_their_write(sandbox, pilot):
    await pilot.open("<form method=post action=/save><button class=here>Save</button></form>")
    held = await pilot.act(CLICK)
    async with Pilot(sandbox, pilot.site, reads=[{"path": "/save"}]) as lax:
        assert ((await again(lax, held)).hold, pilot.site.writes) == (None, [])
