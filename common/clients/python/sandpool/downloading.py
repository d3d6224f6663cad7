"""A download of any size, as schemas/large-files.md describes it."""

import asyncio
import hashlib
import uuid
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from .errors import InternalError
from .results import Result
from .steps import Steps

# The lowest limits.job_mb allows a piece of this size.
_PIECE_BYTES = 1 << 20
_WINDOW = 4


async def pieces(
    steps: Steps, path: str, revision: int | None, offset: int, length: int | None
) -> AsyncIterator[bytes]:
    """A whole file's last piece is given only if the hash is right."""
    wanted = _PIECE_BYTES if length is None else min(_PIECE_BYTES, length)
    named = {key: steps.envelope.get(key) for key in ("id", "explain")}
    first = await asyncio.shield(
        _fetch(steps, path=path, revision=revision, offset=offset, length=wanted, **named)
    )
    end = first.size if length is None else min(first.size, offset + length)
    fields = {"path": path, "revision": first.revision if revision is None else revision}
    rest = deque(range(offset + wanted, end, _PIECE_BYTES))
    # An older pool gives no hash.
    digest = hashlib.sha256() if first.sha256 and offset == 0 and end == first.size else None
    waiting: deque[asyncio.Task[Result]] = deque()
    piece = first
    while True:
        while rest and len(waiting) < _WINDOW:
            at = rest.popleft()
            waiting.append(_fetch(steps, **fields, offset=at, length=min(_PIECE_BYTES, end - at)))
        if (piece.size, piece.sha256) != (first.size, first.sha256):
            raise _mismatch(path, "the conversation was erased and filled again meanwhile")
        if digest:
            digest.update(piece.data)
            if not waiting and digest.hexdigest() != first.sha256:
                raise _mismatch(path, "its bytes do not have the sha256 that the pool recorded")
        yield piece.data
        if not waiting:
            return
        piece = await asyncio.shield(waiting.popleft())


async def save(source: AsyncIterator[bytes], target: Path) -> Path:
    """Replace `target` only by a complete copy."""
    partial = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            async for piece in source:
                await asyncio.to_thread(file.write, piece)
        return partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _mismatch(path: str, cause: str) -> InternalError:
    return InternalError("download_mismatch", f"cannot download {path}: {cause}")


def _fetch(steps: Steps, **fields: Any) -> asyncio.Task[Result]:
    """The piece is taken out of Redis even if nobody waits for it any more."""

    async def fetch() -> Result:
        async with steps.pool.private_stream() as stream:
            return await steps.finish(steps.send("download", stream, **fields))

    return steps.pool.detach(fetch())
