"""Runs a snippet that has `await` at its top level inside an event loop."""

import asyncio
from collections.abc import Coroutine
from types import CodeType
from typing import Any

from _sandpool_patching import hide_frame

_plain_run = asyncio.run


def run(parts: list[tuple[CodeType, bool]], namespace: dict[str, object]) -> object:
    """Evaluate each part, await those that are marked, and return the last one's value."""
    # Raised here and not in the loop, so that the traceback has none of asyncio's frames.
    failures: list[BaseException] = []
    values: list[object] = []

    async def evaluate() -> None:
        try:
            for code, awaits in parts:
                values.append(await eval(code, namespace) if awaits else eval(code, namespace))
        except BaseException as error:
            failures.append(error)

    vars(asyncio)["run"] = _run_beside
    _plain_run(evaluate())
    if failures:
        raise failures.pop()
    return values.pop()


def _run_beside(main: Coroutine[Any, Any, Any], *, debug: bool | None = None) -> Any:
    """asyncio.run, which works although the snippet's loop is running. That loop waits."""
    outer = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        return _plain_run(main, debug=debug)
    except BaseException as error:
        hide_frame(error)
        raise
    finally:
        asyncio._set_running_loop(outer)
