"""Who is looking, and the role that each route needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar, get_args

from aiohttp import web

from adapters.console.entries import ADMIN, CHANNEL, YOU
from bot.config.console import ConsoleAccess, is_named
from bot.values import Person, Value

Role = Literal["anyone", "member", "auditor", "admin"]
"""Each includes those before it. `anyone` need not be signed in."""

_Handler = TypeVar("_Handler")


def needs(role: Role) -> Callable[[_Handler], _Handler]:
    """States the least role for a route's handler. A route without one is refused to everybody."""

    def state(handler: _Handler) -> _Handler:
        vars(handler)["role"] = role
        return handler

    return state


def role_of(route: web.AbstractRoute) -> Role | None:
    return (
        "anyone" if isinstance(route.resource, web.StaticResource) else getattr(route.handler, "role", None)
    )


@dataclass(frozen=True)
class Viewer:
    person: Person
    role: Role
    reads_direct_messages: bool

    def has(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)

    @property
    def is_operator(self) -> bool:
        return self is OPERATOR

    @property
    def speaker(self) -> Person:
        """Who they are in the chat."""
        return YOU if self.is_operator else self.person

    @property
    def own_ids(self) -> tuple[str, ...]:
        """Whose threads are theirs. The operator's own name nobody, and the channel has no other reader."""
        return (YOU.id, ADMIN.id, CHANNEL, "") if self.is_operator else (self.person.id,)


OPERATOR = Viewer(ADMIN, "admin", reads_direct_messages=True)
"""Whoever has the token."""

VIEWER = web.RequestKey("viewer", Viewer)
"""Set once the request is signed in."""


class Identity(Value):
    """What the company's provider has said of a person."""

    email: str
    """Verified, and in lower case."""
    name: str
    groups: list[str] = []

    @property
    def id(self) -> str:
        return f"console:{self.email}"


def viewer_for(access: ConsoleAccess, identity: Identity) -> Viewer | None:
    """Who a signed-in person is by this config. None if it gives them no role."""
    is_in = partial(is_named, email=identity.email, groups=identity.groups)
    holders: dict[Role, list[str]] = {
        "admin": access.admins,
        "auditor": access.auditors,
        "member": access.members,
    }
    role = next((role for role, who in holders.items() if is_in(who)), None)
    return role and Viewer(
        Person(id=identity.id, name=identity.name), role, is_in(access.read_direct_messages)
    )
