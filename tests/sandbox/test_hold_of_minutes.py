"""In a file of its own, so that other tests run while it waits."""

import asyncio

import pytest

from tests.sandbox.site import CLICK, button

IMPATIENT = """
const post = (path, more) => fetch(path, { method: 'POST', ...more });
const stop = new AbortController(); setTimeout(() => stop.abort(), 3000);
const late = (_, fail) => setTimeout(fail, 3000);
await Promise.all([
  post('/signal', { signal: AbortSignal.timeout(3000) }),
  post('/timer', { signal: stop.signal }),
  Promise.race([post('/race'), new Promise(late)]),
  new Promise((done, fail) => {
    const x = new XMLHttpRequest(); x.open('POST', '/xhr');
    Object.assign(x, { timeout: 3000, onload: done, ontimeout: fail }).send();
  }),
  (async () => {
    for (;;) try { return await post('/retry', { signal: AbortSignal.timeout(3000) }) } catch {}
  })(),
]);
document.title = 'Saved';
"""


@pytest.mark.slow
@pytest.mark.timeout(300)
async def test_a_page_with_timeouts_of_3_s_succeeds_after_two_minutes(pilot):
    await pilot.open(button(IMPATIENT))
    assert len((await pilot.act(CLICK)).hold.requests) == 5
    # Longer than every timeout of the page, the sandbox and Playwright.
    await asyncio.sleep(125)
    result = await pilot.release()
    assert [delivery.state for delivery in result.deliveries] == ["sent"] * 5
    assert (result.title, result.hold, len(pilot.site.writes)) == ("Saved", None, 5)
