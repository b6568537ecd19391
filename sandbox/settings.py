"""The sandbox's environment."""

import hmac
import os
import re
import secrets
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from sandbox.wire import Isolation, origin_of


class SandboxStartError(Exception):
    """Why the sandbox cannot start, in one line for the admin."""


class SandboxSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SAYSO_", env_ignore_empty=True)

    sandbox_url: str = "http://127.0.0.1:3980"
    sandbox_token: SecretStr
    sandbox_max_browsers: int = Field(8, ge=1)
    sandbox_max_views: int = Field(4, ge=1)
    sandbox_idle_seconds: float = Field(900, gt=0)
    sandbox_hold_seconds: float = Field(300, gt=0)
    sandbox_min_isolation: Isolation = "proxy"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    home: Path = Path(".sayso")
    chromium: str | None = None
    ca_file: FilePath | None = None

    @field_validator("sandbox_url")
    @classmethod
    def _is_plain_http(cls, url: str) -> str:
        if "," in url:
            raise ValueError("a list is for the bot; give each sandbox the one address that it listens on")
        if urlsplit(url).scheme != "http":
            raise ValueError("write the address to listen on as http://host:port")
        return origin_of(url)


def kept_key(home: Path) -> str:
    """What stands in for SAYSO_ENCRYPTION_KEY. It is made when it is first needed."""
    file = home / "encryption-key"
    if not (file.exists() and file.read_text().strip()):
        file.touch(mode=0o600)
        file.write_text(secrets.token_hex(32))
    return file.read_text().strip()


def logins_key(home: Path) -> str:
    """The key of the saved logins. It does not give away the one that it comes from, which opens people's too."""
    if given := os.environ.get("SAYSO_SANDBOX_KEY"):
        return given
    source = os.environ.get("SAYSO_ENCRYPTION_KEY") or kept_key(home)
    return hmac.new(source.encode(), b"saved logins", "sha256").hexdigest()


def load_settings() -> SandboxSettings:
    if os.environ.get("SAYSO_SANDBOX_UNQUOTE"):
        # Compose passes sandbox.env on either with its quotes, or without what follows a `$`.
        for name, value in os.environ.items():
            if quoted := re.fullmatch(r"""(['"])(.*?)\1\s*(\s#.*)?""", value):
                os.environ[name] = quoted[2]
    try:
        return SandboxSettings()
    except ValidationError as error:
        first = error.errors()[0]
        why = "set it to a long random string, the same as the bot's" if first["type"] == "missing" else ""
        why = why or first["msg"].removeprefix("Value error, ")
        raise SandboxStartError(f"SAYSO_{str(first['loc'][0]).upper()}: {why}") from None
