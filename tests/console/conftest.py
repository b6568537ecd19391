import pytest

from tests.console.local import local_console
from tests.harness.chromium import plain_browser


@pytest.fixture
async def console(tmp_path):
    async with local_console(tmp_path) as console:
        yield console


@pytest.fixture(scope="module")
async def browser():
    async with plain_browser() as browser:
        yield browser
