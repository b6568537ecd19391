"""One scripted run of the real service through the console, and what it sent to the model and stored.

`python -m tests.pins.script requests > tests/pins/requests.json` takes a new snapshot of the requests. Live chains
pay for any change to instructions or tools, so read the difference first.
`python -m tests.pins.script keys > tests/pins/keys-VERSION.txt` adds a release's stored keys. Never replace those.
"""

import asyncio
import json
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import aiohttp

from tests.fakes import model as m
from tests.fakes.console import ConsoleChat
from tests.faults.site import order
from tests.faults.stage import Stage
from tests.harness.waiting import until

_FINDINGS = {"type": "object", "properties": {"all_clear": {"type": "boolean"}, "found": {"type": "string"}}}
_DOCUMENTS = {
    "threads": ["state"],
    "turns": ["input", "progress", "written"],
    "approvals": ["question", "decision", "outcome", "posted"],
    "automations": ["proposal"],
}
_VARYING = {
    r"data:image/png;base64,[\w+/=]{200,}": "<screenshot>",
    r"127\.0\.0\.1:\d+": "<site>",
    r"(\w+day )?\d{4}-\d\d-\d\d( \(\w+\))? \d\d:\d\d": "<time>",
}
_IDS = r"\b(resp_|call_|cu_sc_|vs_)[0-9a-f]{24}\b|(?<=\"safety_identifier\": \")()[0-9a-f]{32}\b"


class _Script:
    def __init__(self, stage, console):
        self.stage, self.console, self.model = stage, console, stage.model
        self.thread = None

    async def start(self):
        store = self.model.library.add_store({"leave.md": "Holiday is fifteen days."})
        config = f"""
            [knowledge.handbook]
            vector_store = "{store}"
            [profiles.default]
            knowledge = ["handbook"]
            sites = ["shop"]
            instructions = "Be kind."
            timezone = "Asia/Seoul"
            [sites.shop]
            origins = ["{self.stage.shop.origin}"]
            description = "Office supplies."
            approvers = ["console:admin"]
            [automations.patrol]
            channel = "console:chat"
            owner = "console:you"
            prompt = "Look around."
            webhook_secret_env = "HOOK_SECRET"
            thread_key = "host"
            schema = '{json.dumps(_FINDINGS)}'
            quiet_if = "all_clear"
            [automations.tickets]
            channel = "console:chat"
            prompt = "Triage this."
            match = "^ticket"
        """
        service = self.stage.add_service(config=config, HOOK_SECRET="hook-secret-for-tests")
        await service.start()
        self.console.connect(service)
        # Much of what is stored is gone again when the turn ends, so the database itself keeps every version.
        with closing(self.stage.sqlite()) as database:
            database.execute("CREATE TABLE seen (place, document)")
            for table, columns in _DOCUMENTS.items():
                rows = ", ".join(f"('{table}.{column}', NEW.{column})" for column in columns)
                for write in ("INSERT", "UPDATE"):
                    database.execute(
                        f"CREATE TRIGGER seen_{table}_{write} AFTER {write} ON {table} "
                        f"BEGIN INSERT INTO seen VALUES {rows}; END"
                    )

    async def turns(self, cause, *responses):
        """Awaits `cause`, and then the end of the turns that it starts, which must use up the responses."""
        left = list(responses)
        self.model.default = lambda _: left.pop(0)
        before = await self.stage.sql("SELECT count(*) FROM turns")
        await cause

        async def ended():
            ((count, still_open),) = await self.stage.sql("SELECT count(*), sum(status = 'open') FROM turns")
            return count > before[0][0] and not still_open and not left

        await until(ended, describe=lambda: (left, self.stage.service.log()))

    async def say(self, text, *responses, new=False, files=()):
        if new:
            self.thread = f"{len(self.model.requests):024}"
            self.console.watch(self.thread)
        await self.turns(self.console.reply(self.thread, text, files=files), *responses)

    async def decide(self, number, label, *responses, reason=""):
        card = await self.console.card(self.thread, number)
        await self.turns(self.console.click(card, label, reason=reason), *responses)

    async def call_hook(self, body):
        url, headers = (
            f"{self.stage.service.url}/hooks/patrol",
            {"Authorization": "Bearer hook-secret-for-tests"},
        )
        async with aiohttp.request("POST", url, json=body, headers=headers, raise_for_status=True):
            pass

    async def questions(self):
        await self.say("How much holiday?", [m.FileSearch("holiday"), m.SayFound()], new=True)
        cited = m.Say("It is sunny.", cite=[m.UrlCitation("https://example.com/weather", "Weather")])
        await self.say("And the weather?", [m.Reasoning(), m.WebSearch("weather"), cited])
        await self.say("think")
        await self.say("Read this.", "It says hello.", files=[("note.txt", b"Hello.")])
        await self.say("compact")
        await self.say("Use a tool.", m.Function("teleport", misbehave=True), "There is none.")
        self.model.expire(self.model.requests[-1].id)
        await self.say("Do you remember?", "I do.")
        await self.say("new")
        proposal = {"title": "News", "prompt": "Sum up the news.", "schedule": "0 9 1 1 *", "timezone": ""}
        wrong = m.Function("propose_schedule", proposal | {"schedule": "* * * * *"})
        await self.say(
            "Every year, the news.", wrong, m.Function("propose_schedule", proposal), "Please confirm."
        )
        await self.say("Something forbidden.", m.HttpError.policy())

    async def browsing(self):
        await self.say(
            "Order pens.",
            m.Function("goto", {"url": "https://example.com/"}),
            m.Function("goto", {"url": f"{self.stage.shop.origin}/stock"}),
            m.Function("upload", {"name": "missing.txt"}),
            m.Computer([m.screenshot()]),
            m.Computer(order("pens")),
            new=True,
        )
        await self.say("How is it going?", m.Function("back", misbehave=True), "It waits for an approver.")
        await self.decide(1, "Approve", m.Computer(order("ink")))
        await self.decide(2, "Deny", "The pens are ordered, the ink is not.")
        await self.say("Order tape.", m.Computer(order("tape"), safety_checks=["This looks like phishing."]))
        await self.decide(3, "Approve")
        await self.decide(4, "Approve", "The tape is ordered.")
        await self.say("Order paper.", m.Computer(order("paper")))
        await self.say("stop")
        await self.say("Order glue.", m.Computer(order("glue"), safety_checks=["This looks like phishing."]))
        await self.decide(6, "Deny", "I did not.", reason="We have glue.")
        await self.say("Thanks.", "You are welcome.")

    async def automations(self):
        await self.turns(self.call_hook({"title": "First"}), json.dumps({"all_clear": True, "found": ""}))
        await self.turns(
            self.call_hook({"title": "Second", "host": "db1"}),
            [m.FileSearch("holiday"), m.Computer([m.screenshot()])],
            m.Computer(order("disk")),
        )
        (self.thread,) = await until(lambda: self.console.threads("chat"))
        await self.decide(1, "Approve", json.dumps({"all_clear": False, "found": "A full disk."}))
        await self.say("Why?", "Too many logs.")
        await self.say("ticket 7: the printer", "Turn it off and on.", new=True)


