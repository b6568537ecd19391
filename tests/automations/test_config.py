"""A wrong automation stops start-up, and is named."""

import pytest

from bot.config.payload import fill
from sayso.settings import SetupError, load_config
from tests.harness.service import Service

START = '[automations.digest]\nchannel = "slack:C1"\nprompt = "Go."\n'
HOOK = 'webhook_secret_env = "DIGEST_SECRET"\n'


def load(folder, text):
    (folder / "sayso.toml").write_text(START + text)
    return load_config(folder / "sayso.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('schedule = "at nine"', "not a cron line"),
        ('schedule = "61 9 * * *"', "not a cron line"),
        ('schedule = "0 9 31 2 *"', "ever ticks"),
        ('schedule = "R 9 * * *"', "random"),
        ('schedule = "@reboot"', "not a cron line"),
        ('schedule = "0 9 * * *"\ntimezone = "KST"', "not a time zone"),
        ('match = "(outage"', "not a regular expression"),
        ('match = ""', "at least 1"),
        ("", "exactly one of"),
        (HOOK + 'match = "x"', "exactly one of"),
        ('match = "x"\nthread_key = "id"', "only for a webhook"),
        (HOOK + 'thread_key = "{groupKey}"', "not a field's path"),
        (HOOK + 'title = "{{ .Status }}"', "not a field's path"),
        (HOOK + 'schema = "{"', "not JSON"),
        (HOOK + 'schema = { type = "objekt" }', "not a JSON schema"),
        (HOOK + 'schema = { type = "string" }', "properties"),
        (HOOK + 'quiet_if = "ok"', "no boolean property"),
        (HOOK + "shema = 1", "did you mean schema?"),
        (HOOK + '[profiles.default]\nusers = ["slack:U1"]', "owner"),
    ],
)
def test_a_wrong_automation(tmp_path, text, words):
    with pytest.raises(SetupError) as refusal:
        load(tmp_path, text)

    (message,) = str(refusal.value).splitlines()
    assert "automations.digest" in message
    assert words in message


def test_a_schema_is_made_strict_at_every_depth(tmp_path):
    hosts = '{ type = "array", items = { type = "object", properties = { name = { type = "string" } } } }'

    config = load(tmp_path, HOOK + f'schema = {{ type = "object", properties = {{ hosts = {hosts} }} }}')

    schema = config.automations["digest"].result_schema
    assert (schema["required"], schema["additionalProperties"]) == (["hosts"], False)
    assert schema["properties"]["hosts"]["items"]["required"] == ["name"]


async def test_an_unset_secret_stops_start_up(tmp_path):
    code, output = await Service(tmp_path, "http://127.0.0.1:9/v1", config=START + HOOK).run("serve")

    assert (code, output.count("\n")) == (2, 1)
    assert "automations.digest.webhook_secret_env: set DIGEST_SECRET" in output


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("{a.*.host}: {a.1.n}", "x, y: 0"),
        ("{a.0.host} {gone}", "x ?"),
        ("{a.9} {gone.deeper}", ""),
        ("Plain", "Plain"),
    ],
)
def test_a_title_names_fields_by_path(title, expected):
    assert fill(title, {"a": [{"host": "x"}, {"host": "y", "n": 0}, {"host": "x"}]}) == expected
