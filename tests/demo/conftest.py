import openai
import pytest

from tests.fakes.model import ModelServer


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server
    assert server.violations == []


@pytest.fixture
async def client(model):
    transport = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(
        base_url=model.url, api_key=model.key, max_retries=0, http_client=transport
    ) as sdk:
        yield sdk
