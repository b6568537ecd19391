"""Finds the files of a knowledge base on disk. Everything here blocks, so it runs on a thread."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from bot.documents.limits import MAX_BYTES, MB
from bot.documents.result import Unreadable
from bot.words import ENGLISH

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "lost+found"}


@dataclass
class Listing:
    """What was found in a folder. Paths are relative to it, with forward slashes."""

    files: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)
    """Files and folders that could not be looked at, which is not the same as gone."""
    links: dict[str, str] = field(default_factory=dict)
    """Where those of `files` lead that are links."""


def list_folder(folder: Path) -> Listing:
    """Lists a folder's files. Raises OSError if the folder itself cannot be read."""
    root = folder.resolve()
    listing = Listing()
    waiting = list(root.iterdir())
    while waiting:
        path = waiting.pop()
        name = path.relative_to(root).as_posix()
        try:
            if reason := _reason_to_skip(path, root):
                listing.skipped[name.encode(errors="replace").decode()] = reason
            elif path.is_dir():
                waiting += path.iterdir()
            else:
                if path.is_symlink():
                    listing.links[name] = path.resolve().relative_to(root).as_posix()
                listing.files.append(name)
        except OSError as error:
            listing.unknown[name] = unreadable(error)
    listing.files.sort()
    return listing


def _reason_to_skip(path: Path, root: Path) -> str | None:
    if path.name.startswith((".", "~$")) or path.name.lower() in _LITTER:
        return ENGLISH("sync.hidden")
    if path.name.encode(errors="replace").decode() != path.name:
        return ENGLISH("sync.bad_name")
    if path.is_symlink():
        if not Path(os.path.realpath(path)).is_relative_to(root):
            return ENGLISH("sync.link_out")
        if not path.is_file():
            return ENGLISH("sync.link_to_no_file")
    if not (path.is_dir() or path.is_file()):
        return ENGLISH("sync.not_a_file")
    return None


def unreadable(error: OSError) -> str:
    return ENGLISH("sync.unopened", reason=error.strerror)


def load(path: Path, settings: str) -> tuple[bytes, str]:
    """The file, and a digest of it and of the settings that shape its upload."""
    if path.stat().st_size > MAX_BYTES:
        raise Unreadable("too_big", MAX_BYTES // MB)
    data = path.read_bytes()
    digest = hashlib.sha256(settings.encode())
    digest.update(data)
    return data, digest.hexdigest()
