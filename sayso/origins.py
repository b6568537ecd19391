"""Checks the sites' origins as they were written. A browser is confined to an origin, never to a path in it."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.config import Config, Site
from sandbox.wire import origin_of

_RULE_LISTS = ("deny", "ask", "reads", "drop", "autosaves", "sockets")
_RIGHTS = {
    "users",
    "approvals_required",
    "approvers",
    "escalate_to",
    "self_approval",
    "deny",
    "ask",
    "ask_words",
    "reads",
    "sockets",
}


class Caution(NamedTuple):
    """A setting that loads, but may not do what the admin thinks."""

    key: str
    detail: str
    remedy: str


class _Written(NamedTuple):
    key: str
    origin: str
    path: str
    """All that follows the origin, with any query or fragment. It has no effect."""

    def __str__(self) -> str:
        # A query may hold a token.
        return self.origin + re.sub(r"([?#]).*", r"\1…", self.path)

    @property
    def opens(self) -> bool:
        """Whether the site opens this origin. False for one that only a rule names."""
        return self.key.endswith("origins")


def refuse_split_origins(config: Config) -> None:
    """Raises ValueError if only paths keep two sites apart. They may share an identity provider."""
    servers: dict[str, dict[str, list[_Written]]] = {}
    for name, site in config.sites.items():
        for each in _written(site):
            if each.opens:
                servers.setdefault(_server(each.origin), {}).setdefault(name, []).append(each)
    for origin, sites in servers.items():
        for (first, ours), (second, theirs) in itertools.combinations(sites.items(), 2):
            same_paths = {each.path for each in ours} == {each.path for each in theirs}
            if not same_paths and any(each.key == "origins" for each in (*ours, *theirs)):
                raise ValueError(
                    f"{_cite(first, ours)} and {_cite(second, theirs)} differ only by a path. A site is a whole "
                    "origin, so the users and approvers of each would reach the other. Give each a host or port "
                    f'of its own, or write "{origin}" in both if they may'
                )


def cautions(config: Config) -> Iterator[Caution]:
    """Yields the config's doubtful settings, for the log at start-up and for `sayso doctor`."""
    for name, site in config.sites.items():
        for each in _written(site):
            if each.path:
                effect = "the browser may open" if each.opens else "the rule applies on"
                instead = "close other paths with `deny`" if each.opens else "give the rule a `path`"
                detail = f"the path of {each} is ignored, so {effect} all of {each.origin}"
                yield Caution(f"sites.{name}.{each.key}", detail, f'Write "{each.origin}", and {instead}.')
    for first, second in itertools.combinations(config.sites, 2):
        origin = _same_app(config.sites[first], config.sites[second])
        if origin and _rights(config, first) != _rights(config, second):
            yield Caution(
                f"sites.{first} and sites.{second}",
                f"both open {origin}, so the users, approvers and rules of one do not bind the other",
                "Give each a host of its own, or a scripted login with its own account.",
            )


def _written(site: Site) -> Iterator[_Written]:
    table, login = site.table, site.table.get("login", {})
    lists = {key: table.get(key, []) for key in _RULE_LISTS} | {"login.writes": login.get("writes", [])}
    urls = {"origins": table["origins"], "login.origins": login.get("origins", [])}
    urls |= {key: [rule["origin"] for rule in rules if "origin" in rule] for key, rules in lists.items()}
    for key, listed in urls.items():
        for url in listed:
            rest = urlsplit(url.strip())._replace(scheme="", netloc="").geturl()
            yield _Written(key, origin_of(url), rest.rstrip("/"))


def _server(origin: str) -> str:
    """The origin without its host's final dot. With one it is another origin to a browser, but the same server."""
    return re.sub(r"\.(?=(:\d+)?$)", "", origin)


def _cite(site: str, written: list[_Written]) -> str:
    return f"sites.{site}.{written[0].key} ({', '.join(map(str, written))})"


def _same_app(one: Site, other: Site) -> str | None:
    """An origin that one starts on and the other opens too, unless each has an account of its own."""
    steps = [site.login.steps if site.login else [] for site in (one, other)]
    if all(steps) and steps[0] != steps[1]:
        return None
    for start, origins in ((one.origins[0], other.origins), (other.origins[0], one.origins)):
        if _server(start) in map(_server, origins):
            return start
    return None


def _rights(config: Config, name: str) -> object:
    profiles = [key for key, profile in config.profiles.items() if name in profile.sites]
    return profiles, config.sites[name].model_dump(include=_RIGHTS)
