"""One classifier for HTTP errors, `error` events and failed responses."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, get_args

from bot.config.models import Feature
from bot.model.events import Failed, FailureKind

_BY_CODE: dict[str, FailureKind] = {
    "previous_response_not_found": "chain_lost",
    "invalid_encrypted_content": "chain_lost",
    "context_length_exceeded": "too_long",
    "exceed_context_size_error": "too_long",
    "misalignment_policy_violation": "policy_stop",
    "credit_balance_exhausted": "no_credit",
    "organization_spend_limit_exceeded": "no_credit",
    "project_spend_limit_exceeded": "no_credit",
    "organization_usage_limit_exceeded": "no_credit",
    "insufficient_quota": "no_credit",
    "rate_limit_exceeded": "throttled",
    "rate_limit_error": "throttled",
    "too_many_requests": "throttled",
    "no_capacity": "throttled",
    "429": "throttled",
    "slow_down": "throttled",
    "server_is_overloaded": "throttled",
    "invalid_api_key": "unauthorised",
    "model_not_found": "no_model",
    "DeploymentNotFound": "no_model",
    "invalid_prompt": "prompt_refused",
    "content_filter": "prompt_refused",
}
_BY_STATUS: dict[int, FailureKind] = {
    400: "invalid",
    401: "unauthorised",
    403: "unauthorised",
    404: "no_model",
    413: "too_long",
    422: "invalid",
    429: "throttled",
}
# These have no code of their own.
_CHAIN_FAULTS = re.compile(
    "No tool output found|No tool call found|Duplicate item found|multiple image inputs|unacknowledged safety"
    "|(Item|[Rr]esponse) with id .* not found|without its required|Invalid 'previous_response_id': '"
)


_WAIT = re.compile(r"(?i)(?:try again in|retry after) ((?:\d+(?:\.\d+)? ?(?:ms|[hms])[a-z]* ?)+)")
_SPAN = re.compile(r"([\d.]+) ?(ms|milli|[hms])")
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


def classify(error: object, request: Mapping[str, Any], *, status: int | None = None) -> Failed:
    """`status` is None for an error inside a stream, whose details may all be blank."""
    details = error if isinstance(error, dict) else {"message": error}
    code, family, message, param = (
        str(details.get(key) or "") for key in ("code", "type", "message", "param")
    )
    if code.isdigit():
        # Some servers give an HTTP status as the code, also inside a stream.
        status = status or int(code)
    label = code or family or (f"http_{status}" if status else "stream_error")
    failed = Failed(
        _kind(code, family, message, status), label, _wait_in(message), param=param[:200], message=message
    )
    if failed.kind == "invalid" and (feature := _refused(param, message, request)):
        return replace(failed, kind="feature_refused", feature=feature)
    return failed


def _kind(code: str, family: str, message: str, status: int | None) -> FailureKind:
    if "maximum context length" in message:
        return "too_long"
    if kind := _BY_CODE.get(code) or _BY_CODE.get(family):
        return kind
    if re.match(r"Vector store .* not found", message):
        return "no_store"
    if _CHAIN_FAULTS.search(message):
        return "chain_lost"
    if status is None and (
        family == "invalid_request_error" or re.search("image|^invalid_|_max_length", code)
    ):
        return "invalid"
    return _BY_STATUS.get(status or 0, "broken")


def _wait_in(message: str) -> float | None:
    """Inside a stream, only the message says how long a rate limit lasts: "try again in 1m11.5s"."""
    found = _WAIT.search(message)
    return found and sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(found[1].lower()))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the headers ask us to wait, if they name a time that can come."""
    given, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError):
        seconds = parsedate_to_datetime(given).timestamp() - time.time()
    with suppress(ValueError):
        seconds = float(given)
    with suppress(ValueError):
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return seconds if 0 < seconds < math.inf else None


def _refused(param: str, message: str, request: Mapping[str, Any]) -> Feature | None:
    """The feature that the error points at, provided that the request used it."""
    if param.endswith((".effort", ".file_data")):
        # The server knows the item, and objects only to this value.
        return None
    if request.get("store") and (
        param == "store" or re.search(r"""['"`]store['"`]|\bstore ?[=:]""", message)
    ):
        return "previous_response_id"
    items = request.get("input", [])
    choice = request.get("tool_choice")
    used = {*request, *(item.get("type") for item in items)}
    suspects = f"{param} {message}"
    if isinstance(choice, dict):
        used.add(choice["type"])
        # A server without it may only name the one kind of choice that it knows.
        suspects = re.sub("tool_choice|'file_search'", choice["type"], suspects)
    parts = [part for item in items if isinstance(item.get("content"), list) for part in item["content"]]
    used |= {name for part in parts for name in (part["type"], *part)}
    if (place := re.match(r"input\[(\d+)\]", param)) and int(place[1]) < len(items):
        # The item that is pointed at comes first: the message may go on to list the types that are supported.
        pointed = items[int(place[1])].get("type")
        if pointed in get_args(Feature):
            suspects = pointed
    named: list[Feature] = [
        feature for feature in get_args(Feature) if feature in used and feature in suspects
    ]
    return min(named, key=suspects.index, default=None)
