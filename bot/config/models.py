"""A model, and what its server can do."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, HttpUrl, model_validator

_Newer = Literal[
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
Feature = Literal[_Newer, "previous_response_id"]
"""The parts of the Responses API that we can do without, by their names on the wire."""
FEATURES: tuple[Feature, ...] = get_args(Feature)

Capability = Literal[
    "code_interpreter", "computer", "file_search", "input_image", "json_schema", "web_search", _Newer
]
"""What a model's table can list: all that a server may have besides streaming and function tools."""


class ModelTable(BaseModel, frozen=True, extra="forbid"):
    url: HttpUrl | None = None
    """None for the provider's."""
    key_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    model: str | None = Field(None, min_length=1)
    """Its name at the server, if that is not the table's."""
    context_tokens: int | None = Field(None, ge=2000)
    supports: Annotated[
        list[Capability], BeforeValidator(lambda given: get_args(Capability) if given == "all" else given)
    ] = []

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.url and (self.url.username or self.url.password or self.url.query):
            raise ValueError("url takes no user, password or query; name the key's variable in key_env")
        if self.key_env and not self.url:
            raise ValueError("key_env needs a url; the provider's key is OPENAI_API_KEY")
        return self
