"""Runs Sayso and a baseline against the same fakes, and prints each figure beside its target."""

import argparse
import asyncio
import gc
import os
import platform
import resource

from bench import ages, answers, bursts, cards, prefix, replicas, soak, starts, syncing, tools
from bench.figure import HEADING

ROWS = {
    row.__name__: row
    for row in (
        answers.single,
        answers.fifty,
        answers.postgres,
        replicas.replicas,
        starts.start,
        bursts.crowd,
        bursts.limits,
        answers.length,
        answers.flood,
        syncing.sync,
        ages.thread,
        ages.replay,
        ages.million,
        prefix.prefix,
        tools.mcp,
        cards.cards,
        soak.soak,
        soak.memory,
    )
}


async def run(names):
    """Whether every target was met."""
    print(
        f"{os.cpu_count()} cores, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} before\n"
    )
    print(HEADING, flush=True)
    met = True
    for name in names:
        gc.collect()
        async for figure in ROWS[name]():
            print(figure, flush=True)
            met &= figure.met is not False
    return met


def main():
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog="\n".join(f"{name:8} {row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", help="any of those below; all of them if none is named")
    names = parser.parse_args().rows or [*ROWS]
    if unknown := [name for name in names if name not in ROWS]:
        parser.error(f"no row named {', '.join(unknown)}; there are: {', '.join(ROWS)}")
    # 500 threads need more sockets than the usual soft limit allows.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
    # The fakes keep every call. A full collection stalls them for up to a second, which counts as the bot's.
    gc.set_threshold(700, 10, 10**9)
    raise SystemExit(not asyncio.run(run(names)))


main()
