"""Operations on a large store, each beside the least that it could cost."""

import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import growth
from peers import sandpool
from peers.sandpool import Sandpool
from report import Reading, reading
from workloads import Row, WrongAnswer

from support import Conversation

Times = dict[str, list[float]]


def timed(chat: Conversation, op: str, **fields: object) -> float:
    start = time.perf_counter()
    result = chat.send(op, **fields).result(timeout=300)
    if result["status"] != "ok":
        raise WrongAnswer(f"{op}: {result['error']}")
    return (time.perf_counter() - start) * 1000


def long_names(pool: Sandpool, samples: int, _folder: Path) -> Times:
    stems = {"ASCII names": "e" * 240, "accented names": "\u00e9" * 120}
    times: Times = {name: [] for name in stems}
    for _ in range(samples):
        for name, stem in stems.items():
            files = [{"path": f"{stem}{n:04}", "data": b"x"} for n in range(2000)]
            times[name].append(timed(pool.client.conversation(), "upload", files=files))
    return times


def listing(pool: Sandpool, samples: int, _folder: Path) -> Times:
    chat = pool.client.conversation(tenant="small")
    chat.upload({"a": "x"})
    alone = [timed(chat, "conversations") for _ in range(samples)]
    growth.with_conversations(pool, pool.client.conversation(), 10_000)
    return {"alone": alone, "among others": [timed(chat, "conversations") for _ in range(samples)]}


def purge(pool: Sandpool, samples: int, folder: Path) -> Times:
    chat = pool.client.conversation()
    chat.upload({f"file-{n}": str(n) for n in range(1990)})
    growth.with_entries(pool, chat, 1100)
    (stored,) = folder.glob(f"**/conversations/{chat.name}")
    times: Times = {"a synced copy": [], "a purge": []}
    for n in range(samples):
        start = time.perf_counter()
        shutil.copytree(stored, folder / "copy", symlinks=True)
        os.sync()
        times["a synced copy"].append((time.perf_counter() - start) * 1000)
        shutil.rmtree(folder / "copy")
        times["a purge"].append(timed(chat, "delete", path=f"file-{n}", purge=True))
    return times


# Each gives the times of the yardstick and of the operation, and how many times slower that may be.
CASES: dict[str, tuple[Callable[[Sandpool, int, Path], Times], float]] = {
    "long-names": (long_names, 2),
    "listing": (listing, 2),
    "purge": (purge, 5),
}


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    readings = []
    for row in rows:
        print(f"==> {row.name}: {row.samples} samples", file=sys.stderr)
        case, most = CASES[row.name]
        with sandpool.start(folder) as pool:
            times = case(pool, row.samples, folder)
        least, taken = (
            reading(row, f"{name}, p50", statistics.median(samples), "ms", samples=samples)
            for name, samples in times.items()
        )
        ratio = reading(row, "ratio", taken["value"] / least["value"], "times", most=most)
        readings += [least, taken, ratio]
    return readings
