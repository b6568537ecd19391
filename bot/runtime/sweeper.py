"""Finds the turns that have lost their workflow."""

import time

import structlog

from bot.runtime.engine import Engine
from bot.turn.runner import DIED
from storage.turns import Turns

log = structlog.get_logger()

_BATCH = 500


async def sweep_turns(store: Turns, engine: Engine, *, older_than: float) -> None:
    """Gives every open turn a workflow: its own if it never had one, else one that closes it in the thread."""
    turns = await store.open(before=time.time() - older_than)
    await engine.resume_broken()
    for start in range(0, len(turns), _BATCH):
        batch = turns[start : start + _BATCH]
        alive = await engine.alive(batch)
        dead = [turn for turn in batch if alive.get(turn) is False]
        rescues = await engine.alive(dead, rescue=True)
        for turn in batch:
            if turn not in alive:
                await engine.enqueue(turn)
            elif not alive[turn] and not rescues.get(turn) and await store.take_wait(turn.id):
                # The engine has blamed it for the restarts that happened while its platform was down.
                await engine.resume(turn, rescue=turn in rescues)
            elif rescues.get(turn) is False:
                log.error("a turn could not even be closed", turn=turn.id)
                await store.give_up(turn.id, DIED)
            elif not alive[turn] and turn not in rescues:
                await engine.enqueue(turn, rescue=True)
