"""Durable turns: the only module that knows DBOS.

One workflow runs each turn that has to wait or to recover, on a queue that is partitioned by thread. It passes only
ids and step names, so the engine's tables hold no text, and an upgrade can change what a step does while turns are
in flight.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions, error

from storage.database import (
    IDLE_TRANSACTION_SECONDS,
    OUTAGES,
    DatabaseDown,
    EngineConnection,
)
from storage.turns import Queued

log = structlog.get_logger()

_QUEUE = "turns"
_WORKFLOW = "turn"
# The default is a hash of the source, which would strand every turn in flight at an upgrade.
_VERSION = "1"
_ALIVE = ("ENQUEUED", "PENDING", "DELAYED")
_LOWEST_PRIORITY = 2**31 - 1
# With one connection, threads queue for it. With more, they would poll for SQLite's lock.
_ON_SQLITE = {"pool_size": 1, "pool_pre_ping": False, "connect_args": {"factory": EngineConnection}}
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def _workflow_id(turn: Queued, rescue: bool) -> str:
    return f"{turn.id:012d}:{turn.thread_id}{':rescue' if rescue else ''}"


def _wake() -> None:
    """Wakes the queue, to save the wait for its next poll."""
    with suppress(error.DBOSException):
        DBOS.wake_queue(_QUEUE)


def _enqueue(turns: Sequence[Queued], rescue: bool, by_id: bool) -> None:
    for turn in turns:
        options: EnqueueOptions = {
            "workflow_name": _WORKFLOW,
            "app_version": _VERSION,
            "workflow_id": _workflow_id(turn, rescue),
            "workflow_id_reuse_policy": "reject",
            "queue_name": _QUEUE,
            "queue_partition_key": turn.thread_id,
        }
        if by_id:
            # The queue's next criterion is the wall clock, which can step back, and differs among replicas.
            options["priority"] = min(turn.id, _LOWEST_PRIORITY)
        with suppress(error.DBOSWorkflowIDInUseError):
            DBOS.enqueue_workflow_with_options(options, turn.id, turn.thread_id, rescue)
    _wake()


_pending = partial(DBOS.list_workflows_async, status="PENDING", load_input=False, load_output=False)


class Engine:
    def __init__(self, url: str, replica: str, on_connect: Callable[[Any, object], None] | None) -> None:
        """`on_connect` is given each new connection to PostgreSQL, and is None on SQLite."""
        self._url = url
        self._broken: set[str] = set()
        """The workflows that ended here with an error."""
        # With a handler there already, it adds none of its own, and its lines join our log.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        self._dbos = DBOS(
            config={
                "name": "sayso",
                "system_database_url": url,
                "application_version": _VERSION,
                "executor_id": replica,
                "serializer": DBOSPortableJSONSerializer(),
                "max_executor_threads": 8,
                "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
                "db_engine_kwargs": {"pool_events": [(on_connect, "connect")]} if on_connect else _ON_SQLITE,
                # No workflow of ours waits for a notification.
                "notification_listener_polling_interval_sec": 3600,
                "log_level": "WARNING",
            }
        )

    async def launch(
        self,
        advance: Callable[[Queued, bool], Coroutine[Any, Any, str]],
        drop: Callable[[Queued], Awaitable[None]],
    ) -> None:
        """Starts the engine and resumes this replica's unfinished turns. `drop` is told when a workflow ends."""

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=20)
        async def turn(turn_id: int, thread_id: str, rescue: bool) -> None:
            if task := asyncio.current_task():
                # The thread is free only once the outcome is stored, which is when the task ends.
                task.add_done_callback(partial(self._ended, str(DBOS.workflow_id)))
            phase, queued = "begin", Queued(turn_id, thread_id)
            try:
                while phase != "done":
                    phase = await DBOS.run_step_async({"name": phase}, advance, queued, rescue)
            finally:
                await drop(queued)

        DBOS.launch()
        await DBOS.register_queue_async(_QUEUE, partition_concurrency=1, on_conflict="always_update")

    async def migrate(self) -> None:
        """Call it before `launch`, which would block the loop for it, and on PostgreSQL wait for our writes."""
        try:
            await asyncio.to_thread(DBOS.migrate, self._url)
        except OUTAGES as failure:
            raise DatabaseDown(f"the engine could not start: {type(failure).__name__}") from failure

    def stop_taking(self) -> None:
        """Leaves the queue to other replicas. `DBOS.destroy` would too, but also ends the running turns."""
        for event in self._dbos.background_thread_stop_events:
            event.set()

    def _ended(self, workflow_id: str, task: asyncio.Task[object]) -> None:
        if task.cancelled() or task.exception():
            log.error("a workflow broke off", workflow=workflow_id)
            self._broken.add(workflow_id)
        _wake()

    async def enqueue(self, turns: Sequence[Queued], *, by_id: bool, rescue: bool = False) -> None:
        """Queues the turns, in order: `by_id`, or else by the clock. A repeat does nothing."""
        try:
            if turns:
                await asyncio.to_thread(_enqueue, turns, rescue, by_id)
        except Exception as failure:
            raise DatabaseDown(f"the engine could not queue a turn: {type(failure).__name__}") from failure

    async def alive(self, turns: Sequence[Queued], *, rescue: bool = False) -> dict[Queued, bool]:
        """Whether each turn's workflow will still run. A turn that has none is left out."""
        ids = {_workflow_id(turn, rescue): turn for turn in turns}
        if not ids:
            return {}
        found = await DBOS.list_workflows_async(workflow_ids=[*ids], load_input=False, load_output=False)
        return {ids[workflow.workflow_id]: workflow.status in _ALIVE for workflow in found}

    async def resume_broken(self) -> None:
        """Resumes workflows whose end was not stored, as on a full disk. Until then they block their threads."""
        for workflow_id in [*self._broken]:
            self._broken.remove(workflow_id)
            try:
                for workflow in await _pending(workflow_ids=[workflow_id], executor_id=DBOS.executor_id):
                    await DBOS.resume_workflow_async(
                        workflow_id, queue_name=_QUEUE, queue_partition_key=workflow.queue_partition_key
                    )
                    _wake()
            except Exception:
                self._broken.add(workflow_id)
                raise

    async def resume(self, turn: Queued, *, rescue: bool) -> None:
        """Runs a workflow again that has used up its recovery attempts, with a new count."""
        await DBOS.resume_workflow_async(
            _workflow_id(turn, rescue), queue_name=_QUEUE, queue_partition_key=turn.thread_id
        )
        _wake()

    async def prune(self, before: float) -> int:
        """Deletes the workflows that began before then and have ended. A turn's own key tells duplicates."""
        end, count = datetime.fromtimestamp(before, UTC).isoformat(), 0
        while ended := await DBOS.list_workflows_async(
            status=_ENDED, end_time=end, limit=200, load_input=False, load_output=False
        ):
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in ended])
            count += len(ended)
        return count

    async def busy_replicas(self) -> set[str]:
        return {str(workflow.executor_id) for workflow in await _pending()}

    async def recover(self, replica: str) -> None:
        """Puts a dead replica's turns back in the queue. A repeat does nothing."""
        await DBOS.recover_workflows_async([replica])
        _wake()
