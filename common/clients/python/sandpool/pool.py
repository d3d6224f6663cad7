"""A client's link to one pool."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from .connections import Connections, Settings
from .errors import Unavailable
from .replies import Replies, stop

T = TypeVar("T")


class Pool:
    def __init__(self, url: str, settings: Settings) -> None:
        self.url = url
        self.settings = settings
        self._closed = False
        self.reset()

    def reset(self) -> None:
        """Forget all connections and jobs, as is needed on another event loop or after a fork."""
        self.connections = Connections(self.url, self.settings)
        self.replies = Replies(self.connections, self.settings.socket_timeout / 3)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._loop: asyncio.AbstractEventLoop | None = None

    def key(self, name: str) -> str:
        return f"{self.settings.prefix}:{name}"

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run a job's delivery until it ends or the client is closed, awaited or not."""
        if self._closed:
            work.close()
            raise Unavailable("closed", "the client is closed")
        loop = asyncio.get_running_loop()
        if self._loop not in (None, loop):
            self.reset()
        self._loop = loop
        task = loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        self._closed = True
        if self._loop is asyncio.get_running_loop():
            await stop(self._tasks)
            await self.replies.close()
            await self.connections.pool.disconnect()
