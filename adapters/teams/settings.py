"""The TEAMS_ variables, and the addresses that they let the adapter call."""

import ipaddress
import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

import structlog
from pydantic import BeforeValidator, Field, FilePath, SecretStr, StringConstraints, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from yarl import URL

log = structlog.get_logger()

TextFormat = Literal["markdown", "extendedmarkdown"]


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def is_private(url: URL) -> bool:
    """Whether nobody on the way can read a request to it."""
    return url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))


def _hosts(text: str) -> list[str]:
    hosts = [host.strip().lower() for host in text.split(",")]
    if not all(re.fullmatch(r"([\w.*-]+|\[[0-9a-f:]+\])(:\d{1,5})?", host) for host in hosts):
        raise ValueError("write host or host:port, with commas between them and no scheme or path")
    return hosts


def _rates(text: str) -> list[list[str]]:
    rates = [rate.strip() for rate in text.split(",")]
    if not all(re.fullmatch(r"[1-9]\d*/[1-9]\d*", rate) for rate in rates):
        raise ValueError("write calls/seconds, with commas between them, such as 7/1,60/30")
    return [rate.split("/") for rate in rates]


Id = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
Hosts = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_hosts)]
Rates = Annotated[tuple[tuple[int, int], ...], NoDecode, BeforeValidator(_rates)]


class TeamsSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TEAMS_", env_ignore_empty=True, hide_input_in_errors=True, validate_default=False
    )

    app_id: Id = ""
    app_password: SecretStr = SecretStr("")
    certificate_file: FilePath | None = None
    certificate_password: SecretStr = SecretStr("")
    managed_identity: bool = False
    tenant_id: Id = ""

    openid_url: str = "https://login.botframework.com/v1/.well-known/openidconfiguration"
    token_url: str = ""
    issuer: str = "https://api.botframework.com"
    graph_url: str = "https://graph.microsoft.com"
    service_hosts: Hosts = ("smba.trafficmanager.net",)
    service_url: str = ""
    """Where to write before Teams has told us its regional address."""
    file_hosts: Hosts = ("*.sharepoint.com", "*.sharepoint.us")

    text_format: TextFormat = "markdown"
    stream_seconds: float = Field(default=110, gt=0)
    """Under the older rules a stream dies at 120 s, and nothing tells which rules a tenant has."""
    timeout_seconds: float = Field(default=15, gt=0)
    channel_budget: Rates = ((7, 1), (8, 2), (60, 30), (1800, 3600))
    tenant_budget: Rates = ((50, 1),)

    require_roster: bool = False
    """Take no message while Teams does not say whether its sender is a guest, or its place is shared."""

    allow_anonymous: bool = False
    """For Microsoft's test client, which signs nothing."""
    bound_to: str = Field(default="", validation_alias="SAYSO_HOST")

    @property
    def enabled(self) -> bool:
        return bool(self.app_id) or self.allow_anonymous

    @model_validator(mode="after")
    def _check_identity(self) -> Self:
        if self.allow_anonymous:
            if self.app_id or not is_loopback(self.bound_to):
                raise ValueError("TEAMS_ALLOW_ANONYMOUS needs SAYSO_HOST=127.0.0.1 and no TEAMS_APP_ID")
        elif not self.app_id:
            if self.app_password or self.tenant_id:
                log.warning("Teams is off, because TEAMS_APP_ID is not set")
        elif sum(map(bool, (self.app_password, self.certificate_file, self.managed_identity))) != 1:
            raise ValueError(
                "Set one of TEAMS_APP_PASSWORD (the value of the app's client secret), TEAMS_CERTIFICATE_FILE "
                "and TEAMS_MANAGED_IDENTITY"
            )
        elif not self.tenant_id or "." in self.tenant_id:
            raise ValueError("TEAMS_TENANT_ID must be the app's Directory (tenant) ID, not a domain name")
        return self

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        self.token_url = (
            self.token_url or f"https://login.microsoftonline.com/{self.tenant_id}/oauth2/v2.0/token"
        )
        self.graph_url = self.graph_url.rstrip("/")
        for name in "openid_url", "token_url", "graph_url":
            if not is_private(URL(getattr(self, name))):
                raise ValueError(f"TEAMS_{name.upper()} must start with https://")
        first = URL(f"https://{self.service_hosts[0]}/teams")
        self.service_url = self.service_url or str(
            first.with_scheme("http") if is_loopback(first.host) else first
        )
        if not self.is_service(self.service_url):
            raise ValueError("TEAMS_SERVICE_URL must start with https:// and be on TEAMS_SERVICE_HOSTS")
        return self

    def is_service(self, address: str) -> bool:
        """Whether the bot's token may go there."""
        url = _private_url(address)
        return url is not None and (
            url.authority in self.service_hosts or url.host_port_subcomponent in self.service_hosts
        )

    def holds_files(self, address: str) -> bool:
        """Whether a file may be fetched from there, or put there, without the token."""
        url = _private_url(address)
        patterns = (URL(f"//{host}").host or "" for host in (*self.file_hosts, *self.service_hosts))
        return url is not None and any(fnmatchcase(url.host or "", pattern) for pattern in patterns)


def _private_url(address: str) -> URL | None:
    try:
        url = URL(address)
        return url if is_private(url) and url.user is None and url.password is None else None
    except ValueError:
        return None
