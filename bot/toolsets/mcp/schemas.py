"""A tool's schema, which may be wrong, huge or slow to check."""

import json
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache, partial
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from bot.markup.text import one_line

Schema = dict[str, Any]

_MOST_CHARS = 20_000
_MOST_DEPTH = 30
_CHECK_SECONDS = 0.25
_NOT_AT_THE_TOP = ("$schema", "allOf", "anyOf", "const", "enum", "not", "oneOf")
_ends: ContextVar[float] = ContextVar("ends")


def _mended(value: Any, mend: Callable[[Schema], Schema], depth: int) -> Any:
    """With each object in it mended."""
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return mend({key: _mended(each, mend, depth - 1) for key, each in value.items()})
    return [_mended(each, mend, depth - 1) for each in value] if isinstance(value, list) else value


@lru_cache(1000)
def _declarable(text: str) -> Schema | None:
    def mend(part: Schema) -> Schema:
        if isinstance(reference := part.get("$ref"), str):
            references.append(reference)
        kind = part.get("type")
        return {"items": {}} | part if "array" in (kind if isinstance(kind, list) else [kind]) else part

    references: list[str] = []
    try:
        kept = {key: value for key, value in json.loads(text).items() if key not in _NOT_AT_THE_TOP}
        schema: Schema = {"properties": {}} | _mended(kept, mend, _MOST_DEPTH) | {"type": "object"}
        json.dumps(schema, allow_nan=False)
        Draft202012Validator.check_schema(schema)
        for reference in references:
            Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
    except Exception:
        return None
    return schema


def declarable(schema: Schema) -> Schema | None:
    """The schema as the API takes it, if it is small and sound. `fault_in` checks what this leaves out."""
    text = json.dumps(schema)
    return _declarable(text) if len(text) <= _MOST_CHARS else None


def _timed(part: Schema) -> Schema:
    """Without what would escape the time limit: another draft's validator, and patterns for keys.

    The server still checks those.
    """
    keys = ("patternProperties", "additionalProperties", "unevaluatedProperties")
    left_out = ("$schema", *(keys if keys[0] in part else ()))
    return {key: value for key, value in part.items() if key not in left_out}


def _matches(_: object, pattern: str, value: object, __: object) -> Iterator[ValidationError]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=_CHECK_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _in_time(check: Callable[..., Any], *given: Any) -> Any:
    if time.thread_time() > _ends.get():
        raise TimeoutError
    return check(*given)


@cache
def _with_time_limit(draft: Any) -> Any:
    checks = draft.VALIDATORS | {"pattern": _matches}
    timed = {name: partial(_in_time, check) for name, check in checks.items()}
    return validators.extend(draft, timed)  # type: ignore[no-untyped-call]


def fault_in(schema: Schema, arguments: dict[str, Any]) -> str | None:
    """Why the arguments do not fit, if they do not. Every other turn waits meanwhile, so it gives up soon."""
    _ends.set(time.thread_time() + _CHECK_SECONDS)
    try:
        kind = _with_time_limit(validators.validator_for(schema, Draft202012Validator))
        # An empty registry fetches no `$ref`.
        fault = best_match(kind(_mended(schema, _timed, 200), registry=Registry()).iter_errors(arguments))
    except Exception as error:
        return f"the tool's own schema cannot be used ({type(error).__name__})"
    return one_line(f"{fault.json_path}: {fault.message}", 500) if fault else None
