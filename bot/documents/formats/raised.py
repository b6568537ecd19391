"""Puts ^ before raised digits in a file's markup. The libraries drop the style, and would read 10³ as 103."""

import re

_OFFICE = rb'("superscript"|baseline="\d{5}")((?!</(\w:)?(r|p|pPr)>).){0,999}?<(\w:)?t( [^>]*)?>(?=-?\d)'
_RTF = rb"(?<!\\)\\super\b(?>(?:\s|\\(?!nosupersub|plain|sub)[a-z]+(?:-?\d+)?){1,99})(?=-?\d)"
_STYLE = (
    rb'style:name="([^"]{1,99})"[^<]{0,999}<style:text-properties [^<]{0,999}text-position="(?:sup|[1-9])'
)
_SPAN = rb'<text:span text:style-name="([^"]{1,99})">(?=-?\d)'


def in_rtf(data: bytes) -> bytes:
    return re.sub(_RTF, rb"\g<0>^", data)


def in_parts(parts: dict[str, bytes]) -> dict[str, bytes]:
    """Marks the parts of an Office or OpenDocument archive."""
    marked = dict(parts)
    for name, xml in parts.items():
        if name.endswith(".xml") and (b"superscript" in xml or b"baseline=" in xml):
            marked[name] = re.sub(_OFFICE, rb"\g<0>^", xml)
    if content := parts.get("content.xml"):
        styles = set(re.findall(_STYLE, content + parts.get("styles.xml", b"")))
        marked["content.xml"] = re.sub(_SPAN, lambda span: span[0] + b"^" * (span[1] in styles), content)
    return marked
