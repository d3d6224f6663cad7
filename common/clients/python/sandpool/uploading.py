"""An upload of any size, as schemas/large-files.md describes it."""

import asyncio
import bisect
import contextlib
import hashlib
import uuid
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from .errors import Rejected, SandpoolError
from .job import AsyncJob
from .results import Result
from .sources import Source
from .steps import Steps

_PART_BYTES = 4 << 20
_LEAST_PART_BYTES = 128 << 10
_WINDOW = 2
_MOST_STARTS = 256
_MOST_PASSES = 3
_LOSSES = ("upload_incomplete", "upload_mismatch")


async def upload(steps: Steps, sources: Sequence[Source]) -> Result:
    """Read the files again if the pool loses what it has staged."""
    repeats = _MOST_PASSES - 1 if all(source.can_repeat for source in sources) else 0
    for _ in range(repeats):
        try:
            return await _Pass(steps, sources).run()
        except Rejected as error:
            if error.code not in _LOSSES:
                raise
    return await _Pass(steps, sources).run()


def _is_job_too_large(error: SandpoolError) -> bool:
    """Whether it was the job that was too large, and not a file."""
    return error.code == "too_large" and error.message.startswith(
        ("the job is ", "Redis hangs up on this job")
    )


class _Bytes:
    """The files' bytes one after another. `held` has those from offset `dropped` on."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.held = bytearray()
        self.dropped = 0
        self.is_complete = False
        self.starts: list[int] = []  # Of the files that are not empty.
        self.files: list[dict[str, Any]] = []  # Those that are read to their end.
        self._reading = self._read(sources)

    @property
    def end(self) -> int:
        return self.dropped + len(self.held)

    def read_to(self, offset: int) -> None:
        """This blocks."""
        while self.end < offset and not self.is_complete:
            next(self._reading, None)

    def between(self, start: int, end: int) -> bytearray:
        return self.held[start - self.dropped : end - self.dropped]

    def drop_to(self, offset: int) -> None:
        del self.held[: offset - self.dropped]
        self.dropped = offset

    def close(self) -> None:
        # After a cancellation a thread may still be reading, and the file is closed when it ends.
        with contextlib.suppress(ValueError):
            self._reading.close()

    def _read(self, sources: Sequence[Source]) -> Generator[None, None, None]:
        for source in sources:
            start, digest = self.end, hashlib.sha256()
            for chunk in source.chunks():
                if self.end == start:
                    self.starts.append(start)
                self.held += chunk
                digest.update(chunk)
                yield
            size = self.end - start
            self.files.append({"path": source.path, "size": size, "sha256": digest.hexdigest()})
        self.is_complete = True


class _Pass:
    """One pass over the files, staged under a name of its own."""

    def __init__(self, steps: Steps, sources: Sequence[Source]) -> None:
        self._steps = steps
        self._sources = sources
        self._bytes = _Bytes(sources)
        self._name = uuid.uuid4().hex
        self._part_bytes = _PART_BYTES
        self._waiting: deque[tuple[AsyncJob, int]] = deque()  # Parts, and where each ends.

    async def run(self) -> Result:
        try:
            await asyncio.to_thread(self._bytes.read_to, _PART_BYTES + 1)
            if self._bytes.end <= _PART_BYTES:
                try:
                    return await self._steps.call("upload", files=self._files_with_data())
                except SandpoolError as error:
                    if not _is_job_too_large(error):
                        raise
            return await self._in_parts()
        finally:
            self._bytes.close()

    def _files_with_data(self) -> list[Mapping[str, Any]]:
        files: list[Mapping[str, Any]] = []
        end = 0
        for file in self._bytes.files:
            start, end = end, end + file["size"]
            files.append({"path": file["path"], "data": self._bytes.between(start, end)})
        return files

    async def _in_parts(self) -> Result:
        expect = [{"path": source.path, "size": source.size} for source in self._sources]
        await self._steps.finish(self._send(0, 0, expect=expect))
        async with self._steps.undone_by("upload_drop", upload=self._name):
            await self._stage()
            return await self._steps.call("upload", upload=self._name, files=self._bytes.files)

    async def _stage(self) -> None:
        """After a gap, or a part that was too large, go back to the last byte that is confirmed."""
        gap = None
        while True:
            try:
                return await self._send_the_rest()
            except SandpoolError as error:
                # A part can overtake one that had to be resent, but not a second time.
                if error.code == "upload_incomplete" and gap != self._bytes.dropped:
                    gap = self._bytes.dropped
                elif _is_job_too_large(error) and self._part_bytes > _LEAST_PART_BYTES:
                    self._part_bytes //= 2
                else:
                    raise
            finally:
                while self._waiting:
                    self._waiting.pop()[0]._abandon()

    async def _send_the_rest(self) -> None:
        data, sent = self._bytes, self._bytes.dropped
        while True:
            await asyncio.to_thread(data.read_to, sent + self._part_bytes)
            while self._waiting and (len(self._waiting) == _WINDOW or sent == data.end):
                job, end = self._waiting.popleft()
                await self._steps.finish(job)
                data.drop_to(end)
            if sent == data.end:
                return
            end = min(sent + self._part_bytes, data.end)
            starts = data.starts[
                bisect.bisect_left(data.starts, sent) : bisect.bisect_left(data.starts, end)
            ]
            if len(starts) > _MOST_STARTS:
                starts, end = starts[:_MOST_STARTS], starts[_MOST_STARTS]
            job = self._send(sent, end, starts=starts)
            self._waiting.append((job, end))
            await job._placed()
            sent = end

    def _send(self, start: int, end: int, **fields: Any) -> AsyncJob:
        part = {"upload": self._name, "offset": start, "data": self._bytes.between(start, end)}
        return self._steps.send("upload_part", self._name, **part, **fields)
