"""Durable turns: the only module that knows DBOS.

One workflow runs each turn, on a queue that is partitioned by thread. It passes only ids and step names, so
the engine's tables hold no text, and an upgrade can change what a step does while turns are in flight.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID, error

from storage.turns import Queued

_QUEUE = "turns"
_ALIVE = ("ENQUEUED", "PENDING", "DELAYED")


def _workflow_id(turn: Queued, rescue: bool) -> str:
    # The queue breaks ties by id, and SQLite's clock may have whole seconds only: ids must sort as turns do.
    return f"{turn.id:012d}:{turn.thread_id}{':rescue' if rescue else ''}"


def _wake(_: object = None) -> None:
    """Saves the wait for the queue's next poll."""
    with suppress(error.DBOSException):
        DBOS.wake_queue(_QUEUE)


class Engine:
    def __init__(self, url: str, replica: str) -> None:
        self._launched = asyncio.Event()
        DBOS(
            config={
                "name": "sayso",
                "system_database_url": url,
                # The default is a hash of the source, which would strand every turn in flight at an upgrade.
                "application_version": "1",
                "executor_id": replica,
                "serializer": DBOSPortableJSONSerializer(),
                "max_executor_threads": 8,
                "log_level": "WARNING",
            }
        )

    async def launch(self, advance: Callable[[int, bool], Awaitable[str]]) -> None:
        """Also resumes the turns that this replica left unfinished."""

        @DBOS.workflow(name="turn", max_recovery_attempts=20)
        async def turn(turn_id: int, rescue: bool) -> None:
            if task := asyncio.current_task():
                # The thread is free only once the outcome is stored, which is when the task ends.
                task.add_done_callback(_wake)
            phase = "begin"
            while phase != "done":
                phase = await DBOS.run_step_async({"name": phase}, advance, turn_id, rescue)

        self._turn = turn
        DBOS.launch()
        await DBOS.register_queue_async(_QUEUE, partition_concurrency=1, on_conflict="always_update")
        self._launched.set()

    async def enqueue(self, turn: Queued, *, rescue: bool = False) -> None:
        await self._launched.wait()
        # A task with a fresh context, because a step may enqueue too, and the engine forbids that.
        await asyncio.create_task(self._enqueue(turn, rescue), context=contextvars.Context())

    async def _enqueue(self, turn: Queued, rescue: bool) -> None:
        with (
            suppress(error.DBOSWorkflowIDInUseError),
            SetWorkflowID(_workflow_id(turn, rescue), workflow_id_reuse_policy="reject"),
            SetEnqueueOptions(queue_partition_key=turn.thread_id),
        ):
            await DBOS.enqueue_workflow_async(_QUEUE, self._turn, turn.id, rescue)
        _wake()

    async def alive(self, turns: Sequence[Queued], *, rescue: bool = False) -> dict[Queued, bool]:
        """Whether each turn's workflow will still run. A turn that has none is left out."""
        ids = {_workflow_id(turn, rescue): turn for turn in turns}
        if not ids:
            return {}
        found = await DBOS.list_workflows_async(workflow_ids=[*ids], load_input=False, load_output=False)
        return {ids[workflow.workflow_id]: workflow.status in _ALIVE for workflow in found}

    async def recover(self, replica: str) -> bool:
        """Takes over a dead replica's turns. True once it has none left."""
        await DBOS.recover_workflows_async([replica])
        _wake()
        return not await DBOS.list_workflows_async(executor_id=replica, status="PENDING", limit=1)
