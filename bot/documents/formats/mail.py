"""Mail with its attachments: EML, Outlook's MSG, and web archives, which are MIME too."""

import email
import re
from collections.abc import Iterator
from email.policy import default
from typing import Any

import olefile
import oxmsg

from bot.documents.extract import write_into
from bot.documents.formats.html import write_html
from bot.documents.formats.text import decode
from bot.documents.output import TextBuffer
from bot.documents.result import Unreadable

_HEADERS = ("Subject", "From", "To", "Cc", "Date")


def read(_suffix: str, data: bytes, out: TextBuffer) -> None:
    if data.startswith(olefile.MAGIC):
        _outlook(oxmsg.Message.load(data), out)
    else:
        # The library does not know "base64 " with a space after it.
        data = re.sub(rb"(?im)^(content-transfer-encoding: *[\w-]+)[ \t]+", rb"\1", data)
        _mime(email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=default), out)


def _outlook(message: oxmsg.Message, out: TextBuffer) -> None:
    to = ", ".join(each.email_address for each in message.recipients if each.email_address)
    sender = default.header_fetch_parse("From", message.sender or "")
    _write_headers([message.subject, sender, to, None, message.sent_date], out)
    if html := message.html_body:
        write_html(html, out)
    else:
        out.line((message.body or "").strip())
    for attachment in message.attachments:
        _attach(attachment.file_name or "", attachment.file_bytes or b"", out)


def _mime(message: Any, out: TextBuffer) -> None:
    _write_headers([message[name] for name in _HEADERS], out)
    for part in _parts(message):
        name, data = part.get_filename() or "", part.get_payload(decode=True)
        if not isinstance(data, bytes):
            out.line("## Attached message")
            for inner in part.get_payload():
                _mime(inner, out)
        elif part.get_content_maintype() == "image" and not part.is_attachment() and _is_in_body(part):
            out.line(f"[Picture {name}]" if name else "")
        elif name or part.get_content_maintype() != "text":
            _attach(name, data, out)
        elif part.get_content_subtype() == "html":
            write_html(_text(data, part.get_content_charset(), out), out)
        elif part.get_content_subtype() != "css":
            out.line(_text(data, part.get_content_charset(), out).strip())


def _is_in_body(part: Any) -> bool:
    """Whether the body can refer to it. Apple Mail calls every attached photo "inline"."""
    return "Content-ID" in part or "Content-Location" in part


def _parts(part: Any) -> Iterator[Any]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":
        # The richest comes last. The plain one loses tables, and may only say to look at the other.
        inner = [each for each in inner if each.get_body(("html", "plain"))][-1:]
    for each in inner:
        if not each.get_content_subtype().endswith("-signature"):
            yield from _parts(each)


def _text(data: bytes, charset: str | None, out: TextBuffer) -> str:
    try:
        return data.decode(charset or "ascii")
    except (UnicodeError, LookupError):
        return decode(data, out)


def _write_headers(values: list[object], out: TextBuffer) -> None:
    for name, value in zip(_HEADERS, values, strict=True):
        out.line(f"{name}: {value}" if value else "")


def _attach(name: str, data: bytes, out: TextBuffer) -> None:
    out.line(f"## Attachment {name}".strip())
    try:
        write_into(out, name, data)
    except Unreadable as unreadable:
        out.line(f"(Not read: {unreadable.cause.replace('_', ' ')}.)")
        out.omitted["attachments"] += 1
