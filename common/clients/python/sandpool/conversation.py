"""A conversation, with the methods that do more than send their fields.

It inherits the others from operations.py. The blocking client wraps them all.
"""

from __future__ import annotations

import asyncio
import builtins
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import downloading, uploading
from .delivery import Origin, Pickup, Sending
from .dispatch import DispatchOptions, OnOutput, dispatch
from .envelope import Envelope
from .job import AsyncJob
from .operations import AsyncOperations
from .pool import Pool
from .presentation import ToolResult
from .results import FileEntry, Result
from .sources import Files, LocalPath, examine
from .steps import Steps
from .tools import Shape, in_shape, system_prompt
from .wire import check_name, completed, encode_job, tenant_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["AsyncConversation", "Envelope", "Files", "LocalPath", "RunOptions"]


class RunOptions(Envelope, total=False):
    path: str | None
    args: Sequence[str] | None
    stdin: bytes | str | None
    env: Mapping[str, str] | None
    cwd: str | None
    inputs: Sequence[str] | None
    limits: Mapping[str, int] | None
    commit: bool | None
    revision: int | None
    return_files: bool | None
    stream: bool | None
    context: str | None
    rich: bool | None


def _program(code: str | None, language: str | None, options: RunOptions) -> dict[str, Any]:
    default = None if options.get("path") else "python"
    return {"code": code, "language": language or default, **options}


class AsyncConversation(AsyncOperations):
    """A workspace and its queue of jobs. Making one costs nothing and sends nothing."""

    def __init__(
        self,
        pool: Pool,
        id: str,
        tenant: str | None,
        user: str | None = None,
        context: str | None = None,
    ) -> None:
        check_name("conversation", id)
        if context is not None:
            check_name("context", context)
        self.id = id
        self.tenant = tenant
        self.user = user
        self.context = context
        self._pool = pool

    async def call(self, /, op: str, **fields: Any) -> Result:
        """Send any operation and wait for its result."""
        return await self._send(op, fields)._awaited()

    async def run(
        self, code: str | None = None, language: str | None = None, **options: Unpack[RunOptions]
    ) -> Result:
        """Run a program. Its language is by default that of `path`, or else Python."""
        return await self.call("run", **_program(code, language, options))

    async def start(
        self, code: str | None = None, language: str | None = None, **options: Unpack[RunOptions]
    ) -> AsyncJob:
        """Like run, but with live output, and returning as soon as the job is in the queue."""
        job = self._send("run", {"stream": True} | _program(code, language, options))
        await job._placed()
        return job

    def job(self, id: str) -> AsyncJob:
        """Pick up a job, running or recently finished, that was sent for this tenant and user."""
        check_name("id", id)
        return AsyncJob(Pickup(self._origin(self.tenant, self.user), self.id, id))

    async def upload(self, files: Files, **envelope: Unpack[Envelope]) -> Result:
        """Store local files under their base names, or a map of name to bytes, text or Path."""
        sources = await asyncio.to_thread(examine, files)
        return await uploading.upload(self._steps(envelope), sources)

    def pieces(
        self,
        path: str,
        *,
        revision: int | None = None,
        offset: int = 0,
        length: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> AsyncIterator[bytes]:
        """Iterate over a file or a range of it, in pieces that all come from one revision."""
        return downloading.pieces(self._steps(envelope), path, revision, offset, length)

    async def download(
        self,
        path: str,
        *,
        revision: int | None = None,
        offset: int = 0,
        length: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> bytes:
        """Fetch a file or a range of it into memory."""
        pieces = self.pieces(path, revision=revision, offset=offset, length=length, **envelope)
        return b"".join([piece async for piece in pieces])

    async def download_to(
        self, path: str, to: LocalPath, *, revision: int | None = None, **envelope: Unpack[Envelope]
    ) -> Path:
        """Fetch a file into the local file `to`, which is replaced only by a complete copy."""
        return await downloading.save(self.pieces(path, revision=revision, **envelope), Path(to))

    async def list(
        self, *, revision: int | None = None, **envelope: Unpack[Envelope]
    ) -> builtins.list[FileEntry]:
        """Describe the files. `call("list")` also gives `folders`, `ttl_s` and `metadata`."""
        return completed(await self.call("list", revision=revision, **envelope)).files

    async def skill_list(self, **envelope: Unpack[Envelope]) -> builtins.list[dict[str, str]]:
        return builtins.list(completed(await self.call("skill_list", **envelope))["skills"])

    async def cancel(self, target: str, **envelope: Unpack[Envelope]) -> bool:
        """Withdraw the job with this id, and return whether that came in time."""
        return bool((await self.call("cancel", target=target, **envelope)).get("cancelled"))

    async def tools(self, shape: Shape, **envelope: Unpack[Envelope]) -> builtins.list[Any]:
        """Return the tools in a vendor's shape, with what this pool has and allows this tenant."""
        return in_shape(shape)(await self._facts(envelope))

    async def system_prompt(self, **envelope: Unpack[Envelope]) -> str:
        """Return a paragraph for the model on what this pool has, and how to check its work."""
        return system_prompt(await self._facts(envelope))

    async def dispatch(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        on_output: OnOutput | None = None,
        **options: Unpack[DispatchOptions],
    ) -> ToolResult:
        """Carry out a model's tool call. Only Unavailable is raised; the rest is for the model.

        `on_output` gets each piece of a run's live output, and may be a coroutine function.
        """
        return await dispatch(self._send, name, arguments, on_output, options)

    async def _facts(self, envelope: Envelope) -> dict[str, Any]:
        return {**completed(await self.call("capabilities", **envelope)), "context": self.context}

    def _send(self, op: str, fields: Mapping[str, Any]) -> AsyncJob:
        fresh = fields.get("id") is None
        job_id = uuid.uuid4().hex if fresh else fields["id"]
        job = self._job(op, {**fields, "id": job_id})
        payload, stream = encode_job(job), fields.get("reply_to") or self.id
        origin = self._origin(job["tenant"], job["user"])
        return AsyncJob(Sending(origin, stream, job_id, payload, fresh))

    def _job(self, op: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        user = self.user if fields.get("user") is None else fields["user"]
        job = {"v": 1, "tenant": self.tenant, **fields}
        if op == "run" and job.get("context") is None:
            job["context"] = self.context
        return job | {"conversation": self.id, "op": op, "user": user}

    def _origin(self, tenant: str | None, user: str | None) -> Origin:
        call = AsyncConversation(self._pool, self.id, tenant, user).call
        return Origin(self._pool, self.id, tenant_name(tenant), user, call)

    def _steps(self, envelope: Envelope) -> Steps:
        return Steps(self._pool, self._send, self._job, envelope)
