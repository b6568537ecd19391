"""Search quality and speed of the local index, through the real sync and search.

    python -m bench.search DATA [ROW…]

DATA holds scifact/ (corpus.jsonl.gz, queries.jsonl) and korquad/KorQuAD_v1.0_dev.json.gz. SciFact is by Wadden and
others (CC BY 4.0, abstracts ODC-By), and KorQuAD by LG CNS (CC BY-ND 2.0 KR). Neither is part of this project.
"""

import asyncio
import gzip
import json
import math
import os
import random
import resource
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean, quantiles

import psutil

from bench.figure import HEADING, Figure, ms, ratio, s
from bot.config import Config
from bot.toolsets.knowledge.index import LocalIndex
from bot.toolsets.knowledge.splitting import terms_of
from storage.database import Database
from tests.harness.postgres import Postgres

MINI_LM = "Xenova/all-MiniLM-L6-v2"


def scifact(data):
    """The documents by path, and each query with its relevant paths."""
    corpus = map(json.loads, gzip.decompress((data / "scifact/corpus.jsonl.gz").read_bytes()).splitlines())
    queries = map(json.loads, (data / "scifact/queries.jsonl").read_bytes().splitlines())
    files = {f"{each['_id']}.md": f"# {each['title']}\n\n{each['text']}" for each in corpus}
    return files, [(each["text"], {f"{name}.md" for name in each["relevant"]}) for each in queries]


def korquad(data):
    articles = json.loads(gzip.decompress((data / "korquad/KorQuAD_v1.0_dev.json.gz").read_bytes()))["data"]
    paragraphs = [each for article in articles for each in article["paragraphs"]]
    files = {f"{number}.txt": each["context"] for number, each in enumerate(paragraphs)}
    return files, [
        (qa["question"], {f"{number}.txt"}) for number, each in enumerate(paragraphs) for qa in each["qas"]
    ]


@contextmanager
def synced(files, keys="", database=""):
    """Yields a runner of `sayso knowledge …`, the folder, and the sync's CPU seconds and peak megabytes."""

    def start(*arguments):
        env = os.environ | {"SAYSO_HOME": str(folder), "SAYSO_DATABASE_URL": database}
        command = [sys.executable, "-m", "sayso", "knowledge", *arguments]
        return psutil.Popen(command, cwd=folder, env=env, stdin=-1, stdout=-1, text=True)

    def run(*arguments, given):
        output, _ = (process := start(*arguments)).communicate(given)
        assert process.returncode == 0
        return output

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for path, text in files.items():
            (folder / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "docs" / path).write_text(text, "utf-8")
        (folder / "sayso.toml").write_text(f'[knowledge.docs]\npath = "docs"\nindex = "local"\n{keys}')
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        # Sampled, since a child's `ru_maxrss` starts at the size of this process.
        sync, peak = start("sync"), 0
        while sync.poll() is None:
            peak = max(peak, sync.memory_info().rss)
            time.sleep(0.05)
        assert sync.returncode == 0
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        yield run, folder, (sum(after[:2]) - sum(before[:2]), peak / 1e6)


def ndcg(measure, files, queries, least, **how):
    with synced(files, **how) as (run, _, _):
        lines = run(
            "search", "docs", "-", given="".join(f"{' '.join(query.split())}\n" for query, _ in queries)
        )
    scores = []
    for line, (_, relevant) in zip(lines.splitlines(), queries, strict=True):
        found = [each["path"] in relevant for each in json.loads(line)["results"]]
        gains = [1 / math.log2(rank + 2) for rank in range(10)]
        scores.append(
            sum(gain for gain, hit in zip(gains, found, strict=False) if hit) / sum(gains[: len(relevant)])
        )
    return Figure(
        f"{measure}, nDCG@10", f"{mean(scores):.3f}", target=f"at least {least}", met=mean(scores) >= least
    )


async def keywords(data):
    yield ndcg("SciFact, keywords", *scifact(data), 0.67)
    yield ndcg("KorQuAD, keywords", *korquad(data), 0.94)


async def postgres(data):
    async with Postgres() as cluster:
        yield ndcg("SciFact, keywords, PostgreSQL", *scifact(data), 0.655, database=await cluster.database())


async def fused(data):
    yield ndcg("SciFact, fused with all-MiniLM-L6-v2", *scifact(data), 0.70, keys=f'embeddings = "{MINI_LM}"')


async def scale(data):
    """10,000 and 100,000 passages of SciFact's sentences, ten to a document. Every fiftieth is for everybody."""
    files, queries = scifact(data)
    sentences, dice = [each for text in files.values() for each in text.split(". ")], random.Random(1)

    def documents(count):
        texts = (
            "".join(f"## Part {n}\n{'. '.join(dice.sample(sentences, 3))}\n" for n in range(10))
            for _ in range(count)
        )
        return {
            f"{'closed' if number % 50 else 'open'}/{number}.md": text.replace("\n# ", " ").replace(
                "\n\n", " "
            )
            for number, text in enumerate(texts)
        }

    with synced(documents(1000)) as (_, _, small):
        pass
    with (
        synced(documents(10_000)) as (_, folder, large),
        closing(sqlite3.connect(folder / "sayso.db")) as bare,
    ):
        config = Config.model_validate(
            {"knowledge": {"docs": {"path": folder, "readers": {"closed/**": []}}}}
        )
        index, ours, theirs, full = (
            LocalIndex(config, Database(f"sqlite:///{folder}/sayso.db"), None),
            [],
            [],
            0,
        )
        for query, _ in queries[::3]:
            began = time.perf_counter()
            found = (await index.search(query, {"docs": []}, 10)).passages
            between, words = time.perf_counter(), " OR ".join(f'"{term}"' for term in terms_of(query))
            bare.execute("SELECT rowid FROM passage_words(?) ORDER BY rank LIMIT 10", [words]).fetchall()
            ours, theirs = [*ours, between - began], [*theirs, time.perf_counter() - between]
            full += sum(each.path.startswith("open/") for each in found) == 10
        await index.store.database.close()
    p95 = (quantiles(each, n=20)[-1] for each in (ours, theirs))
    yield ratio("Search in 100,000 passages, 2% readable, p95", *p95, ms, most=3, beside="bare FTS5")
    yield Figure(
        "Searches with 10 results of 10", f"{full} of {len(ours)}", target="all", met=full == len(ours)
    )
    yield ratio("Sync of 10,000 documents, CPU", large[0], small[0], s, most=12, beside="1,000")
    yield ratio("Its peak memory", large[1], small[1], "{:.0f} MB".format, most=1.25, beside="1,000")


async def main(data, *names):
    rows = {row.__name__: row for row in (scale, keywords, postgres, fused)}
    print(HEADING, flush=True)
    missed = False
    for name in names or rows:
        async for figure in rows[name](Path(data)):
            print(figure, flush=True)
            missed |= figure.met is False
    return missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
