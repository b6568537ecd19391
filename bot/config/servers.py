"""MCP servers, and how people sign in to a server."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from bot.config.fields import ConfigTable, Variable, beside_config
from bot.config.policy import ApprovalPolicy
from sandbox.wire import origin_of


def _server_url(url: str) -> str:
    origin_of(url)
    if "@" in urlsplit(url).netloc:
        raise ValueError("the config holds no secrets: take the user out of the address, and use token_env")
    return url


class OAuthClient(ConfigTable):
    """What an authorization server needs beyond discovery. An empty parameter is left out of the request."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret_env: Variable | None = None
    resource: str | None = None
    scopes: list[str] | None = None
    assume_pkce_support: bool = False
    authorization_params: dict[str, str] = {}
    token_params: dict[str, str] = {}

    @model_validator(mode="after")
    def _client_is_whole(self) -> Self:
        if (self.client_secret_env and not self.client_id) or (self.client_id and not self.issuer):
            raise ValueError("a registered client needs both client_id and issuer")
        return self


class McpServer(ApprovalPolicy):
    url: Annotated[str, AfterValidator(_server_url)] | None = None
    command: list[str] = []
    env: list[Variable] | dict[Variable, str] = []
    """For `command`: the variables of ours that it gets, or a table of values that are no secret."""
    folder: Annotated[Path, AfterValidator(beside_config)] = Field(Path(), validate_default=True)
    description: str = ""
    account: Literal["shared", "person"] = "shared"
    token_env: Variable | None = None
    oauth: OAuthClient = OAuthClient()
    in_channels: bool = False
    public: bool = False
    reads: list[str] = []
    deny: list[str] = []
    trust_hints: bool = False
    timeout_seconds: float = Field(60, gt=0, le=3600)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if (self.url is None) == (not self.command):
            raise ValueError('give either url = "https://…" or command = ["program", …]')
        if self.command and (self.token_env or self.account == "person"):
            raise ValueError('token_env and account = "person" need a url; give a command its secrets by env')
        if self.url and self.env:
            raise ValueError("env is only for a command; give a url its token by token_env")
        if self.token_env and self.account == "person":
            raise ValueError('give either token_env or account = "person"')
        if self.account != "person" and self.oauth != OAuthClient():
            raise ValueError('oauth needs account = "person"')
        return self

    def rule_for(self, tool: str, *, read_only_hint: bool) -> Literal["read", "ask", "deny"]:
        if any(fnmatchcase(tool, pattern) for pattern in self.deny):
            return "deny"
        listed = any(fnmatchcase(tool, pattern) for pattern in self.reads)
        return "read" if listed or (self.trust_hints and read_only_hint) else "ask"


class PersonalServer(ConfigTable):
    """An MCP server or a SharePoint base, at which each person has an account of their own."""

    url: str
    oauth: OAuthClient
    grant: str
    """The right to use it."""
    graph_url: str = ""
    """Set for SharePoint."""
