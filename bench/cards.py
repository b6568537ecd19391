"""Many open cards on few browsers."""

import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.figure import Figure, limit, ratio, s
from tests.faults.stage import Stage
from tests.faults.till import PAID, READ, Till, cards_in, clerk, open_cards

CARDS = 50


async def _read(chat):
    began = time.monotonic()
    await chat.says(await chat.ask("look", by="ben"), READ)
    return time.monotonic() - began


async def cards():
    """One person's 50 cards are open on two browsers; another person reads; then each card is approved."""
    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        async with Till() as till, Stage(Path(folder)) as stage:
            chat, stage.model.default = stage.slack, clerk
            await stage.add_service(config=till.config(chat), SAYSO_SANDBOX_MAX_BROWSERS="2").start()
            await _read(chat)
            alone = await _read(chat)
            threads = await open_cards(chat, CARDS)
            yield ratio(
                f"A read beside {CARDS} open cards", await _read(chat), alone, s, most=2, beside="none"
            )

            asked, began = len(stage.model.requests), time.monotonic()
            for thread in threads.values():
                await chat.click(await chat.card(thread), "Approve")
                await chat.says(thread, PAID)
            yield Figure("From Approve to the answer, with a replay", s((time.monotonic() - began) / CARDS))
            once = till.paid == Counter((item, till.price) for item in threads)
            yield Figure("Writes", str(till.paid.total()), target="one for each card", met=once)
            second = sum(len(cards_in(chat, thread)) - 1 for thread in threads.values())
            yield limit("Second cards", second, str, most=0)
            yield limit(
                "Model requests besides each answer", len(stage.model.requests) - asked - CARDS, str, most=0
            )
