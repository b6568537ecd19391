"""The prompt cache: what a request repeats, and what a changed prefix costs it."""

from sayso.demo.model.items import Json, kind_of
from tests.fakes.model.chains import Head
from tests.fakes.model.context import Request, measure

_MISS_REASONS = {
    "model": "model_changed",
    "prompt_cache_key": "prompt_cache_key_changed",
    "tools": "tools_changed",
    "parallel_tool_calls": "tools_changed",
    "text": "text_format_changed",
    "reasoning": "reasoning_effort_changed",
    "instructions": "input_changed",
}
_REMOVAL_REASONS = {"model": "model_mismatch", "safety_identifier": "end_user_mismatch"}
_LEAST_CACHED = 1024


def changed_settings(before: Request, now: Request) -> list[str]:
    return [
        name for name in (*_MISS_REASONS, "safety_identifier") if before.body.get(name) != now.body.get(name)
    ]


def dropped_reasoning(head: Head, changed: list[str]) -> list[Json]:
    """The `input_transformations` that these changed settings cause."""
    causes = [name for name in changed if name != "prompt_cache_key"]
    if not causes:
        return []
    reason = _REMOVAL_REASONS.get(causes[0], "prefix_mismatch")
    return [
        {"id": link.item.get("id"), "type": "reasoning", "action": "removed", "reason": reason}
        for link in head.state.backwards()
        if kind_of(link.item) == "reasoning"
    ]


def diagnose(request: Request, other: Head | None) -> Json:
    """The `prompt_cache_diagnostics` of a request that asked to be compared with `other`."""
    if other is None:
        return {"type": "comparison_response_not_found"}
    reasons = [
        _MISS_REASONS[name] for name in changed_settings(other.request, request) if name in _MISS_REASONS
    ]
    for link in request.state.backwards():
        if link.digest == other.request.state.digest:
            break
        if kind_of(link.item) == "compaction":
            reasons.append("context_compacted")
    else:
        reasons.append("input_changed")
    if not reasons:
        return {"type": "cache_hit"}
    reusable = other.request.response["usage"]["input_tokens"]
    missed = max(0, reusable - request.response["usage"]["input_tokens_details"]["cached_tokens"])
    return {
        "type": "cache_miss",
        "reason": reasons[0],
        "cache_missed_tokens": missed,
        "comparison_reusable_tokens": reusable,
    }


class PromptCache:
    def __init__(self) -> None:
        self._prefixes: set[tuple[int, int]] = set()

    def read(self, request: Request) -> Json:
        """The input half of `usage`. The request's prefixes are cached from now on."""
        settings, fixed = measure([request.body.get(name) for name in _MISS_REASONS])
        cached = fixed if (settings, 0) in self._prefixes else 0
        self._prefixes.add((settings, 0))
        for link in request.state.backwards():
            if (settings, link.digest) in self._prefixes:
                cached = fixed + link.tokens
                break
            self._prefixes.add((settings, link.digest))
            if kind_of(link.item) == "compaction":
                break
        total = fixed + request.state.tokens
        cached = cached if cached >= _LEAST_CACHED else 0
        written = total - cached if total >= _LEAST_CACHED else 0
        details = {"cached_tokens": cached, "cache_write_tokens": written}
        return {"input_tokens": total, "input_tokens_details": details}
