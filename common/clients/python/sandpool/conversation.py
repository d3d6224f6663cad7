"""Every operation on a conversation. The blocking client wraps these same methods."""

from __future__ import annotations

import asyncio
import builtins
import os
import uuid
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import tools
from .delivery import Origin, Pickup, Sending
from .errors import InternalError, Rejected
from .job import AsyncJob
from .pool import Pool
from .presentation import ToolResult, present, present_error
from .results import FileEntry, Result
from .wire import check_name, encode_job, tenant_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

LocalPath = str | os.PathLike[str]
Files = LocalPath | Iterable[LocalPath] | Mapping[str, bytes | LocalPath]

# The lowest limits.job_mb allows a piece of this size.
_PIECE_BYTES = 1 << 20


class Envelope(TypedDict, total=False):
    """What every call takes. Giving the `id` of an earlier call repeats that call safely."""

    id: str | None
    explain: str | None
    trace: str | None
    priority: Literal["interactive", "batch"] | None
    max_wait_ms: int | None


class RunOptions(Envelope, total=False):
    path: str | None
    args: Sequence[str] | None
    stdin: bytes | str | None
    inputs: Sequence[str] | None
    limits: Mapping[str, int] | None
    commit: bool | None
    revision: int | None
    return_files: bool | None
    stream: bool | None


def _upload_entries(files: Files) -> list[dict[str, Any]]:
    if isinstance(files, str | os.PathLike):
        files = [files]
    if not isinstance(files, Mapping):
        return [{"path": Path(path).name, "data": Path(path).read_bytes()} for path in files]
    return [
        {"path": name, "data": Path(data).read_bytes() if isinstance(data, os.PathLike) else data}
        for name, data in files.items()
    ]


def _program(code: str | None, language: str | None, options: RunOptions) -> dict[str, Any]:
    default = None if options.get("path") else "python"
    return {"code": code, "language": language or default, **options}


def _completed(result: Result) -> Result:
    """For methods that return only a part of the result, and so cannot show a cancellation."""
    if error := result.error:
        raise Rejected(error["code"], error["message"], result)
    return result


