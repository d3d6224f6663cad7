"""The blocking client: the asyncio one, run on a thread that all clients of a process share."""

from __future__ import annotations

import queue
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .background import background, blocking
from .blocking_operations import Operations
from .client import AsyncClient, ClientOptions
from .conversation import AsyncConversation, RunOptions
from .dispatch import DispatchOptions, OnOutput
from .envelope import Envelope
from .job import AsyncJob
from .presentation import ToolResult
from .results import Output

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Job:
    """Iterate over it for live output, from the beginning, until the job ends."""

    def __init__(self, inner: AsyncJob) -> None:
        self.id = inner.id
        self._inner = inner

    def __iter__(self) -> Iterator[Output]:
        index = 0
        while piece := background.wait(self._inner._piece(index)):
            yield piece
            index += 1

    result = blocking(AsyncJob.result)
    cancel = blocking(AsyncJob.cancel)


class Conversation(Operations):
    """AsyncConversation, with methods that block."""

    def __init__(self, inner: AsyncConversation) -> None:
        self.id = inner.id
        self.tenant = inner.tenant
        self.user = inner.user
        self.context = inner.context
        self._inner = inner

    def start(
        self, code: str | None = None, language: str | None = None, **options: Unpack[RunOptions]
    ) -> Job:
        """Like run, but with live output, and returning as soon as the job is in the queue."""
        return Job(background.wait(self._inner.start(code, language, **options)))

    def job(self, id: str) -> Job:
        """Pick up a job, running or recently finished, that was sent for this tenant and user."""

        async def pick_up() -> AsyncJob:
            return self._inner.job(id)

        return Job(background.wait(pick_up()))

    def pieces(
        self,
        path: str,
        *,
        revision: int | None = None,
        offset: int = 0,
        length: int | None = None,
        **envelope: Unpack[Envelope],
    ) -> Iterator[bytes]:
        """Iterate over a file or a range of it, in pieces that all come from one revision."""
        inner = self._inner.pieces(
            path, revision=revision, offset=offset, length=length, **envelope
        )

        async def advance() -> bytes | None:
            return await anext(inner, None)

        while (piece := background.wait(advance())) is not None:
            yield piece

    def dispatch(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        on_output: OnOutput | None = None,
        **options: Unpack[DispatchOptions],
    ) -> ToolResult:
        """Carry out a model's tool call. Only Unavailable is raised; the rest is for the model.

        `on_output` gets each piece of a run's live output, on the caller's thread.
        """
        if on_output is None:
            return background.wait(self._inner.dispatch(name, arguments, **options))
        pieces: queue.SimpleQueue[Output | None] = queue.SimpleQueue()
        work = self._inner.dispatch(name, arguments, on_output=pieces.put, **options)
        future = background.start(work)
        future.add_done_callback(lambda _: pieces.put(None))
        try:
            while piece := pieces.get():
                on_output(piece)
            return future.result()
        finally:
            future.cancel()

    call = blocking(AsyncConversation.call)
    run = blocking(AsyncConversation.run)
    upload = blocking(AsyncConversation.upload)
    download = blocking(AsyncConversation.download)
    download_to = blocking(AsyncConversation.download_to)
    list = blocking(AsyncConversation.list)
    skill_list = blocking(AsyncConversation.skill_list)
    cancel = blocking(AsyncConversation.cancel)
    tools = blocking(AsyncConversation.tools)
    system_prompt = blocking(AsyncConversation.system_prompt)


class Client:
    """AsyncClient, with methods that block. Threads may share one, and it survives a fork."""

    def __init__(self, url: str | Sequence[str], **options: Unpack[ClientOptions]) -> None:
        self._inner = AsyncClient(url, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def conversation(
        self,
        id: str,
        *,
        tenant: str | None = None,
        user: str | None = None,
        context: str | None = None,
    ) -> Conversation:
        return Conversation(self._inner.conversation(id, tenant=tenant, user=user, context=context))

    capabilities = blocking(AsyncClient.capabilities)
    conversations = blocking(AsyncClient.conversations)
    close = blocking(AsyncClient.close)
