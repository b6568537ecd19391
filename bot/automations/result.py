"""A structured result: the format that the model is asked for, and the fields that people read."""

import json
from collections.abc import Iterator
from typing import Any

from bot.reply.markdown import literal
from bot.text import read_json
from bot.values import Value
from bot.words import Words

Schema = dict[str, Any]


def check_schema(given: object) -> Schema:
    """Takes a TOML table or JSON text. The result is strict, as the API needs it to promise a match."""
    # Imported here, because most configs have no schema and every command reads the config.
    from jsonschema import Draft202012Validator, SchemaError

    try:
        schema = json.loads(given if isinstance(given, str) else json.dumps(given))
        Draft202012Validator.check_schema(schema)
    except (ValueError, TypeError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    except SchemaError as error:
        raise ValueError(f"it is not a JSON schema: at {error.json_path}, {error.message}") from None
    if not isinstance(schema, dict) or schema.get("type") != "object" or not schema.get("properties"):
        raise ValueError('give it type = "object" and the result\'s fields as its properties')
    _close(schema)
    return schema


def _close(schema: object) -> None:
    if isinstance(schema, dict):
        if "properties" in schema:
            schema.update(required=list(schema["properties"]), additionalProperties=False)
        named = (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values())
        for child in (*named, *schema.get("anyOf", ()), schema.get("items")):
            _close(child)


class Result(Value):
    shape: Schema
    quiet_if: str | None = None

    @property
    def format(self) -> Schema:
        return {"type": "json_schema", "name": "result", "strict": True, "schema": self.shape}

    def is_quiet(self, answer: str) -> bool:
        return self.quiet_if is not None and (_parse(answer) or {}).get(self.quiet_if) is True

    def as_fields(self, answer: str, words: Words) -> str:
        """Markdown. What is no result, such as a refusal, is shown as it came."""
        fields = _parse(answer)
        if fields is None:
            return answer
        if self.is_quiet(answer):
            return words("automations.nothing_to_report")
        shown = {name: value for name, value in fields.items() if name != self.quiet_if}
        return "\n".join(_lines(shown, self.shape, words))


def _parse(answer: str) -> Schema | None:
    try:
        fields = read_json(answer)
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
    """On one line, so that a value cannot pass for another field."""
    if isinstance(value, bool):
        return words("automations.yes" if value else "automations.no")
    if value in (None, "", [], {}):
        return "–"
    if isinstance(value, dict):
        return "; ".join(f"{label}: {_inline(v, own, words)}" for label, v, own in _labelled(value, schema))
    if isinstance(value, list):
        return ", ".join(_inline(each, _part(schema, "items"), words) for each in value)
    return " ".join(str(value).split())
