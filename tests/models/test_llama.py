"""The real service against a real llama.cpp. Its model is far too small to be right: this tests the protocol."""

import asyncio
import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import aiohttp
import pytest

from tests.fakes.slack import FakeSlack
from tests.harness.service import Service, free_port
from tests.harness.waiting import until

ROOT = Path(__file__).parents[2]
SERVER, WEIGHTS = ROOT / ".tools/llama.cpp/bin/llama-server", ROOT / ".tools/smollm2.gguf"
UNAVAILABLE = 3
CONFIG = """
profiles.default.model = "local"
models.local = {{ url = "{url}", context_tokens = 4096 }}
prices.local = {{ input = 0, output = 0 }}
"""

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


async def fetch_weights():
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "tests.harness.smollm", WEIGHTS, cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    if process.returncode == UNAVAILABLE:
        unavailable(output.decode())
    assert process.returncode == 0


@pytest.fixture(scope="module")
async def llama(tmp_path_factory):
    """Its address."""

    async def is_ready():
        assert process.returncode is None, log.read_text()
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as response:
                return response.ok
        return False

    if not SERVER.exists():
        unavailable("llama.cpp is not installed: `scripts/system-packages tests` takes it from conda-forge")
    if not WEIGHTS.exists():
        await fetch_weights()
    port, log = free_port(), tmp_path_factory.mktemp("llama") / "log"
    # One thread, since more would spin against the other tests.
    options = f"--host 127.0.0.1 --port {port} --jinja -c 4096 -np 1 -t 1 -n 24 --temp 0".split()
    with log.open("w") as file:
        process = await asyncio.create_subprocess_exec(
            SERVER, "-m", WEIGHTS, *options, stdout=file, stderr=file
        )
    try:
        await until(is_ready, timeout=120, describe=log.read_text)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def rows(service, query):
    with closing(sqlite3.connect(service.folder / "home" / "sayso.db")) as database:
        return database.execute(query).fetchall()


async def converse(service, slack, *questions):
    """Returns the thread, and each response's input and cached tokens."""
    slack.connect(service)
    thread = await slack.ask(questions[0], direct=True)
    for number, question in enumerate(questions, 1):
        if number > 1:
            await slack.reply(thread, question)
        await until(
            lambda wanted=number: len(rows(service, "SELECT id FROM turns WHERE status != 'open'")) == wanted,
            timeout=150,
            describe=service.log,
        )
    assert rows(service, "SELECT DISTINCT status, error FROM turns") == [("done", None)], slack.text(thread)
    return thread, rows(service, "SELECT input_tokens, cached_tokens FROM responses ORDER BY id")


async def test_three_turns_stream_and_the_follow_ups_are_cached(llama, tmp_path):
    async with FakeSlack() as slack:
        async with Service(tmp_path, None, config=CONFIG.format(url=llama), env=slack.env) as service:
            questions = ("What is the capital of France?", "And of Italy?", "Tell me about Rome.")
            thread, usage = await converse(service, slack, *questions)

        answers = [answer.strip() for (answer,) in rows(service, "SELECT answer FROM turns ORDER BY id")]
        assert all(answers)
        assert [shown.text.split() for shown in slack.shown(thread)] == [answer.split() for answer in answers]
        assert len(slack.called("chat.startStream", thread)) == 3
        assert slack.called("chat.appendStream", thread)
        assert slack.violations == []
    (first, _), (second, second_cached), (third, third_cached) = usage
    assert first <= second_cached < second <= third_cached < third


async def test_its_refusal_to_chain_is_recognised_with_no_config_at_all(llama, tmp_path):
    async with FakeSlack() as slack, Service(tmp_path, llama, env=slack.env) as service:
        _, usage = await converse(service, slack, "What is the capital of France?", "And of Italy?")

    assert usage[1][0] > usage[0][0]
    assert "models.alert_replay" in service.log()


async def test_doctor_finds_what_it_drops(llama, tmp_path):
    _, output = await Service(tmp_path, None, config=CONFIG.format(url=llama)).run("doctor")

    assert "takes the key, and answers, also a follow-up" in output
    for found in ("web_search: ignored", "computer: ignored", "json_schema: ignored", "input_image: refused"):
        assert f"ok    Model local: {found}" in output
    # The model's own chat template has no place for tools.
    assert "FAIL  Model local: function: ignored" in output
