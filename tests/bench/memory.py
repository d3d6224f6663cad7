"""What a pool takes while it does nothing. Every process beneath `sandpool up` is counted.

Proportional set size divides a page among the processes that share it, so pools run one at a time.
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
WORKER_MB = 60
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


def exercise(pool: Sandpool, workers: int) -> None:
    """Run every workload and language, as many at once as there are workers, and then settle."""
    for workload in WORKLOADS.values():
        cases = [workload.case(number) for number in range(workers)]
        load.complete(pool, [(sandpool.run_job(pool.open(c), c), c.stdout) for c in cases])
    time.sleep(SETTLE_S)


def pool_megabytes(folder: Path, workers: int) -> float:
    with sandpool.start(folder, "--workers", str(workers)) as pool:
        exercise(pool, workers)
        return sum(map(proportional_bytes, processes(pool))) / MB


def added_worker(row: Row, folder: Path) -> list[Reading]:
    """A sample is one pool of each size, and the largest of a size's samples counts."""
    sizes = {n: [pool_megabytes(folder, n) for _ in range(row.samples)] for n in POOL_SIZES}
    readings = [reading(row, f"pool of {n}", max(sizes[n]), "MB", samples=sizes[n]) for n in sizes]
    for few, many in itertools.pairwise(POOL_SIZES):
        each = (max(sizes[many]) - max(sizes[few])) / (many - few)
        readings.append(reading(row, f"each, from {few} to {many}", each, "MB", most=WORKER_MB))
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
        exercise(pool, len(os.sched_getaffinity(0)))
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
