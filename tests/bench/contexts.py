"""What a context costs: in each run, beside a kernel that simply holds the frame, and while idle.

The run without a context imports pandas, so that it starts from the same template.
"""

import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import memory
from peers import jupyter, sandpool
from report import Reading, reading
from workloads import WORKLOADS, Case, Row, WrongAnswer

from support import Conversation

ROWS = {"small": 5000, "million": 1_000_000}
MOST_ADDED_MS = {"small": 5}
# For the pool to build its next cell, as it does between a model's calls.
PAUSE_S = 0.08
FRAME = """
import numpy as np, pandas as pd
def make(n):
    days = np.datetime64("2025-01-01") + n % 365
    regions = np.array(["north", "south", "east", "west"], object)[n % 4]
    return pd.DataFrame({{"day": days, "region": regions, "units": n, "price": n / 8}})
df, count = make(np.arange({rows})), 0
"""
PLAIN, READING, CHANGING = "no context", "a context, unchanged", "a context, changed"
KERNEL = "jupyter"


def case_of(code: str, stdout: str) -> Case:
    return WORKLOADS["print"].case(0)._replace(code=code, stdout=stdout, files={})


def timed(peer: sandpool.Sandpool | jupyter.Jupyter, case: Case) -> float:
    time.sleep(PAUSE_S)
    start = time.perf_counter()
    stdout = peer.run(case)
    elapsed = time.perf_counter() - start
    case.check_stdout(stdout)
    return elapsed * 1000


def keep_frame(chat: Conversation, rows: int = ROWS["small"]) -> None:
    result = chat.run(FRAME.format(rows=rows), context="main")
    if result["status"] != "ok" or result["warnings"] or result["revision"] != 1:
        raise WrongAnswer(f"the frame was not kept: {result}")


def each_run(row: Row, pool: sandpool.Sandpool, kernel: jupyter.Jupyter) -> list[Reading]:
    rows = ROWS[row.name]
    chats = {name: pool.client.conversation(context="main") for name in (READING, CHANGING)}
    for chat in chats.values():
        keep_frame(chat, rows)
    chats[PLAIN] = pool.client.conversation()
    kernel.run(case_of(FRAME.format(rows=rows), ""))
    times: dict[str, list[float]] = {name: [] for name in (PLAIN, READING, CHANGING, KERNEL)}
    for count in range(1, row.samples + 2):
        changing = case_of("count += 1; print(len(df), count)", f"{rows} {count}\n")
        cases = {
            PLAIN: case_of("import pandas; print(0)", "0\n"),
            READING: case_of("print(len(df), count)", f"{rows} 0\n"),
            CHANGING: changing,
        }
        for name, case in cases.items():
            pool.prepare_in(chats[name], case)
            times[name].append(timed(pool, case))
        times[KERNEL].append(timed(kernel, changing))
    # The first round is not counted.
    middle = {name: statistics.median(each[1:]) for name, each in times.items()}
    added = middle[CHANGING] - middle[PLAIN]
    return [
        *(
            reading(row, f"{name}, p50", middle[name], "ms", samples=times[name][1:])
            for name in times
        ),
        reading(row, "added, if changed", added, "ms", most=MOST_ADDED_MS.get(row.name)),
    ]


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    readings = []
    if timed_rows := [row for row in rows if row.name in ROWS]:
        with sandpool.start(folder) as pool, jupyter.start(folder) as kernel:
            for row in timed_rows:
                print(f"==> {row.name}: {row.about}", file=sys.stderr)
                readings += each_run(row, pool, kernel)
    for row in rows:
        if row.name not in ROWS:
            print(f"==> {row.name}: {row.about}", file=sys.stderr)
            readings += memory.idle_conversation(row, folder, keep_frame)
    return readings
