"""A tool call, from its arguments to MCP content."""

import asyncio
import contextlib
import itertools
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

import anyio
from mcp import types

from sandpool import AsyncConversation, SandpoolError, ToolResult, Unavailable
from sandpool.dispatch import OnOutput
from sandpool.mcp import content, files
from sandpool.mcp.host import Host
from sandpool.presentation import present, present_error

Progress = Callable[[float, None, str], Awaitable[None]]

RUN_TOOLS = frozenset({"run_code", "run_command"})
_RETRY_NOTE = "[The run starts again; disregard the output so far.]\n"
_CANCEL_S = 5


async def call_tool(
    chat: AsyncConversation,
    name: str,
    arguments: Mapping[str, Any],
    progress: Progress | None,
    host: Host,
) -> types.CallToolResult:
    """Every failure becomes a result, because that is what a host shows its model."""
    job_id = uuid.uuid4().hex
    try:
        if name == files.ATTACH_FILE:
            work = _attach(chat, job_id, arguments)
        else:
            on_output = _reporter(progress) if progress else None
            work = chat.dispatch(name, arguments, on_output=on_output, id=job_id)
        async with _withdrawn_if_cancelled(chat, job_id):
            return content.result(await work, host)
    except Unavailable as error:
        return _failure(f"The sandbox is unavailable ({error}). The call may yet take effect.")
    except SandpoolError as error:
        return content.result(present_error(error), host)


@contextlib.asynccontextmanager
async def _withdrawn_if_cancelled(chat: AsyncConversation, job_id: str) -> AsyncIterator[None]:
    try:
        yield
    except asyncio.CancelledError:
        with anyio.move_on_after(_CANCEL_S, shield=True), contextlib.suppress(SandpoolError):
            await chat.cancel(job_id)
        raise


async def _attach(chat: AsyncConversation, job_id: str, arguments: Mapping[str, Any]) -> ToolResult:
    path, data = files.attachment(arguments)
    result = await chat.upload({path: data}, id=job_id, explain=arguments.get("explain"))
    return present("write", result)


def _reporter(progress: Progress) -> OnOutput:
    count = itertools.count(1)
    return lambda piece: progress(
        next(count), None, _RETRY_NOTE if piece.channel == "retry" else piece.text
    )


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
