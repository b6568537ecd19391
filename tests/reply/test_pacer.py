import asyncio
import tracemalloc

import pytest

from bot.platform import Budget, Gone, Throttled, Unavailable
from bot.reply.pacer import Pacer, Priority
from tests.reply.clock import now, virtual

MINUTE = (Budget("method", 2, 60),)


async def when():
    return round(now())


def failing(*errors):
    left = list(errors)

    async def attempt():
        if left:
            raise left.pop(0)
        return await when()

    return attempt


@virtual
async def test_calls_go_in_order_within_every_budget():
    pacer, budgets = Pacer(), (Budget("channel", 1, 1), Budget("channel", 3, 30))
    assert await asyncio.gather(*(pacer.call(budgets, when) for _ in range(5))) == [0, 1, 2, 30, 31]


@virtual
async def test_a_busy_channel_does_not_hold_up_another():
    pacer = Pacer()
    calls = (pacer.call((Budget("all", 50, 1), Budget(channel, 1, 1)), when) for channel in "aaab")
    assert await asyncio.gather(*calls) == [0, 1, 2, 0]


@pytest.mark.parametrize("takes, next_at", [(2, 3), (100, 6)])
@virtual
async def test_a_span_runs_from_the_answer_but_a_hung_call_is_not_waited_for(takes, next_at):
    pacer, budgets = Pacer(), (Budget("channel", 1, 1),)
    slow = pacer.call(budgets, lambda: asyncio.sleep(takes))
    assert await asyncio.gather(slow, pacer.call(budgets, when)) == [None, next_at]


@virtual
async def test_final_writes_go_first():
    pacer, order = Pacer(), []
    budgets = (Budget("channel", 1, 1),)
    await pacer.call(budgets, when)
    for priority in (Priority.PROGRESS, Priority.NORMAL, Priority.FINAL):
        pacer.ask(budgets, priority, lambda priority=priority: order.append(priority))
    await asyncio.sleep(30)
    assert order == [Priority.FINAL, Priority.NORMAL, Priority.PROGRESS]


@virtual
async def test_a_reserved_place_is_kept_until_it_is_used_or_released():
    pacer = Pacer()
    mine, other = pacer.reserve(MINUTE), pacer.reserve(MINUTE)
    assert (pacer.reserve(MINUTE), pacer.free(MINUTE)) == (None, False)
    waiting = pacer.ask(MINUTE, Priority.FINAL, lambda: None)
    assert pacer.ask(MINUTE, Priority.FINAL, lambda: None, mine).granted
    assert not waiting.granted
    other.release()
    assert waiting.granted


@virtual
async def test_thousands_of_reserved_calls_resume_after_a_pause():
    pacer, budgets = Pacer(), (Budget("method", 5000, 60),)
    places = [pacer.reserve(budgets) for _ in range(2000)]
    pacer.delay_after(Throttled(3), budgets, 1)
    tickets = [pacer.ask(budgets, Priority.FINAL, lambda: None, place) for place in places]
    assert not any(ticket.granted for ticket in tickets)
    await asyncio.sleep(4)
    assert all(ticket.granted for ticket in tickets)


@virtual
async def test_throttling_pauses_only_those_who_share_the_tightest_budget():
    pacer = Pacer()
    here, there = ((Budget("all", 50, 1), Budget(channel, 7, 1)) for channel in "ab")
    calls = pacer.call(here, failing(Throttled(9))), pacer.call(here, when), pacer.call(there, when)
    assert await asyncio.gather(*calls) == [9, 9, 0]


@virtual
async def test_only_passing_troubles_are_retried_and_not_for_ever():
    pacer = Pacer()
    assert await pacer.call((), failing(Unavailable("503"), Unavailable("503"))) <= 2
    for error in (Gone("gone"), Throttled(3600), Unavailable("503")):
        with pytest.raises(type(error)):
            await pacer.call((), failing(*[error] * 100))
    assert 15 < now() < 33


@virtual
async def test_a_cancelled_call_takes_no_place():
    pacer = Pacer()
    calls = [asyncio.create_task(pacer.call(MINUTE, when)) for _ in range(5)]
    await asyncio.sleep(1)
    calls.pop(2).cancel()
    assert await asyncio.gather(*calls) == [0, 0, 60, 60]


@pytest.mark.parametrize("count, times", [(4, [0, 0, 10]), (1, [0, 20, 40])])
@virtual
async def test_replicas_divide_a_budget(count, times):
    pacer = Pacer()
    pacer.replicas = 2
    assert (
        await asyncio.gather(*(pacer.call((Budget("method", count, 10),), when) for _ in range(3))) == times
    )


@virtual
async def test_quiet_channels_are_forgotten():
    pacer = Pacer()
    tracemalloc.start()
    for channel in range(2000):
        await pacer.call((Budget(str(channel), 1, 1),), when)
        await asyncio.sleep(1)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 300_000
