"""Jobs per second with every CPU busy, and the pool's latency at half of its own rate.

A sample is the rate in one window. A round is ten windows on end, and the peers take turns at
rounds. The windows of a round are not independent, so the interval rests on the rounds.
"""

import itertools
import math
import os
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import load
import report
from load import Load, Order
from peers import bubblewrap, sandpool
from quiet import Quiet
from report import Reading, reading
from workloads import Case, Row

CONVERSATIONS = 96
WINDOWS = 10
WINDOW_S = 0.15
# Not counted: a rested pool has sandboxes ready, which a saturated one has to make as it goes.
LEAD_IN_S = 0.25
ARRIVALS_S = 8
MOST_P99_TO_P50 = 4


def pool_rates(
    generator: Load,
    orders: Iterator[Order],
    lead_in_s: float = LEAD_IN_S,
    window_s: float = WINDOW_S,
) -> list[float]:
    """Return the rate in each window of a round."""
    start = time.perf_counter() + lead_in_s
    end = start + WINDOWS * window_s
    moments = generator.saturate(itertools.takewhile(lambda _: time.perf_counter() < end, orders))
    windows = [(moment - start) // window_s for moment in moments]
    return [windows.count(window) / window_s for window in range(WINDOWS)]


def cold_loop(commands: Iterator[tuple[list[str], Case]], end: float) -> list[tuple[float, float]]:
    """Return when each job began and ended."""
    moments = [time.perf_counter()]
    while moments[-1] < end:
        command, case = next(commands)
        case.check_stdout(bubblewrap.execute(command))
        moments.append(time.perf_counter())
    return list(itertools.pairwise(moments))


def cold_rates(
    commands: Iterator[tuple[list[str], Case]], window_s: float = WINDOW_S
) -> list[float]:
    """Run a loop for each CPU. A job counts in each window by the share of its time spent there."""
    loops, start = len(os.sched_getaffinity(0)), time.perf_counter()
    edges = [start + window * window_s for window in range(WINDOWS + 1)]
    with ThreadPoolExecutor(loops) as threads:
        jobs = list(
            itertools.chain(*threads.map(cold_loop, [commands] * loops, [edges[-1]] * loops))
        )
    return [
        sum(max(0, min(end, high) - max(begin, low)) / (end - begin) for begin, end in jobs)
        / window_s
        for low, high in itertools.pairwise(edges)
    ]


def orders_for(pool: sandpool.Sandpool, cases: Sequence[Case]) -> Iterator[Order]:
    return itertools.cycle([(sandpool.run_job(pool.open(c), c), c.stdout) for c in cases])


def saturated(pool: sandpool.Sandpool, cold: bubblewrap.Bubblewrap, row: Row) -> list[Reading]:
    cases = [row.workload.case(number) for number in range(CONVERSATIONS)]
    orders, quiet = orders_for(pool, cases), Quiet()
    commands = itertools.cycle([(cold.command(case), case) for case in cases])
    # Brings the cold peer's libraries into the page cache.
    bubblewrap.execute(next(commands)[0])
    with load.connect(pool) as generator:
        peers = {
            "sandpool": lambda: pool_rates(generator, orders),
            "bubblewrap": lambda: cold_rates(commands),
        }
        rounds: dict[str, list[list[float]]] = {name: [] for name in peers}
        for turn in range(math.ceil(row.samples / WINDOWS)):
            for name in reversed(peers) if turn % 2 else peers:
                quiet.wait()
                rounds[name].append(peers[name]())
    return report.rates(row, rounds, statistics.fmean)


def half_load(row: Row, generator: Load, orders: Iterator[Order]) -> list[Reading]:
    """A sample is a round of the saturated pool, by which its rate is found."""
    saturated_rates = [rate for _ in range(row.samples) for rate in pool_rates(generator, orders)]
    rate, quiet = max(statistics.fmean(saturated_rates) / 2, 1), Quiet()
    rng, count = random.Random(row.name), round(rate * ARRIVALS_S)
    patterns = {
        "Poisson": ([rng.expovariate(rate) for _ in range(count)], MOST_P99_TO_P50),
        "even": ([1 / rate] * count, None),
    }
    readings = [reading(row, "half load", rate, "jobs/s")]
    for name, (gaps, most) in patterns.items():
        quiet.wait()
        times = generator.arrive(orders, list(itertools.accumulate(gaps)))
        p50, p99 = statistics.median(times), report.p99(times)
        readings += [
            reading(row, f"{name} arrivals, p50", p50, "ms", samples=times),
            reading(row, f"{name} arrivals, p99", p99, "ms"),
            reading(row, f"{name} arrivals, p99 to p50", p99 / p50, "times", most=most),
        ]
    return readings


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> Iterator[Reading]:
    with sandpool.start(folder) as pool, bubblewrap.start(folder) as cold:
        for row in rows:
            report.begin(row)
            yield from report.shown(saturated(pool, cold, row))


def measure_arrivals(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> Iterator[Reading]:
    with sandpool.start(folder) as pool:
        for row in rows:
            report.begin(row)
            orders = orders_for(pool, [row.workload.case(n) for n in range(CONVERSATIONS)])
            with load.connect(pool) as generator:
                yield from report.shown(half_load(row, generator, orders))
