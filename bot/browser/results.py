"""What a sandbox result means for the thread, the record and the model."""

from collections.abc import Sequence
from typing import Any, get_args

import structlog

from bot.draft import Status
from bot.platform import PlatformError
from bot.reply.markdown import code
from bot.text import cut, one_line, quoted
from bot.turn.run import Run
from bot.values import File
from sandbox.wire import Cause, Result, shape_of

log = structlog.get_logger()

_NOTE_CHARS = 8000
_STEPS_SHOWN = 4
_PROBLEMS = {
    "login_failed": "The site's service account could not sign in. Do not try to; tell the person.",
    "login_expired": "The site's login has expired. Do not try to sign in; tell the person.",
    "unreachable": "The site cannot be reached.",
    "crashed": "The browser crashed, and what was typed but not yet sent is gone.",
}
_NEEDS_ADMIN = "The page did not open. The person has been told why, and to ask an admin."
_VERBS = {
    "click": "click",
    "double_click": "click",
    "drag": "drag",
    "keypress": "type",
    "type": "type",
    "scroll": "scroll",
}


def step_name(actions: Sequence[dict[str, Any]]) -> str:
    """Never what was typed: the thread may have readers who should not see it before the card does."""
    return next(
        (_VERBS[kind] for action in reversed(actions) if (kind := str(action.get("type"))) in _VERBS), "look"
    )


def show_step(run: Run, site: str, step: str) -> None:
    """One line, which is updated: a message for each step would bury the thread."""
    steps = run.progress.browser_steps
    steps.append(run.words(f"browser.{step}"))
    shown = " → ".join(["…"] * (len(steps) > _STEPS_SHOWN) + steps[-_STEPS_SHOWN:])
    run.set_status(
        Status(id="browser", text=run.words("browser.working", site=site, count=len(steps), steps=shown))
    )
    run.show()


async def take_result(run: Run, site: str, result: Result, step: str) -> str:
    """Records a result and delivers its downloads. Returns what the model is to be told."""
    state = run.state
    state.browser_open = result.screenshot is not None or result.hold is not None
    state.saw_page = state.saw_page or state.browser_open
    state.draw_on(f"site:{site}", run.person.id)
    run.event("browser", " · ".join(filter(None, [step, result.url, *result.notes])), result.screenshot)
    for url in result.opened:
        run.audit("opened", site=site, url=url)
    for entry in dict.fromkeys(result.gate):
        run.audit("gate", site=site, **entry.model_dump())
        if entry.verdict == "dropped" and shape_of(entry.method, entry.origin, entry.path) in state.silenced:
            say_once(run, "browser.silenced", site=code(site))
    lines = [f"The page is {result.url}, titled: {one_line(result.title, 200)}"] if result.url else []
    lines += result.notes
    if result.problem in _PROBLEMS:
        known = result.cause in get_args(Cause)
        lines.append(_NEEDS_ADMIN if known else _PROBLEMS[result.problem])
        say_once(run, f"browser.{result.cause if known else result.problem}", site=code(site))
    for download in result.downloads:
        lines.append(await _deliver(run, File(name=download.name, data=download.data, original=True)))
    # Notes quote pages, so they are marked as material.
    return run.core.config.mask(quoted(cut("\n".join(lines), _NOTE_CHARS)))


def say_once(run: Run, key: str, **values: object) -> None:
    if (sentence := run.words(key, **values)) not in run.progress.text:
        run.write(sentence)


async def _deliver(run: Run, file: File) -> str:
    try:
        await run.platform.send_file(run.thread, file)
    except PlatformError as error:
        log.warning("a download was not delivered", error=str(error))
        run.say("browser.undelivered", name=code(file.name), code=code(str(error)))
        return f"The download {file.name} could not be posted in the thread."
    run.audit("downloaded", name=file.name, size=len(file.data))
    return f"The download {file.name} is posted in the thread."
