"""Signed-in browser states on disk, one for each site. Each is as good as a password."""

import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, ConfigDict


class SavedLogin(BaseModel):
    """A Playwright storage state."""

    model_config = ConfigDict(hide_input_in_errors=True)

    cookies: list[dict[str, Any]]
    origins: list[dict[str, Any]] = []

    def only_for(self, origins: list[str]) -> "SavedLogin":
        """A copy for these origins only, without whatever else the admin's browser was signed in to."""
        hosts = tuple(f".{urlsplit(origin).hostname}" for origin in origins)

        def is_sent(cookie: dict[str, Any]) -> bool:
            return any(host.endswith("." + str(cookie.get("domain")).lstrip(".")) for host in hosts)

        return SavedLogin(
            cookies=list(filter(is_sent, self.cookies)),
            origins=[stored for stored in self.origins if stored.get("origin") in origins],
        )


def _path(home: Path, site: str) -> Path:
    return home / "logins" / f"{quote(site, safe='')}.json"


def save_login(home: Path, site: str, state: bytes) -> Path:
    text = SavedLogin.model_validate_json(state).model_dump_json()
    path = _path(home, site)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A temporary file has mode 0600 from its first byte, and no browser starts on half a file.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    return Path(draft.name).replace(path)


def load_login(home: Path, site: str) -> SavedLogin | None:
    path = _path(home, site)
    return SavedLogin.model_validate_json(path.read_bytes()) if path.exists() else None
