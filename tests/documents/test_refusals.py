"""A file that cannot be read is refused with its cause, and harms nothing else."""

import asyncio
import os
import random
import signal
import struct
import sys
import zlib

import docx
import psutil
import pytest
from reportlab.pdfgen.canvas import Canvas

from bot.documents.extract import extract
from bot.documents.extractor import Extractor
from bot.documents.limits import MAX_BYTES, MAX_PAGES, MAX_UNPACKED_BYTES
from bot.documents.result import Unreadable
from tests.documents.files import archive, ole, paragraph, pdf, picture, saved, workbook
from tests.documents.processes import workers
from tests.harness.waiting import until

SLOW = b"a,b\n" + b"x,1\n" * 5_000_000


def blank_pages(count):
    def draw(target):
        canvas = Canvas(target)
        for _ in range(count):
            canvas.showPage()
        canvas.save()

    return saved(draw)


def zip_bomb():
    data = bytearray(archive({"word/document.xml": "<a/>"}))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, MAX_UNPACKED_BYTES + 1)
    return bytes(data)


def pixel_bomb():
    data = bytearray(picture())
    struct.pack_into(">II", data, 16, 50_000, 50_000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return bytes(data)


REFUSED = [
    ("encrypted", "a.pdf", lambda: pdf(paragraph("Pay"), encrypt="secret")),
    ("encrypted", "a.xlsx", lambda: ole("EncryptionInfo", "EncryptedPackage")),
    ("encrypted", "a.hwpx", lambda: archive({"META-INF/manifest.xml": "<odf:encryption-data/>"})),
    ("drm", "a.docx", lambda: ole("EncryptedPackage", "DRMEncryptedDataSpace")),
    ("drm", "a.xlsx", lambda: b"\x9b DRMONE  This Document is encrypted and protected by Fasoo DRM"),
    ("drm", "a.csv", lambda: b"SCDSA004" + bytes(range(256))),
    ("damaged", "a.doc", lambda: ole("WordDocument")),
    ("old_format", "a.hwp", lambda: ole("FileHeader", "DocInfo")),
    ("damaged", "a.xlsx", lambda: workbook([["a"]])[:2000]),
    ("damaged", "a.pdf", lambda: pdf(paragraph("Pay"))[:300]),
    ("damaged", "a.pdf", lambda: b"<html>Sign in</html>"),
    ("damaged", "a.png", lambda: picture()[:50]),
    ("empty", "a.pdf", lambda: b""),
    ("empty", "a.pdf", lambda: blank_pages(2)),
    ("empty", "a.csv", lambda: b",,\n \n"),
    ("empty", "a.xlsx", lambda: workbook([])),
    ("empty", "a.docx", lambda: saved(docx.Document().save)),
    ("too_many_pages", "a.pdf", lambda: blank_pages(MAX_PAGES + 1)),
    ("unpacks_too_big", "a.docx", zip_bomb),
    ("too_many_pixels", "a.png", pixel_bomb),
    ("too_complex", "a.html", lambda: b"<div>" * 5000 + b"deep"),
    ("too_complex", "a.html", lambda: b"<table><tr><td>a<td>b<tr>" + b"<td colspan=99 rowspan=9999>x" * 50),
    ("unsupported", "a.zip", lambda: archive({"notes.txt": "hello"})),
    ("unsupported", "a.mp4", lambda: b"\0\0\0\x18ftypmp42"),
    ("unsupported", "a.bin", lambda: random.Random(1).randbytes(4000)),
]


@pytest.mark.parametrize(("cause", "name", "make"), REFUSED)
def test_the_cause_is_named(cause, name, make):
    with pytest.raises(Unreadable) as unreadable:
        extract(name, make(), 1000)
    assert unreadable.value.cause == cause


async def test_a_slow_file_is_stopped_and_the_next_one_is_read():
    extractor = Extractor(seconds=2, workers=1)
    try:
        with pytest.raises(Unreadable, match="too_slow"):
            await extractor.extract("a.csv", SLOW, 10**9)
        with pytest.raises(Unreadable, match="too_big"):
            await extractor.extract("a.txt", bytes(MAX_BYTES + 1), 1000)
        assert (await extractor.extract("a.txt", b"fine", 1000)).text == "fine"
    finally:
        await extractor.close()


async def test_a_sheet_that_would_fill_the_memory_ends_only_its_worker():
    extractor = Extractor(seconds=60)
    try:
        with pytest.raises(Unreadable, match="too_complex"):
            far_apart = workbook([["a"]], lambda sheet: [sheet.cell(n * 2, n, "z") for n in range(1, 7000)])
            await extractor.extract("a.xlsx", far_apart, 1000)
    finally:
        await extractor.close()


async def test_workers_are_few_keep_no_secret_and_end_when_a_read_is_cancelled(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    earlier = workers(os.getpid())
    extractor = Extractor(seconds=60, workers=2)
    texts = await asyncio.gather(*(extractor.extract("a.txt", b"file %d" % n, 100) for n in range(8)))
    assert [each.text for each in texts] == [f"file {n}" for n in range(8)]
    started = [worker for worker in workers(os.getpid()) if worker not in earlier]
    assert len(started) == 2
    assert "OPENAI_API_KEY" not in started[0].environ()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(extractor.extract("a.csv", SLOW, 10**9), 0.2)
    await until(lambda: sum(worker.is_running() for worker in started) == 1)
    assert (await extractor.extract("a.txt", b"next", 100)).text == "next"
    await extractor.close()
    assert not any(worker.is_running() for worker in started)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_to_all_of_the_services_processes_costs_no_file(number):
    earlier = workers(os.getpid())
    extractor = Extractor(seconds=60)
    try:
        await extractor.extract("a.txt", b"Warm up", 100)
        [worker] = [worker for worker in workers(os.getpid()) if worker not in earlier]
        worker.suspend()
        reading = asyncio.create_task(extractor.extract("a.pdf", pdf(paragraph("Pay rises.")), 100))
        await asyncio.sleep(0)
        worker.send_signal(number)
        worker.resume()
        assert (await reading).text == "[Page 1]\nPay rises."
    finally:
        await extractor.close()


@pytest.mark.parametrize("python", ["/nonexistent/python", "false"])
async def test_a_worker_that_cannot_start_is_not_blamed_on_the_file(python, monkeypatch):
    monkeypatch.setattr(sys, "executable", python)
    with pytest.raises(Unreadable, match="reader_failed"):
        await Extractor(seconds=60).extract("a.txt", b"fine", 100)


async def test_a_worker_starts_without_the_services_libraries():
    script = "import sys, bot.documents.worker; print({'pydantic', 'structlog'} & set(sys.modules))"
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE
    )
    assert (await worker.communicate())[0] == b"set()\n"


PARENT = """
import asyncio, sys
from bot.documents.attachments import Extractor
print(sorted({"pypdfium2", "lxml", "PIL", "anydoc", "python_calamine"} & set(sys.modules)), flush=True)
asyncio.run(Extractor(seconds=600).extract("a.csv", b"a,b\\n" + b"x,1\\n" * 12_000_000, 10**9))
"""


async def test_the_parent_imports_no_parser_and_a_busy_worker_dies_with_it():
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PARENT, stdout=asyncio.subprocess.PIPE
    )
    try:
        assert await parent.stdout.readline() == b"[]\n"
        [worker] = await until(lambda: workers(parent.pid))
        await until(lambda: worker.cpu_times().user > 0.5)
    finally:
        parent.kill()
        await parent.wait()

    def is_gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    await until(is_gone, timeout=20)
