"""A model, and what its server can do."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator

Feature = Literal[
    "additional_tools",
    "allowed_tools",
    "compaction_trigger",
    "configuration_update",
    "context_management",
    "input_file",
    "prompt_cache_breakpoint",
    "prompt_cache_key",
    "prompt_cache_options",
    "safety_identifier",
]
"""The newer parts of the Responses API, by their names on the wire. A server may lack any of them."""

Capability = Literal["computer", "file_search", "web_search", Feature]
"""All that a server may have besides streaming and function tools."""


class ModelServer(BaseModel, frozen=True, extra="forbid"):
    supports: Annotated[
        list[Capability], BeforeValidator(lambda given: get_args(Capability) if given == "all" else given)
    ] = []
