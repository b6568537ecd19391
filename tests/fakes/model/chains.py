"""The stored responses, and the rules that a request must meet to continue one."""

from dataclasses import dataclass

from sayso.demo.model.items import Json, kind_of, name_of
from tests.fakes.model.context import CALL_OUTPUTS, Context, Request
from tests.fakes.model.wire import ApiError, Violation, require


@dataclass(frozen=True, slots=True)
class Head:
    request: Request
    state: Context
    """The context with the response's output."""


class Chains:
    def __init__(self) -> None:
        self.heads: dict[str, Head] = {}
        self._expired: dict[str, Head] = {}

    def expire(self, response_id: str) -> None:
        self._expired[response_id] = self.heads.pop(response_id)

    def marker_at(self, response_id: str | None) -> str | None:
        head = self.heads.get(response_id or "") or self._expired.get(response_id or "")
        return head.request.marker if head else None

    def store(self, request: Request) -> None:
        if request.body.get("store") is not False:
            state = request.state
            for item in request.response["output"]:
                state = state.then(item)
            self.heads[request.id] = Head(request, state)

    def extend(self, request: Request) -> None:
        """Gives the request its whole context."""
        state = self._state_at(request.previous) if request.previous else Context()
        ids = {item["id"] for item in request.items if "id" in item}
        seen = {link.item.get("id") for link in state.backwards()} if ids else set()
        for item in request.items:
            if item_id := item.get("id"):
                require(item_id not in seen, f"Duplicate item found with id {item_id}.", "input")
                seen.add(item_id)
            if kind_of(item) in CALL_OUTPUTS:
                _check_output(item, state)
            elif item.get("role") == "user" or kind_of(item) == "compaction_trigger":
                _check_answered(state)
            state = state.then(item)
        _check_answered(state)
        request.state = state
        _check_tools(request)

    def _state_at(self, response_id: str) -> Context:
        if head := self.heads.get(response_id):
            return head.state
        error = ApiError if response_id in self._expired else Violation
        message = f"Previous response with id '{response_id}' not found."
        raise error(message, "previous_response_id", "previous_response_not_found")


def _check_answered(state: Context) -> None:
    for call_id, call in state.open_calls.items():
        raise Violation(f"No tool output found for {call['type'].replace('_', ' ')} {call_id}.", "input")


def _check_output(output: Json, state: Context) -> None:
    call = state.open_calls.get(output["call_id"], {})
    message = f"No tool call found for {output['type'].replace('_', ' ')} with call_id {output['call_id']}."
    require(f"{call.get('type')}_output" == output["type"], message, "input")
    pending = {check["id"] for check in call.get("pending_safety_checks", [])}
    echoed = {check["id"] for check in output.get("acknowledged_safety_checks", [])}
    require(
        pending <= echoed, f"Computer tool has unacknowledged safety check for {sorted(pending)}", "input"
    )
    require(echoed <= pending, f"No pending safety check found for {sorted(echoed - pending)}", "input")


def _check_tools(request: Request) -> None:
    declared = request.declared
    crowded = "computer" in declared and request.state.images > 1
    require(not crowded, "Computer tool cannot use multiple image inputs.", "input")
    if isinstance(choice := request.body.get("tool_choice"), dict):
        for name in map(name_of, choice.get("tools", [choice])):
            require(name in declared, f"Tool choice '{name}' not found in 'tools' parameter.", "tool_choice")
