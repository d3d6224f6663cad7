"""Runs that meet their time limit only after they have done what a test wants to look at.

The program creates the file `started` once it has got that far, and then never ends. A limit that
ends sooner proves nothing, so the program is run again with a longer one.
"""

from typing import NamedTuple

from support.client import Ticket, changes, outcome

LONGEST_MS = 30_000
TIMEOUT = ("timeout", "timeout")


class TimedOut(NamedTuple):
    result: dict
    ticket: Ticket
    limit_ms: int


def ended_too_soon(result):
    return outcome(result) == TIMEOUT and "started" not in changes(result)


def time_out(chat, code, language="python", limit_ms=400, **fields):
    """Return the first run that timed out after it had started. `limit_ms` is the first to try."""
    while True:
        ticket = chat.start(code, language, limits={"timeout_ms": limit_ms}, **fields)
        result = ticket.result()
        assert outcome(result) == TIMEOUT, result
        if not ended_too_soon(result):
            return TimedOut(result, ticket, limit_ms)
        assert limit_ms < LONGEST_MS, f"the program left no file named started: {result}"
        limit_ms = min(3 * limit_ms, LONGEST_MS)
