"""Names fields of a webhook's JSON by path: `commonLabels.alertname`, `alerts.0.status`, `alerts.*.status`."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence

_PATH = re.compile(r"[^\s.{}]+(?:\.[^\s.{}]+)*")
_PLACE = re.compile(r"\{([^{}]*)\}")


def check_path(path: str) -> str:
    if not _PATH.fullmatch(path):
        raise ValueError(f"{path!r} is not a field's path; write it as in commonLabels.alertname")
    return path


def check_title(title: str) -> str:
    for path in _PLACE.findall(title):
        check_path(path)
    return title


def _values(payload: object, path: str) -> list[object]:
    found = [payload]
    for step in path.split("."):
        found = [child for node in found for child in _children(node, step) if child not in (None, "")]
    return found


def _children(node: object, step: str) -> Sequence[object]:
    if isinstance(node, dict):
        return [*node.values()] if step == "*" else [node.get(step)]
    if isinstance(node, list) and step == "*":
        return node
    return node[int(step) : int(step) + 1] if isinstance(node, list) and step.isdecimal() else ()


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def masked(value: object, mask: Callable[[str], str]) -> object:
    """String by string. Written as JSON, a line break is a letter and a pattern's `\\b` would miss it."""
    if isinstance(value, dict):
        return {mask(key): masked(child, mask) for key, child in value.items()}
    if isinstance(value, list):
        return [masked(child, mask) for child in value]
    return mask(value) if isinstance(value, str) else value


def fill(title: str, payload: object) -> str:
    """Empty when the title names fields and the payload has none of them."""
    texts = {path: dict.fromkeys(map(as_text, _values(payload, path))) for path in _PLACE.findall(title)}
    if texts and not any(texts.values()):
        return ""
    return _PLACE.sub(lambda place: ", ".join(texts[place[1]]) or "?", title)


def key_of(paths: Sequence[str], payload: object) -> str | None:
    """None unless every field is there: calls that lack a field must not pass for one another."""
    values = [_values(payload, path) for path in paths]
    return digest(json.dumps(values, sort_keys=True)) if values and all(values) else None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
