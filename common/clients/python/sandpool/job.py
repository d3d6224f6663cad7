"""A handle on a job in flight."""

import asyncio
from collections.abc import AsyncIterator

from .delivery import Delivery, Event
from .errors import no_result
from .results import Output, Result
from .wire import checked_result


class AsyncJob:
    """Iterate over it for live output, from the beginning, until the job ends."""

    def __init__(self, delivery: Delivery) -> None:
        self.id = delivery.id
        self._delivery = delivery
        self._output: list[Output] = []
        self._started = False
        self._news = asyncio.Event()
        self._task = delivery.pool.spawn(delivery.run(self._record))
        self._task.add_done_callback(self._finish)

    async def __aiter__(self) -> AsyncIterator[Output]:
        index = 0
        while piece := await self._piece(index):
            yield piece
            index += 1

    async def result(self, timeout: float | None = None) -> Result:
        """Wait for the result. After a TimeoutError the job goes on, and can be awaited again."""
        if not self._task.done():
            await asyncio.wait([self._task], timeout=timeout)
        if not self._task.done():
            raise TimeoutError(f"the outcome of job {self.id} is still unknown after {timeout} s")
        if self._task.cancelled():
            raise no_result(self.id, "closed", "the client was closed before the result came")
        return checked_result(self._task.result())

    async def cancel(self) -> bool:
        """Withdraw the job. False means that it was too late, and the job has its own result."""
        return await self._delivery.withdraw()

    async def _placed(self) -> None:
        """Wait until the job is in the queue, or raise why it never got there."""
        await self._delivery.placed.wait()
        if self._task.done() and (self._task.cancelled() or self._task.exception()):
            await self.result()

    async def _awaited(self) -> Result:
        """Wait for the result, and stop following the job if the wait is given up."""
        try:
            return await self.result()
        finally:
            self._abandon()

    def _abandon(self) -> None:
        self._task.cancel()

    async def _piece(self, index: int) -> Output | None:
        """Return a piece of output once it exists, or None if the job ended with fewer."""
        while index >= len(self._output):
            if self._task.done():
                await self.result()
                return None
            self._news.clear()
            await self._news.wait()
        return self._output[index]

    def _record(self, event: Event) -> None:
        if event["type"] == "output":
            self._output.append(Output(event["channel"], event["text"], event["attempt"]))
        elif event["type"] == "started":
            if self._started:
                self._output.append(Output("retry", "", event["attempt"]))
            self._started = True
        self._news.set()

    def _finish(self, task: asyncio.Task[Event]) -> None:
        if not task.cancelled():
            task.exception()  # Otherwise asyncio logs the failure of a job that nobody awaits.
        self._news.set()
        self._delivery.placed.set()
