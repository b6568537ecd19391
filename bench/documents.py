"""How reading and syncing grow with ten times the input: `python -m bench.documents`.

Each case runs in a fresh process, so that its peak memory is its own. The provider is the local stand-in,
in this process: the wall time of a sync is no forecast of one over the internet.
"""

import asyncio
import json
import resource
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import openai
import openpyxl

from bot.config import Config
from bot.documents.extractor import Extractor
from bot.toolsets.knowledge.context import MAX_CHARACTERS
from bot.toolsets.knowledge.sync import sync
from storage.database import Database
from tests.fakes.model import ModelServer

ROWS = (10_000, 100_000)
FILES = (500, 5_000)
TICK = 0.005


def cpu_seconds() -> float:
    own, workers = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return own.ru_utime + own.ru_stime + workers.ru_utime + workers.ru_stime


def peak_megabytes(pid: int | str) -> float:
    """Not `ru_maxrss`, which a child inherits from its parent."""
    try:
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    except (OSError, IndexError):
        return 0


async def measure(work: Callable[[], Awaitable[None]]) -> dict[str, float]:
    stall, peaks = 0.0, {}

    def note_workers() -> None:
        for pid in Path("/proc/thread-self/children").read_text().split():
            peaks[pid] = max(peaks.get(pid, 0), peak_megabytes(pid))

    async def tick() -> None:
        nonlocal stall
        while True:
            before = time.perf_counter()
            await asyncio.sleep(TICK)
            stall = max(stall, time.perf_counter() - before - TICK)
            note_workers()

    ticker = asyncio.create_task(tick())
    started, cpu = time.perf_counter(), cpu_seconds()
    await work()
    ticker.cancel()
    return {
        "wall s": time.perf_counter() - started,
        "CPU s": cpu_seconds() - cpu,
        "peak MB": peak_megabytes("self") + sum(peaks.values()),
        "longest stall ms": stall * 1000,
    }


async def read_sheet(name: str, data: bytes, rows: int) -> dict[str, float]:
    async def work() -> None:
        extractor = Extractor(seconds=600)
        extract = await extractor.extract(name, data, MAX_CHARACTERS)
        assert extract.read == extract.total == rows
        await extractor.close()

    return await measure(work)


async def sync_folder(folder: Path, url: str, files: int) -> dict[str, float]:
    database = Database(f"sqlite:///{folder}.db")
    await database.migrate()
    config = Config.model_validate({"knowledge": {"bench": {"path": folder}}})
    async with openai.AsyncOpenAI(
        base_url=url, api_key="sk-test", http_client=openai.DefaultAioHttpClient()
    ) as client:
        # The SDK imports its resources on first use, which is no part of the work.
        await client.files.list(limit=1)
        await client.vector_stores.list(limit=1)

        async def work() -> None:
            [report] = await sync(database, client, config)
            assert len(report.added) + report.unchanged == files, report.error

        result = await measure(work)
    await database.close()
    return result


def make_sheets(folder: Path, rows: int) -> None:
    table = [["Id", "Name", "Team", "Start", "Days", "Note"]]
    table += [[n, f"Person {n}", f"팀 {n % 40}", "2026-03-01", n % 30, "On site"] for n in range(rows)]
    (folder / f"{rows}.csv").write_text("\n".join(";".join(map(str, row)) for row in table), "cp949")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table:
        sheet.append(row)
    book.save(folder / f"{rows}.xlsx")


def make_folder(folder: Path, files: int) -> None:
    for n in range(files):
        path = folder / str(files) / str(n % 50) / f"{n}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# Rule {n}\n" + "Staff ask their manager first.\n" * 100)


async def compare(title: str, sizes: tuple[int, int], path: str, url: str = "") -> None:
    results = []
    for size in sizes:
        arguments = ("-m", "bench.documents", path.format(size), str(size), url)
        case = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, stdout=asyncio.subprocess.PIPE
        )
        results.append(json.loads((await case.communicate())[0]))
    small, large = results
    cells = [f"{key} {small[key]:.1f} → {large[key]:.1f} (×{large[key] / small[key]:.1f})" for key in small]
    print(f"{title}, {sizes[0]:,} → {sizes[1]:,}:  " + ";  ".join(cells), flush=True)


async def main(folder: Path) -> None:
    for rows, files in zip(ROWS, FILES, strict=True):
        make_sheets(folder, rows)
        make_folder(folder, files)
    await compare("CSV rows", ROWS, f"{folder}/{{}}.csv")
    await compare("XLSX rows", ROWS, f"{folder}/{{}}.xlsx")
    async with ModelServer() as model:
        await compare("First sync, files", FILES, f"{folder}/{{}}", model.url)
        await compare("Sync with no change, files", FILES, f"{folder}/{{}}", model.url)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        with tempfile.TemporaryDirectory() as scratch:
            asyncio.run(main(Path(scratch)))
    else:
        target, size, url = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
        case = sync_folder(target, url, size) if url else read_sheet(target.name, target.read_bytes(), size)
        print(json.dumps(asyncio.run(case)))
