"""Variables and the config file, each read with one clear message for whatever is wrong."""

import difflib
import hashlib
import json
import os
import re
import ssl
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from dotenv import dotenv_values
from pydantic import AfterValidator, BaseModel, Field, FilePath, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.config import Config
from bot.toolsets.knowledge.places import check_config
from sandbox.wire import origin_of
from sayso.origins import refuse_split_origins
from storage.database import parse_url

DEFAULT_CONFIG = Path("sayso.toml")


class SetupError(Exception):
    """Something that the admin must mend. The text says what, and how."""


def _database_url(url: str) -> str:
    parse_url(url)
    return url


def _http_url(url: str) -> str:
    origin_of(url)
    return url


def _issuer(url: str) -> str:
    if not re.fullmatch(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d+)?(/[^?#\s]*)?", url):
        raise ValueError("write the provider's issuer, which starts with https://")
    return url


def _http_urls(urls: str) -> str:
    return ",".join(dict.fromkeys(_http_url(url.strip()) for url in urls.split(",")))


Port = Annotated[int, Field(ge=1, le=65535)]
Token = Annotated[str, Field(min_length=16, pattern=r"^[!-~]+$")]
HttpUrl = Annotated[str, AfterValidator(_http_url)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SAYSO_", env_ignore_empty=True)

    openai_api_key: str | None = Field(None, validation_alias="OPENAI_API_KEY", pattern=r"^[!-~]+$")
    openai_base_url: HttpUrl = Field("https://api.openai.com/v1", validation_alias="OPENAI_BASE_URL")
    openai_auth: Literal["key", "entra"] = "key"
    home: Path = Path(".sayso")
    database_url: Annotated[str, AfterValidator(_database_url)] | None = None
    host: str = "0.0.0.0"
    port: Port = 3978
    console_host: str = "127.0.0.1"
    console_port: Port = 3979
    console_token: Token | None = None
    metrics_token: Token | None = None
    public_url: HttpUrl | None = None
    encryption_key: Annotated[str, Field(min_length=32)] | None = None
    console_hosts: str = ""
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    sandbox_url: Annotated[str, AfterValidator(_http_urls)] | None = None
    sandbox_token: str | None = None
    ca_file: FilePath | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    grace_seconds: float = Field(8, ge=0)
    """How long running turns may take to end after SIGTERM. The rest go on in the next process."""
    replica_seconds: float = Field(15, ge=1)
    """A replica that is silent for this long is taken for dead."""

    @model_validator(mode="after")
    def _sandbox_has_token(self) -> Self:
        if self.sandbox_url and not self.sandbox_token:
            raise ValueError("SAYSO_SANDBOX_TOKEN: set it to the token of the sandbox at SAYSO_SANDBOX_URL")
        return self

    @model_validator(mode="after")
    def _oidc_is_whole(self) -> Self:
        given = {
            "ISSUER": self.oidc_issuer,
            "CLIENT_ID": self.oidc_client_id,
            "CLIENT_SECRET": self.oidc_client_secret,
        }
        if any(given.values()) and (missing := [f"SAYSO_OIDC_{name}" for name in given if not given[name]]):
            raise ValueError(
                f"{', '.join(missing)}: the company's sign-in needs all three SAYSO_OIDC_ variables"
            )
        return self

    @property
    def console_names(self) -> list[str]:
        return [host.strip() for host in self.console_hosts.split(",") if host.strip()]

    @property
    def console_url(self) -> str:
        """The console's address on this machine."""
        host = "127.0.0.1" if self.console_host in ("0.0.0.0", "::") else self.console_host
        return f"http://{host}:{self.console_port}"

    @property
    def key_file(self) -> Path:
        """Holds the encryption key, unless its variable is set."""
        return self.home / "encryption-key"

    @property
    def people_url(self) -> str:
        """Where people's browsers reach the console."""
        return f"https://{self.console_names[0]}" if self.console_names else self.console_url

    @property
    def connect_url(self) -> str | None:
        """With a code at its end, where signing in takes the place of sending that code."""
        return self.oidc_issuer and f"{self.people_url}/sign-in/company?then=/connect%3Fcode%3D"

    @cached_property
    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        try:
            if self.ca_file:
                context.load_verify_locations(self.ca_file)
        except (ssl.SSLError, OSError):
            raise SetupError(f"SAYSO_CA_FILE: {self.ca_file} holds no certificate; give a PEM file") from None
        return context


def env_file() -> dict[str, str]:
    try:
        values = dotenv_values(".env", encoding="utf-8-sig", interpolate=False)
    except UnicodeError:
        raise SetupError(".env: save it as UTF-8") from None
    return {name: value for name, value in values.items() if value}


def load_env_file(wanted: Callable[[str], bool]) -> None:
    """Loads the wanted variables from `.env`. One that is already in the environment wins."""
    for name, value in env_file().items():
        if wanted(name):
            os.environ.setdefault(name, value)


@contextmanager
def variables(prefix: str) -> Iterator[None]:
    """Turns errors in reading a settings class into a `SetupError` that names the variables."""
    try:
        yield
    except ValidationError as invalid:
        lines = []
        for error in invalid.errors():
            name = str(error["loc"][0]) if error["loc"] else ""
            name = name if name.isupper() or not name else prefix + name.upper()
            lines.append(f"{name}: {_cause(error)}" if name else _cause(error))
        raise SetupError("\n".join(lines)) from None
    except ValueError as error:
        raise SetupError(str(error)) from None


def _check_proxies() -> None:
    """Adds http:// to a proxy without a scheme, and refuses other schemes. aiohttp would go round such a proxy."""
    for name, address in [*os.environ.items()]:
        if name.lower() in ("http_proxy", "https_proxy") and address:
            if "://" not in address:
                os.environ[name] = f"http://{address}"
            elif not address.lower().startswith("http://"):
                raise SetupError(f"{name}: write it as http://host:port; HTTPS is tunnelled through that")


def load_settings() -> Settings:
    _check_proxies()
    with variables("SAYSO_"):
        return Settings()


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    tables: dict[str, Any]
    config: Config

    @property
    def digest(self) -> str:
        """Of what the file says. Its comments, layout and place do not count."""
        return hashlib.sha256(json.dumps(self.tables, default=str).encode()).hexdigest()[:12]


def load_config(path: Path | None = None) -> Config:
    return read_config(path).config


def read_config(path: Path | None = None) -> ConfigFile:
    """Reads the config from `path`, else the file that SAYSO_CONFIG names, else `sayso.toml` if there is one."""
    path = path or (Path(named) if (named := os.environ.get("SAYSO_CONFIG")) else None)
    file = path or DEFAULT_CONFIG
    try:
        text = file.read_text(encoding="utf-8-sig") if path or file.exists() else ""
        config = Config.model_validate(tomllib.loads(text), context={"folder": file.resolve().parent})
        check_config(config)
        refuse_split_origins(config)
        _check_extras(config)
    except OSError as error:
        raise SetupError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise SetupError(f"{file}: save it as UTF-8") from None
    except ValidationError as invalid:
        raise SetupError("\n".join(f"{file}: {line}" for line in _config_faults(invalid))) from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{file}: {error}") from None
    return ConfigFile(file, tomllib.loads(text), config)


def _check_extras(config: Config) -> None:
    for name, knowledge in config.knowledge.items():
        if knowledge.embeddings and find_spec("fastembed") is None:
            raise ValueError(
                f"knowledge.{name}.embeddings: install the extra, with pip install '.[embeddings]'"
            )


def _config_faults(invalid: ValidationError) -> Iterator[str]:
    errors = invalid.errors()
    # Every profile inherits a fault in the default one, which is the only place to mend it.
    inherited = [(e["loc"][2:], e["input"]) for e in errors if e["loc"][:2] == ("profiles", "default")]
    for error in errors:
        place = error["loc"]
        if (
            place[:1] == ("profiles",)
            and place[1:2] != ("default",)
            and (place[2:], error["input"]) in inherited
        ):
            continue
        cause = _cause(error)
        if error["type"] == "extra_forbidden":
            keys = _keys_beside(place)
            near = difflib.get_close_matches(str(place[-1]), keys, n=1)
            cause = f"no such key; {f'did you mean {near[0]}? ' if near else ''}accepted: {', '.join(keys)}"
        yield f"{'.'.join(map(str, place))}: {cause}" if place else cause


def _cause(error: Any) -> str:
    """Says why a setting is invalid, but never its value, which may be a secret in the wrong place."""
    if error.get("ctx", {}).get("pattern") == "^[!-~]+$":
        return "write it in ASCII, without spaces"
    return str(error["msg"]).removeprefix("Value error, ")


def _keys_beside(place: tuple[int | str, ...]) -> list[str]:
    section: type[BaseModel] = Config
    named = False
    for key in place[:-1]:
        if not named and key in section.model_fields:
            kind = section.model_fields[str(key)].annotation
            section = next(each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields"))  # type: ignore[assignment]
            # In a table of named sections, the next key is a name of the admin's own.
            named = getattr(kind, "__origin__", None) is dict
        else:
            named = False
    return [field.alias or name for name, field in section.model_fields.items()]
