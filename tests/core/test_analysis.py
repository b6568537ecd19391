"""What `analyse` sends, what it costs, and how it fails."""

import pytest
from pydantic import ValidationError

from bot.config import Config
from bot.platform import NoFilesHere
from bot.values import Attachment
from tests.contract.test_analysis import analyse
from tests.core.scene import ANA
from tests.fakes import model as m

FREE = {"input": 0, "output": 0}
PAY = Attachment(name="pay.csv", address={"text": "Id,Pay\n" + "900101-1234567,10\n" * 20_000})


@pytest.fixture
def zero_retention():
    return False


@pytest.fixture
async def scene(scene):
    await start(scene)
    yield scene
    assert scene.model.library.files == {}


async def start(scene, config=None, **profile):
    base = {
        "redact": [],
        "prices": {"gpt-6.2-sol": FREE},
        "profiles": {"default": {"analysis": True} | profile},
    }
    await scene.start(config=base | (config or {}))


async def ask(scene, *side, files=(PAY,), names="", by=ANA):
    scene.model.on("sum-it", analyse("sum-it 900101-1234567", names), *side, "Done.")
    await scene.say("sum-it", by, attachments=files)
    return scene.model.requests[-1].text


async def spent(scene):
    return (await scene.sql("SELECT sum(cost) FROM spend WHERE scope = 'overall'"))[0][0]


async def test_with_redact_only_masked_text_is_sent_and_all_of_it(scene):
    await start(scene, {"redact": [r"\d{6}-\d{7}"]})
    named = PAY.model_copy(update={"name": "900101-1234567.csv"})
    unreadable = Attachment(name="pay.bin", address={"text": "\0" * 100})

    await ask(scene, [m.Code(), "200,000"], files=(named, unreadable))

    (container,) = scene.model.containers.values()
    ((name, data),) = container.given.items()
    assert (name, data.count(b"[redacted]")) == ("[redacted].csv.txt", 20_000)
    assert "1234567" not in data.decode() + str([request.body for request in scene.model.requests])
    assert scene.text.count("I could not read `pay.bin`") == 1


async def test_the_container_counts_toward_the_cap(scene):
    await start(scene, person_cap={"daily": 0.02})

    await ask(scene, [m.Code(), m.Code(), "Ten."])

    assert await spent(scene) == pytest.approx(0.03)
    assert "Done." not in scene.text and "spending cap" in scene.text


async def test_stop_ends_the_run_deletes_the_uploads_and_is_charged(scene):
    scene.model.on("sum-it", analyse("sum-it"), [m.Code(), wait := m.Wait()])
    await scene.send("sum-it", attachments=(PAY,))
    await wait.reached.wait()
    assert scene.model.library.files

    await scene.say("stop")

    assert await spent(scene) == pytest.approx(0.03)


async def test_a_server_that_refuses_or_drops_the_tool_is_named_and_its_guess_is_dropped(scene):
    scene.model.ignored = {"code_interpreter"}
    assert "About ten" not in await ask(scene, "About ten.")
    assert "does not run code (`no_code_was_run`)" in scene.text

    scene.model.ignored = set()
    scene.model.refuse_feature("code_interpreter")
    await ask(scene, by=ANA.model_copy(update={"locale": "ko"}))
    assert "코드를 실행하지 않아(`invalid_value`)" in scene.text
    assert not await spent(scene)


async def test_a_run_that_breaks_leaves_the_chain_whole_and_a_policy_stop_halts_it(scene):
    assert "No result" in await ask(scene, [m.Code(), m.Abort()])
    assert "The analysis did not finish" in scene.text
    assert scene.model.requests[-1].previous == scene.model.requests[0].id

    await ask(scene, m.HttpError.policy())
    count = len(scene.model.requests)
    await scene.say("And now?")
    assert len(scene.model.requests) == count


async def test_files_that_cannot_be_had_are_named(scene):
    run = m.Code(saves={"empty.csv": b"", "sums.csv": b"1"}, shows=[b"png"])
    await ask(scene, [run, "See [a](sandbox:/mnt/data/sums.csv) and sandbox:/mnt/data/never%20saved.xlsx."])
    assert [file.name for file in scene.bot.platform.files] == ["sums.csv", "chart-1.png"]
    assert "`empty.csv` from the analysis (`empty`)" in scene.text
    assert "`never saved.xlsx` from the analysis" in scene.text

    told = await ask(scene, [m.Code(saves={"late.csv": b"1"}, expires=True), "Ten."])
    assert "Ten." in told and "`late.csv` from the analysis (`http_404`)" in scene.text


async def test_nothing_runs_on_a_file_that_is_not_there(scene, monkeypatch):
    assert "> pay.csv" in await ask(scene, names="/etc/other.csv")

    async def refuse(*_):
        raise NoFilesHere

    monkeypatch.setattr(scene.bot.platform, "download", refuse)
    await ask(scene, files=())
    assert "no file to analyse" in scene.text and not scene.model.containers


async def test_a_fall_back_that_lacks_the_tool_uploads_nothing(scene):
    await start(scene, {"models": {"small": {}}}, fallback="small")
    down = m.HttpError.throttled(0.001)
    scene.model.on(
        "sum-it",
        lambda asked: down if asked.body["model"] != "small" else "No." if asked.previous else analyse("x"),
    )

    await scene.say("sum-it", attachments=(PAY,))

    assert "the server of `small` does not run code" in scene.text


@pytest.mark.parametrize(
    "config",
    [
        {"api": {"store": False}},
        {"models": {"gpt-6.2-sol": {"supports": ["input_image"]}}},
        {"models": {"gpt-6.2-sol": {"url": "http://127.0.0.1:1/v1", "supports": "all"}}},
    ],
)
def test_a_config_that_cannot_analyse_does_not_load(config):
    with pytest.raises(ValidationError, match=r"profiles\.default\.analysis: .*analysis = false"):
        Config.model_validate(config | {"profiles": {"default": {"analysis": True}}})
