"""The asyncio client."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from .connections import Settings
from .conversation import AsyncConversation, Envelope
from .pool import Pool
from .results import Result
from .wire import pool_index

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_PAGE = 1000


class ClientOptions(TypedDict, total=False):
    """Times are in seconds.

    `patience` is how long a call bears with an outage or a full queue; a job's wait and run do
    not count. Redis must answer a command, or take in an upload, within `socket_timeout`.
    """

    tenant: str | None
    prefix: str
    patience: float
    socket_timeout: float
    password: str | None
    sentinel_password: str | None


class AsyncClient:
    """A client of one pool, or of several that share the conversations by hash.

    It connects on first use, and serves one event loop at a time.
    """

    def __init__(self, url: str | Sequence[str], **options: Unpack[ClientOptions]) -> None:
        settings = Settings(**options)
        self.tenant = settings.tenant
        self._pools = [Pool(each, settings) for each in ([url] if isinstance(url, str) else url)]
        if not self._pools:
            raise ValueError("a client needs at least one URL")
        self._own_stream = f"client-{uuid.uuid4().hex}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def conversation(
        self,
        id: str,
        *,
        tenant: str | None = None,
        user: str | None = None,
        context: str | None = None,
    ) -> AsyncConversation:
        """Each job and tool call names `user`, and so has that user's own skills.

        Each run names `context`, so that Python snippets keep their variables.
        """
        pool = self._pools[pool_index(id, len(self._pools))]
        return AsyncConversation(pool, id, tenant or self.tenant, user, context)

    async def capabilities(self, **envelope: Unpack[Envelope]) -> Result:
        """Describe the first pool: its languages, libraries and limits."""
        asker = AsyncConversation(self._pools[0], self._own_stream, self.tenant)
        return await asker.call("capabilities", **envelope)

    async def conversations(
        self,
        *,
        tenant: str | None = None,
        all_tenants: bool = False,
        after: str | None = None,
        limit: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> list[dict[str, Any]]:
        """List the stored conversations of all pools, sorted by name."""
        found: list[dict[str, Any]] = []
        for pool in self._pools:
            asker = AsyncConversation(pool, self._own_stream, tenant or self.tenant)
            found += await _listing(asker, after, limit, {"all_tenants": all_tenants, **envelope})
        return sorted(found, key=lambda entry: entry["conversation"])[:limit]

    async def close(self) -> None:
        """Disconnect. Jobs in flight go on in the pool, and their callers get Unavailable."""
        for pool in self._pools:
            await pool.close()


async def _listing(
    asker: AsyncConversation, after: str | None, limit: int | None, fields: dict[str, Any]
) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while limit is None or len(found) < limit:
        size = min(limit or _PAGE, _PAGE)
        page = await asker.call("conversations", after=after, limit=size, **fields)
        found += page["conversations"]
        if not page.more:
            break
        after = found[-1]["conversation"]
    return found
