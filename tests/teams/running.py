"""The real service, between the stand-ins for Teams and the model."""

import itertools
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tests.fakes import model as m
from tests.fakes.teams import FakeTeams
from tests.harness.service import Service

CONFIG = "messages_per_minute = 1000\n"
_numbers = itertools.count(1000)


@dataclass
class Running:
    teams: FakeTeams
    model: m.ModelServer
    service: Service

    def script(self, *responses):
        """Returns the marker that makes the model give these responses."""
        self.model.on(marker := f"question-{next(_numbers)}", *responses)
        return marker

    def places(self):
        """Options for `ask`: a personal chat, a group chat, and a channel of its own."""
        return {"direct": True}, {"group": ["ben", "guest"]}, {"channel": f"channel-{next(_numbers)}"}

    def routes(self, place):
        """The writes in a place so far."""
        calls = self.teams.called("start", "append", "stop", "post", "edit", where=place.conversation)
        return [call.route for call in calls]


@asynccontextmanager
async def running_service(folder, *, config=lambda teams: "", env=None, prepare=None, **options):
    async with FakeTeams(**options) as teams, m.ModelServer() as model:
        settings = {"config": CONFIG + config(teams), "env": teams.env | (env or {})}
        service = Service(folder, model.url, **settings)
        service.prepare = prepare
        async with service:
            teams.connect(service)
            yield Running(teams, model, service)
        assert teams.violations == model.violations == []
