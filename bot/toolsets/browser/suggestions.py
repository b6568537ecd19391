"""Rules that the gate's log suggests for a site. Only an admin can tell a read from a write, so none is applied."""

import glob
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from bot.config import Site
from sandbox.wire import origin_of
from storage.audit import entries
from storage.database import Database

_APPROVALS = ("approved", "approved_in_part")
_ID = re.compile(r"\d+|(?=\D*\d)(?:[\da-fA-F-]{8,}|[\w-]{20,})|[A-Z]+-\d+")
_NOISE = {"analytics", "beacon", "collect", "heartbeat", "keepalive", "ping", "rum", "telemetry", "track"}
_LAYOUT = re.compile(
    r"/lab/api/workspaces/|[/_-](layouts?|(ui|view|window)[_-]?state)(/[^a-z]*)?$", re.IGNORECASE
)
_CHANGING = ("PUT", "PATCH", "DELETE")
_ALIKE = 3
"""So many paths that differ only before their last word are taken for one."""

Target = tuple[str, str, str]
"""A method, an origin and a path."""


@dataclass
class Suggestion:
    method: str
    origin: str
    path: str
    """A glob."""
    counts: Counter[str] = field(default_factory=Counter)
    """By `held`, each decision, and `silenced` for "Deny and stop asking"."""

    @property
    def is_noise(self) -> bool:
        """Whether it suits `drop` better than `reads`."""
        named = not _NOISE.isdisjoint(re.split(r"[\W_]+", self.path.lower()))
        return named or self.is_layout or self.counts["silenced"] > 0

    @property
    def is_layout(self) -> bool:
        """Whether it saves only how the page is arranged. Approvers let that through to get on with the work."""
        return self.method != "DELETE" and bool(_LAYOUT.search(self.path))

    def is_like(self, target: Target) -> bool:
        """Whether its rule would match the target, or it does the same to another record."""
        method, origin, path = target
        alike = fnmatchcase(path, self.path) or _purpose(path) == _purpose(self.path)
        return alike and (method, origin) == (self.method, self.origin)


async def suggest(database: Database, name: str, site: Site, since: float) -> list[Suggestion]:
    """The most often held first, without what today's config settles or was ever approved as a change."""
    counts: dict[Target, Counter[str]] = defaultdict(Counter)
    waiting: dict[str, set[Target]] = {}
    approved: set[Target] = set()
    async for entry in entries(database, 0, math.inf, ("gate", "held", "denied", "expired", *_APPROVALS)):
        detail = entry.detail
        if detail.get("site") != name:
            continue
        if entry.kind == "held":
            waiting[detail["approval"]] = {
                (each["method"], origin_of(each["url"]), unquote(urlsplit(each["url"]).path))
                for each in detail["requests"]
            }
        elif entry.kind != "gate":
            for target in waiting.get(detail["approval"], ()):
                counts[target]["silenced" if detail.get("stop_asking") else entry.kind] += entry.at >= since
                if entry.kind in _APPROVALS and not Suggestion(*target).is_layout:
                    approved.add(target)
        elif detail["verdict"] == "held" and entry.at >= since:
            counts[detail["method"], detail["origin"], detail["path"]]["held"] += 1
    found = _merged({target: n for target, n in counts.items() if n["held"] and _is_open(site, *target)})
    return [
        each
        for each in found
        if (each.is_noise or each.method not in _CHANGING) and not any(map(each.is_like, approved))
    ]


def _purpose(path: str) -> tuple[int, list[str]]:
    """A path's length and its last word, without numbers: `/issue12` and `/issue13` are one form."""
    parts = _parts(path)
    return len(parts), [re.sub(r"\d+", "", part) for part in parts if part not in ("*", "", "[*]")][-1:]


def _is_open(site: Site, method: str, origin: str, path: str) -> bool:
    return origin in site.origins and not any(
        rule.method in (None, method) and rule.origin in (None, origin) and fnmatchcase(path, rule.path)
        for rule in (*site.deny, *site.ask, *site.reads, *site.drop)
        if not rule.fields
    )


def _parts(path: str) -> tuple[str, ...]:
    # A rule's path cannot spell a question mark before an equals sign.
    return tuple("*" if _ID.fullmatch(part) or "?" in part else glob.escape(part) for part in path.split("/"))


def _merged(counts: dict[Target, Counter[str]]) -> list[Suggestion]:
    """A path's last word says what it does, as in `/api/search` and `/api/delete`, so it never becomes a glob."""
    families: dict[object, dict[tuple[str, ...], Suggestion]] = defaultdict(dict)
    for (method, origin, path), seen in counts.items():
        parts = _parts(path)
        last_word = max((place for place, part in enumerate(parts) if part not in ("*", "")), default=0)
        family = families[method, origin, len(parts), parts[last_word:]]
        family.setdefault(parts, Suggestion(method, origin, "/".join(parts))).counts += seen
    found: list[Suggestion] = []
    for family in families.values():
        members = [*family.values()]
        if len(members) >= _ALIKE:
            path = "/".join(same[0] if len({*same}) == 1 else "*" for same in zip(*family, strict=True))
            total = sum((each.counts for each in members), Counter[str]())
            members = [Suggestion(members[0].method, members[0].origin, path, total)]
        found += members
    return sorted(found, key=lambda each: (-each.counts["held"], each.path, each.method))
