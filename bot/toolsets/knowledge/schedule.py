"""Keeps the folders synced while the service runs. The sync's lock lets one replica through."""

import time
from contextlib import suppress

from bot.config import Config
from bot.markup.markdown import code
from bot.model.sdk import openai
from bot.reply.platforms import Notices
from bot.toolsets.knowledge.context import Refused
from bot.toolsets.knowledge.sync import SyncError, sync
from storage.database import Database
from storage.knowledge import KnowledgeRecords
from storage.questions import Questions

_DAY = 24 * 3600


class SyncSchedule:
    look_seconds = 5

    def __init__(
        self, config: Config, database: Database, client: "openai.AsyncOpenAI", notices: Notices
    ) -> None:
        self._config, self._database, self._client, self._notices = config, database, client, notices
        # The config may have changed since the last sync, so a start does not wait for the next.
        self.asked = {name for name, each in config.knowledge.items() if each.sync_seconds}
        """The bases that are to be synced now."""
        self._is_scheduled = bool(self.asked)
        self._refused: dict[str, Refused] = {}

    async def step(self) -> None:
        """Syncs each base that is due, or has been asked for."""
        last = await KnowledgeRecords(self._database).last_syncs() if self._is_scheduled else {}
        for name, knowledge in self._config.knowledge.items():
            every, ended = knowledge.sync_seconds, last.get(name)
            if name in self.asked or (every and (not ended or not 0 <= time.time() - ended.at < every)):
                # Another process is syncing, and the next look tries again.
                with suppress(SyncError):
                    await self._sync(name)

    async def _sync(self, name: str) -> None:
        questions = Questions(self._database)
        was_asked, written = name in self.asked, await questions.answers(name)
        # Whoever asks for a sync gets a second try of the files that could not be read.
        refused = self._refused[name] = {} if was_asked else self._refused.get(name, {})
        (report,) = await sync(self._database, self._client, self._config, [name], refused=refused)
        # What was asked for or saved meanwhile may have been missed.
        if was_asked and written == await questions.answers(name):
            self.asked.discard(name)
        if report.error:
            once = f"sync:{name}:{int(time.time() // _DAY)}"
            await self._notices.alert_admins(once, "turn.alert_sync_failed", name=name, error=report.error)
        for glob in report.idle_globs:
            # After a typo or a renamed folder, what it was to cover is open to everybody.
            await self._notices.alert_admins(
                f"glob:{name}:{glob}", "turn.alert_idle_glob", name=name, glob=code(glob)
            )
