"""What a document is called: in its upload, and in a citation."""

import re
import unicodedata
from pathlib import PurePosixPath

_UPLOAD = re.compile(r"(.*)\.sayso-([0-9a-f]{8})\.txt", re.DOTALL)
_WITH_HEADINGS = {".md", ".markdown", ".docx", ".doc", ".odt", ".rtf", ".html", ".htm"}
_MAX_LENGTH = 150


def upload_name(path: str, tag: str) -> str:
    """A file's name for upload. The model sees it, so it keeps the folders, as in `2025 - Leave.pdf`."""
    flat = re.sub(r'["\\\x00-\x1f]', "_", unicodedata.normalize("NFC", path)).replace("/", " - ")
    return f"{flat[-_MAX_LENGTH:]}.sayso-{tag}.txt"


def split_upload_name(filename: str) -> tuple[str, str | None]:
    """The name for people, and the tag if the upload is one of Sayso's."""
    match = _UPLOAD.fullmatch(filename)
    return (match[1], match[2]) if match else (filename, None)


def title_of(path: str, text: str) -> str:
    """The heading that stands over the whole document, or else the file's name."""
    file = PurePosixPath(unicodedata.normalize("NFC", path))
    heading = re.match(r"(?:---\n(?:.*\n){1,40}?---\n+)?# +(\S.*)", text)
    if heading and file.suffix.lower() in _WITH_HEADINGS and "\n# " not in text[heading.end() :]:
        return heading[1].strip()[:_MAX_LENGTH]
    return file.name
