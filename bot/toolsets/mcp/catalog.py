"""A server's tools as we keep them: their names, their declarations, and finding one among hundreds."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from mcp import types
from pydantic import TypeAdapter

from bot.chain.items import Item, digest
from bot.markup.text import cut, well_formed_json
from bot.toolsets.mcp.schemas import declarable, fault_in
from bot.values import Value

_NAME_CHARS = 64
_DESCRIPTION_CHARS = 2000


class ServerTool(Value):
    server: str
    name: str
    description: str = ""
    parameters: dict[str, Any]
    read_only_hint: bool = False

    @classmethod
    def of(cls, server: str, tool: types.Tool, secrets: Sequence[str]) -> "ServerTool":
        fields = {
            "server": server,
            "name": tool.name,
            "description": _without(secrets, tool.description or tool.title or ""),
            "parameters": _without(secrets, tool.input_schema),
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
    def declaration(self) -> Item | None:
        """The function tool. None if the API might refuse it, and with it every request of the profile."""
        if (parameters := declarable(self.parameters)) is None:
            return None
        return {
            "type": "function",
            "name": self.function_name,
            "description": cut(self.description, _DESCRIPTION_CHARS),
            "strict": False,
            "parameters": parameters,
        }

    def fault_in(self, arguments: dict[str, Any]) -> str | None:
        return fault_in(self.parameters, arguments)


TOOLS = TypeAdapter(list[ServerTool])


def _without(secrets: Sequence[str], value: Any) -> Any:
    """A server may show its settings as a parameter's default."""
    if isinstance(value, dict):
        return {key: _without(secrets, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without(secrets, each) for each in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, "[redacted]")
    return value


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