class AsyncConversation:
    """A workspace and its queue of jobs. Making one costs nothing and sends nothing."""

    def __init__(self, pool: Pool, id: str, tenant: str | None) -> None:
        check_name("conversation", id)
        self.id = id
        self.tenant = tenant
        self._pool = pool

    async def call(self, /, op: str, **fields: Any) -> Result:
        """Send any operation and wait for its result."""
        job = self._send(op, fields)
        try:
            return await job.result()
        finally:
            job._abandon()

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
        """Pick up a job, running or recently finished, that any client of this tenant sent."""
        check_name("id", id)
        return AsyncJob(Pickup(self._origin(self.tenant), self.id, id))

    async def upload(self, files: Files, **envelope: Unpack[Envelope]) -> Result:
        """Store local files under their base names, or a map of name to bytes, text or Path."""
        entries = await asyncio.to_thread(_upload_entries, files)
        return await self.call("upload", files=entries, **envelope)

    async def download(
        self,
        path: str,
        *,
        revision: int | None = None,
        offset: int = 0,
        length: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> bytes:
        """Fetch a file or a range of it, in pieces that all come from one revision."""
        pieces = self._pieces(path, revision, offset, length, envelope)
        return b"".join([piece async for piece in pieces])

    async def download_to(
        self, path: str, to: LocalPath, *, revision: int | None = None, **envelope: Unpack[Envelope]
    ) -> Path:
        """Fetch a file into the local file `to`, which is replaced only by a complete copy."""
        target = Path(to)
        partial = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with partial.open("xb") as file:
                async for piece in self._pieces(path, revision, 0, None, envelope):
                    await asyncio.to_thread(file.write, piece)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    async def write(self, path: str, text: str, **envelope: Unpack[Envelope]) -> Result:
        return await self.call("write", path=path, text=text, **envelope)

    async def read(
        self,
        path: str,
        *,
        offset: int | None = None,
        column: int | None = None,
        limit: int | None = None,
        encoding: str | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Return `limit` lines from line `offset`, counted from 1, as the result's `text`.

        `column` is the character of that line to start at, also from 1.
        `encoding` is any name that iconv knows. The result's `encoding` is the one that was used.
        """
        return await self.call(
            "read",
            path=path,
            offset=offset,
            column=column,
            limit=limit,
            encoding=encoding,
            **envelope,
        )

    async def edit(
        self,
        path: str,
        old: str,
        new: str,
        *,
        all: bool | None = None,
        encoding: str | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        """Replace the only occurrence of `old`, or all of them. The result has a `diff`."""
        return await self.call(
            "edit", path=path, old=old, new=new, all=all, encoding=encoding, **envelope
        )

    async def list(self, **envelope: Unpack[Envelope]) -> builtins.list[FileEntry]:
        return _completed(await self.call("list", **envelope)).files

    async def view(
        self, path: str, *, page: int | None = None, **envelope: Unpack[Envelope]
    ) -> Result:
        """Render an image or a PDF's page, as the result's `data` and `mime`."""
        return await self.call("view", path=path, page=page, **envelope)

    async def delete(
        self, path: str, *, purge: bool | None = None, **envelope: Unpack[Envelope]
    ) -> Result:
        """Delete a file or folder; with `purge`, from earlier revisions too."""
        return await self.call("delete", path=path, purge=purge, **envelope)

    async def history(
        self, *, after: int | None = None, limit: int | None = None, **envelope: Unpack[Envelope]
    ) -> Result:
        """Return a page of the journal, as the result's `history` and `more`."""
        return await self.call("history", after=after, limit=limit, **envelope)

    async def restore(self, revision: int, **envelope: Unpack[Envelope]) -> Result:
        return await self.call("restore", revision=revision, **envelope)

    async def skill_list(self, **envelope: Unpack[Envelope]) -> builtins.list[dict[str, str]]:
        return builtins.list(_completed(await self.call("skill_list", **envelope))["skills"])

    async def skill_mount(self, name: str, **envelope: Unpack[Envelope]) -> Result:
        """Give later runs /skills/<name>. The result's `text` is the skill's SKILL.md."""
        return await self.call("skill_mount", name=name, **envelope)

    async def skill_create(
        self,
        name: str,
        description: str,
        text: str,
        *,
        paths: Sequence[str] | None = None,
        **envelope: Unpack[Envelope],
    ) -> Result:
        return await self.call(
            "skill_create", name=name, description=description, text=text, paths=paths, **envelope
        )

    async def skill_delete(self, name: str, **envelope: Unpack[Envelope]) -> Result:
        return await self.call("skill_delete", name=name, **envelope)

    async def configure(self, *, enabled: bool, **envelope: Unpack[Envelope]) -> Result:
        """Allow or forbid runs."""
        return await self.call("configure", enabled=enabled, **envelope)

    async def cancel(self, target: str, **envelope: Unpack[Envelope]) -> bool:
        """Withdraw the job with this id, and return whether that came in time."""
        return bool((await self.call("cancel", target=target, **envelope)).get("cancelled"))

    async def end(self, **envelope: Unpack[Envelope]) -> Result:
        """Erase the conversation's files and history."""
        return await self.call("end", **envelope)

    async def dispatch(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        **envelope: Unpack[Envelope],
    ) -> ToolResult:
        """Carry out a model's tool call. Only Unavailable is raised; the rest is for the model."""
        try:
            op, fields = tools.job_for(name, arguments)
            fields |= {key: value for key, value in envelope.items() if value is not None}
            return present(op, await self.call(op, **fields))
        except (Rejected, InternalError) as error:
            return present_error(error)

    def _send(self, op: str, fields: Mapping[str, Any]) -> AsyncJob:
        fresh = fields.get("id") is None
        job_id = uuid.uuid4().hex if fresh else fields["id"]
        job = {"v": 1, "tenant": self.tenant, **fields, "conversation": self.id, "op": op}
        payload = encode_job(job | {"id": job_id})
        stream = fields.get("reply_to") or self.id
        return AsyncJob(Sending(self._origin(job["tenant"]), stream, job_id, payload, fresh))

    def _origin(self, tenant: str | None) -> Origin:
        call = AsyncConversation(self._pool, self.id, tenant).call
        return Origin(self._pool, self.id, tenant_name(tenant), call)

    async def _pieces(
        self, path: str, revision: int | None, offset: int, length: int | None, envelope: Envelope
    ) -> AsyncIterator[bytes]:
        end = None if length is None else offset + length
        while True:
            wanted = _PIECE_BYTES if end is None else min(_PIECE_BYTES, end - offset)
            piece = await self.call(
                "download", path=path, revision=revision, offset=offset, length=wanted, **envelope
            )
            yield _completed(piece).data
            revision, offset = piece.revision if revision is None else revision, offset + wanted
            if offset >= piece.size or offset == end:
                return
