"""A client's link to one pool."""

import asyncio
import contextlib
import uuid
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

from .connections import REDIS_ERRORS, Connections, Settings, is_lasting
from .errors import Unavailable
from .replies import Replies, stop

T = TypeVar("T")

# How long tidying up may hold up a call that has failed, or the closing of the client.
_TIDYING_S = 2
# The pool stops charging for a reply if it finds its stream empty, so each rests between uses.
_RESTING_STREAMS = 8


class Pool:
    def __init__(self, url: str, settings: Settings) -> None:
        self.url = url
        self.settings = settings
        self._closed = False
        self._may_trim = True
        self.reset()

    def reset(self) -> None:
        """Forget all connections and jobs, as is needed on another event loop or after a fork."""
        self.connections = Connections(self.url, self.settings)
        self.replies = Replies(self.connections, self.settings.socket_timeout / 3)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._errands: set[asyncio.Task[Any]] = set()
        self._spare_streams: deque[str] = deque()
        self.parting_jobs: set[bytes] = set()  # Sent when the client is closed.
        self._loop: asyncio.AbstractEventLoop | None = None

    def key(self, name: str) -> str:
        return f"{self.settings.prefix}:{name}"

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a job's delivery until it ends or the client is closed, awaited or not."""
        task = self._start(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def detach(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run work that calls jobs to its end, awaited or not. Closing gives it a moment."""
        task = self._start(work)
        self._errands.add(task)
        task.add_done_callback(self._errands.discard)
        # Otherwise asyncio logs a failure that nobody awaits.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    @contextlib.asynccontextmanager
    async def private_stream(self) -> AsyncIterator[str]:
        """Lend a reply stream, and empty it afterwards. Reuse spares the reader a new one."""
        spare = self._spare_streams
        name = spare.popleft() if len(spare) > _RESTING_STREAMS else uuid.uuid4().hex
        yield name
        if self._may_trim:
            try:
                await self.connections.execute("XTRIM", self.key(f"reply:{name}"), "MAXLEN", 0)
            except REDIS_ERRORS as error:
                self._may_trim = not is_lasting(error)
        spare.append(name)

    async def send_parting_job(self, payload: bytes) -> None:
        """Try once, and await no result. What such a job would remove, the pool does in time."""
        if payload in self.parting_jobs:
            with contextlib.suppress(*REDIS_ERRORS):
                adding = self.connections.execute("XADD", self.key("jobs"), "*", "job", payload)
                await asyncio.wait_for(adding, _TIDYING_S)
            self.parting_jobs.discard(payload)

    async def close(self) -> None:
        self._closed = True
        if self._loop is asyncio.get_running_loop():
            await asyncio.gather(*map(self.send_parting_job, self.parting_jobs))
            if self._errands:
                await asyncio.wait(self._errands, timeout=_TIDYING_S)
            await stop(self._tasks)
            await self.replies.close()
            await self.connections.pool.disconnect()

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        if self._closed:
            work.close()
            raise Unavailable("closed", "the client is closed")
        loop = asyncio.get_running_loop()
        if self._loop not in (None, loop):
            self.reset()
        self._loop = loop
        return loop.create_task(work)
