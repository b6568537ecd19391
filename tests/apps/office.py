"""The whole service, between the fake Slack, the scripted model and a real app."""

import json
import secrets
from contextlib import AsyncExitStack, asynccontextmanager

from tests.apps.sites import PASSWORD, SECRET
from tests.apps.twin import Twin
from tests.fakes.model import ModelServer
from tests.fakes.slack import FakeSlack
from tests.harness.chromium import plain_browser
from tests.harness.service import Service


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + " }"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


class Office:
    def __init__(self, app, twin, slack, model, service):
        self.app = app
        self.twin = twin
        self.slack = slack
        self.model = model
        self.service = service
        self._topics = {}

    async def ask(self, text, *responses, thread=None, **how):
        """Ana asks, in a new thread or in this one, and the model is to give these responses."""
        topic = f"t{secrets.token_hex(4)}"
        self.model.on(topic, *responses)
        if thread:
            await self.slack.reply(thread, f"{text} {topic}", **how)
        else:
            thread = await self.slack.ask(f"{text} {topic}", **how)
        self._topics[thread] = topic
        return thread

    def told(self, thread):
        """What the model has been told since the thread's last question."""
        return "\n".join(request.text for request in self.model.asked(self._topics[thread]))

    def cards(self, thread):
        return [message for message in self.slack.shown(thread) if message.is_card]

    def files(self, thread):
        return {file.name: file.data for message in self.slack.sent(thread) for file in message.files}

    async def close_browser(self, thread):
        await self.slack.reply(thread, "new")
        await self.slack.says(thread, "started afresh")
        del self._topics[thread]

    async def close_browsers(self):
        for thread in list(self._topics):
            await self.close_browser(thread)

    def kept(self):
        """All that people could read later, by where it is."""
        messages = self.slack.workspace.messages.values()
        stored = [path for path in (self.service.folder / "home").iterdir() if path.is_file()]
        assert stored
        return {
            "Slack": repr([call.args for call in self.slack.calls]),
            "a file in Slack": repr([file.data for message in messages for file in message.files]),
            "the log": self.service.log(),
            **{path.name: path.read_bytes().decode("latin-1") for path in stored},
        }


@asynccontextmanager
async def office_with(app, folder, configure, *, with_twin=True, **env):
    """`configure(slack)` gives the text of sayso.toml."""
    async with AsyncExitStack() as stack:
        model = await stack.enter_async_context(ModelServer())
        slack = await stack.enter_async_context(FakeSlack())
        env |= slack.env | {SECRET: PASSWORD, "SAYSO_LOG_LEVEL": "debug"}
        service = Service(folder, model.url, config=configure(slack), env=env, forked=False)
        service.env["SAYSO_PUBLIC_URL"] = service.url
        slack.connect(await stack.enter_async_context(service))
        twin = None
        if with_twin:
            twin = await Twin.open(await stack.enter_async_context(plain_browser()), app.url)
            await twin.sign_in(app.login, PASSWORD)
        yield Office(app, twin, slack, model, service)
