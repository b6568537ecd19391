"""Pages that give up, try again, save by themselves or never stop talking."""

import asyncio

from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, Pilot, button, html, told, typed


def autosaving(method, path):
    save = f"fetch('{path}', {{ method: '{method}', body: value }})"
    return f'<input autofocus oninput="clearTimeout(window.t); t = setTimeout(() => {save}, 100)">'


async def test_a_write_that_the_page_gave_up_is_not_sent(pilot):
    code = "await fetch('/save', { method: 'POST', signal: stop.signal }).catch(() => fetch('/gave-up'))"
    await given_up(pilot, code)
    result = await pilot.release()
    assert ([delivery.state for delivery in result.deliveries], pilot.site.writes) == (["not_sent"], [])
    assert "the page had given it up" in told(result)


async def test_an_approval_covers_one_identical_retry(pilot):
    code = """await fetch('/save', { method: 'POST', body: 'x', signal: stop.signal }).catch(() => {});
        fetch('/save', { method: 'POST', body: 'x' }); setTimeout(() => fetch('/gave-up'), 200)"""
    await given_up(pilot, code)
    result = await pilot.release()
    assert (result.deliveries[0].state, result.hold, len(pilot.site.writes)) == ("sent", None, 1)


async def given_up(pilot, code):
    """Runs `code` in a worker, whose timers are not parked, and aborts `stop` once its write is held."""
    held = asyncio.Event()

    async def when_held(_):
        await held.wait()
        return html("")

    setup = (
        f"const stop = new AbortController(); fetch('{pilot.site.add(when_held)}').then(() => stop.abort());"
    )
    worker = pilot.site.add(f"(async () => {{ {setup} {code} }})()", ".js")
    await pilot.open(button(f"window.kept = new Worker('{worker}')"))
    await pilot.act(CLICK)
    await until(pilot.held)
    held.set()
    await until(lambda: "/gave-up" in pilot.site.paths)


async def test_bursts_of_typing_make_one_hold_with_the_final_text(pilot):
    for method, path in (("PUT", "/note"), ("POST", "/draft")):
        pilot.site.arrivals.clear()
        await pilot.open(autosaving(method, path))
        result = await pilot.act(*map(typed, "abcde"))
        assert ([request.body for request in result.hold.requests], result.notes) == (["abcde"], [])
        assert (await pilot.release()).hold is None
        assert [write.body for write in pilot.site.writes] == [b"abcde"]


async def test_two_posts_to_one_address_are_two_writes(pilot):
    await pilot.open(button("for (const body of 'ab') fetch('/comment', { method: 'POST', body })"))
    assert sorted(request.body for request in (await pilot.act(CLICK)).hold.requests) == ["a", "b"]


async def test_so_are_two_puts_with_different_fields(pilot):
    put = "fetch('/issue', { method: 'PUT', body: JSON.stringify({ [name]: 1 }) })"
    await pilot.open(button(f"for (const name of ['owner', 'state']) {put}"))
    assert sorted(each.fields[0].name for each in (await pilot.act(CLICK)).hold.requests) == [
        "owner",
        "state",
    ]


async def test_a_write_between_steps_is_held_before_the_next_step_runs(pilot):
    later = "setTimeout(() => { fetch('/save', { method: 'POST' }); fetch('/begun') }, 1200)"
    await pilot.open(button(f"document.title = +document.title + 1; {later}"))
    await pilot.act(CLICK)
    await until(lambda: pilot.hold or "/begun" in pilot.site.paths)
    result = await pilot.act(CLICK)
    assert (result.hold.requests[0].url.endswith("/save"), pilot.site.writes) == (True, [])
    assert result.title == "1" or result.problem == "holding"


async def test_stop_asking_ends_a_heartbeat_but_not_other_writes(sandbox, site):
    beat = "let n = 0; setInterval(() => fetch(`/users/${++n}/seen`, { method: 'POST' }), 300)"
    async with Pilot(sandbox, site) as pilot:
        await pilot.open(f"<script>{beat}</script>" + button("fetch('/save', { method: 'POST' })"))
        await until(pilot.held)
        assert (await pilot.drop(stop_asking=True)).hold is None

        async def dropped():
            return "an approver denied requests like it" in told(await pilot.act(LOOK))

        await until(dropped)
        assert [request.url for request in (await pilot.act(CLICK)).hold.requests] == [f"{site.origin}/save"]
        await pilot.release()
        assert [write.path for write in site.writes] == ["/save"]


async def test_a_flood_of_writes_is_cut_off_in_words(pilot):
    await pilot.open(button("for (let n = 0; n < 25; n++) fetch('/save', { method: 'POST', body: n })"))
    result = await pilot.act(CLICK)
    assert (len(result.hold.requests), "too many writes" in told(result)) == (20, True)
