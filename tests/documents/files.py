"""Makes sample files with the libraries that write them for real."""

import struct
import zipfile
from io import BytesIO

import openpyxl
import pypdfium2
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


def photographed(*flow):
    return pypdfium2.PdfDocument(pdf(*flow))[0].render(3, grayscale=True).to_pil()


def ole(*empty, **filled):
    """A compound file with up to three streams, of up to 64 bytes: the outside of an old Office file."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    streams = dict.fromkeys(empty, b"") | filled

    def entry(name, kind, right, child, start, size):
        encoded = name.encode("utf-16-le") + b"\0\0"
        return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded), kind, 1, free, right, child, start, size)

    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, 2, 1, end, 0, 0
    )
    entries = [entry("Root Entry", 5, free, 1, 3, 512)]
    entries += [
        entry(name, 2, n + 2 if n + 1 < len(streams) else free, free, n if data else end, len(data))
        for n, (name, data) in enumerate(streams.items())
    ]
    # The sectors: their own table, the directory, the table of short streams, and those streams.
    sectors = [
        struct.pack("<4I", 0xFFFFFFFD, end, end, end),
        b"".join(entries).ljust(512, b"\0"),
        struct.pack("<3I", end, end, end),
        b"".join(data.ljust(64, b"\0") for data in streams.values()),
    ]
    return b"".join(part.ljust(512, b"\xff") for part in (header, *sectors))


HEADER = ["City", "Grade", "Allowance"]


def allowances(count):
    return [HEADER, *([f"Town {n}", "Senior", str(100 + n)] for n in range(count))]


def labelled(count):
    return [f"City: Town {n} | Grade: Senior | Allowance: {100 + n}" for n in range(count)]
