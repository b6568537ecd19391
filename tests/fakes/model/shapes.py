"""The rules that a request must meet by itself, whatever came before it."""

import re
from collections.abc import Iterator
from typing import Any

from sayso.demo.model.items import Json, kind_of, name_of, parts_of
from tests.fakes.model.containers import check_container
from tests.fakes.model.wire import require, require_fields, require_known, require_one_of

_PARAMETERS = (
    *("model", "input", "instructions", "previous_response_id", "store", "stream", "stream_options"),
    *("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "max_output_tokens", "include"),
    *("reasoning", "text", "context_management", "metadata", "service_tier", "safety_identifier"),
    *("prompt_cache_key", "prompt_cache_options"),
)
_ITEMS: dict[str, dict[str, type | tuple[type, ...]]] = {
    "message": {"role": str, "content": (str, list)},
    "function_call": {"call_id": str, "name": str, "arguments": str},
    "function_call_output": {"call_id": str, "output": (str, list)},
    "computer_call": {"call_id": str},
    "computer_call_output": {"call_id": str, "output": dict},
    "file_search_call": {"id": str},
    "web_search_call": {"id": str},
    "reasoning": {"summary": list},
    "compaction": {"encrypted_content": str},
    "compaction_trigger": {},
    "configuration_update": {},
    "additional_tools": {"role": str, "tools": list},
}
_TOOLS = {
    "function": ("name", "description", "parameters", "strict"),
    "file_search": ("vector_store_ids", "filters", "max_num_results", "ranking_options"),
    "web_search": ("search_context_size", "filters", "user_location", "external_web_access"),
    "computer": (),
    "code_interpreter": ("container",),
}
_IMAGE_URL = re.compile(r"https?://|data:image/(png|jpeg|webp|gif);base64,.")
_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


def check_shape(body: Json, items: list[Json]) -> None:
    require_known(body, _PARAMETERS, "")
    require_fields(body, "", model=str, input=(str, list))
    require(items or body.get("previous_response_id"), "The input is empty.", "input")
    _check_settings(body, body["model"], "")
    _check_tools(body.get("tools", []), "tools")
    _check_choice(body.get("tool_choice", "auto"))
    identifier = body.get("safety_identifier") or ""
    require(len(identifier) <= 128, "String too long.", "safety_identifier", "string_above_max_length")
    for entry in body.get("context_management") or []:
        enough = entry.get("compact_threshold", 1000) >= 1000
        require(enough, "The least threshold is 1000.", "context_management", "integer_below_min_value")
    for index, item in enumerate(items):
        _check_item(item, body["model"], f"input[{index}]")
    misplaced = any(kind_of(item) == "compaction_trigger" for item in items[:-1])
    require(not misplaced, "A compaction_trigger must be the last input item.", "input")
    if items and kind_of(items[-1]) == "compaction_trigger":
        message = "max_output_tokens is too low for a compaction_trigger."
        require(body.get("max_output_tokens", 20_000) >= 20_000, message, "max_output_tokens")
    breakpoints = sum(feature == "prompt_cache_breakpoint" for feature, _ in features(body, items))
    require(breakpoints <= 4, "A request may hold at most 4 prompt cache breakpoints.", "input")


def features(body: Json, items: list[Json]) -> Iterator[tuple[str, str]]:
    """Everything that the request uses which a server might lack, each with its `param`."""
    yield from ((name, name) for name in body)
    if isinstance(body.get("tool_choice"), dict):
        yield body["tool_choice"]["type"], "tool_choice.type"
    for index, tool in enumerate(body.get("tools", [])):
        yield tool["type"], f"tools[{index}].type"
    for index, item in enumerate(items):
        yield kind_of(item), f"input[{index}].type"
        for place, part in enumerate(parts_of(item)):
            yield part.get("type", ""), f"input[{index}].content[{place}].type"
            if "prompt_cache_breakpoint" in part:
                yield "prompt_cache_breakpoint", f"input[{index}].content[{place}].prompt_cache_breakpoint"


def _check_settings(holder: Json, model: str, where: str) -> None:
    if effort := (holder.get("reasoning") or {}).get("effort"):
        efforts = ("low", "medium", "high", "xhigh", "max", *(["none"] if "terra" in model else []))
        message = f"Unsupported value: '{effort}' is not supported with the '{model}' model."
        require(effort in efforts, message, f"{where}reasoning.effort", "unsupported_value")
    if text_format := holder.get("text", {}).get("format"):
        param = f"{where}text.format"
        require_one_of(text_format.get("type"), ("text", "json_schema", "json_object"), f"{param}.type")
        if text_format["type"] == "json_schema":
            require_fields(text_format, param, name=str, schema=dict)
            _check_named_schema(text_format, text_format["schema"], param)


def _check_named_schema(holder: Json, schema: Json, where: str) -> None:
    require(_NAME.fullmatch(holder["name"]), f"Invalid '{where}.name'.", f"{where}.name", "invalid_value")
    if holder.get("strict"):
        closed = schema.get("additionalProperties") is False
        whole = set(schema.get("required", [])) == set(schema.get("properties", {}))
        message = "A strict schema must require every property and set 'additionalProperties' to false."
        require(closed and whole, message, where, "invalid_json_schema")


def _check_tools(tools: Any, where: str) -> None:
    require(isinstance(tools, list), f"Invalid type for '{where}'.", where, "invalid_type")
    for index, tool in enumerate(tools):
        param = f"{where}[{index}]"
        require_fields(tool, param, type=str)
        require_one_of(tool["type"], tuple(_TOOLS), f"{param}.type")
        require_known(tool, ("type", *_TOOLS[tool["type"]]), param)
        if tool["type"] == "function":
            require_fields(tool, param, name=str, parameters=dict)
            _check_named_schema(tool, tool["parameters"], param)
        elif tool["type"] == "code_interpreter":
            require_fields(tool, param, container=dict)
            check_container(tool["container"], f"{param}.container")
        elif tool["type"] == "file_search":
            require_fields(tool, param, vector_store_ids=list)
            count, ids = len(tool["vector_store_ids"]), f"{param}.vector_store_ids"
            require(count, f"Invalid '{ids}': empty array.", ids, "empty_array")
            message = "Invalid input: maximum of 2 vector stores allowed."
            require(count <= 2, message, ids, "integer_above_max_value")
            require(
                1 <= tool.get("max_num_results", 1) <= 50, "Expected 1 to 50.", f"{param}.max_num_results"
            )
            if tool.get("filters") is not None:
                _check_filter(tool["filters"], f"{param}.filters")
    require(len({name_of(tool) for tool in tools}) == len(tools), "A tool is declared twice.", where)


def _check_filter(rule: Json, where: str) -> None:
    require_fields(rule, where, type=str)
    if rule["type"] in ("and", "or"):
        require_fields(rule, where, filters=list)
        for index, inner in enumerate(rule["filters"]):
            _check_filter(inner, f"{where}.filters[{index}]")
    else:
        require_one_of(rule["type"], ("eq", "ne", "gt", "gte", "lt", "lte", "in", "nin"), f"{where}.type")
        require_fields(
            rule, where, key=str, value=list if rule["type"] in ("in", "nin") else (str, int, float)
        )


def _check_choice(choice: Any) -> None:
    if isinstance(choice, str):
        require_one_of(choice, ("auto", "none", "required"), "tool_choice")
        return
    require_fields(choice, "tool_choice", type=str)
    require_one_of(choice["type"], ("allowed_tools", *_TOOLS), "tool_choice.type")
    if choice["type"] == "allowed_tools":
        require_fields(choice, "tool_choice", mode=str, tools=list)
        require_one_of(choice["mode"], ("auto", "required"), "tool_choice.mode")
        require(
            choice["tools"], "Invalid 'tool_choice.tools': empty array.", "tool_choice.tools", "empty_array"
        )
        for index, tool in enumerate(choice["tools"]):
            require_fields(tool, f"tool_choice.tools[{index}]", type=str)


def _check_item(item: Json, model: str, where: str) -> None:
    require_fields(item, where)
    kind = kind_of(item)
    require_one_of(kind, tuple(_ITEMS), f"{where}.type")
    require_fields(item, where, **_ITEMS[kind])
    match kind:
        case "message":
            require_known(item, ("type", "id", "role", "content", "status", "phase"), where)
            require_one_of(item["role"], ("user", "assistant", "developer", "system"), f"{where}.role")
            _check_parts(item["content"], item["role"], f"{where}.content")
        case "function_call_output":
            _check_parts(item["output"], "user", f"{where}.output")
        case "computer_call":
            message = 'pending_safety_checks is not supported for the "computer" tool.'
            require("pending_safety_checks" not in item, message, "input")
            kinds = [action["type"] for action in item.get("actions", [])]
            require(
                kinds == ["screenshot"] or "screenshot" not in kinds,
                "screenshot must be the only action",
                "input",
            )
        case "computer_call_output":
            require_known(
                item, ("type", "id", "call_id", "output", "status", "acknowledged_safety_checks"), where
            )
            require_known(item["output"], ("type", "image_url", "file_id", "detail"), f"{where}.output")
            require_one_of(item["output"].get("type"), ("computer_screenshot",), f"{where}.output.type")
            _check_image(item["output"], f"{where}.output")
            message = 'An empty acknowledged_safety_checks is not supported for the "computer" tool.'
            require(item.get("acknowledged_safety_checks", True), message, "input")
        case "additional_tools":
            require_one_of(item["role"], ("developer",), f"{where}.role")
            _check_tools(item["tools"], f"{where}.tools")
        case "configuration_update":
            require_known(item, ("type", "id", "reasoning", "text", "tools"), where)
            _check_settings(item, model, f"{where}.")
            for change in ("add", "replace"):
                _check_tools(item.get("tools", {}).get(change, []), f"{where}.tools.{change}")


def _check_parts(content: str | list[Json], role: str, where: str) -> None:
    kinds = ("output_text", "refusal") if role == "assistant" else ("input_text", "input_image", "input_file")
    for index, part in enumerate([] if isinstance(content, str) else content):
        param = f"{where}[{index}]"
        require_fields(part, param, type=str)
        require_one_of(part["type"], kinds, f"{param}.type")
        if part["type"].endswith("_text"):
            require_fields(part, param, text=str)
        elif part["type"] == "input_image":
            _check_image(part, param)
        elif part["type"] == "input_file" and not part.keys() & {"file_id", "file_url"}:
            require_fields(part, param, filename=str, file_data=str)
            require(part["file_data"].startswith("data:"), "Expected a data URL.", f"{param}.file_data")
        if "prompt_cache_breakpoint" in part:
            mode = part["prompt_cache_breakpoint"].get("mode")
            require_one_of(mode, ("explicit",), f"{param}.prompt_cache_breakpoint.mode")


def _check_image(part: Json, where: str) -> None:
    valid = part.get("file_id") or _IMAGE_URL.match(part.get("image_url") or "")
    require(
        valid, "Expected a file id, or the URL of a PNG, JPEG, WebP or GIF image.", where, "invalid_value"
    )
