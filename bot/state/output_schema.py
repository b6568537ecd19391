"""A structured result: the format that the model is asked for, and the fields that people read."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot.config.schema import Schema
from bot.markup.markdown import literal
from bot.markup.text import one_line, read_json
from bot.values import Value
from bot.words import Words


class OutputSchema(Value):
    shape: Schema
    quiet_if: str | None = None

    @property
    def format(self) -> Schema:
        return {"type": "json_schema", "name": "result", "strict": True, "schema": self.shape}

    @property
    def instruction(self) -> str:
        """Asks in words for what `format` would."""
        shape = json.dumps(self.shape, ensure_ascii=False)
        return f"answer with nothing but one JSON object that matches this schema: {shape}"

    def problem_with(self, answer: str) -> str:
        """Why the answer is no result. Empty if it is one. A server may take a schema, and ignore it."""
        # Slow to import, and few turns have a schema.
        from jsonschema import Draft202012Validator
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        if (fields := _parse(answer)) is None:
            return "not a JSON object"
        try:
            # With a registry of its own, no `$ref` is fetched.
            error = next(Draft202012Validator(self.shape, registry=Registry()).iter_errors(fields), None)
        except Unresolvable:
            return "the schema has a $ref that leads nowhere"
        return one_line(f"{error.json_path}: {error.message}", 200) if error else ""

    def is_quiet(self, answer: str) -> bool:
        return self.quiet_if is not None and (_parse(answer) or {}).get(self.quiet_if) is True

    def as_fields(self, answer: str, words: Words) -> str:
        """The answer as a Markdown list. What is no result, such as a refusal, is shown as it came."""
        fields = _parse(answer)
        if fields is None:
            return answer
        if self.is_quiet(answer):
            return words("automations.nothing_to_report")
        shown = {name: value for name, value in fields.items() if name != self.quiet_if}
        return "\n".join(_lines(shown, self.shape, words))


def _parse(answer: str) -> Schema | None:
    try:
        fields = read_json(re.sub(r"\A```(json)?|```\Z", "", answer.strip()))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def _part(schema: object, *path: str) -> Any:
    for key in path:
        schema = schema.get(key) if isinstance(schema, dict) else None
    return schema


def _labelled(fields: Schema, schema: object) -> Iterator[tuple[str, object, object]]:
    for name, value in fields.items():
        own = _part(schema, "properties", name)
        label = _part(own, "title") or name[:1].upper() + name[1:].replace("_", " ")
        yield literal(label), value, own


def _lines(fields: Schema, schema: object, words: Words) -> Iterator[str]:
    for label, value, own in _labelled(fields, schema):
        if value and isinstance(value, list):
            yield f"- **{label}:**"
            yield from (f"    - {_inline(each, _part(own, 'items'), words)}" for each in value)
        else:
            yield f"- **{label}:** {_inline(value, own, words)}"


def _inline(value: object, schema: object, words: Words) -> str:
    """Writes a value on one line, so that it cannot pass for another field."""
    if isinstance(value, bool):
        return words("automations.yes" if value else "automations.no")
    if value in (None, "", [], {}):
        return "–"
    if isinstance(value, dict):
        return "; ".join(f"{label}: {_inline(v, own, words)}" for label, v, own in _labelled(value, schema))
    if isinstance(value, list):
        return ", ".join(_inline(each, _part(schema, "items"), words) for each in value)
    return " ".join(str(value).split())
