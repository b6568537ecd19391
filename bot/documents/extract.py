"""Chooses the reader for a file by what is in it, since names lie: many an `.xls` is a web page."""

import re
import zipfile
from collections.abc import Callable
from importlib import import_module
from io import BytesIO
from pathlib import PurePath

import olefile

from bot.documents.limits import MAX_PARTS, MAX_UNPACKED_BYTES, MB
from bot.documents.output import Output
from bot.documents.result import Extract, Unreadable

_DRM = (b"\x9b DRMONE", b"SCDSA", b"<DOCUMENT SAFER", b"<## NASCA DRM", b".pfile")
"""How Fasoo, SoftCamp, MarkAny, NASCA and Microsoft Purview start the files that they wrap."""
_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*|BM....\x00{4}|....ftypavi[fs]", re.DOTALL
)
_READER_BY_PART = {
    "word/document.xml": "word",
    "word/document2.xml": "word",
    "xl/workbook.xml": "sheets",
    "xl/workbook.bin": "sheets",
    "ppt/presentation.xml": "slides",
    "Contents/section0.xml": "hwpx",
}
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".xlsm", ".pptx", ".hwpx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}


def extract(name: str, data: bytes, max_characters: int) -> Extract:
    """Raises only `Unreadable`."""
    try:
        return _extract(PurePath(name).suffix.lower(), data, Output(max_characters))
    except Unreadable:
        raise
    except (MemoryError, RecursionError) as error:
        raise Unreadable("too_complex") from error
    except ImportError as error:
        raise Unreadable("reader_failed") from error
    except Exception as error:
        # Each parser has its own many ways to fail on a broken file.
        raise Unreadable("damaged") from error


def _extract(suffix: str, data: bytes, out: Output) -> Extract:
    reader = _reader(suffix, data)
    # Imported on demand: a worker that only ever sees sheets does not pay for PDF.
    read: Callable[[str, bytes, Output], Extract | None]
    read = import_module(f"bot.documents.formats.{reader}").read
    result = read(suffix, data, out) or out.finish()
    if not result.text and not result.media_type:
        raise Unreadable("empty")
    return result


def _reader(suffix: str, data: bytes) -> str:
    if not data:
        raise Unreadable("empty")
    if data.startswith(_DRM):
        raise Unreadable("drm")
    if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(b"PK\x03\x04"):
        return _zip_reader(data)
    if data.startswith(olefile.MAGIC):
        return _ole_reader(data)
    if _IMAGE.match(data):
        return "images"
    if data[4:8] == b"ftyp":
        raise Unreadable("unsupported")
    if suffix in _NEVER_TEXT:
        raise Unreadable("damaged")
    return "text"


def _zip_reader(data: bytes) -> str:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        parts = archive.infolist()
        if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise Unreadable("unpacks_too_big", MAX_UNPACKED_BYTES // MB)
        if any(part.flag_bits & 1 for part in parts):
            raise Unreadable("encrypted")
        names = set(archive.namelist())
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise Unreadable("encrypted")
        if "mimetype" in names and b"opendocument.spreadsheet" in archive.read("mimetype"):
            return "sheets"
    for part, reader in _READER_BY_PART.items():
        if part in names:
            return reader
    raise Unreadable("unsupported")


def _ole_reader(data: bytes) -> str:
    """The container of Office before 2007, and of every Office file that has a password or rights."""
    with olefile.OleFileIO(BytesIO(data)) as container:
        names = {name for path in container.listdir(storages=True) for name in path}
    if any("DRM" in name.upper() for name in names):
        raise Unreadable("drm")
    if "EncryptedPackage" in names:
        raise Unreadable("encrypted")
    if names & {"Workbook", "Book"}:
        return "sheets"
    if names & {"WordDocument", "PowerPoint Document", "FileHeader"}:
        raise Unreadable("old_format")
    raise Unreadable("unsupported")
