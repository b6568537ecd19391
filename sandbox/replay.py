"""Brings back a hold whose browser was closed, by doing its steps again. It never sends a write."""

import time
from collections import deque

from sandbox.browser import Browser
from sandbox.wire import Act, Back, Drop, Goto, Replay, Result, TrailStep, Upload

REPLAY_SECONDS = 150
"""Less than the bot waits for an answer."""
_WAITS = 5
"""Of a second each, for a page that saves some time after the last step."""


async def replay(browser: Browser, order: Replay) -> Result:
    """The result's hold has the approved id if it is the same write, and another if the steps led to another.

    It has none if they could not be done, or led to no write.
    """
    tracker, give_up = browser.tracker, time.monotonic() + REPLAY_SECONDS
    tracker.salt = order.trail.salt
    left, results = deque(order.trail.steps), list[Result]()
    while left and not (results and time.monotonic() > give_up):
        step = left[0]
        if (browser.hold and step.kind != "drop") or (step.kind == "upload" and step.text not in order.files):
            break
        results.append(await _next(browser, order, left))
        if results[-1].problem or tracker.aims:
            break
    is_done = not (left or tracker.aims)
    for _ in range(_WAITS):
        if is_done and not (browser.hold or results[-1].problem):
            results.append(await browser.step(Act(visit=order.visit, actions=[{"type": "wait"}])))
    if browser.hold and tracker.fingerprint == order.trail.fingerprint:
        browser.hold = browser.hold.model_copy(update={"id": order.hold})
    whole = {
        "hold": browser.hold if browser.hold and (is_done or browser.hold.id == order.hold) else None,
        "opened": [url for result in results for url in result.opened],
        "gate": [entry for result in results for entry in result.gate],
        "downloads": [],
        "renewed": next((result.renewed for result in reversed(results) if result.renewed), None),
    }
    return results[-1].model_copy(update=whole)


async def _next(browser: Browser, order: Replay, left: deque[TrailStep]) -> Result:
    visit, step = order.visit, left.popleft()
    match step.kind:
        case "goto":
            return await browser.step(Goto(visit=visit, url=step.text))
        case "back":
            return await browser.step(Back(visit=visit))
        case "upload":
            return await browser.step(Upload(visit=visit, file=order.files[step.text]))
        case "drop":
            return await browser.decide(Drop(hold=browser.hold.id)) if browser.hold else Result()
    batch = [step]
    while left and left[0].joined:
        batch.append(left.popleft())
    browser.tracker.aims.extend(each.aim for each in batch)
    return await browser.step(Act(visit=visit, actions=[each.action for each in batch]))
