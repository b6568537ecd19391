"""Signed-in browser states. Each is as good as a password, so those on disk are encrypted."""

import base64
import contextlib
import hashlib
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel, ConfigDict, Field

from sandbox.journal import Failure
from sandbox.settings import logins_key


class HttpLogin(BaseModel):
    """For Basic authentication at one origin."""

    origin: str
    user: str
    password: str = Field(repr=False)


class SavedLogin(BaseModel):
    """A Playwright storage state."""

    model_config = ConfigDict(hide_input_in_errors=True)

    cookies: list[dict[str, Any]]
    origins: list[dict[str, Any]] = []
    basic: HttpLogin | None = Field(None, exclude_if=lambda given: given is None)

    def only_for(self, origins: list[str]) -> "SavedLogin":
        """A copy for these origins only, without whatever else the browser was signed in to."""
        hosts = tuple(f".{urlsplit(origin).hostname}" for origin in origins)

        def is_sent(cookie: dict[str, Any]) -> bool:
            return any(host.endswith("." + str(cookie.get("domain")).lstrip(".")) for host in hosts)

        return SavedLogin(
            cookies=list(filter(is_sent, self.cookies)),
            origins=[stored for stored in self.origins if stored.get("origin") in origins],
            basic=self.basic if self.basic and self.basic.origin in origins else None,
        )


def _path(home: Path, site: str) -> Path:
    return home / "logins" / f"{quote(site, safe='')}.json"


def _cipher(home: Path) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(logins_key(home).encode()).digest()))


def save_login(home: Path, site: str, state: bytes) -> Path:
    text = SavedLogin.model_validate_json(state).model_dump_json()
    path = _path(home, site)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    sealed = _cipher(home).encrypt(text.encode())
    # A temporary file has mode 0600 from its first byte, and no browser starts on half a file.
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(b'"%s"' % sealed)
    return Path(draft.name).replace(path)


def load_login(home: Path, site: str) -> SavedLogin | None:
    """A site's shared login. One that release 0.1 left in the clear is encrypted on the way."""
    path = _path(home, site)
    if not path.exists():
        return None
    if not (stored := path.read_bytes()).startswith(b'"'):
        with contextlib.suppress(OSError):
            save_login(home, site, stored)
        return SavedLogin.model_validate_json(stored)
    try:
        return SavedLogin.model_validate_json(_cipher(home).decrypt(stored.strip(b'"\n')))
    except InvalidToken:
        how = f"An admin must restore the key, or run `sayso site login {site}`."
        raise Failure("login_expired", f"The login for {site} was saved under another key. {how}") from None
