"""Jobs per second with every CPU busy, and the pool's latency at half of its own rate."""

import itertools
import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import load
import report
from load import Load, Order
from peers import bubblewrap, sandpool
from report import Reading, reading
from workloads import Case, Row

CONVERSATIONS = 96
ROUND_S = 2.0
# Not counted: a rested pool has sandboxes ready, which a saturated one has to make as it goes.
LEAD_IN_S = 0.25
REST_S = 0.2
MOST_P99_TO_P50 = 4


def pool_rate(
    generator: Load, orders: Iterator[Order], lead_in_s: float = LEAD_IN_S, round_s: float = ROUND_S
) -> float:
    start = time.perf_counter() + lead_in_s
    end = start + round_s
    moments = generator.saturate(itertools.takewhile(lambda _: time.perf_counter() < end, orders))
    return sum(start <= moment < end for moment in moments) / round_s


def loop_rate(commands: Iterator[tuple[list[str], Case]], round_s: float) -> float:
    start, done = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < round_s:
        command, case = next(commands)
        case.check_stdout(bubblewrap.execute(command))
        done += 1
    return done / elapsed


def cold_rate(commands: Iterator[tuple[list[str], Case]], round_s: float = ROUND_S) -> float:
    """Run a loop for each CPU."""
    loops = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(loops) as threads:
        return sum(threads.map(loop_rate, [commands] * loops, [round_s] * loops))


def saturated(rounds: int, peers: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {name: [] for name in peers}
    for turn in range(rounds):
        for name in reversed(peers) if turn % 2 else peers:
            time.sleep(REST_S)
            rates[name].append(peers[name]())
    return rates


def half_load(row: Row, generator: Load, orders: Iterator[Order], rate: float) -> list[Reading]:
    """Each pattern of arrivals lasts as long as the pool's saturated rounds did together."""
    rng, count = random.Random(row.name), max(1, round(rate * ROUND_S * row.samples))
    patterns = {
        "Poisson": ([rng.expovariate(rate) for _ in range(count)], MOST_P99_TO_P50),
        "even": ([1 / rate] * count, None),
    }
    readings = [reading(row, "half load", rate, "jobs/s")]
    for name, (gaps, most) in patterns.items():
        time.sleep(REST_S)
        times = generator.arrive(orders, list(itertools.accumulate(gaps)))
        p50, p99 = statistics.median(times), report.p99(times)
        readings += [
            reading(row, f"{name} arrivals, p50", p50, "ms", samples=times),
            reading(row, f"{name} arrivals, p99", p99, "ms"),
            reading(row, f"{name} arrivals, p99 to p50", p99 / p50, "times", most=most),
        ]
    return readings


def measure_row(pool: sandpool.Sandpool, cold: bubblewrap.Bubblewrap, row: Row) -> list[Reading]:
    print(f"==> {row.name}: {row.samples} rounds of each peer", file=sys.stderr)
    cases = [row.workload.case(number) for number in range(CONVERSATIONS)]
    orders = itertools.cycle([(sandpool.run_job(pool.open(c), c), c.stdout) for c in cases])
    commands = itertools.cycle([(cold.command(case), case) for case in cases])
    # Brings the cold peer's libraries into the page cache.
    bubblewrap.execute(next(commands)[0])
    with load.connect(pool) as generator:
        peers = {
            "sandpool": lambda: pool_rate(generator, orders),
            "bubblewrap": lambda: cold_rate(commands),
        }
        rounds = saturated(row.samples, peers)
        rates = {name: statistics.median(rounds[name]) for name in peers}
        ratio = rates["sandpool"] / rates["bubblewrap"]
        return [
            *(reading(row, name, rates[name], "jobs/s", samples=rounds[name]) for name in peers),
            reading(row, "sandpool to bubblewrap", ratio, "times", least=row.targets["bubblewrap"]),
            *half_load(row, generator, orders, max(rates["sandpool"] / 2, 1)),
        ]


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    with sandpool.start(folder) as pool, bubblewrap.start(folder) as cold:
        return [found for row in rows for found in measure_row(pool, cold, row)]
