"""Commands that repeat, browsers that are limited and evicted, and a sandbox that stops or is killed."""

import asyncio
import signal

import aiohttp
import psutil
import pytest

from sandbox.browser import Browser
from sandbox.launcher import find_chromium
from sandbox.pool import Pool
from sandbox.results import ALREADY_RAN, CommandKey, Results
from sandbox.settings import SandboxSettings, SandboxStartError
from sandbox.wire import Act, Close, Command, Delivery, Release, Result, Visit
from tests.harness.sandbox import Sandbox
from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, Pilot, button, html, told

FORM = "<form method=post action=/save><button class=here>Save</button></form>"
COUNTER = button("document.title = +document.title + 1")


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def offspring(sandbox):
    """The Playwright driver first."""
    return psutil.Process(sandbox.process.pid).children(recursive=True)


async def holding(sandbox, site):
    pilot = Pilot(sandbox, site)
    await pilot.open(FORM)
    assert (await pilot.act(CLICK)).hold
    return pilot


async def test_a_repeated_command_runs_once(pilot):
    await pilot.open(COUNTER)
    click = Act(visit=pilot.visit, actions=[CLICK])
    first, second = await asyncio.gather(pilot.send(click, "call-1"), pilot.send(click, "call-1"))
    assert first == second == await pilot.send(click, "call-1")
    assert (await pilot.act(LOOK)).title == "1"


async def test_a_release_outlives_its_client_and_its_browser(sandbox, site):
    answer = asyncio.Event()

    async def slowly(_):
        await answer.wait()
        return html("Saved")

    site.routes["/save"] = slowly
    pilot = await holding(sandbox, site)
    release = Release(hold=pilot.hold.id)
    client = asyncio.create_task(pilot.send(release, "approval-1"))
    await until(lambda: site.writes)
    client.cancel()
    await asyncio.wait([client])
    await sandbox.health()
    answer.set()
    await pilot.send(Close(), "approval-1")
    assert (await pilot.send(release, "approval-1")).deliveries == [Delivery(state="sent", status=200)]
    assert len(site.writes) == 1


async def test_a_command_that_fails_unforeseen_is_answered_and_frees_its_place(monkeypatch):
    steps = []

    async def broken(_, order):
        steps.append(order)
        raise RuntimeError

    monkeypatch.setattr(Browser, "step", broken)
    pool = Pool(SandboxSettings(sandbox_token="a", sandbox_max_browsers=1), None)
    look = Command(
        key="1", order=Act(visit=Visit(site="hr", rules={"origins": ["https://hr.test"]}), actions=[])
    )
    results = [await pool.run(browser, look) for browser in ("first", "first", "second")]
    await pool.close()
    assert ([result.problem for result in results], len(steps)) == (["crashed"] * 3, 2)


def test_old_results_shrink_and_clicks_never_push_out_a_release():
    results, sent = Results(max_bytes=50_000, max_receipts=10), [Delivery(state="sent", status=200)]
    results.put(CommandKey("b", "release", "1"), Result(screenshot=bytes(10_000), deliveries=sent))
    for number in range(100):
        results.put(CommandKey("b", "act", str(number)), Result(screenshot=bytes(10_000)))
    assert results.get(CommandKey("b", "release", "1")) == Result(deliveries=sent, notes=[ALREADY_RAN])
    kept = [result for number in range(100) if (result := results.get(CommandKey("b", "act", str(number))))]
    assert (len(kept), sum(bool(result.screenshot) for result in kept)) == (13, 3)


async def test_closing_a_browser_sends_nothing(sandbox, site):
    pilot = await holding(sandbox, site)
    release = Release(hold=pilot.hold.id)
    assert await pilot.send(Close()) == await pilot.send(Close()) == Result()
    assert ((await pilot.send(release)).problem, site.writes) == ("lost", [])


