import asyncio
import inspect
import time


async def until(condition, *, timeout=45, describe=None):
    """Waits until `condition()`, which may be async, gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            seen = f"\n{describe()}" if describe else ""
            raise AssertionError(f"still false after {timeout} s{seen}")
        # Many conditions are a request or a query, and asking often would slow what is waited for.
        await asyncio.sleep(pause := min(pause * 1.2, 0.1))
