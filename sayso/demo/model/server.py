"""Answers each request to /v1/responses with what a script says, as a stream."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso.demo.kept import Kept
from sayso.demo.model.items import DemoRequest, Json, kind_of, message, name_of, new_id, text_of

Step = Json | str
"""An output item, or the text of a message."""

_DELTA_CHARS = 12
_DELTA_SECONDS = 0.02


class ScriptedModel:
    def __init__(self, script: Callable[[DemoRequest], Sequence[Step]], responses: Kept) -> None:
        self.key = secrets.token_hex(16)
        self._script = script
        self._responses = responses

    @asynccontextmanager
    async def serve(self) -> AsyncIterator[str]:
        """Serves the scripted model on loopback, and yields the API's address."""
        app = web.Application(middlewares=[self._check_key], client_max_size=512 * 2**20)
        app.router.add_post("/v1/responses", self._respond)
        app.router.add_delete("/v1/responses/{id}", self._responses.delete)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        finally:
            await runner.cleanup()

    @web.middleware
    async def _check_key(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            raise web.HTTPUnauthorized
        return await handler(request)

    def _context_at(self, response_id: str | None) -> list[Json]:
        context: list[Json] = []
        while response_id:
            if (response := self._responses.get(response_id)) is None:
                error = json.dumps({"error": {"code": "previous_response_not_found"}})
                raise web.HTTPBadRequest(text=error, content_type="application/json")
            context[:0], response_id = response["items"], response["previous"]
        return context

    async def _respond(self, http: web.Request) -> web.StreamResponse:
        body = await http.json()
        previous = body.get("previous_response_id")
        context = self._context_at(previous) + body["input"]
        compact = kind_of(context[-1]) == "compaction_trigger"
        steps = [{"type": "compaction"}] if compact else self._script(_request(body, context))
        output = [
            (message(step) if isinstance(step, str) else step) | {"id": new_id("item_")} for step in steps
        ]
        usage = {"input_tokens": len(text_of(*context)) // 4, "output_tokens": len(text_of(*output)) // 4}
        response = {"id": new_id("resp_"), "output": output, "usage": usage}
        if body.get("store") is not False:
            self._responses.put({"id": response["id"], "previous": previous, "items": body["input"] + output})
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        # A turn that is stopped hangs up.
        with suppress(ConnectionError):
            await stream.prepare(http)
            async for event in _events(output, response):
                await stream.write(f"data: {json.dumps(event)}\n\n".encode())
        return stream


def _request(body: Json, context: list[Json]) -> DemoRequest:
    declared = {name_of(tool) for holder in (body, *context) for tool in holder.get("tools", [])}
    choice = body.get("tool_choice")
    allowed = set() if choice == "none" else set(map(name_of, choice["tools"])) if choice else declared
    return DemoRequest(context, declared, allowed)


async def _events(output: list[Json], response: Json) -> AsyncIterator[Json]:
    for item in output:
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        text = text_of(item)
        for start in range(0, len(text), _DELTA_CHARS):
            delta = text[start : start + _DELTA_CHARS]
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": delta}
            await asyncio.sleep(_DELTA_SECONDS)
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}
