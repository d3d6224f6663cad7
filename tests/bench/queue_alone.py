"""Jobs that do nothing, from enqueueing until the producer has every result, against BullMQ.

Each peer has a Redis of its own with `appendfsync everysec`, one process that takes jobs, and the
same producer, which sends batches of 100 and keeps at most 1,000 jobs open. Each keeps its events
in one stream, and removes a job when it ends. A row's name begins with the number of slots.
"""

import contextlib
import os
import select
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import report
from workloads import Row, WrongAnswer

from support import BUILD
from support.processes import Daemon, Redis

JOBS = 10_000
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

    def run(self) -> float:
        """Return the milliseconds that JOBS jobs took."""
        ask, answer = self._producer.stdin, self._producer.stdout
        assert ask and answer
        print(JOBS, file=ask, flush=True)
        if not select.select([answer], [], [], PATIENCE_S)[0] or not (line := answer.readline()):
            raise WrongAnswer(f"{self.name} did not give one good result for each job")
        return float(line)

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


def _measure_row(queues: list[Queue], row: Row) -> list[report.Figures]:
    # The first round is not counted: Node.js is still compiling.
    for queue in queues:
        queue.run()
    before = [queue.cpu_us() for queue in queues]
    samples: dict[str, list[float]] = {queue.name: [] for queue in queues}
    for turn in range(row.samples):
        for queue in reversed(queues) if turn % 2 else queues:
            samples[queue.name].append(queue.run())
    for queue, start in zip(queues, before, strict=True):
        rate = JOBS * 1000 / statistics.median(samples[queue.name])
        costs = ", ".join(
            f"{role} {(used - start[role]) / (JOBS * row.samples):.0f}"
            for role, used in queue.cpu_us().items()
        )
        summary = f"{rate:.0f} jobs/s; CPU microseconds a job: {costs}"
        print(f"==> {row.name}, {queue.name}: {summary}", file=sys.stderr)
    return report.compare(row, samples)


def measure(names: Sequence[str], rows: Sequence[Row], folder: Path) -> list[report.Figures]:
    figures = []
    for row in rows:
        slots = row.name.partition("-")[0]
        with contextlib.ExitStack() as stack:
            queues = [Queue(stack, name, slots, folder / f"{name}-{slots}") for name in names]
            figures += _measure_row(queues, row)
    return figures
