"""What one message's files become, and what the thread is told."""

import base64
from typing import get_args

import pytest
from PIL import Image
from reportlab.platypus import PageBreak

from bot.documents import attachments
from bot.documents.attachments import MAX_CHARACTERS, MAX_FILE_BYTES, MAX_FILES, Reader
from bot.documents.result import Cause, Omission, Unit
from bot.platform import PlatformError, TooLong
from bot.values import Attachment
from bot.words import Words, catalogue
from tests.documents.files import paragraph, pdf, picture, scan


@pytest.fixture(scope="module")
async def read():
    reader = Reader()

    async def read(files, locale="en", size=None):
        async def download(attachment, _max_bytes):
            if isinstance(content := files[attachment.name], Exception):
                raise content
            return content

        return await reader.read(
            [Attachment(name=name, size=size) for name in files],
            download,
            Words(locale),
            scans=True,
            pages=False,
        )

    yield read
    await reader.close()


def sheet(rows):
    return ("Name,Days\n" + "".join(f"Person {n},{n % 30}\n" for n in range(rows))).encode()


async def test_a_long_sheet_is_cut_at_a_row_and_says_how_many_were_read(read):
    [reading] = await read({"staff.csv": sheet(10_000)})
    rows = reading.text.split("\n")[1:]
    assert rows[-1] == f"Name: Person {len(rows) - 1} | Days: {(len(rows) - 1) % 30}"
    assert f"`staff.csv` is long: I read {len(rows):,} of 10,000 rows." in reading.notice
    assert MAX_CHARACTERS - 50 < len(reading.text) <= MAX_CHARACTERS


async def test_long_files_share_what_short_ones_leave(read):
    long, log, short = await read(
        {"a.csv": sheet(8000), "b.log": b"word " * 50_000, "c.txt": b"Short."}, "ko"
    )
    assert (short.text, short.notice) == ("Short.", "")
    assert "전체 8,000행 중" in long.notice
    assert f"전체 249,999자 중 {len(log.text):,}자" in log.notice
    assert MAX_CHARACTERS - 50 < len(long.text + log.text + short.text) <= MAX_CHARACTERS


async def test_a_long_pdf_says_how_many_pages_were_read(read, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_CHARACTERS", 50)
    pages = [part for n in range(5) for part in (paragraph(f"Chapter {n}"), PageBreak())]
    [reading] = await read({"a.pdf": pdf(*pages)})
    assert reading.text == "[Page 1]\nChapter 0\n[Page 2]\nChapter 1"
    assert "read 2 of 5 pages" in reading.notice


async def test_bad_files_are_named_with_their_cause_and_the_rest_is_read(read):
    readings = await read(
        {
            "huge.csv": TooLong("too_long"),
            "gone.txt": PlatformError("http_404"),
            "`<!channel>`.pdf": pdf(paragraph("Pay"), encrypt="secret"),
            "fine.txt": b"Fine.",
        }
    )
    assert [reading.text for reading in readings] == ["", "", "", "Fine."]
    assert "`huge.csv`. It is larger than 25 MB" in readings[0].notice
    assert "`gone.txt`. The download failed (`http_404`)" in readings[1].notice
    assert "`` `<!channel>`.pdf ``. It is encrypted" in readings[2].notice


async def test_files_past_the_limits_are_not_downloaded(read):
    never = AssertionError("downloaded")
    [big] = await read({"a.txt": never}, size=MAX_FILE_BYTES + 1)
    assert "larger than 25 MB" in big.notice
    *kept, extra = await read({f"{n}.txt": b"text" for n in range(MAX_FILES)} | {"last.txt": never})
    assert {reading.text for reading in kept} == {"text"}
    assert "`last.txt`. I read at most 10 files" in extra.notice


async def test_pictures_and_scans_go_to_the_model_up_to_a_limit(read):
    scanned = pdf(*(scan() for _ in range(16)))
    image, first, second = await read({"a.BMP": picture(kind="BMP"), "b.PDF": scanned, "c.pdf": scanned})
    assert image.part["image_url"].startswith("data:image/png;base64,")
    assert first.part == {
        "type": "input_file",
        "filename": "scan.pdf",
        "file_data": "data:application/pdf;base64," + base64.b64encode(scanned).decode(),
    }
    assert second.part is None
    assert "at most 30 scanned pages" in second.notice


@pytest.mark.parametrize(
    ("text", "encoding", "read_as"),
    [
        ("이름,부서\n김철수,인사\n", "cp949", "CP949"),
        ("id,city\n1,東京\n2,大阪\n", "cp932", "Shift JIS"),
        ("姓名,部门\n张三,人力资源\n李四,财务部\n", "gbk", "GB18030"),
        ("Имя;Город\nИван;Москва\n", "cp1251", "Windows-1251"),
        ("Imię;Miasto\nPaweł;Łódź\n", "cp1250", "Windows-1252"),
    ],
)
async def test_a_code_page_is_a_guess_and_is_named(read, text, encoding, read_as):
    [reading] = await read({"a.csv": text.encode(encoding)})
    assert f"`a.csv` was read as {read_as}." in reading.notice


@pytest.mark.parametrize("value", ["10×20 ±0.5", "✓", "§1 §2", "plain"])
async def test_utf_8_is_never_taken_for_a_code_page(read, value):
    [reading] = await read({"a.csv": f"a,b\n1,{value}\n".encode()})
    assert (reading.text, reading.notice) == (f"a | b\na: 1 | b: {value}", "")


async def test_the_pages_of_a_tiff_that_are_not_read_are_counted(read):
    [reading] = await read(
        {"fax.tif": picture(kind="TIFF", save_all=True, append_images=[Image.new("1", (9, 9))])}
    )
    assert reading.part["type"] == "input_image"
    assert "after the first were not read (1)" in reading.notice


def test_every_cause_has_its_sentences():
    keys = [*get_args(Cause), *get_args(Omission), *(f"cut_{unit}" for unit in get_args(Unit))]
    assert [key for key in keys if set(catalogue().get(f"files.{key}", ())) != {"en", "ko"}] == []
