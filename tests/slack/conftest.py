import pytest

from adapters.slack import directory
from storage.key_values import KeyValues
from tests.fakes.slack import FakeSlack
from tests.harness.database import open_database
from tests.slack.rig import Notes, listening


@pytest.fixture(scope="module")
async def database(tmp_path_factory):
    database = await open_database(f"sqlite:///{tmp_path_factory.mktemp('slack')}/sayso.db")
    yield database
    await database.close()


@pytest.fixture
async def memory(database):
    """Empty, or the adapter would take up the deferred messages of the test before."""
    memory = KeyValues(database)
    for key in await memory.under(""):
        await memory.delete(key)
    return memory


@pytest.fixture
async def slack(request):
    async with FakeSlack(socket_mode=getattr(request, "param", "") == "socket") as slack:
        yield slack
        assert slack.violations == []


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy test machine can stall for longer than a channel's name is waited for."""
    monkeypatch.setattr(directory, "_OPTIONAL_WAIT", directory._NEEDED_WAIT)


@pytest.fixture
def inbox():
    return Notes()


@pytest.fixture
async def adapter(slack, memory, inbox):
    async with listening(slack, memory, inbox) as adapter:
        yield adapter


@pytest.fixture
async def asked(slack, adapter, inbox):
    """A question: the fake's thread, and the message that the core got."""
    thread = await slack.ask("A question")
    return thread, inbox.messages[-1]
