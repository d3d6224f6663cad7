"""What a pool takes while it does nothing. Every process beneath `sandpool up` is counted.

Proportional set size divides a page among the processes that share it, so pools run one at a time.
A pool outside the benchmark would take a share of the image's pages too.
"""

import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import load
from peers import sandpool
from peers.sandpool import Sandpool
from report import Reading, reading
from workloads import WORKLOADS, Row

from support import MB, Conversation, host, wait_until

POOL_SIZES = (1, 2, 4)
SETTLE_S = 1
LOOK_S = 0.2
IDLE_SHARE = 0.05
WORKER_MB = 60
POOL_OF_ONE_MB = 500
# Workloads for which a pool prepares more once it has met them, in groups that are used in turn.
ON_DEMAND = {
    "JavaScript": ("javascript", "sheetjs"),
    "statistics": ("statistics",),
    "view": ("deck",),
}
USUAL = [name for name in WORKLOADS if name not in itertools.chain(*ON_DEMAND.values())]
# "None", to within what the allocators' slack lets a thousand conversations show.
CONVERSATION_KB = 1
IDLE_PERCENT = 1

Use = Callable[[Conversation], None]


def processes(pool: Sandpool) -> list[int]:
    return [pool.pid, *host.descendants(pool.pid)]


def proportional_bytes(pid: int) -> int:
    """A process that has ended has none."""
    try:
        found = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(found[1]) * 1024 if found else 0


def cpu_seconds(pid: int) -> float:
    """Count a process to the nanosecond, and the children that it has reaped to the tick."""
    clock = (~pid << 3) | 2  # what clock_getcpuclockid(3) gives, which Python lacks
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        own = time.clock_gettime(clock)
    except OSError:
        return 0
    return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def await_idleness(pool: Sandpool) -> None:
    """Wait until the used sandboxes have been replaced, and the next ones warmed."""

    def used() -> float:
        return sum(map(cpu_seconds, processes(pool)))

    def is_idle() -> bool:
        before = used()
        time.sleep(LOOK_S)
        return abs(used() - before) < LOOK_S * IDLE_SHARE

    wait_until(is_idle, "the pool to fall idle", 60)


def exercise(pool: Sandpool, workers: int, names: Sequence[str]) -> None:
    """Run the workloads, as many jobs at once as there are workers, and then settle."""
    for name in names:
        cases = [WORKLOADS[name].case(number) for number in range(workers)]
        jobs = [sandpool.run_job(pool.open(case), case) for case in cases]
        load.complete(pool, zip(jobs, (None if c.slide else c.stdout for c in cases), strict=True))
    time.sleep(SETTLE_S)
    await_idleness(pool)


def pool_megabytes(folder: Path, workers: int) -> dict[str, float]:
    """Return the size after the usual workloads, and after each further group in turn."""
    sizes = {}
    with sandpool.start(folder, "--workers", str(workers)) as pool:
        # The second time, a workload meets what its first time made the pool prepare.
        for stage, names in {"": USUAL, **{k: v * 2 for k, v in ON_DEMAND.items()}}.items():
            exercise(pool, workers, names)
            sizes[stage] = sum(map(proportional_bytes, processes(pool))) / MB
    return sizes


def added_worker(row: Row, folder: Path) -> list[Reading]:
    """A sample is one pool of each size, and the largest of a size's samples counts."""
    pools = {n: [pool_megabytes(folder, n) for _ in range(row.samples)] for n in POOL_SIZES}
    readings = []
    for stage in ("", *ON_DEMAND):
        sizes = {n: max(pool[stage] for pool in pools[n]) for n in POOL_SIZES}
        when = f", after {stage} too" if stage else ""
        for n, size in sizes.items():
            most = POOL_OF_ONE_MB if n == 1 and not stage else None
            readings.append(reading(row, f"pool of {n}{when}", size, "MB", most=most))
        for few, many in itertools.pairwise(POOL_SIZES):
            each, most = (sizes[many] - sizes[few]) / (many - few), None if stage else WORKER_MB
            readings.append(
                reading(row, f"each, from {few} to {many}{when}", each, "MB", most=most)
            )
    return readings


def use_plainly(chat: Conversation) -> None:
    case = WORKLOADS["print"].case(0)
    chat.upload({"notes.txt": chat.name})
    case.check_stdout(chat.output(case.code))


def after_conversations(pool: Sandpool, count: int, use: Use) -> tuple[int, int, int]:
    """Store conversations. Return the bytes outside Redis, the bytes in it, and its keys."""
    redis = pool.client.redis
    for _ in range(count):
        use(pool.client.conversation())
    wait_until(lambda: not redis.keys(pool.client.reply_key("*")), "the replies to expire")
    time.sleep(SETTLE_S)
    facts = redis.info()
    others = (pid for pid in processes(pool) if pid != facts["process_id"])
    held = facts["used_memory"] - facts["mem_clients_normal"] - facts["mem_aof_buffer"]
    return sum(map(proportional_bytes, others)), held, redis.dbsize()


def idle_conversation(row: Row, folder: Path, use: Use = use_plainly) -> list[Reading]:
    """A sample is a conversation. It is idle once its replies have expired, here in seconds."""
    with sandpool.start(folder, "--set", "reply_ttl_s=2") as pool:
        before = after_conversations(pool, max(1, row.samples // 5), use)
        after = after_conversations(pool, row.samples, use)
    outside, inside, keys = ((b - a) / row.samples for a, b in zip(before, after, strict=True))
    return [
        reading(row, "in the pool's processes", outside / 1024, "KB", most=CONVERSATION_KB),
        reading(row, "in Redis", inside / 1024, "KB", most=CONVERSATION_KB),
        reading(row, "keys in Redis", keys, "", most=0),
    ]


def idle_cpu(row: Row, folder: Path) -> list[Reading]:
    """A sample is a second."""
    with sandpool.start(folder) as pool:
        exercise(pool, len(os.sched_getaffinity(0)), list(WORKLOADS))
        start, before = time.perf_counter(), sum(map(cpu_seconds, processes(pool)))
        time.sleep(row.samples)
        used = sum(map(cpu_seconds, processes(pool))) - before
        share = 100 * used / (time.perf_counter() - start)
    return [reading(row, "share of one CPU", share, "%", most=IDLE_PERCENT)]


MEASURES = {"worker": added_worker, "conversation": idle_conversation, "cpu": idle_cpu}


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    readings = []
    for row in rows:
        print(f"==> {row.name}: {row.about}", file=sys.stderr)
        readings += MEASURES[row.name](row, folder)
    return readings
