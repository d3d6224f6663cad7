"""Carries out a model's tool call."""

import contextlib
import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from . import tools
from .arguments import ignored, job_fields, parse
from .envelope import Envelope
from .errors import InternalError, Rejected, SandpoolError
from .job import AsyncJob
from .presentation import ToolResult, present, present_error
from .results import Output

Send = Callable[[str, Mapping[str, Any]], AsyncJob]
OnOutput = Callable[[Output], object]

# No pool has this operation, so a job that names it is rejected, and changes nothing.
_MALFORMED = "malformed_tool_call"
_NOTICE_S = 2


class DispatchOptions(Envelope, total=False):
    """`stream` publishes a run's live output, for a follower that knows the `id`."""

    stream: bool | None


async def dispatch(
    send: Send, name: str, arguments: object, on_output: OnOutput | None, options: DispatchOptions
) -> ToolResult:
    envelope = {key: value for key, value in options.items() if value is not None}
    stream = envelope.pop("stream", False) or on_output is not None
    advice = ""
    try:
        tool, given = tools.named(name), parse(arguments)
        op, advice = tool["op"], ignored(tool, given)
        live = {"stream": True} if stream and op == "run" else {}
        job = send(op, job_fields(tool, given) | envelope | live)
    except Rejected as error:
        if "id" in envelope:
            await _tell_followers(send, envelope)
        return present_error(error, advice)
    try:
        if on_output:
            await _pass_on(job, on_output)
        return await _outcome(op, job, advice)
    finally:
        job._abandon()


async def _tell_followers(send: Send, envelope: Mapping[str, Any]) -> None:
    """Have the pool publish a rejection under the id of a call that could not be sent."""
    with contextlib.suppress(SandpoolError, TimeoutError):
        job = send(_MALFORMED, envelope)
        try:
            await job.result(_NOTICE_S)
        finally:
            job._abandon()


async def _pass_on(job: AsyncJob, on_output: OnOutput) -> None:
    async for piece in _output(job):
        returned = on_output(piece)
        if inspect.isawaitable(returned):
            await returned


async def _output(job: AsyncJob) -> AsyncIterator[Output]:
    """The job's own error is left to `_outcome`, and so kept apart from one of the callback."""
    with contextlib.suppress(SandpoolError):
        async for piece in job:
            yield piece


async def _outcome(op: str, job: AsyncJob, advice: str) -> ToolResult:
    try:
        return present(op, await job.result(), advice)
    except (Rejected, InternalError) as error:
        return present_error(error, advice)
