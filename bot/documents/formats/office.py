"""Letters and slides: DOCX, DOC, RTF, ODT, EPUB, PPTX, PPT and ODP."""

import re
from collections.abc import Iterator
from itertools import pairwise
from string import ascii_lowercase

import anydoc

from bot.documents.formats import raised
from bot.documents.formats.archives import packed, unpacked
from bot.documents.limits import MAX_PAGES
from bot.documents.output import TextBuffer
from bot.documents.result import Unreadable
from bot.documents.tables import Row, Spanned, Table

_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_COUNTS = {"alpha": ["", *ascii_lowercase], "roman": ["x" * tens + one for tens in range(4) for one in _ONES]}
_SLIDE = "\ue000slide"
"""The library does not say where a slide starts, so each gets this as its first text."""
_MARKED = rf"\g<0><p:sp><p:txBody><a:p><a:r><a:t>{_SLIDE}</a:t></a:r></a:p></p:txBody></p:sp>".encode()
_POINT = rb'(?:<c:ptCount [^>]*>|idx="(\d+)"[^>]*>\s*<c:v>[^<]*</c:v>\s*</c:pt>)(?=\s*<c:pt idx="(\d+))'


def _filled(xml: bytes) -> bytes:
    """Fills a chart's gaps, into which the library would shift the next numbers."""
    return re.sub(_POINT, lambda m: m[0] + b"<c:pt><c:v/></c:pt>" * (int(m[2]) - int(m[1] or -1) - 1), xml)


def read(_suffix: str, data: bytes, out: TextBuffer) -> None:
    if (kind := anydoc.format_from_bytes(data)) == "rtf":
        data = raised.in_rtf(data)
    elif kind in ("docx", "pptx", "odt", "odp"):
        parts, out.unit = raised.in_parts(unpacked(data)), "pages" if kind == "pptx" else out.unit
        parts |= {name: _filled(xml) for name, xml in parts.items() if name.endswith(".xml")}
        slides = [name for name in parts if re.fullmatch(r"ppt/slides/[^/]+\.xml", name)]
        if len(slides) > MAX_PAGES:
            raise Unreadable("too_many_pages", MAX_PAGES)
        data = packed(parts | {name: re.sub(b"<p:spTree>", _MARKED, parts[name]) for name in slides})
    try:
        document = anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise Unreadable("encrypted") from error
    except anydoc.ResourceLimitError as error:
        raise Unreadable("too_complex") from error
    blocks = document.blocks
    starts = [n for n, block in enumerate(blocks) if out.unit == "pages" and _flat([block]) == _SLIDE]
    _write(blocks[: min(starts, default=None)], out)
    for number, (start, end) in enumerate(pairwise([*starts, len(blocks)]), 1):
        out.page(number)
        _write(blocks[start + 1 : end], out)
        out.count()
    for note in document.notes:
        out.line(f"[^{note.id}]: {_flat(note.blocks)}")


def _write(blocks: list[anydoc.Block], out: TextBuffer) -> None:
    for block in blocks:
        if block.table is None:
            out.line("\n".join(_lines(block)))
        elif block.table.kind == "layout" or not any(map(_is_data, block.table.grid)):
            for cell in (slot.cell for row in block.table.grid for slot in row if slot.cell):
                _write(cell.blocks, out)
        else:
            grid = block.table.grid
            # The library's own `header_rows` is a guess.
            is_marked = _is_bold(grid[0]) and not any(map(_is_bold, grid[1:2]))
            out.table(_rows(grid), Table(headed=is_marked or None, sheet=out.unit == "rows"))


def _rows(grid: list[list[anydoc.CellSlot]]) -> list[Row]:
    rows = [[_flat(slot.cell.blocks) if slot.cell else "" for slot in row] for row in grid]
    for row, slots in zip(rows, grid, strict=True):
        for column, slot in enumerate(slots):
            if slot.origin_row is not None and slot.origin_col is not None:
                text = rows[slot.origin_row][slot.origin_col]
                row[column] = text if column == slot.origin_col else Spanned(text)
    return rows


def _is_data(row: list[anydoc.CellSlot]) -> bool:
    """Whether a table row holds data. A row of one cell, or around other tables, is there for the layout."""
    cells = [slot.cell for slot in row if slot.cell]
    return len(cells) > 1 and not any(block.table for cell in cells for block in cell.blocks)


def _is_bold(row: list[anydoc.CellSlot]) -> bool:
    cells = [slot.cell.blocks for slot in row if slot.cell]
    pieces = [piece for blocks in cells for block in blocks for piece in block.content or ()]
    styles = [piece.style and piece.style.bold for piece in pieces if (piece.text or "").strip()]
    return len(styles) > 1 and all(styles)


def _flat(blocks: list[anydoc.Block]) -> str:
    return " ".join(line.strip() for block in blocks for line in _lines(block))


def _lines(block: anydoc.Block) -> Iterator[str]:
    if block.list:
        for number, item in enumerate(block.list.items, block.list.start):
            first, *rest = [line for inner in item.blocks for line in _lines(inner)] or [""]
            yield f"{item.marker_label or _mark(block.list.marker, number)} {first}" if first else ""
            yield from (f"  {line}" for line in rest)
    elif block.table:
        yield from (" | ".join(row) + ";" for row in _rows(block.table.grid))
    elif block.blocks:
        yield from (f"> {line}" for inner in block.blocks for line in _lines(inner))
    elif block.kind == "math":
        yield f"$${block.text}$$"
    elif text := (block.text or _text(block.content)).strip():
        yield f"{'#' * block.level} {text}" if block.level else text


def _mark(marker: str, number: int) -> str:
    counts = _COUNTS.get(marker.partition("_")[2], [])
    mark = counts[number] if 0 < number < len(counts) else str(number)
    return "-" if marker == "bullet" else f"{mark.upper() if marker.startswith('upper') else mark}."


def _text(pieces: list[anydoc.Inline] | None) -> str:
    return "".join(map(_piece, pieces or ())).replace("~~~~", "")


def _piece(piece: anydoc.Inline) -> str:
    text = piece.text or _text(piece.content)
    if piece.target and piece.target.kind == "external" and piece.target.value != text:
        return f"{text.rstrip()} ({piece.target.value}){' ' * text.endswith(' ')}"
    return {
        "image": f" [{piece.alt}] " if piece.alt else "",
        "note_ref": f"[^{piece.note_id}]",
        "line_break": "\n",
        "math": f"${text}$",
        "checkbox": "☒ " if piece.checked else "☐ ",
    }.get(piece.kind, f"~~{text}~~" if piece.style and piece.style.strike else text)
