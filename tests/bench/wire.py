"""A lean back end's connection to a pool: a socket, hiredis's parser and msgpack."""

import socket
from pathlib import Path
from typing import Any

import hiredis
import msgpack
from workloads import WrongAnswer

PATIENCE_S = 60
JOBS = "sandpool:jobs"

Message = dict[str, Any]


def add(job: Message) -> bytes:
    return bytes(hiredis.pack_command(("XADD", JOBS, "*", "job", msgpack.packb(job))))


def succeeded(result: Message) -> Message:
    if result["status"] != "ok" or result.get("stderr"):
        raise WrongAnswer(f"{result['status']} {result.get('error')}\n{result.get('stderr', '')}")
    return result


class Replies:
    """A reader's place in a reply stream."""

    def __init__(self, key: str, cursor: bytes = b"0") -> None:
        self._key = key
        self._cursor = cursor

    def request(self) -> bytes:
        command = ("XREAD", "BLOCK", PATIENCE_S * 1000, "STREAMS", self._key, self._cursor)
        return bytes(hiredis.pack_command(command))

    def results(self, answer: Any) -> list[Message]:
        """Move past the events in the answer to a request, and return the results among them."""
        if answer is None:
            raise WrongAnswer(f"the pool was silent for {PATIENCE_S} s")
        entries = answer[0][1]
        self._cursor = entries[-1][0]
        events = (msgpack.unpackb(fields[fields.index(b"event") + 1]) for _, fields in entries)
        return [event for event in events if event["type"] == "result"]


class Link:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self._reader = hiredis.Reader()

    def close(self) -> None:
        self.socket.close()

    def receive(self) -> Any:
        while (answer := self._reader.gets()) is False:
            if not (data := self.socket.recv(1 << 16)):
                raise WrongAnswer("Redis closed the connection")
            self._reader.feed(data)
        if isinstance(answer, hiredis.ReplyError):
            raise WrongAnswer(f"Redis said: {answer}")
        return answer

    def call(self, job: Message, replies: Replies) -> Message:
        """Send the job and the first read in one write, and read on until the result."""
        self.socket.sendall(add(job) + replies.request())
        self.receive()
        while True:
            for result in replies.results(self.receive()):
                if result["id"] == job["id"]:
                    return succeeded(result)
            self.socket.sendall(replies.request())
