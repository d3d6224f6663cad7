"""Jobs that do nothing, from enqueueing until the producer has every result, against BullMQ.

Each peer has a Redis of its own with `appendfsync everysec`, one process that takes jobs, and the
same producer, which sends batches of 100 and keeps at most 1,000 jobs open. Each keeps its events
in one stream, and removes a job when it ends. A row's name begins with the number of slots.

A sample is the rate at which 500 results on end arrive. A round is ten such windows, from an empty
queue to an empty queue. Its windows are not independent, so the interval rests on the rounds.
"""

import contextlib
import itertools
import math
import os
import select
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import report
from report import Reading, reading
from workloads import Row, WrongAnswer

from support import BUILD
from support.processes import Daemon, Redis

WINDOWS = 10
WINDOW_JOBS = 500
# Not counted: Node.js is still compiling.
WARM_UP_ROUNDS = 2
PATIENCE_S = 120
CLIENTS = Path(__file__).with_name("queue_clients")
NODE_ENV = {"NODE_PATH": str(BUILD / "queue-clients/node_modules")}
WITHOUT_LOG = ["sh", "-c", 'exec "$@" 2>/dev/null', "sh"]


def _cpu_us(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) * 1e6 / os.sysconf("SC_CLK_TCK")


class Queue:
    """One peer's processes, which run until `stack` is closed."""

    def __init__(self, stack: contextlib.ExitStack, name: str, slots: str, folder: Path) -> None:
        self.name = name
        folder.mkdir()
        redis = Redis(folder, "--appendonly", "yes", "--appendfsync", "everysec")
        socket = folder / "redis.sock"
        daemons: dict[str, Daemon] = {"Redis": redis}
        if name == "bullmq":
            worker = ["node", CLIENTS / "worker.cjs", socket, slots]
            daemons["worker"] = Daemon(worker, folder, NODE_ENV)
        else:
            scheduler = [*WITHOUT_LOG, BUILD / "sandpool-scheduler", "--redis", redis.url]
            daemons["scheduler"] = Daemon(scheduler, folder)
            daemons["stand-in"] = Daemon([BUILD / "queue-node", redis.url, slots], folder)
        self._pids = {role: stack.enter_context(daemon).pid for role, daemon in daemons.items()}
        self._producer = stack.enter_context(_producer(name, socket))
        self._pids["producer"] = self._producer.pid

    def run(self) -> list[float]:
        """Return the jobs a second in each window of a round."""
        ask, answer = self._producer.stdin, self._producer.stdout
        assert ask and answer
        print(WINDOWS, WINDOW_JOBS, file=ask, flush=True)
        if not select.select([answer], [], [], PATIENCE_S)[0] or not (line := answer.readline()):
            raise WrongAnswer(f"{self.name} did not give one good result for each job")
        ends_ms = itertools.pairwise([0, *map(float, line.split())])
        return [WINDOW_JOBS * 1000 / (end - start) for start, end in ends_ms]

    def cpu_us(self) -> dict[str, float]:
        return {role: _cpu_us(pid) for role, pid in self._pids.items()}


@contextlib.contextmanager
def _producer(name: str, socket: Path) -> Iterator[subprocess.Popen[str]]:
    command, pipe = ["node", str(CLIENTS / "producer.cjs"), name, str(socket)], subprocess.PIPE
    env = os.environ | NODE_ENV
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def _measure_row(queues: list[Queue], row: Row) -> list[Reading]:
    for queue in queues * WARM_UP_ROUNDS:
        queue.run()
    before = [queue.cpu_us() for queue in queues]
    turns = math.ceil(row.samples / WINDOWS)
    rounds: dict[str, list[list[float]]] = {queue.name: [] for queue in queues}
    for turn in range(turns):
        for queue in reversed(queues) if turn % 2 else queues:
            rounds[queue.name].append(queue.run())
    jobs = turns * WINDOWS * WINDOW_JOBS
    costs = [
        reading(row, f"{queue.name}, CPU of {role}", (used - start[role]) / jobs, "µs a job")
        for queue, start in zip(queues, before, strict=True)
        for role, used in queue.cpu_us().items()
    ]
    # Windows have equal numbers of jobs, so this mean is all the jobs over all the time.
    return report.rates(row, rounds, statistics.harmonic_mean) + costs


def measure(names: Sequence[str], rows: Sequence[Row], folder: Path) -> Iterator[Reading]:
    for row in rows:
        report.begin(row)
        slots = row.name.partition("-")[0]
        with contextlib.ExitStack() as stack:
            queues = [Queue(stack, name, slots, folder / f"{name}-{slots}") for name in names]
            yield from report.shown(_measure_row(queues, row))
