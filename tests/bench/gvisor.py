"""A pool with isolation=gvisor beside a cold runsc: latency, saturated throughput and memory."""

import itertools
import os
import re
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import latency
import load
import memory
import throughput
from peers import Peer, runsc, sandpool
from peers.sandpool import Sandpool
from report import Reading, reading
from workloads import WORKLOADS, Row

from support import MB, host

OPTIONS = ("--set", "isolation=gvisor")
CONVERSATIONS = 16
# A restore takes a good part of a second, so rounds are longer than those of the other mode.
LEAD_IN_S = 2
WINDOW_S = 1


def platform_of(pool: Sandpool) -> str:
    commands = " ".join(map(host.command_line, memory.processes(pool)))
    return str(re.findall(r"--platform=(\w+)", commands)[0])


def one_at_a_time(pool: Sandpool, cold: runsc.Runsc, row: Row) -> list[Reading]:
    peers: dict[str, Peer] = {"sandpool": pool, "runsc": cold}
    times: dict[str, list[float]] = {name: [] for name in peers}
    # The first round is not counted: it brings the cold peer's libraries into the page cache.
    for number, name in itertools.product(range(1 + row.samples), peers):
        case = row.workload.case(number)
        peers[name].prepare(case)
        memory.await_idleness(pool)
        times[name] += [latency.timed(peers[name], case)][:number]
    p50 = {name: statistics.median(times[name]) for name in peers}
    ratio = p50["runsc"] / p50["sandpool"]
    return [
        *(reading(row, f"{name}, p50", p50[name], "ms", samples=times[name]) for name in peers),
        reading(row, "runsc to sandpool", ratio, "times", least=row.targets.get("runsc")),
    ]


def saturated(pool: Sandpool, cold: runsc.Runsc, row: Row) -> list[Reading]:
    cases = [WORKLOADS["sum"].case(number) for number in range(CONVERSATIONS)]
    orders = throughput.orders_for(pool, cases)
    commands = itertools.cycle([(cold.command(case), case) for case in cases])
    rates: dict[str, list[float]] = {"sandpool": [], "runsc": []}
    with load.connect(pool) as generator:
        for _ in range(row.samples):
            rates["sandpool"] += throughput.pool_rates(generator, orders, LEAD_IN_S, WINDOW_S)
            memory.await_idleness(pool)
            rates["runsc"] += throughput.cold_rates(commands, WINDOW_S)
    return [
        reading(row, name, statistics.fmean(windows), "jobs/s", samples=windows)
        for name, windows in rates.items()
    ]


def idle_memory(pool: Sandpool, cold: runsc.Runsc, row: Row) -> list[Reading]:
    """The checkpoints are files in memory that no process maps, so they are counted apart."""
    memory.await_idleness(pool)
    workers = host.with_role(pool.pid, "worker")
    pids = [pid for worker in workers for pid in (worker, *host.descendants(worker))]
    each = sum(map(memory.proportional_bytes, pids)) / len(workers)
    held = Path(f"/proc/{workers[0]}/fd").iterdir()
    saved = sum(fd.stat().st_size for fd in held if os.readlink(fd).startswith("/memfd:"))
    return [
        reading(row, "each worker with its parked sandboxes", each / MB, "MB"),
        reading(row, "each node's checkpoints", saved / MB, "MB"),
    ]


MEASURES = {"throughput": saturated, "memory": idle_memory}


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    readings = []
    with sandpool.start(folder, *OPTIONS) as pool, runsc.start(folder, platform_of(pool)) as cold:
        for row in rows:
            print(f"==> {row.name}, on {platform_of(pool)}", file=sys.stderr)
            readings += MEASURES.get(row.name, one_at_a_time)(pool, cold, row)
    return readings
