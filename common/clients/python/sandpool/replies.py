"""One blocking XREAD that follows every reply stream with a job in flight."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .connections import REDIS_ERRORS, Connections, TooLarge
from .wire import decode_event

Position = tuple[int, int]
Entry = tuple[bytes, list[bytes]]
START: Position = (0, 0)

_BATCH = 64
_RECONNECT_PAUSE_S = 0.2
# A back end may not use CLIENT UNBLOCK, so adding a stream to a blocked read costs a connection.
# To make that rare, such breaks are spaced out, and some streams are followed beyond their jobs.
_BREAK_SPACING_S = 0.01
_LINGER_S = 30
_LINGERING_STREAMS = 64
# Each read names every stream, so with many of them a pause lets events gather between reads.
_UNPACED_STREAMS = 100
_PAUSE_PER_STREAM_S = 50e-6


def position(entry_id: bytes) -> Position:
    milliseconds, _, sequence = entry_id.partition(b"-")
    return int(milliseconds), int(sequence)


def spell(place: Position) -> str:
    return f"{place[0]}-{place[1]}"


async def wait_for_flag(flag: asyncio.Event, seconds: float) -> None:
    """Return once the flag is set, or set it when the time is up."""
    timer = asyncio.get_running_loop().call_later(seconds, flag.set)
    try:
        await flag.wait()
    finally:
        timer.cancel()


async def stop(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Before Python 3.12, a cancellation is lost if it meets the end of a redis-py write."""
    pending = set(tasks)
    while pending:
        for task in pending:
            task.cancel()
        _, pending = await asyncio.wait(pending, timeout=0.05)


class Inbox:
    """One job's events after `cursor`, each once. `stirred` is also set when Redis was lost."""

    def __init__(self, key: str, job_id: str, tenant: str, user: str | None) -> None:
        self.key = key
        self.tenant = tenant
        self.user = user
        self.saw_other_owner = False
        self.job_id = job_id.encode()
        self.cursor = START
        self.events: list[tuple[Position, dict[str, Any]]] = []
        self.stirred = asyncio.Event()

    def offer(self, entries: Iterable[Entry]) -> None:
        for entry_id, flat in entries:
            if (place := position(entry_id)) <= self.cursor:
                continue
            self.cursor = place
            fields = dict(zip(flat[::2], flat[1::2], strict=True))
            if fields.get(b"id") == self.job_id:
                self._take(decode_event(fields[b"event"]))

    def _take(self, event: dict[str, Any]) -> None:
        owner = event.get("tenant", self.tenant), event.get("user", self.user)
        if owner == (self.tenant, self.user):
            self.events.append((self.cursor, event))
            self.stirred.set()
        else:
            self.saw_other_owner = True


@dataclass
class _Stream:
    cursor: Position
    inboxes: set[Inbox] = field(default_factory=set)
    idle_since: float = 0


class Replies:
    def __init__(self, connections: Connections, block_s: float) -> None:
        self._connections = connections
        self._block_ms = max(1, int(block_s * 1000))
        self._streams: dict[str, _Stream] = {}
        self._task: asyncio.Task[None] | None = None
        self._wake = asyncio.Event()
        self._next_break = 0.0
        self._spacing = _BREAK_SPACING_S
        self._is_failing = False

    def cursor(self, key: str) -> Position | None:
        """Return how far a stream has been delivered, if it is being followed."""
        return self._streams[key].cursor if key in self._streams and not self._is_failing else None

    def follow(self, inbox: Inbox) -> None:
        stream = self._streams.get(inbox.key)
        if stream is None or inbox.cursor < stream.cursor:
            stream = self._streams.setdefault(inbox.key, _Stream(inbox.cursor))
            stream.cursor = inbox.cursor
            self._wake.set()
        stream.inboxes.add(inbox)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())

    def leave(self, inbox: Inbox) -> None:
        if stream := self._streams.get(inbox.key):
            stream.inboxes.discard(inbox)
            stream.idle_since = time.monotonic()

    async def catch_up(self, inbox: Inbox) -> None:
        """Deliver all that has been published by now, without waiting for the shared read."""
        count = _BATCH
        while True:
            after = f"({spell(inbox.cursor)}"
            try:
                entries = await self._connections.fetch(
                    "XRANGE", inbox.key, after, "+", "COUNT", count
                )
            except TooLarge:
                if count == 1:
                    raise
                count = 1
                continue
            inbox.offer(entries)
            if len(entries) < count:
                return

    async def close(self) -> None:
        self._streams.clear()
        if self._task:
            await stop([self._task])

    async def _serve(self) -> None:
        while self._drop_idle_streams():
            try:
                await self._read()
                self._is_failing = False
                if (crowd := len(self._streams) - _UNPACED_STREAMS) > 0:
                    await asyncio.sleep(crowd * _PAUSE_PER_STREAM_S)
            except REDIS_ERRORS:
                self._is_failing = True
                await asyncio.sleep(_RECONNECT_PAUSE_S)
                self._start_over()

    def _start_over(self) -> None:
        """Ask only for what a job still needs, since an event may be what breaks the read."""
        self._streams = {key: stream for key, stream in self._streams.items() if stream.inboxes}
        for stream in self._streams.values():
            stream.cursor = min(inbox.cursor for inbox in stream.inboxes)
            for inbox in stream.inboxes:
                inbox.stirred.set()

    def _drop_idle_streams(self) -> bool:
        """Return whether any stream remains."""
        idle = [(s.idle_since, key) for key, s in self._streams.items() if not s.inboxes]
        for rank, (since, key) in enumerate(sorted(idle, reverse=True)):
            if rank >= _LINGERING_STREAMS or since < time.monotonic() - _LINGER_S:
                del self._streams[key]
        return bool(self._streams)

    async def _read(self) -> None:
        async with self._connections.borrow() as connection:
            self._wake.clear()
            asked = {key: stream.cursor for key, stream in self._streams.items()}
            options = ("COUNT", _BATCH, "BLOCK", self._block_ms)
            cursors = map(spell, asked.values())
            await connection.send_command("XREAD", *options, "STREAMS", *asked, *cursors)
            answer = await self._answer(connection)
        for name, entries in answer or ():
            stream = self._streams.get(name.decode())
            if stream and stream.cursor == asked[name.decode()]:
                stream.cursor = position(entries[-1][0])
                for inbox in stream.inboxes:
                    inbox.offer(entries)

    async def _answer(self, connection: Any) -> Any:
        """Return XREAD's answer, or None if it was given up for the sake of a new stream."""
        reading = asyncio.create_task(connection.read_response())
        reading.add_done_callback(lambda _: self._wake.set())
        try:
            await self._wake.wait()
            if not reading.done():
                await asyncio.wait([reading], timeout=max(0, self._next_break - time.monotonic()))
            if reading.done():
                self._spacing = _BREAK_SPACING_S
                return reading.result()
            # Ever longer spacing lets a large answer through while newcomers keep arriving.
            self._next_break = time.monotonic() + self._spacing
            self._spacing = min(self._spacing * 2, self._block_ms / 1000)
            return None
        finally:
            if not reading.done():
                reading.cancel()
                await asyncio.gather(reading, return_exceptions=True)
                await connection.disconnect(nowait=True)
