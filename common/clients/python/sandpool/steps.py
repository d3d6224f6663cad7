"""The jobs that together carry out one call, such as the parts of an upload."""

import contextlib
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .job import AsyncJob
from .pool import Pool
from .results import Result
from .wire import completed, encode_job


@dataclass(frozen=True)
class Steps:
    """`start` sends a job of the conversation, and `make` only makes one."""

    pool: Pool
    start: Callable[[str, Mapping[str, Any]], AsyncJob]
    make: Callable[[str, Mapping[str, Any]], dict[str, Any]]
    envelope: Mapping[str, Any]

    async def call(self, op: str, **fields: Any) -> Result:
        """Do the step that stands for the whole call, and so has its id and its explanation."""
        return await self.start(op, {**self.envelope, **fields})._awaited()

    def send(self, op: str, stream: str, **fields: Any) -> AsyncJob:
        """Send another step, whose events stay out of the conversation's reply stream."""
        own = {"id": None, "explain": None, "reply_to": stream}
        return self.start(op, {**self.envelope, **own, **fields})

    @staticmethod
    async def finish(job: AsyncJob) -> Result:
        return completed(await job._awaited())

    @contextlib.asynccontextmanager
    async def undone_by(self, op: str, **fields: Any) -> AsyncIterator[None]:
        """Send this job if the block fails or is cancelled, or the client is closed meanwhile."""
        name = uuid.uuid4().hex
        own = {"id": name, "explain": None, "reply_to": name, "max_wait_ms": None}
        payload = encode_job(self.make(op, {**self.envelope, **own, **fields}))
        self.pool.parting_jobs.add(payload)
        try:
            yield
        except BaseException:
            await self.pool.send_parting_job(payload)
            raise
        finally:
            self.pool.parting_jobs.discard(payload)
