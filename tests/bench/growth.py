"""Whether a run that touches little slows down as a pool holds more, or has run for longer."""

import contextlib
import random
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import latency
import load
from peers import sandpool
from peers.sandpool import Sandpool
from report import Reading, reading
from workloads import WORKLOADS, Row, WrongAnswer

from support import MB, Conversation

FILES = 10
CHANGED = "invoices/0001.txt"
GROWTH_PERCENT = 25
SIX_TIMES_PERCENT = 500
# "None", to within the noise between two medians that are taken minutes apart.
DRIFT_PERCENT = 10
DRIFT_WINDOWS = 20


def with_megabytes(pool: Sandpool, chat: Conversation, size: int) -> None:
    rng = random.Random(size)
    for number in range(FILES):
        chat.upload({f"part{number}.bin": rng.randbytes(size * MB // FILES)})


def with_files(pool: Sandpool, chat: Conversation, size: int) -> None:
    chat.upload({f"invoices/{number:04}.txt": f"{number:>1000}" for number in range(size)})


def with_entries(pool: Sandpool, chat: Conversation, size: int) -> None:
    """Each entry is also a revision."""
    jobs = (chat.job("write", path="notes.txt", text=str(number)) for number in range(size))
    load.complete(pool, ((job, None) for job in jobs))


def with_conversations(pool: Sandpool, chat: Conversation, size: int) -> None:
    chats = [chat, *(pool.client.conversation() for _ in range(size - 1))]
    load.complete(pool, ((c.job("write", path="notes.txt", text=c.name), None) for c in chats))


def no_change_run(pool: Sandpool, chat: Conversation, number: int, pause: float) -> float:
    case = WORKLOADS["print"].case(number)
    pool.prepare_in(chat, case)
    elapsed = latency.timed(pool, case, pause)
    if pool.result["files"] or pool.result["hidden"]:
        raise WrongAnswer(f"the run changed a file or did not see them all: {pool.result}")
    return elapsed


def one_change_run(pool: Sandpool, chat: Conversation, number: int, pause: float) -> float:
    case = WORKLOADS["print"].case(number)
    change = f"with open({CHANGED!r}, 'a') as file:\n    file.write('{number}')\n"
    case = case._replace(code=change + case.code)
    pool.prepare_in(chat, case)
    elapsed = latency.timed(pool, case, pause)
    if [file["path"] for file in pool.result["files"]] != [CHANGED]:
        raise WrongAnswer(f"the run did not change just one file: {pool.result}")
    return elapsed


class Dimension(NamedTuple):
    fill: Callable[[Sandpool, Conversation, int], None]
    sizes: tuple[int, int]
    unit: str
    run: Callable[[Sandpool, Conversation, int, float], float] = no_change_run
    most_percent: float = GROWTH_PERCENT


DIMENSIONS = {
    "workspace": Dimension(with_megabytes, (5, 50), "MB"),
    "files": Dimension(with_files, (3, 3000), "files", no_change_run, SIX_TIMES_PERCENT),
    "one_change": Dimension(with_files, (3, 3000), "files", one_change_run, SIX_TIMES_PERCENT),
    "history": Dimension(with_entries, (500, 5000), "entries"),
    "conversations": Dimension(with_conversations, (1000, 10_000), "conversations"),
}


def compare(row: Row, times: dict[str, list[float]], most: float) -> list[Reading]:
    """Give the median of two sets of times, and how much higher the second is."""
    medians = [
        reading(row, f"{name}, p50", statistics.median(samples), "ms", samples=samples)
        for name, samples in times.items()
    ]
    growth = 100 * (medians[1]["value"] / medians[0]["value"] - 1)
    return [*medians, reading(row, "growth", growth, "%", most=most)]


def measure_row(row: Row, folder: Path) -> list[Reading]:
    """Each size has a pool of its own, and they take turns."""
    fill, sizes, unit, run, most_percent = DIMENSIONS[row.name]
    print(f"==> {row.name}: {row.samples} samples of each size", file=sys.stderr)
    times: dict[int, list[float]] = {size: [] for size in sizes}
    with contextlib.ExitStack() as stack:
        pools = {size: stack.enter_context(sandpool.start(folder)) for size in sizes}
        chats = {size: pools[size].client.conversation() for size in sizes}
        for size in sizes:
            fill(pools[size], chats[size], size)
        for number in range(1 + row.samples):
            for size in reversed(sizes) if number % 2 else sizes:
                times[size].append(run(pools[size], chats[size], number, latency.PAUSE_S))
    # The first run after a change is not counted.
    return compare(row, {f"{size:,} {unit}": times[size][1:] for size in sizes}, most_percent)


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    return [found for row in rows for found in measure_row(row, folder)]


def measure_drift(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    (row,) = rows
    print(f"==> {row.name}: {row.samples} runs", file=sys.stderr)
    with sandpool.start(folder) as pool:
        chat = pool.client.conversation()
        chat.upload({"notes.txt": "unchanged"})
        times = [no_change_run(pool, chat, number, pause=0) for number in range(row.samples)]
    window = max(1, row.samples // DRIFT_WINDOWS)
    ends = {f"first {window:,}": times[:window], f"last {window:,}": times[-window:]}
    return compare(row, ends, DRIFT_PERCENT)
