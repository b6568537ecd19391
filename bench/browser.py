"""A browser step on Django admin, beside fixed waits, and a browser's memory: `python -m bench.browser`.

A step is one action and the screenshot after it. The sandbox's time includes its HTTP, proxy and gate, and
for a write both the hold and its release. The others are Playwright on the same Chromium, with none of that.
All take each step in turn. A screenshot is stale if it differs from one that the same browser takes later.
"""

import asyncio
import io
import os
import re
import statistics
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil
from PIL import Image, ImageChops
from playwright.async_api import Error as BrowserError

from bench.figure import HEADING, Figure, limit, ms, ratio
from sandbox.wire import Act, Close, Goto, Release, SiteRules, Visit
from tests.apps.sites import PASSWORD, SECRET, django_admin
from tests.apps.twin import Twin, perform
from tests.fakes.model import screenshot
from tests.harness.chromium import plain_browser
from tests.harness.sandbox import Sandbox

ROUNDS = 3
FIXED_SECONDS = 1
LATER_SECONDS = 1.5
TOGETHER = 4
MOST_ADDED = 170e6
MOST_BYTES = 300e6
START = "/admin/"


async def rehearse(twin):
    """Search, edit, filter and tick rows. A round leaves the list as it found it, so it can be repeated."""
    await twin.goto(START)
    await twin.follow("th a:text-is('Employees')")
    await twin.fill("#searchbar", "Dara")
    async with twin.page.expect_navigation():
        await twin.press("ENTER")
    await twin.follow("#result_list a:text-is('Dara Mockford')")
    await twin.fill("#id_email", "dara@example.com")
    await twin.choose("#id_team", "Legal")
    await twin.follow("[name=_save]")
    await twin.follow("#changelist-search a")
    await twin.follow("#changelist-filter a:text-is('Legal')")
    await twin.click("#action-toggle")
    await twin.follow("#nav-sidebar a:text-is('Users')")
    await twin.follow("#result_list a:text-is('sayso')")
    await twin.scroll({"x": 1300, "y": 450}, 600)
    return twin.take()


class InSandbox:
    def __init__(self, sandbox, app):
        self._sandbox = sandbox
        self._id = uuid.uuid4().hex
        self._visit = Visit(site="staff", rules=SiteRules(origins=[app.url], login=app.login))
        self.url = ""

    async def _send(self, order):
        result = await self._sandbox.send(self._id, order)
        assert not result.problem, result.notes
        self.url = result.url
        return await self._send(Release(hold=result.hold.id)) if result.hold else result.screenshot

    async def start(self):
        await self._send(Goto(visit=self._visit, url=START))

    async def step(self, action):
        return await self._send(Act(visit=self._visit, actions=[action]))

    async def look(self):
        return await self.step(screenshot())

    async def close(self):
        await self._send(Close())


class Plain:
    def __init__(self, page, wait):
        self._page = page
        self._wait = wait

    @property
    def url(self):
        return self._page.url

    async def start(self):
        await self._page.goto(START)

    async def step(self, action):
        await perform(self._page, action)
        await asyncio.sleep(self._wait)
        # Between two pages there is nothing to picture, and that counts as stale.
        with suppress(BrowserError):
            return await self.look()

    async def look(self):
        return await self._page.screenshot()


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    loading: list[float] = field(default_factory=list)
    """The seconds of those steps that opened a page."""
    stale: int = 0


def differ(*shots):
    return ImageChops.difference(*(Image.open(io.BytesIO(shot)).convert("RGB") for shot in shots)).getbbox()


async def race(players, actions):
    tallies = {player: Tally() for player in players}
    for _ in range(ROUNDS):
        for player in players:
            await player.start()
        for action in actions:
            shots, before = {}, players[0].url
            for player in players:
                began = time.perf_counter()
                shots[player] = await player.step(action)
                tallies[player].seconds.append(time.perf_counter() - began)
            await asyncio.sleep(LATER_SECONDS)
            for player, tally in tallies.items():
                later = await player.look()
                tally.stale += not shots[player] or bool(differ(shots[player], later))
                if player.url != before:
                    tally.loading.append(tally.seconds[-1])
            assert len({player.url for player in players}) == 1, f"the browsers parted ways at {action}"
    return tallies.values()


