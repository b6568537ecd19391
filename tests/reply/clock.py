"""An event loop whose clock jumps to the next timer, so that minutes of pacing take no time."""

import asyncio
import functools
import selectors


class _Jumps(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and no timer will wake one"
        self.now += timeout
        self.turns += 1
        assert self.turns < 2_000_000, "the loop spins"
        return []

    turns = 0


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = _Jumps()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


def virtual(test):
    """Runs an async test on a loop of its own, in virtual time."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        loop, errors = VirtualLoop(), []
        loop.set_exception_handler(lambda _, context: errors.append(context))
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(test(*args, **kwargs))
            assert asyncio.all_tasks(loop) == set()
        assert errors == []

    return run


def now():
    return asyncio.get_running_loop().time()
