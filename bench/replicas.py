"""Two replicas on one PostgreSQL: how they share the work, and what the death of one costs."""

import asyncio
import time

from bench.figure import Figure, limit, s
from bench.rig import rig
from tests.harness.postgres import Postgres, query
from tests.harness.service import Service
from tests.harness.waiting import until

THREADS = 100


async def replicas():
    """100 threads at once behind a load balancer; then 100 more, with `kill -9` for one replica in mid-answer."""
    async with Postgres() as cluster, rig(database=(url := await cluster.database())) as sayso:
        first, chat = sayso.bot, sayso.chat
        env = chat.env | {"SAYSO_DATABASE_URL": url}
        async with Service(first.folder / "second", sayso.model.url, env=env, forked=False) as second:
            # Slack sends each mention twice, and with two in strict rotation one would get every first copy.
            chat.connect(first, second, second, first)
            warm = len(sayso.questions)
            await sayso.burst(THREADS)
            shares = await query(url, f"SELECT count(*) FROM turns WHERE id > {warm} GROUP BY claimed_by")
            most = max(count for (count,) in shares) / THREADS
            yield limit(
                "Two replicas: the busier one's share of 100 answers", most, "{:.0%}".format, most=0.7
            )

            asking = (sayso.ask(by=f"person{n}", channel=f"room{n % 20}") for n in range(THREADS))
            questions = await asyncio.gather(*asking)

            async def all_begun():
                return not await query(url, "SELECT 1 FROM turns WHERE status = 'open' AND written IS NULL")

            await until(all_begun)
            await second.kill()
            killed = time.monotonic()
            chat.connect(first)
            await sayso.answered(*questions)
            ended = chat.calls[-1].at
            again = sum(each.requested_at > killed for each in questions)
            assert again, "the kill hit no turn"
            copies = [len(chat.shown(each.thread)) for each in questions]
    yield limit(
        f"One is killed with {again} answers: lost or repeated", THREADS - copies.count(1), str, most=0
    )
    yield Figure("From the kill until all are answered", s(ended - killed))
