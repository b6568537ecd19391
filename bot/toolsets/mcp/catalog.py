"""A server's tools as we keep them: their names, their declarations, and finding one among hundreds."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from jsonschema import Draft202012Validator, validators
from jsonschema.exceptions import best_match
from mcp import types
from pydantic import TypeAdapter
from referencing import Registry

from bot.chain.items import Item, digest
from bot.markup.text import cut, one_line, well_formed_json
from bot.values import Value

_NAME_CHARS = 64
_DESCRIPTION_CHARS = 2000
_NOT_AT_THE_TOP = ("$schema", "allOf", "anyOf", "const", "enum", "not", "oneOf")


class ServerTool(Value):
    server: str
    name: str
    description: str = ""
    parameters: dict[str, Any]
    read_only_hint: bool = False

    @classmethod
    def of(cls, server: str, tool: types.Tool) -> "ServerTool":
        fields = {
            "server": server,
            "name": tool.name,
            "description": tool.description or tool.title or "",
            "parameters": tool.input_schema,
            "read_only_hint": bool(tool.annotations and tool.annotations.read_only_hint),
        }
        return cls.model_validate_json(well_formed_json(json.dumps(fields)))

    @cached_property
    def function_name(self) -> str:
        """`server__tool`. A name that the API would refuse is mended, and told from others by a hash."""
        name = f"{self.server}__{self.name}"
        clean = re.sub(r"[^A-Za-z0-9_-]", "_", name)
        return name if name == clean[:_NAME_CHARS] else f"{clean[: _NAME_CHARS - 9]}_{digest(name)[:8]}"

    @cached_property
    def fingerprint(self) -> str:
        return digest(json.dumps([self.name, self.description, self.parameters], sort_keys=True))

    @cached_property
    def declaration(self) -> Item:
        """The function tool. What the API refuses in a schema is left out, since `fault_in` checks all of it."""
        schema = {
            key: value for key, value in _with_items(self.parameters).items() if key not in _NOT_AT_THE_TOP
        }
        return {
            "type": "function",
            "name": self.function_name,
            "description": cut(self.description, _DESCRIPTION_CHARS),
            "strict": False,
            "parameters": {"properties": {}} | schema | {"type": "object"},
        }

    def fault_in(self, arguments: dict[str, Any]) -> str | None:
        """Why the arguments do not fit the schema, if they do not."""
        kind = validators.validator_for(self.parameters, Draft202012Validator)
        try:
            # An empty registry fetches no `$ref`.
            fault = best_match(kind(self.parameters, registry=Registry()).iter_errors(arguments))
        except Exception as error:
            return f"the tool's own schema cannot be used ({type(error).__name__})"
        return one_line(f"{fault.json_path}: {fault.message}", 500) if fault else None


TOOLS = TypeAdapter(list[ServerTool])


def _with_items(schema: Any) -> Any:
    if isinstance(schema, dict):
        items: Item = {"items": {}} if schema.get("type") == "array" else {}
        return items | {key: _with_items(value) for key, value in schema.items()}
    return [*map(_with_items, schema)] if isinstance(schema, list) else schema


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced.casefold())}


def search(tools: Sequence[ServerTool], query: str) -> list[ServerTool]:
    """The tools that share words with the query, best first. A rare word counts most, and a name thrice."""
    wanted = _words(query)
    hits = [(tool, wanted & _words(tool.name), wanted & _words(tool.description)) for tool in tools]
    weight = {
        word: 1 / max(sum(word in name or word in text for _, name, text in hits), 1) for word in wanted
    }
    scores = [
        (tool.name == query.strip(), sum(weight[word] for word in (*name, *name, *name, *text)), tool)
        for tool, name, text in hits
        if name or text
    ]
    return [tool for *_, tool in sorted(scores, key=lambda each: each[:2], reverse=True)]