async def test_the_cap_and_the_idle_limit_spare_a_hold(tmp_path, site):
    limits = {"SAYSO_SANDBOX_MAX_BROWSERS": "2", "SAYSO_SANDBOX_IDLE_SECONDS": "2"}
    async with Sandbox(tmp_path, env=limits) as small:
        waiting, idle, third = Pilot(small, site), Pilot(small, site), Pilot(small, site)
        site.routes["/"] = FORM
        assert (await waiting.act(CLICK)).acted
        await idle.act(LOOK)
        look = Act(visit=third.visit, actions=[LOOK])
        assert (await third.send(look, "call-1")).problem == "busy"

        async def has_room():
            return (await small.health()).browsers == 1

        await until(has_room)
        assert (await waiting.release()).deliveries[0].state == "sent"
        await waiting.send(Close())
        assert (await third.send(look, "call-1")).screenshot
        result = await idle.act(CLICK)
        assert (result.hold, "this step did not run" in told(result), result.acted) == (None, True, False)

        # A hold whose card has expired, and whose Drop never came.
        await third.send(Close())
        await idle.send(Close())
        waiting.visit = waiting.visit.model_copy(update={"hold_seconds": 0.1})
        assert (await waiting.act(CLICK)).hold

        async def is_empty():
            return (await small.health()).browsers == 0

        await until(is_empty)
        assert len(site.writes) == 1


async def test_changed_rules_apply_to_the_next_step(sandbox, site):
    async with Pilot(sandbox, site, reads=[{"path": "/save"}]) as pilot:
        await pilot.open(FORM)
        pilot.visit = Pilot(sandbox, site).visit
        await pilot.open(FORM)
        assert ((await pilot.act(CLICK)).hold is not None, site.writes) == (True, [])


@pytest.mark.parametrize(
    ("how", "confined"), [("stopped", True), ("orphaned", True), ("killed", True), ("killed", False)]
)
async def test_nothing_is_sent_and_nothing_is_left_when_the_sandbox_ends(
    tmp_path, site, without_bubblewrap, how, confined
):
    async with Sandbox(tmp_path, env={} if confined else without_bubblewrap) as doomed:
        await holding(doomed, site)
        processes = offspring(doomed)
        if how == "orphaned":
            doomed.process.stdin.close()
        else:
            doomed.process.send_signal(signal.SIGTERM if how == "stopped" else signal.SIGKILL)
        assert await doomed.process.wait() == (-signal.SIGKILL if how == "killed" else 0)
        await until(lambda: not any(map(is_running, processes)))
    assert site.writes == []
    assert "Traceback" not in doomed.log()


async def test_the_sandbox_outlives_a_killed_browser_and_a_killed_driver(tmp_path, site, without_bubblewrap):
    async with Sandbox(tmp_path, env=without_bubblewrap) as sandbox:
        for victim in (1, 0):
            pilot = await holding(sandbox, site)
            driver, *others = offspring(sandbox)
            [driver, *driver.children()][victim].kill()
            await until(lambda others=others: not any(map(is_running, others)))
            assert (await pilot.release()).problem == "lost"
        assert (await pilot.open("<title>Again</title>")).title == "Again"
    assert site.writes == []


async def test_every_request_needs_the_token(sandbox):
    for method, path in (("GET", "/health"), ("POST", "/browsers/a/commands"), ("PUT", "/logins/a")):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
            async with aiohttp.request(method, sandbox.url + path, headers=headers) as response:
                assert response.status == 401


def test_the_headless_shell_is_refused(tmp_path):
    shell = tmp_path / "chrome-headless-shell"
    shell.touch(0o700)
    with pytest.raises(SandboxStartError, match="headless shell"):
        find_chromium(str(shell), None)


async def test_a_wrong_command_is_named(sandbox):
    async with sandbox.request(
        "POST", "/browsers/a/commands", json={"key": "1", "order": {"kind": "drop"}}
    ) as response:
        assert (response.status, await response.text()) == (400, "order.drop.hold: Field required")


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("SAYSO_SANDBOX_TOKEN", "", "random string"),
        ("SAYSO_SANDBOX_URL", "localhost:80", "http://host:port"),
        ("SAYSO_SANDBOX_MIN_ISOLATION", "most", "'proxy', 'namespace' or 'full'"),
        ("SAYSO_SANDBOX_MIN_ISOLATION", "namespace", "bubblewrap"),
        ("SAYSO_CHROMIUM", "no-such-program", "path of Chromium"),
        ("SAYSO_CA_FILE", __file__, "PEM"),
    ],
    ids=["token", "url", "level", "too little isolation", "chromium", "ca"],
)
async def test_a_wrong_setting_stops_the_start_with_one_line(
    tmp_path, without_bubblewrap, name, value, advice
):
    sandbox = Sandbox(tmp_path, env={**without_bubblewrap, name: value})
    await sandbox.spawn()
    assert (await sandbox.process.wait(), await sandbox.process.stdout.read()) == (1, b"")
    (line,) = sandbox.log().splitlines()
    assert line.startswith(name)
    assert advice in line
