"""Chooses the steps of each response, by conversation."""

from collections import deque
from collections.abc import Callable, Sequence

from sayso.demo.model.items import text_of
from tests.fakes.model.context import Request
from tests.fakes.model.steps import Say, Step

DEFAULT_ANSWER = "This is the scripted model's default answer."

Steps = str | Step | Sequence[str | Step]
Script = Steps | Callable[[Request], Steps]


class Scripts:
    def __init__(self) -> None:
        self.waiting: dict[str, deque[Script]] = {}

    def newest_marker(self, request: Request) -> str | None:
        for item in reversed(request.items):
            if item.get("role") == "user":
                text = text_of(item)
                if found := [marker for marker in self.waiting if marker in text]:
                    return max(found, key=lambda marker: (text.rfind(marker) + len(marker), len(marker)))
        return None

    def take(self, request: Request, default: Script) -> list[Step]:
        script = default
        if request.marker and (waiting := self.waiting[request.marker]):
            script = waiting[0] if len(waiting) == 1 and callable(waiting[0]) else waiting.popleft()
        steps = script(request) if callable(script) else script
        listed = [steps] if isinstance(steps, str) or not isinstance(steps, Sequence) else steps
        return [Say(step) if isinstance(step, str) else step for step in listed]
