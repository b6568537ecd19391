"""Zip archives, which most of today's documents are."""

import zipfile
from io import BytesIO


def unpacked(data: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(target := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return target.getvalue()
