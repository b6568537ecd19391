"""Scans and pictures are read by the real Tesseract, and reported where it is missing."""

import os
import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image as Picture
from PIL import ImageDraw, ImageFont
from reportlab.platypus import Image, PageBreak

from bot.documents.extract import extract
from tests.documents.files import paragraph, pdf, photographed, picture, saved, table

RULES = photographed(paragraph("Annual leave is 20 days."))


def scanned(image):
    return Image(BytesIO(saved(image.save, "PNG")), 430, 608)


def sayso_read(folder, name, data, **environment):
    (folder / name).write_bytes(data)
    command = [sys.executable, "-m", "sayso", "read", name]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, encoding="utf-8"
    )
    return done.returncode, done.stdout, done.stderr


def test_read_prints_the_text_of_a_scanned_page_among_others_or_a_notice(tmp_path):
    data = pdf(paragraph("Cover."), PageBreak(), scanned(RULES))
    code, text, notice = sayso_read(tmp_path, "a.pdf", data)
    assert (code, text) == (0, "[Page 1]\nCover.\n[Page 2]\nAnnual leave is 20 days.\n")
    assert "were read by OCR (1)" in notice

    code, text, notice = sayso_read(tmp_path, "a.pdf", data, PATH=str(tmp_path))
    assert (code, text) == (0, "[Page 1]\nCover.\n")
    assert "that are pictures were not read (1)" in notice


@pytest.mark.parametrize(
    ("data", "path"), [(picture(), {}), (saved(RULES.save, "PNG"), {"PATH": ""})], ids=["blank", "missing"]
)
def test_read_refuses_a_picture_without_text_or_without_tesseract(tmp_path, data, path):
    code, text, notice = sayso_read(tmp_path, "a.png", data, **path)
    assert (code, text) == (1, "")
    assert notice.startswith("I could not read a.png. It is a picture or a scan")


def test_every_page_of_a_tiff_is_read_and_a_table_keeps_its_rows():
    rates = photographed(table([["Seoul", "Senior", "100"], ["Busan", "Junior", "90"]], ruled=False))
    text = extract("a.tif", saved(RULES.save, "TIFF", save_all=True, append_images=[rates]), 1000).text
    assert text.split("\n") == [
        "[Page 1]",
        "Annual leave is 20 days.",
        "[Page 2]",
        "Seoul | Senior | 100",
        "Busan | Junior | 90",
    ]


def test_korean_is_read():
    page = Picture.new("L", (1200, 200), "white")
    font = ImageFont.truetype(
        subprocess.check_output(["fc-match", "-f", "%{file}", ":lang=ko"], text=True), 48
    )
    ImageDraw.Draw(page).text((50, 60), "연차 휴가는 20일입니다", font=font)
    assert extract("a.jpg", saved(page.save, "JPEG"), 1000).text == "연차 휴가는 20일입니다"
