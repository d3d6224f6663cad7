"""Sees one job through to its result: sending, watching over it, and resending."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import Any

from .connections import REDIS_ERRORS, is_lasting
from .errors import SandpoolError, Unavailable
from .pool import Pool
from .replies import START, Inbox, Position, position, spell, wait_for_flag

Event = dict[str, Any]

_FIRST_CHECK_S = 1.0
_LAST_CHECK_S = 8.0
_RETRY_PAUSE_S = 0.2
_MOST_LOSSES = 5


def _is_overloaded(result: Event) -> bool:
    return bool(result["status"] == "rejected" and result["error"]["code"] == "overloaded")


class Delivery:
    """Follows a job. Time counts against the patience only while something is wrong."""

    def __init__(self, pool: Pool, stream: str, job_id: str) -> None:
        self.pool = pool
        self.id = job_id
        self.placed = asyncio.Event()
        self._inbox = Inbox(pool.key(f"reply:{stream}"), job_id)
        self._trouble_since: float | None = None
        self._quiet_s = _FIRST_CHECK_S

    async def run(self, report: Callable[[Event], None]) -> Event:
        """Report each event but the result, and return that."""
        try:
            while True:
                try:
                    await self._advance()
                except REDIS_ERRORS as error:
                    await self._survive(error)
                events, self._inbox.events = self._inbox.events, []
                for place, event in events:
                    if event["type"] != "result":
                        self._note(place, event)
                        report(event)
                    elif not _is_overloaded(event) or not await self._outwait(event):
                        return event
        finally:
            self.pool.replies.leave(self._inbox)

    def withdraw(self, confirmed: bool) -> bool:
        """Hear the pool's answer to a `cancel`, and return whether the job changes nothing."""
        return confirmed

    async def _advance(self) -> None:
        """Return when there are events, or after one look at why there are none."""
        raise NotImplementedError

    async def _outwait(self, overloaded: Event) -> bool:
        """Return whether another sending is to be expected."""
        raise NotImplementedError

    def _note(self, place: Position, event: Event) -> None:
        self._quiet_s = _FIRST_CHECK_S

    async def _stays_quiet(self) -> bool:
        if not self._inbox.events:
            await wait_for_flag(self._inbox.stirred, self._quiet_s)
        self._inbox.stirred.clear()
        return not self._inbox.events

    async def _survive(self, error: BaseException) -> None:
        if is_lasting(error):
            raise self._failure("refused", f"Redis refuses this client: {error}") from error
        self._endure("unreachable", f"Redis cannot be used: {error}")
        await asyncio.sleep(_RETRY_PAUSE_S)

    async def _check_scheduler(self) -> None:
        key = self.pool.key("scheduler")
        if await self.pool.connections.execute("EXISTS", key):
            self._trouble_since = None
            self._quiet_s = min(self._quiet_s * 2, _LAST_CHECK_S)
        else:
            self._endure("no_scheduler", f"no scheduler holds {key}; the job is still queued")

    def _has_patience(self) -> bool:
        now = time.monotonic()
        self._trouble_since = self._trouble_since or now
        self._quiet_s = _FIRST_CHECK_S
        return now - self._trouble_since < self.pool.settings.patience

    def _endure(self, code: str, cause: str) -> None:
        if not self._has_patience():
            raise self._failure(code, f"gave up after {self.pool.settings.patience:g} s: {cause}")

    def _failure(self, code: str, message: str) -> SandpoolError:
        error = Unavailable(code, message)
        error.job_id = self.id
        return error


class Sending(Delivery):
    """A job of our own. `fresh` says that its id was never used before."""

    def __init__(self, pool: Pool, stream: str, job_id: str, payload: bytes, fresh: bool) -> None:
        super().__init__(pool, stream, job_id)
        self._payload = payload
        self._fresh = fresh
        self._following = False
        self._entry: bytes | None = None
        self._losses = 0
        self._held_back = False
        self._withdrawn = False

    def withdraw(self, confirmed: bool) -> bool:
        self._withdrawn |= confirmed or self._held_back
        return self._withdrawn

    async def _advance(self) -> None:
        if self._entry is None and self._withdrawn:
            error = {"code": "cancelled", "message": "The job was cancelled."}
            result = {"v": 1, "type": "result", "id": self.id, "status": "cancelled"}
            self._inbox.events.append((self._inbox.cursor, result | {"error": error}))
        elif self._entry is None:
            await self._send()
        elif await self._stays_quiet():
            await self._check()

    async def _send(self) -> None:
        self._held_back = False
        if not self._following:
            self._inbox.cursor = await self._end_of_replies()
            self.pool.replies.follow(self._inbox)
            self._following = True
        jobs = self.pool.key("jobs")
        self._entry = await self.pool.connections.execute("XADD", jobs, "*", "job", self._payload)
        self.placed.set()

    async def _end_of_replies(self) -> Position:
        """Return a place after every event that an earlier use of the id has left."""
        known = self.pool.replies.cursor(self._inbox.key)
        if self._fresh and known is not None:
            return known
        last = await self.pool.connections.execute(
            "XREVRANGE", self._inbox.key, "+", "-", "COUNT", 1
        )
        return position(last[0][0]) if last else START

    async def _check(self) -> None:
        """A job leaves the queue as its result is published; with neither, it has been lost."""
        jobs = self.pool.key("jobs")
        if await self.pool.connections.execute("XRANGE", jobs, self._entry, self._entry):
            await self._check_scheduler()
            return
        await self.pool.replies.catch_up(self._inbox)
        if any(event["type"] == "result" for _, event in self._inbox.events):
            return
        self._losses += 1
        if self._losses > _MOST_LOSSES:
            raise self._failure("lost", f"the job or its result was lost {self._losses} times")
        # After a fail-over, entry ids may be lower than those seen so far.
        self._entry, self._following, self._fresh = None, False, False

    async def _outwait(self, overloaded: Event) -> bool:
        if not self._has_patience():
            return False
        self._entry, self._held_back = None, True
        pause_s = overloaded.get("retry_after_ms", 1000) / 1000 * random.uniform(1, 1.5)
        await asyncio.sleep(min(pause_s, self.pool.settings.patience))
        return True


class Pickup(Delivery):
    """A job that another client sent, and that only it can resend."""

    def __init__(self, pool: Pool, stream: str, job_id: str) -> None:
        super().__init__(pool, stream, job_id)
        self._evidence: str | None = None

    async def _advance(self) -> None:
        if not self.placed.is_set():
            await self._read_the_past()
        elif await self._stays_quiet():
            await self._check()

    async def _read_the_past(self) -> None:
        """Keep the events of the latest sending only."""
        inbox = self._inbox
        past = await self.pool.connections.execute("XRANGE", inbox.key, "-", "+")
        inbox.offer(past)
        ends = [i for i, (_, event) in enumerate(inbox.events[:-1]) if event["type"] == "result"]
        del inbox.events[: ends[-1] + 1 if ends else 0]
        inbox.cursor = position(past[-1][0]) if past else START
        self.pool.replies.follow(inbox)
        self.placed.set()

    async def _check(self) -> None:
        key, entry = self._inbox.key, self._evidence
        if entry and await self.pool.connections.execute("XRANGE", key, entry, entry):
            await self._check_scheduler()
        else:
            self._endure("unknown_job", f"{key} shows no job {self.id} in progress")

    def _note(self, place: Position, event: Event) -> None:
        super()._note(place, event)
        if event["type"] != "output":
            self._evidence = spell(place)

    async def _outwait(self, overloaded: Event) -> bool:
        self._evidence = None
        return self._has_patience()
