"""The screenshot shows what an action led to, however the page gets there."""

import asyncio
import io

import pytest
from PIL import Image

from tests.harness.waiting import until
from tests.sandbox.site import CLICK, LOOK, button, html, told

GREEN = "document.documentElement.style.background = 'lime'"
PAGES = {
    "instant": GREEN,
    "slow fetch": f"await fetch(slow); {GREEN}",
    "chained fetches": f"await fetch('/one'); await fetch(slow); await fetch('/two'); {GREEN}",
    "debounced fetch": f"setTimeout(async () => {{ await fetch('/one'); {GREEN} }}, 300)",
    "nested timers": f"setTimeout(() => setTimeout(() => {GREEN}, 200), 200)",
    "transition": f"document.documentElement.style.transition = 'background 0.4s'; {GREEN}",
    "slow navigation": "location = slow",
    "smooth scroll": f"""document.body.style.height = '5000px'; scrollTo({{ top: 3000, behavior: 'smooth' }});
        onscroll = () => {{ if (scrollY == 3000) {GREEN} }}""",
    "ticking clock": f"(function tick() {{ setTimeout(tick, 100); document.title = Date.now() }})(); {GREEN}",
    "shared worker": f"new SharedWorker(worker); {GREEN}",
}


@pytest.mark.parametrize("kind", PAGES)
async def test_the_screenshot_is_not_stale(pilot, kind):
    async def slowly(_):
        await asyncio.sleep(0.4)
        return html(f"<script>{GREEN}</script>")

    given = f"const slow = '{pilot.site.add(slowly)}', worker = '{pilot.site.add('', '.js')}';"
    await pilot.open(button(given + PAGES[kind]))
    result = await pilot.act(CLICK)
    assert Image.open(io.BytesIO(result.screenshot)).convert("RGB").getpixel((700, 450)) == (0, 255, 0)
    assert result.notes == []


async def test_a_long_poll_is_waited_for_once_and_the_model_is_told(pilot):
    async def never(_):
        await asyncio.Event().wait()

    result = await pilot.open(f"<script>fetch('{pilot.site.add(never)}')</script>")
    assert "still changing" in told(result)
    assert (await pilot.act(CLICK)).notes == []


@pytest.mark.parametrize(("delay", "rested"), [(1000, "true"), (900, "false")])
async def test_a_clock_is_not_waited_for_but_another_timer_is(pilot, delay, rested):
    # The page itself asks whether it is at rest, with no patience, so the machine's speed plays no part.
    await pilot.open(f"""<script>setTimeout(async () => {{
        const since = Date.now() - 100;
        setTimeout(() => {{}}, {delay});
        const rested = await window[Symbol.for("sayso")].rest(since, 0, -1);
        document.title = rested }}, 1000)</script>""")

    async def answered():
        return (await pilot.act(LOOK)).title in ("true", "false")

    await until(answered)
    assert (await pilot.act(LOOK)).title == rested