async def speed(sandbox, app):
    async with plain_browser() as browser:
        twins = [await Twin.open(browser, app.url) for _ in range(2)]
        for twin in twins:
            await twin.sign_in(app.login, PASSWORD)
        actions, player = await rehearse(twins[0]), InSandbox(sandbox, app)
        ours, fixed, hasty = await race(
            [player, Plain(twins[0].page, FIXED_SECONDS), Plain(twins[1].page, 0)], actions
        )
        await player.close()
    median, beside = statistics.median, f"fixed {FIXED_SECONDS} s"
    return actions, [
        ratio("Step, median", median(ours.seconds), median(fixed.seconds), ms, most=0.35, beside=beside),
        ratio(
            "Step that opens a page, median", median(ours.loading), median(fixed.loading), ms, beside=beside
        ),
        ratio("Slowest step", max(ours.seconds), max(fixed.seconds), ms, beside=beside),
        Figure(
            f"Stale screenshots, of {len(ours.seconds)}",
            str(ours.stale),
            f"{beside}: {fixed.stale}; no wait: {hasty.stale}",
            target=f"no more than {beside}",
            met=ours.stale <= fixed.stale,
        ),
    ]


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


async def memory(sandbox, app, actions):
    """PSS divides Chromium's own program among all that run it, so a lone browser is charged the whole."""
    [driver] = psutil.Process(sandbox.process.pid).children()
    peaks, own, others = [], 0, 0
    for count in (1, TOGETHER):
        players, sizes = [InSandbox(sandbox, app) for _ in range(count)], []
        for player in players:
            await player.start()
        for action in actions:
            for player in players:
                await player.step(action)
            processes = driver.children(recursive=True)
            sizes.append(weigh(processes, "Pss"))
            if count == 1:
                own = max(own, weigh(processes, "Pss") - weigh(processes, "Pss_File"))
            others = max(others, sum("chrom" in each.info["name"] for each in strangers(processes)))
            # The model's turn.
            await asyncio.sleep(1)
        peaks.append(max(sizes))
        for player in players:
            await player.close()
    lone, together = peaks
    figures = [
        Figure("Peak memory (PSS) of a lone browser", megabytes(lone)),
        Figure("Its peak without mapped files, which are mostly Chromium's program", megabytes(own)),
        limit(
            f"Peak memory (PSS) for each of {TOGETHER} at once",
            together / TOGETHER,
            megabytes,
            most=MOST_BYTES,
        ),
        limit(
            "What each further browser adds", (together - lone) / (TOGETHER - 1), megabytes, most=MOST_ADDED
        ),
    ]
    if others:
        doubt = f"too low: {others} other Chromium processes ran"
        return [replace(figure, result=doubt, met=figure.met and None) for figure in figures]
    return figures


def strangers(ours):
    everyone = psutil.process_iter(["name", "status"])
    return [each for each in everyone if each not in ours and each.info["status"] != psutil.STATUS_ZOMBIE]


def weigh(processes, kind):
    total = 0
    for process in processes:
        with suppress(OSError):
            sums = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(rf"(?m)^{kind}: +(\d+)", sums))) * 1024
    return total


async def run(folder):
    """Whether every target was met."""
    load = os.getloadavg()[0]
    async with django_admin(folder) as app, Sandbox(folder / "sandbox", env={SECRET: PASSWORD}) as sandbox:
        actions, figures = await speed(sandbox, app)
        figures += await memory(sandbox, app, actions)
        isolation = (await sandbox.health()).isolation
    print(
        f"{os.cpu_count()} cores, isolation {isolation}, load {load:.1f} before and {os.getloadavg()[0]:.1f} after"
    )
    print("", HEADING, *figures, sep="\n")
    return all(figure.met is not False for figure in figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(not asyncio.run(run(Path(scratch))))
