"""The thread on which the blocking client runs the asyncio one."""

import asyncio
import concurrent.futures
import functools
import os
import selectors
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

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

    def start(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        with self._lock:
            if self._loop is None:
                # Unlike epoll, poll has no state that a forked child could change for its parent.
                selector = getattr(selectors, "PollSelector", selectors.SelectSelector)
                self._loop = asyncio.SelectorEventLoop(selector())
                threading.Thread(
                    target=self._loop.run_forever, name="sandpool", daemon=True
                ).start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = self.start(work)
        try:
            return future.result()
        finally:
            future.cancel()


background = _Background()


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def wait(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return background.wait(method(self._inner, *args, **kwargs))

    return wait
