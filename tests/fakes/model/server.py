"""The server: checks each request, chooses its script and plays it."""

import ssl
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from sayso.demo.model.items import Json, kind_of
from tests.fakes.model import steps
from tests.fakes.model.cache import PromptCache, changed_settings, diagnose, dropped_reasoning
from tests.fakes.model.chains import Chains
from tests.fakes.model.containers import Containers
from tests.fakes.model.context import Request
from tests.fakes.model.events import Events
from tests.fakes.model.player import Player
from tests.fakes.model.replays import Replays
from tests.fakes.model.scripts import DEFAULT_ANSWER, Script, Scripts
from tests.fakes.model.shapes import check_shape, features
from tests.fakes.model.store_routes import StoreRoutes
from tests.fakes.model.stores import Library
from tests.fakes.model.wire import ApiError, Violation, read_json

_HOSTED: dict[type, str] = {
    steps.FileSearch: "file_search",
    steps.WebSearch: "web_search",
    steps.Computer: "computer",
    steps.Code: "code_interpreter",
}
_ECHOED = (
    "model",
    "instructions",
    "previous_response_id",
    "reasoning",
    "text",
    "metadata",
    "safety_identifier",
)


class ModelServer:
    """`async with ModelServer() as model` serves the API at `model.url`, on loopback."""

    def __init__(
        self,
        default: Script = DEFAULT_ANSWER,
        *,
        key: str = "sk-test",
        port: int = 0,
        fixed_prefix: bool = True,
        tls: ssl.SSLContext | None = None,
        zero_retention: bool = False,
    ) -> None:
        self.default = default
        """Answers the requests that no marker's script does."""
        self.key = key
        self.url = ""
        self.fixed_prefix = fixed_prefix
        """Whether it is a violation to change a chain's settings."""
        self.zero_retention = zero_retention
        """Nothing is stored, and it is a violation to upload anything."""
        self.ignored: set[str] = set()
        """Parameters and types of tool that are taken with a 200, and have no effect."""
        self.edit_event: Callable[[Json], Json] | None = None
        """Makes each event what another server would send."""
        self.requests: list[Request] = []
        self.violations: list[str] = []
        self.unknown_models: set[str] = set()
        self.refused: set[tuple[str, str | None]] = set()
        self.call_id: str | None = None
        """Given to every call, as some servers do."""
        self.library = Library()
        self.containers = Containers()
        self._port = port
        self._tls = tls
        self._scripts = Scripts()
        self._chains = Chains()
        self._replays = Replays()
        self._cache = PromptCache()
        app = web.Application(middlewares=[self._guard], client_max_size=512 * 2**20)
        app.add_routes([*StoreRoutes(self.library).routes(), *self.containers.routes()])
        app.router.add_post("/v1/responses", self._respond)
        app.router.add_delete("/v1/responses/{id}", self._delete)
        # Cancellation is how a handler that waits learns that its client has gone.
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=2048, ssl_context=self._tls).start()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def on(self, marker: str, *responses: Script) -> None:
        """Scripts the next responses of the conversation whose newest marker, in a user message, is this one.

        Each request takes one. A callable in last place stays, and answers every request from then on.
        """
        self._scripts.waiting[marker] = deque(responses)

    def asked(self, marker: str) -> list[Request]:
        """The requests that fell under this marker, which `on` must have named."""
        return [request for request in self.requests if request.marker == marker]

    def stored(self, response_id: str) -> bool:
        return response_id in self._chains.heads

    def restore(self, body: Json, response: Json) -> None:
        """Stores a response that an earlier server gave to this request."""
        request = Request(body, body["input"], id=response["id"], response=response)
        request.marker = self._scripts.newest_marker(request) or self._chains.marker_at(request.previous)
        self._chains.extend(request)
        self._chains.store(request)

    def expire(self, response_id: str) -> None:
        self._chains.expire(response_id)

    def refuse_feature(self, feature: str, marker: str | None = None) -> None:
        """Answers 400 to a parameter, a type of item, tool or tool choice, or `prompt_cache_breakpoint`."""
        self.refused.add((feature, marker))

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.headers.get("Authorization") != (f"Bearer {self.key}" if self.key else None):
                raise Violation("Incorrect API key provided.", code="invalid_api_key", status=401)
            if self.zero_retention and request.path != "/v1/responses":
                self.violations.append(f"{request.path} is outside zero data retention.")
            return await handler(request)
        except ApiError as error:
            if isinstance(error, Violation):
                self.violations.append(f"{error.message} ({error.param or request.path})")
            return error.response()
        except Exception as error:
            # An unknown path, a shape that no rule foresaw or a broken script must fail the test too.
            self.violations.append(f"{request.method} {request.path}: {error!r}")
            raise

    def _check_model(self, model: str) -> None:
        if model in self.unknown_models:
            raise ApiError(f"The model '{model}' does not exist.", "model", "model_not_found", 404)

    async def _delete(self, http: web.Request) -> web.Response:
        response_id = http.match_info["id"]
        if not self.stored(response_id):
            raise ApiError(f"Response with id '{response_id}' not found.", status=404)
        self.expire(response_id)
        return web.json_response({"id": response_id, "object": "response.deleted", "deleted": True})

    async def _respond(self, http: web.Request) -> web.StreamResponse:
        body = {key: value for key, value in (await read_json(http)).items() if key not in self.ignored}
        if "tools" in body:
            body["tools"] = [tool for tool in body["tools"] if tool.get("type") not in self.ignored]
        given = body.get("input", [])
        request = Request(body, [{"role": "user", "content": given}] if isinstance(given, str) else given)
        self.requests.append(request)
        try:
            self._admit(request)
            script = self._script_for(request)
            request.response = self._blank_response(request)
            await _raise_scripted_error(script)
            return await self._play(http, request, script)
        except ApiError as error:
            request.outcome, error.headers = "refused", (error.headers or {}) | _request_id(request)
            raise
        except ConnectionError:
            return web.Response()
        finally:
            if request.outcome == "open":
                request.outcome = "disconnected"

    def _admit(self, request: Request) -> None:
        check_shape(request.body, request.items)
        request.marker = self._scripts.newest_marker(request) or self._chains.marker_at(request.previous)
        self._check_model(request.body["model"])
        for feature, param in features(request.body, request.items):
            if {(feature, None), (feature, request.marker)} & self.refused:
                if param.endswith(".type"):
                    raise ApiError(f"Invalid value: '{feature}'.", param, "invalid_value")
                raise ApiError(f"Unknown parameter: '{param}'.", param, "unknown_parameter")
        if self.zero_retention and request.previous:
            message = "Previous response cannot be used for this organization due to Zero Data Retention."
            raise ApiError(message, "previous_response_id", "unsupported_parameter")
        self._chains.extend(request)
        if request.body.get("store") is False:
            self.violations += self._replays.check(request)
        for store in request.declared.get("file_search", {}).get("vector_store_ids", []):
            if store not in self.library.stores:
                error = ApiError if store in self.library.deleted else Violation
                raise error(f"Vector store with id '{store}' not found.", "tools", status=404)

    def _script_for(self, request: Request) -> list[steps.Step]:
        if request.items and kind_of(request.items[-1]) == "compaction_trigger":
            return [steps.Compaction()]
        script = self._scripts.take(request, self.default)
        for step in script:
            if isinstance(step, steps.ToolStep) and not step.misbehave:
                tool = step.name if isinstance(step, steps.Function) else _HOSTED[type(step)]
                if tool not in request.tools:
                    self.violations.append(
                        f"The script calls {tool}, but in force are {list(request.tools)}."
                    )
        limits = [entry.get("compact_threshold") for entry in request.body.get("context_management") or []]
        if any(limit and request.state.tokens > limit for limit in limits):
            return [steps.Compaction(), *script]
        return script

    def _blank_response(self, request: Request) -> Json:
        body = request.body
        response: Json = {name: body.get(name) for name in _ECHOED} | {
            "id": request.id,
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "tools": body.get("tools", []),
            "tool_choice": body.get("tool_choice", "auto"),
            "parallel_tool_calls": body.get("parallel_tool_calls", True),
        }
        if body.get("previous_response_id"):
            head = self._chains.heads[request.previous]
            changed = changed_settings(head.request, request)
            response["input_transformations"] = dropped_reasoning(head, changed)
            if changed and self.fixed_prefix:
                self.violations.append(f"The prefix changed within a chain: {', '.join(changed)}.")
        return response

    async def _play(
        self, http: web.Request, request: Request, script: list[steps.Step]
    ) -> web.StreamResponse:
        request.response["usage"] = self._cache.read(request)
        if other := request.body.get("prompt_cache_options", {}).get("comparison_response_id"):
            request.response["prompt_cache_diagnostics"] = diagnose(request, self._chains.heads.get(other))
        stream = None
        if request.body.get("stream"):
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream", **_request_id(request)})
            if script and isinstance(last := script[-1], steps.ErrorEvent) and last.retry_after:
                stream.headers["Retry-After"] = str(last.retry_after)
            await stream.prepare(http)
        events = Events(stream, self.edit_event)
        request.outcome = await Player(request, events, self.library, self.containers, self.call_id).play(
            script
        )
        if request.outcome in ("completed", "incomplete"):
            self._replays.note(request)
            if not self.zero_retention:
                self._chains.store(request)
        await events.flush()
        if steps.Abort() in script and http.transport:
            http.transport.close()
        return web.json_response(request.response) if stream is None else stream


def _request_id(request: Request) -> dict[str, str]:
    return {"x-request-id": request.id.replace("resp_", "req_")}


async def _raise_scripted_error(script: list[steps.Step]) -> None:
    if script and isinstance(error := script[-1], steps.HttpError):
        for step in script:
            if isinstance(step, steps.Wait):
                await step.hold()
        headers = None if error.retry_after is None else {"Retry-After": str(error.retry_after)}
        raise ApiError(error.message, error.param, error.code, error.status, error.type, headers)
