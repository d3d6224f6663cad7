"""What HTTP costs: the gateway of `sandpool up --listen`, with default settings.

Both ways to a run use one open connection and a lean client, and reach the same pool in turns.
Memory is the gateway's peak resident size, shared pages included.
"""

import contextlib
import hashlib
import http.client
import json
import random
import resource
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from large import peak_mb
from latency import take_turns
from peers import Peer, sandpool
from peers.sandpool import Sandpool
from quiet import Quiet
from report import Reading, p99, reading
from wire import PATIENCE_S, Message, succeeded
from workloads import Case, Row, WrongAnswer

from support import MB, host, unique
from support.held import HeldRun
from support.servers import LOOPBACK, free_port

ADDED_MS = 2
STREAMS_MB = 100
# A file may cost this much more memory than one of an eighth of its size.
GROWTH_MB = 16


class Gateway:
    """A peer that reaches the pool over HTTP. What is timed goes through a bare socket."""

    def __init__(self, pool: Sandpool, port: int) -> None:
        self.pool = pool
        self.address = (LOOPBACK, port)
        key = pool.socket.with_name("keys").read_text().split()[0]
        self.headers = {"Authorization": f"Bearer {key}"}
        children = host.descendants(pool.pid)
        self.pid = next(pid for pid in children if " gateway " in host.command_line(pid))
        self._socket: socket.socket | None = None

    @contextlib.contextmanager
    def request(
        self, method: str, path: str, body: bytes | Iterable[bytes] = b"", **headers: str
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPConnection(*self.address, timeout=10 * PATIENCE_S)
        with contextlib.closing(connection):
            connection.request(method, f"/v1/conversations/{path}", body, self.headers | headers)
            response = connection.getresponse()
            if response.status != http.HTTPStatus.OK:
                raise WrongAnswer(f"{method} {path}: {response.status} {response.read(2000)!r}")
            yield response

    def call(self, method: str, path: str, body: bytes | Iterable[bytes] = b"") -> Message:
        with self.request(method, path, body) as response:
            return succeeded(json.load(response))

    def prepare(self, case: Case) -> None:
        """As for Redis, the timed job is the second of its conversation."""
        self._chat = unique("chat")
        for path, data in case.files.items():
            self.call("PUT", f"{self._chat}/files/{path}", data)
        if not case.files:
            self.call("POST", f"{self._chat}/run", run_body("pass"))
        if not self._socket:
            self._socket = socket.create_connection(self.address, PATIENCE_S)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def run(self, case: Case) -> str:
        assert self._socket
        body = run_body(case.code, case.language)
        lines = [f"POST /v1/conversations/{self._chat}/run HTTP/1.1", f"Host: {LOOPBACK}"]
        lines += [f"Authorization: {self.headers['Authorization']}", f"Content-Length: {len(body)}"]
        self._socket.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        answer = b""
        while more := self._socket.recv(1 << 16):
            answer += more
            head, _, text = answer.partition(b"\r\n\r\n")
            if b"\r\nContent-Length: %d\r\n" % len(text) in head + b"\r\n":
                return str(succeeded(json.loads(text))["stdout"])
        raise WrongAnswer(f"the gateway hung up after {answer!r}")

    def read(self, path: str) -> bytes:
        with self.request("GET", f"{self._chat}/files/{path}") as response:
            return response.read()

    def close(self) -> None:
        if self._socket:
            self._socket.close()


def run_body(code: str, language: str = "python") -> bytes:
    return json.dumps({"language": language, "code": code}).encode()


def added_time(gateway: Gateway, row: Row) -> list[Reading]:
    peers: dict[str, Peer] = {"Redis": gateway.pool, "HTTP": gateway}
    quiet = Quiet()
    rounds = [take_turns(peers, row, number, quiet) for number in range(1 + row.samples)][1:]
    redis, web = ([times[name] for times in rounds] for name in peers)
    added = statistics.median(web) - statistics.median(redis)
    return [
        reading(row, "through Redis, p50", statistics.median(redis), "ms", samples=redis),
        reading(row, "through HTTP, p50", statistics.median(web), "ms", samples=web),
        reading(row, "added to p50", added, "ms", most=ADDED_MS),
        reading(row, "added to p99", p99(web) - p99(redis), "ms"),
    ]


def events(response: http.client.HTTPResponse) -> Iterator[Message]:
    return (json.loads(line[5:]) for line in response if line.startswith(b"data:"))


def open_streams(gateway: Gateway, row: Row) -> list[Reading]:
    """Each stream is a run of its own, which waits until all are open and is then checked."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    pool, idle_mb, streams = gateway.pool, peak_mb(gateway.pid), []
    with contextlib.ExitStack() as connections:
        with contextlib.ExitStack() as holds:
            for _ in host.with_role(pool.pid, "worker"):
                holds.enter_context(HeldRun(pool, pool.client.conversation()))
            for n in range(row.samples):
                body = run_body(f"echo {n}", "shell")
                request = gateway.request("POST", f"s{n}/run", body, Accept="text/event-stream")
                streams.append(events(connections.enter_context(request)))
                if (first := next(streams[-1]))["type"] != "accepted":
                    raise WrongAnswer(f"stream {n} began with {first}")
            if pool.client.redis.xlen("sandpool:jobs") <= row.samples:
                raise WrongAnswer("some runs ended before all streams were open")
        for n, stream in enumerate(streams):
            *live, result = stream
            printed = "".join(event["text"] for event in live if event["type"] == "output")
            if not printed == succeeded(result)["stdout"] == f"{n}\n":
                raise WrongAnswer(f"stream {n} gave {live} and {result}")
    return [
        reading(row, "idle", idle_mb, "MB"),
        reading(row, f"peak with {row.samples}", peak_mb(gateway.pid), "MB", most=STREAMS_MB),
    ]


def blocks(megabytes: int) -> Iterator[bytes]:
    """No two are alike, so one that is lost, repeated or moved shows."""
    noise = random.Random(1).randbytes(MB - 8)
    return (number.to_bytes(8, "big") + noise for number in range(megabytes))


def there_and_back(gateway: Gateway, megabytes: int) -> tuple[float, float]:
    """Return the MB/s of each way, which include making and comparing the bytes."""
    chat, digest = unique("chat"), hashlib.sha256()
    for block in blocks(megabytes):
        digest.update(block)
    start = time.perf_counter()
    [stored] = gateway.call("PUT", f"{chat}/files/large.bin", blocks(megabytes))["files"]
    middle = time.perf_counter()
    with gateway.request("GET", f"{chat}/files/large.bin") as response:
        same = all(response.read(MB) == block for block in blocks(megabytes))
        if not same or response.read(1) or stored["sha256"] != digest.hexdigest():
            raise WrongAnswer("the file came back changed")
    end = time.perf_counter()
    gateway.call("POST", f"{chat}/end")
    return megabytes / (middle - start), megabytes / (end - middle)


def large_file(gateway: Gateway, row: Row) -> list[Reading]:
    eighth = max(1, row.samples // 8)
    there_and_back(gateway, eighth)
    small_mb = peak_mb(gateway.pid)
    up, down = there_and_back(gateway, row.samples)
    large_mb = peak_mb(gateway.pid)
    return [
        reading(row, "in", up, "MB/s"),
        reading(row, "out", down, "MB/s"),
        reading(row, f"peak after {eighth} MB", small_mb, "MB"),
        reading(row, f"peak after {row.samples} MB", large_mb, "MB"),
        reading(row, "growth", large_mb - small_mb, "MB", most=GROWTH_MB),
    ]


ROWS: dict[str, Callable[[Gateway, Row], list[Reading]]] = {
    "print": added_time,
    "sum": added_time,
    "streams": open_streams,
    "file": large_file,
}


def measure_row(row: Row, folder: Path) -> list[Reading]:
    print(f"==> {row.name}: {row.samples} samples", file=sys.stderr)
    port = free_port()
    with (
        sandpool.start(folder, "--listen", f"{LOOPBACK}:{port}") as pool,
        contextlib.closing(Gateway(pool, port)) as gateway,
    ):
        return ROWS[row.name](gateway, row)


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    return [found for row in rows for found in measure_row(row, folder)]
