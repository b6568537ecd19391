"""Makes sample files with the libraries that write them for real."""

import struct
import zipfile
from io import BytesIO

import openpyxl
from PIL import Image
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Image as Picture
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from bot.documents.extract import extract


def lines(name, data):
    return extract(name, data.encode() if isinstance(data, str) else data, 10**7).text.split("\n")


def saved(save, *arguments, **options):
    target = BytesIO()
    save(target, *arguments, **options)
    return target.getvalue()


def workbook(rows, change=None):
    book = openpyxl.Workbook()
    book.active.title = "Staff"
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    return saved(book.save)


def archive(members):
    target = BytesIO()
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return target.getvalue()


def picture(size=(40, 30), kind="PNG", **options):
    return saved(Image.new("RGB", size, "teal").save, kind, **options)


def scan():
    return Picture(BytesIO(picture()), 400, 600)


def paragraph(text):
    return Paragraph(text, getSampleStyleSheet()["Normal"])


def table(rows, *style, ruled=True, **options):
    grid = [("GRID", (0, 0), (-1, -1), 0.5, colors.black)] if ruled else []
    return Table(rows, style=[*grid, *style], **{"colWidths": 110, **options})


def pdf(*flow, running=False, **options):
    def decorate(canvas, document):
        if running:
            canvas.drawString(72, 790, "Example Corp handbook")
            canvas.drawString(280, 40, f"Page {document.page}")

    def build(target):
        document = SimpleDocTemplate(target, pagesize=A4, **options)
        document.build(list(flow), onFirstPage=decorate, onLaterPages=decorate)

    return saved(build)


def ole(*streams):
    """A compound file with up to three empty streams: the outside of an old or an encrypted Office file."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, right, child):
        encoded = name.encode("utf-16-le") + b"\0\0"
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, free, right, child, end, 0)

    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    entries = [entry("Root Entry", 5, free, 1)]
    entries += [
        entry(name, 2, n + 1 if n < len(streams) else free, free) for n, name in enumerate(streams, 1)
    ]
    sectors = struct.pack("<II", 0xFFFFFFFD, end)
    return header.ljust(512, b"\xff") + sectors.ljust(512, b"\xff") + b"".join(entries).ljust(512, b"\0")