def _normalised(bodies):
    """Ids are numbered, so that what refers to what is pinned too. A setting is spelled out where it changes."""
    text, numbers = json.dumps(bodies, ensure_ascii=False), {}
    for pattern, name in _VARYING.items():
        text = re.sub(pattern, name, text)
    text = re.sub(
        _IDS, lambda found: f"<{found[1] or 'id_'}{numbers.setdefault(found[0], len(numbers))}>", text
    )
    bodies = json.loads(text)
    return [
        {
            key: "<same>" if json.dumps(before.get(key)) == json.dumps(value) else value
            for key, value in body.items()
        }
        for before, body in zip([{}, *bodies], bodies, strict=False)
    ]


def _keys(path, value):
    """The path of each key that holds a value. Those that choose what happens next come with that value."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _keys(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(f"{path}[]", inner)
    elif value:
        yield f"{path}={value}" if path.endswith((".phase", ".kind")) else path


async def run(folder):
    """Returns the requests' bodies and the stored keys."""
    async with Stage(folder) as stage, ConsoleChat() as console:
        script = _Script(stage, console)
        for part in (script.start, script.questions, script.browsing, script.automations):
            await part()
        stage.assert_contracts_kept()
        assert stage.shop.orders.total() == 3
        seen = await stage.sql("SELECT DISTINCT place, document FROM seen WHERE document IS NOT NULL")
        keys = {key for place, document in seen for key in _keys(place, json.loads(document))}
        return _normalised([request.body for request in stage.model.requests]), keys


def as_text(requests):
    return json.dumps(requests, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        requests, keys = asyncio.run(run(Path(scratch)))
    print({"requests": as_text(requests), "keys": "\n".join(sorted(keys)) + "\n"}[sys.argv[1]], end="")
