"""Reading other people's direct messages: a right of its own, and each use of it is in the audit record."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from aiohttp import web

from adapters.console.roles import VIEWER
from storage.history import History
from storage.records import AuditEntry


def wants_direct(request: web.Request) -> bool:
    """Whether a list is to show them. A person has to ask, so that a glance at a page is no reading of fifty."""
    viewer = request[VIEWER]
    return viewer.reads_direct_messages and (viewer.is_operator or "direct" in request.query)


class DirectMessages:
    """Every page that shows what a turn holds asks here first."""

    def __init__(self, history: History) -> None:
        self._history = history

    async def withheld(
        self, request: web.Request, turn_ids: Collection[int], *, listed: bool = True
    ) -> set[int]:
        """The turns whose text the page must leave out. Without `listed`, the viewer has asked for these."""
        threads: dict[str, list[int]] = defaultdict(list)
        for turn_id, thread_id in (await self._history.direct(turn_ids, request[VIEWER].own_ids)).items():
            threads[thread_id].append(turn_id)
        shown = await self.shows(request, threads, listed=listed)
        return set() if shown else {turn_id for each in threads.values() for turn_id in each}

    async def shows(
        self, request: web.Request, threads: Mapping[str, list[int]], *, listed: bool = True
    ) -> bool:
        """Whether the page may show text of these direct threads' turns. If so, that is recorded first."""
        viewer = request[VIEWER]
        if not (wants_direct(request) if listed else viewer.reads_direct_messages):
            return False
        await self._history.record(
            *(
                AuditEntry(
                    "read_direct", viewer.person.id, thread, None, {"path": request.path, "turns": turns}
                )
                for thread, turns in threads.items()
            )
        )
        return True
