"""Many jobs at once from one thread, which shares the pool's CPUs and so does little.

Every job answers in one reply stream. A blocked read would hold up later commands on its
connection, so jobs are sent on a second one.
"""

import contextlib
import itertools
import select
import time
from collections.abc import Iterable, Iterator, Sequence

import wire
from peers.sandpool import Sandpool
from wire import Link, Message, Replies
from workloads import WrongAnswer

from support import unique

IN_FLIGHT = 32
# With a backlog, results can be gathered in batches without starving a worker.
GATHER_S = 0.005

# A job, and the stdout that it must give, if any. The same job may be sent any number of times.
Order = tuple[Message, str | None]


class Load:
    def __init__(self, pool: Sandpool, sender: Link, reader: Link) -> None:
        self._sender = sender
        self._reader = reader
        self._stream = unique("load")
        self._replies = Replies(pool.client.reply_key(self._stream))
        self._ids = (f"{self._stream}-{number}" for number in itertools.count())
        self._pending: dict[str, tuple[str | None, float]] = {}
        self._unacknowledged = 0
        reader.socket.sendall(self._replies.request())

    def saturate(self, orders: Iterable[Order]) -> list[float]:
        """Keep a backlog until the orders end. Return the moment that each result was seen."""
        remaining, moments = iter(orders), []
        while True:
            self._send(list(itertools.islice(remaining, IN_FLIGHT - len(self._pending))))
            if not self._pending:
                return moments
            time.sleep(GATHER_S)
            finished = len(self._gather())
            moments += [time.perf_counter()] * finished

    def arrive(self, orders: Iterable[Order], offsets: Sequence[float]) -> list[float]:
        """Send an order at each offset in seconds, however many are unanswered.

        Return each job's milliseconds from when it was due, so that a late sending counts too.
        """
        start, times = time.perf_counter(), []
        for offset, order in zip(offsets, orders, strict=False):
            while (wait := start + offset - time.perf_counter()) > 0:
                if select.select([self._reader.socket], [], [], wait)[0]:
                    times += self._gather()
            self._send([order], start + offset)
        while self._pending:
            times += self._gather()
        return times

    def _send(self, orders: Sequence[Order], due: float = 0) -> None:
        if not orders:
            return
        # Reading the last batch's answers only now spares a wait for each.
        for _ in range(self._unacknowledged):
            self._sender.receive()
        commands = []
        for (job, stdout), name in zip(orders, self._ids, strict=False):
            self._pending[name] = stdout, due
            commands.append(wire.add(job | {"id": name, "reply_to": self._stream}))
        self._sender.socket.sendall(b"".join(commands))
        self._unacknowledged = len(commands)

    def _gather(self) -> list[float]:
        """Wait for events, check the results among them, and return their milliseconds."""
        results = self._replies.results(self._reader.receive())
        now, times = time.perf_counter(), []
        self._reader.socket.sendall(self._replies.request())
        for result in results:
            stdout, due = self._pending.pop(result["id"])
            if wire.succeeded(result).get("stdout") != stdout:
                raise WrongAnswer(f"sandpool printed {result.get('stdout')!r}, not {stdout!r}")
            times.append((now - due) * 1000)
        return times


@contextlib.contextmanager
def connect(pool: Sandpool) -> Iterator[Load]:
    with (
        contextlib.closing(Link(pool.socket)) as sender,
        contextlib.closing(Link(pool.socket)) as reader,
    ):
        yield Load(pool, sender, reader)


def complete(pool: Sandpool, orders: Iterable[Order]) -> None:
    with connect(pool) as load:
        load.saturate(orders)
