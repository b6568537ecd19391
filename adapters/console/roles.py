"""Who is looking, and the role that each route needs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from aiohttp import web

from adapters.console.entries import ADMIN
from bot.config.console import ConsoleAccess, is_named
from bot.values import Person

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


OPERATOR = Viewer(ADMIN, "admin", reads_direct_messages=True)
"""Whoever has the token."""

VIEWER = web.RequestKey("viewer", Viewer)
"""Set once the request is signed in."""


def viewer_for(access: ConsoleAccess, email: str, name: str, groups: Collection[str]) -> Viewer | None:
    """Who a signed-in person is by this config. None if it gives them no role."""
    holders: dict[Role, list[str]] = {
        "admin": access.admins,
        "auditor": access.auditors,
        "member": access.members,
    }
    role = next((role for role, who in holders.items() if is_named(who, email, groups)), None)
    person = Person(id=f"console:{email}", name=name or email)
    return role and Viewer(person, role, is_named(access.read_direct_messages, email, groups))
