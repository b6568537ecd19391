"""The kinds of value that several tables take, with their checks."""

import re
from pathlib import Path
from typing import Annotated

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from bot.values import known_timezone

_CASELESS = re.compile(r"teams:[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|console:.+@.+")


def platform_id(text: str) -> str:
    if not re.fullmatch(r"(slack|teams|console):[^\s@#]\S*", text):
        raise ValueError(
            f"{text!r} is not an id; write slack:<id>, teams:<id> or console:<name>, as `whoami` shows them"
        )
    # An Entra id and an email are the same in capitals, and the adapters give them in small letters.
    return text.lower() if _CASELESS.fullmatch(text) else text


def _timezone(name: str) -> str:
    if not known_timezone(name):
        raise ValueError(f"{name!r} is not a time zone; write an IANA name such as Asia/Seoul")
    return name


def _pattern(text: str) -> str:
    try:
        re.compile(text)
        regex.compile(text)
    except (re.error, regex.error, OverflowError) as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None
    return text


def beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ".")) / path.expanduser()


Id = Annotated[str, AfterValidator(platform_id)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Dollars = Annotated[float, Field(ge=0)]
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)


class ConfigTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
