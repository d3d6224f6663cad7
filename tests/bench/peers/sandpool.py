"""`sandpool up` with no option but its folder, reached as a back end reaches it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgpack
from workloads import Case, WrongAnswer

from support import BUILD, Client, changes
from support.processes import Daemon

PATIENCE_MS = 45_000


class Sandpool:
    def __init__(self, client: Client) -> None:
        self._client = client
        # The timed path skips redis-py's pool, retries and reply conversion.
        self._connection = client.redis.connection_pool.get_connection()

    def prepare(self, case: Case) -> None:
        """Open a conversation, so that the timed job is its second and every output is new."""
        self._chat = self._client.conversation()
        if case.files:
            self._chat.upload(case.files)
        else:
            self._chat.output("pass")
        self._replies = self._client.reply_key(self._chat.name)
        self._cursor = self._client.redis.xrevrange(self._replies, count=1)[0][0]
        self._job = self._chat.job("run", language=case.language, code=case.code)

    def run(self, case: Case) -> str:
        self._result = result = self._call(self._job)
        if result["status"] != "ok" or result["stderr"]:
            raise WrongAnswer(f"{result['status']} {result.get('error')}\n{result.get('stderr')}")
        return str(result["stdout"])

    def read(self, path: str) -> bytes:
        if changes(self._result).get(path) != "created":
            raise WrongAnswer(f"the manifest has no new {path}: {self._result['files']}")
        return bytes(self._chat.download(path))

    def _call(self, job: dict[str, Any]) -> Any:
        """Send the job and the first read in one write, and read on until the result."""
        link = self._connection
        add = ("XADD", f"{self._client.prefix}:jobs", "*", "job", msgpack.packb(job))
        read = ("XREAD", "BLOCK", PATIENCE_MS, "STREAMS", self._replies)
        link.send_packed_command(link.pack_commands([add, (*read, self._cursor)]))
        link.read_response()
        while streams := link.read_response():
            for self._cursor, fields in streams[0][1]:
                event = msgpack.unpackb(fields[fields.index(b"event") + 1])
                if event["type"] == "result" and event["id"] == job["id"]:
                    return event
            link.send_command(*read, self._cursor)
        raise WrongAnswer(f"no result after {PATIENCE_MS} ms")


@contextlib.contextmanager
def start(folder: Path) -> Iterator[Sandpool]:
    pool = folder / "pool"
    with (
        Daemon([BUILD / "sandpool", "up", "--dir", pool], folder),
        contextlib.closing(Client(f"unix://{pool}/redis.sock")) as client,
    ):
        yield Sandpool(client)
