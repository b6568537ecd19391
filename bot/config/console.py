"""Who gets into the console, and as what."""

import re
from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field


def _who(text: str) -> str:
    if re.fullmatch(r"group:.+", text):
        return text
    if not (text.isascii() and re.fullmatch(r"(\*|[^@\s*:]+)@[^@\s*]+", text)):
        raise ValueError(f"{text!r} names nobody; write an email, *@<domain> or group:<name>")
    return text.lower()


Who = list[Annotated[str, AfterValidator(_who)]]


def is_named(who: Who, email: str, groups: Collection[str]) -> bool:
    return not {email, f"*@{email.partition('@')[2]}", *(f"group:{each}" for each in groups)}.isdisjoint(who)


class ConsoleAccess(BaseModel, frozen=True, extra="forbid"):
    members: Who = []
    auditors: Who = []
    admins: Who = []
    read_direct_messages: Who = []
    """No role includes this."""
    token: bool = True
    """Whether the console's token lets anybody in."""
    session_hours: float = Field(12, gt=0, le=24 * 30)
    groups_claim: str = "groups"
    scopes: list[str] = ["email", "profile"]
    """Besides `openid`."""
