import pytest

from tests.console.browser import chromium
from tests.console.local import local_console


@pytest.fixture
async def console(tmp_path):
    async with local_console(tmp_path) as console:
        yield console


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser
