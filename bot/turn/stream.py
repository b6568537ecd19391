"""The one streaming loop: a response's events become the draft."""

from collections.abc import Mapping
from contextlib import aclosing
from typing import Any, assert_never

import structlog

from bot import metrics
from bot.chain import items
from bot.draft import Source, Status
from bot.model.events import Citation, Commentary, Failed, Finished, Searching, Text, Usage
from bot.text import one_line
from bot.turn.answer import Answer
from bot.turn.run import Interrupted, Run

log = structlog.get_logger()

_STATUS_CHARS = 150


class PolicyStop(Exception):
    """The provider stopped a side request. That holds for the whole thread."""

    def __init__(self, failed: Failed) -> None:
        self.failed = failed


async def stream(
    run: Run, request: Mapping[str, Any], answer: Answer, *, shown: bool = True
) -> Finished | Failed:
    """Runs one request and records its cost. `answer` holds whatever text came, however the stream ends."""
    # Also here, where everything leaves: a pattern may be newer than the text, which was masked when it came.
    request = {**request, "input": [items.masked(item, run.core.config.mask) for item in request["input"]]}
    ended: Finished | Failed | None = None
    searches: dict[str, str] = {}
    sent = begun = False
    try:
        async with run.interruptible(), aclosing(run.core.model.respond(request)) as batches:
            sent = True
            async for batch in batches:
                begun = begun or not isinstance(batch[0], Failed)
                for event in batch:
                    match event:
                        case Text():
                            answer.add(event.part, event.text)
                        case Citation():
                            await _cite(run, answer, event)
                        case Searching():
                            searches[event.id] = event.where
                            _searching(run, event)
                        case Commentary():
                            run.set_status(
                                Status(
                                    id="commentary", text=one_line(event.text, _STATUS_CHARS), state="done"
                                )
                            )
                        case Finished() | Failed():
                            ended = event
                        case _:
                            assert_never(event)
                # The last batch is left to the final write, which follows at once.
                if shown and not (ended and run.draft(answer.text).text):
                    answer.flush()
                    run.show(answer.text)
    except Interrupted:
        # A response that has ended is stored at the provider, and a stop that comes now must not lose it.
        if ended is None:
            if sent:
                run.charge(None, _estimate(run, request, answer, searches))
            raise
    finally:
        answer.flush(final=True)
    assert ended is not None, "the model's last event always ends the response"
    if ended.usage:
        run.charge(ended.id if request["store"] else None, ended.usage)
    elif begun:
        run.charge(None, _estimate(run, request, answer, searches))
    if isinstance(ended, Failed):
        metrics.MODEL_FAILURES.labels(ended.kind).inc()
        run.event("error", f"{ended.kind}: {ended.details}")
        log.warning(
            "a response failed",
            kind=ended.kind,
            code=ended.code,
            param=ended.param,
            request_id=ended.request_id,
        )
    return ended


def _estimate(run: Run, request: Mapping[str, Any], answer: Answer, searches: Mapping[str, str]) -> Usage:
    """No usage is reported for a stream that is cut, but it is billed. Left out, Stop would get round a cap."""
    answer.flush(final=True)
    context = run.state.chain.tokens if "previous_response_id" in request else 0
    places = [*searches.values()]
    return Usage(
        input_tokens=context + items.rough_tokens(request["input"]),
        cached_tokens=context,
        output_tokens=items.rough_tokens(answer.text),
        web_searches=places.count("web"),
        file_searches=places.count("documents"),
    )


def _searching(run: Run, search: Searching) -> None:
    key = f"turn.searching_{search.where}" + ("_for" if search.query else "")
    text = one_line(run.words(key, query=search.query), _STATUS_CHARS)
    run.set_status(Status(id=search.id, text=text, state=search.state))
    if search.state != "running":
        run.event(f"search_{search.where}", search.query)


async def _cite(run: Run, answer: Answer, citation: Citation) -> None:
    number = await _number(run, citation)
    # A mark would break a structured result's JSON.
    if run.progress.task.result is None:
        answer.cite(citation.part, citation.place, number)


async def _number(run: Run, citation: Citation) -> int:
    if citation.file_id:
        source = await run.core.library.source(citation.file_id, citation.title)
    else:
        source = Source(title=citation.title, url=citation.url)
    sources = run.progress.sources
    *known, name = (each.url or each.document or each.title for each in (*sources, source))
    if name not in known:
        sources.append(source)
    return [*known, name].index(name) + 1


async def aside(run: Run, instructions: str, content: list[dict[str, Any]]) -> str | None:
    """One request outside the chain, with no tools. None if it fails."""
    answer = Answer()
    request = {"model": run.profile.model, "instructions": instructions, "input": content, "store": False}
    ended = await stream(run, request, answer, shown=False)
    if isinstance(ended, Failed) and ended.kind == "policy_stop":
        raise PolicyStop(ended)
    if isinstance(ended, Failed) and ended.feature:
        await run.core.features.refuse(run.profile.model, ended.feature)
    return answer.text or None if isinstance(ended, Finished) else None
