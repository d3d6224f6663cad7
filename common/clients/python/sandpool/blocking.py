"""The blocking client: the asyncio one, run on a thread that all clients of a process share."""

from __future__ import annotations

import asyncio
import functools
import os
import selectors
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from .client import AsyncClient, ClientOptions
from .conversation import AsyncConversation, RunOptions
from .job import AsyncJob
from .results import Output

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

P = ParamSpec("P")
T = TypeVar("T")


class _Background:
    """An event loop on a daemon thread, started on first use and anew in a forked child."""

    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            if self._loop is None:
                # Unlike epoll, poll has no state that a forked child could change for its parent.
                selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
                self._loop = asyncio.SelectorEventLoop(selector())
                threading.Thread(
                    target=self._loop.run_forever, name="sandpool", daemon=True
                ).start()
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()


_background = _Background()


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def wait(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _background.wait(method(self._inner, *args, **kwargs))

    return wait


class Job:
    """Iterate over it for live output, from the beginning, until the job ends."""

    def __init__(self, inner: AsyncJob) -> None:
        self.id = inner.id
        self._inner = inner

    def __iter__(self) -> Iterator[Output]:
        index = 0
        while piece := _background.wait(self._inner._piece(index)):
            yield piece
            index += 1

    result = _blocking(AsyncJob.result)
    cancel = _blocking(AsyncJob.cancel)


class Conversation:
    """AsyncConversation, with methods that block."""

    def __init__(self, inner: AsyncConversation) -> None:
        self.id = inner.id
        self.tenant = inner.tenant
        self._inner = inner

    def start(
        self, code: str | None = None, language: str | None = None, **options: Unpack[RunOptions]
    ) -> Job:
        """Like run, but with live output, and returning as soon as the job is in the queue."""
        return Job(_background.wait(self._inner.start(code, language, **options)))

    def job(self, id: str) -> Job:
        """Pick up a job, running or recently finished, that any client of this tenant sent."""

        async def pick_up() -> AsyncJob:
            return self._inner.job(id)

        return Job(_background.wait(pick_up()))

    call = _blocking(AsyncConversation.call)
    run = _blocking(AsyncConversation.run)
    upload = _blocking(AsyncConversation.upload)
    download = _blocking(AsyncConversation.download)
    download_to = _blocking(AsyncConversation.download_to)
    write = _blocking(AsyncConversation.write)
    read = _blocking(AsyncConversation.read)
    edit = _blocking(AsyncConversation.edit)
    list = _blocking(AsyncConversation.list)
    view = _blocking(AsyncConversation.view)
    delete = _blocking(AsyncConversation.delete)
    history = _blocking(AsyncConversation.history)
    restore = _blocking(AsyncConversation.restore)
    skill_list = _blocking(AsyncConversation.skill_list)
    skill_mount = _blocking(AsyncConversation.skill_mount)
    skill_create = _blocking(AsyncConversation.skill_create)
    skill_delete = _blocking(AsyncConversation.skill_delete)
    configure = _blocking(AsyncConversation.configure)
    cancel = _blocking(AsyncConversation.cancel)
    end = _blocking(AsyncConversation.end)
    dispatch = _blocking(AsyncConversation.dispatch)


class Client:
    """AsyncClient, with methods that block. Threads may share one, and it survives a fork."""

    def __init__(self, url: str | Sequence[str], **options: Unpack[ClientOptions]) -> None:
        self._inner = AsyncClient(url, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def conversation(self, id: str, *, tenant: str | None = None) -> Conversation:
        return Conversation(self._inner.conversation(id, tenant=tenant))

    capabilities = _blocking(AsyncClient.capabilities)
    conversations = _blocking(AsyncClient.conversations)
    close = _blocking(AsyncClient.close)
