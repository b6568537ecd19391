"""Chooses the reader for a file by what is in it, since names lie: many an `.xls` is a web page."""

import re
import sys
import time
import zipfile
from collections.abc import Sequence
from importlib import import_module
from io import BytesIO
from pathlib import PurePath

import olefile

from bot.documents.limits import MAX_PARTS, MAX_UNPACKED_BYTES, MB
from bot.documents.output import TextBuffer
from bot.documents.result import Extract, Unreadable

_DRM = (b"\x9b DRMONE", b"SCDSA", b"<DOCUMENT SAFER", b"<## NASCA DRM", b".pfile")
"""How Fasoo, SoftCamp, MarkAny, NASCA and Microsoft Purview start the files that they wrap."""
_IMAGE = rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*|BM....\x00{4}"
_IMAGE += rb"|....ftyp(avi[fs]|hei[cxms]|hev[cx]|m[is]f1)"
_READERS = {
    "sheets": r"xl/workbook\.(xml|bin)|.*opendocument\.spreadsheet.*|Workbook|Book",
    "office": r"word/document2?\.xml|ppt/presentation\.xml|application/.*(opendocument\.(text|pres)|epub).*"
    r"|WordDocument|PowerPoint Document",
    "html": r"Contents/section0\.xml",
    "mail": r"__properties_version1\.0",
}
"""By a part of the container, or the type that it gives itself."""
_NEVER_TEXT = {".pdf", ".docx", ".xlsx", ".xlsm", ".pptx", ".hwpx", ".png", ".jpg", ".jpeg", ".gif", ".webp"}


def extract(name: str, data: bytes, limit: int, seen: Sequence[str] = (), seconds: float = 600) -> Extract:
    """Extracts a file's text. Raises only `Unreadable`. OCR stops in time to read the rest within `seconds`."""
    return _extract(name, data, TextBuffer(limit, seen, time.monotonic() + seconds * 2 / 3))


def write_into(out: TextBuffer, name: str, data: bytes) -> None:
    """Adds a file that is inside another."""
    inner = _extract(name, data, TextBuffer(sys.maxsize, (), out.ocr_until))
    out.line(inner.text)
    out.omitted.update(inner.omitted)
    out.guessed_encoding = out.guessed_encoding or inner.guessed_encoding


def _extract(name: str, data: bytes, out: TextBuffer) -> Extract:
    try:
        suffix = PurePath(name).suffix.lower()
        # Imported on demand: a worker that only ever sees sheets does not pay for PDF.
        reader = import_module(f"bot.documents.formats.{_reader(suffix, data)}")
        result: Extract = reader.read(suffix, data, out) or out.finish()
    except Unreadable:
        raise
    except (MemoryError, RecursionError) as error:
        raise Unreadable("too_complex") from error
    except ImportError as error:
        raise Unreadable("reader_failed") from error
    except Exception as error:
        # Each parser has its own many ways to fail on a broken file.
        raise Unreadable("damaged") from error
    if not result.text and not result.media_type:
        raise Unreadable("no_text" if "scanned_pages" in result.omitted else "empty")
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
    if re.match(_IMAGE, data):
        return "images"
    if data[4:8] == b"ftyp":
        raise Unreadable("unsupported")
    if data.startswith(b"{\\rtf"):
        return "office"
    if suffix in _NEVER_TEXT:
        raise Unreadable("damaged")
    # Confluence's "Export to Word" is a web archive.
    is_archive = suffix in (".doc", ".xls") and b"MIME-Version:" in data[:1024]
    return "mail" if is_archive or suffix in (".eml", ".mht", ".mhtml") else "text"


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
        return _by_part({*names, archive.read("mimetype").decode()} if "mimetype" in names else names)


def _ole_reader(data: bytes) -> str:
    """Picks the reader for an OLE file: Office before 2007, or any Office file with a password or rights."""
    with olefile.OleFileIO(BytesIO(data)) as container:
        names = {name for path in container.listdir(storages=True) for name in path}
        # Not deeper down, where a workbook may be embedded in a letter.
        top = {path[0] for path in container.listdir()}
    if any("DRM" in name.upper() for name in names):
        raise Unreadable("drm")
    if top & {"EncryptedPackage", "FileHeader"}:
        raise Unreadable("encrypted" if "EncryptedPackage" in top else "old_format")
    return _by_part(top)


def _by_part(names: set[str]) -> str:
    for reader, pattern in _READERS.items():
        if any(re.fullmatch(pattern, name) for name in names):
            return reader
    raise Unreadable("unsupported")
