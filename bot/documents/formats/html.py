"""Web pages, and HWPX (KS X 6101), which differs from one mostly in the names of its tags."""

import re
from typing import Any

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from bot.documents.formats import office
from bot.documents.formats.archives import packed, unpacked
from bot.documents.output import TextBuffer

_BOOK = {
    "mimetype": b"application/epub+zip",
    "META-INF/container.xml": b'<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
    "a.opf": b'<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
    b'<spine><itemref idref="a"/></spine></package>',
}
"""The library reads HTML only as the chapter of an e-book."""
_KNOWN = "html|body|[abps]|h[1-6]|[ou]l|li|br|pre|img|str.*|del|caption|t(able|[dhr]|head|body|foot)"
_BLOCKS = "d(iv|[dlt])|section|article|.*(head|foot|cent)er|main|nav|aside|fig.*|summary|.*quote|hr"
_ATTRIBUTES = ("href", "alt", "rowspan", "colspan", "start", "type")
_HWPX_TAGS = {"p": "div", "tbl": "table", "tr": "tr", "tc": "td", "lineBreak": "br"}


def write_html(html: str, out: TextBuffer) -> None:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # Lexbor mends a page as a browser does. Unmended, a table with a form around its rows would be lost.
    mended = re.sub("[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", LexborHTMLParser(html).html or "")
    page = etree.fromstring(mended.encode(errors="replace"), parser)
    etree.strip_elements(page, "head", "script", "style", "template", "noscript", "svg", with_tail=False)
    # Such as a cell's key for sorting. A hidden block is more often a tab or an answer that folds out.
    for unseen in page.xpath("//span[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"):
        unseen.clear(keep_tail=True)
    for element in page.iter("*"):
        # Without these, 10³ would be 103, and a ticked box the same as an empty one.
        if element.tag == "sup":
            element.text = f"^{element.text or ''}"
        elif element.get("type") in ("checkbox", "radio"):
            element.tail = ("☐ " if element.get("checked") is None else "☒ ") + (element.tail or "")
        elif element.tag == "option":
            element.text = f"{'☐' if element.get('selected') is None else '☒'} {element.text or ''} "
        elif element.tag == "input" and element.get("type", "text") in ("text", "number", "date"):
            element.text = f" {element.get('value', '')} "
        # XML takes no names such as o:p and @click.
        kept = {key: value for key in _ATTRIBUTES if (value := element.get(key))}
        element.attrib.clear()
        element.attrib.update(kept)
        if not re.fullmatch(_KNOWN, element.tag):
            element.tag = "div" if re.fullmatch(_BLOCKS, element.tag) else "span"
    etree.strip_tags(page, "span")
    for cell in list(page.iter("th")):
        cell.insert(0, bold := etree.Element("b"))
        bold.text, cell.text = cell.text, None
    _write(page, out)


def read(_suffix: str, data: bytes, out: TextBuffer) -> None:
    parts, parser = unpacked(data), etree.XMLParser(resolve_entities=False)
    names = [name for name in parts if re.fullmatch(r"Contents/section\d+\.xml", name)]
    body = etree.SubElement(etree.Element("html"), "body")
    body.extend(etree.fromstring(parts[name], parser) for name in sorted(names, key=lambda n: (len(n), n)))
    for element in body.iterdescendants("*"):
        if (name := etree.QName(element).localname) == "cellSpan":
            element.getparent().attrib.update({key.lower(): value for key, value in element.items()})
        element.text = " " if name in ("tab", "nbSpace", "fwSpace") else element.text
        element.tag = _HWPX_TAGS.get(name, "hwpx")
    etree.strip_tags(body, "hwpx")
    _write(body.getparent(), out)


def _write(page: Any, out: TextBuffer) -> None:
    # The library starts a new line only for a div that holds a block.
    for block in list(page.iter("div")):
        etree.SubElement(block, "p")
    office.read(".epub", packed(_BOOK | {"a.xhtml": etree.tostring(page, encoding="utf-8")}), out)
