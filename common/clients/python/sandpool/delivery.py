"""Sees one job through to its result: sending, watching over it, and resending."""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .connections import REDIS_ERRORS, TooLarge, is_lasting, is_refusal
from .errors import Rejected, SandpoolError, Unavailable, no_result
from .pool import Pool
from .replies import START, Inbox, Position, position, spell, wait_for_flag
from .results import Result

Event = dict[str, Any]

_FIRST_CHECK_S = 1.0
_LAST_CHECK_S = 8.0
_RETRY_PAUSE_S = 0.2
_MOST_LOSSES = 5
# No setting of Redis can forbid a command of this size.
_ALWAYS_CARRIED_BYTES = 1_000_000
_LAST_SEQUENCE = 2**64 - 1


def _is_rejected(event: Event, code: str) -> bool:
    return event.get("status") == "rejected" and event["error"]["code"] == code


def _is_overloaded(event: Event) -> bool:
    return _is_rejected(event, "overloaded")


@dataclass(frozen=True)
class Origin:
    """Whose job it is. `call` sends another job of that tenant to that conversation."""

    pool: Pool
    conversation: str
    tenant: str
    user: str | None
    call: Callable[..., Awaitable[Result]]


class Delivery:
    """Follows a job. Time counts against the patience only while something is wrong."""

    def __init__(self, origin: Origin, stream: str, job_id: str) -> None:
        self.pool = origin.pool
        self.id = job_id
        self.placed = asyncio.Event()
        self._origin = origin
        self._inbox = Inbox(self.pool.key(f"reply:{stream}"), job_id, origin.tenant, origin.user)
        self._trouble_since: float | None = None
        self._quiet_s = _FIRST_CHECK_S
        self._is_owner = False

    async def run(self, report: Callable[[Event], None]) -> Event:
        """Report each event but the result, and return that."""
        try:
            while True:
                try:
                    await self._advance()
                except REDIS_ERRORS as error:
                    await self._survive(error)
                except TooLarge:
                    self._require_result()
                events, self._inbox.events = self._inbox.events, []
                for place, event in events:
                    await self._vouch_for(event)
                    if event["type"] != "result":
                        self._note(place, event)
                        report(event)
                    elif not _is_overloaded(event) or not await self._outwait(event):
                        return event
        finally:
            self.pool.replies.leave(self._inbox)

    async def withdraw(self) -> bool:
        """Cancel the job, and return whether it changes nothing."""
        return bool((await self._origin.call("cancel", target=self.id)).get("cancelled"))

    async def _advance(self) -> None:
        """Return when there are events, or after one look at why there are none."""
        raise NotImplementedError

    async def _outwait(self, overloaded: Event) -> bool:
        """Return whether another sending is to be expected."""
        raise NotImplementedError

    def _note(self, place: Position, event: Event) -> None:
        self._quiet_s = _FIRST_CHECK_S
        self._trouble_since = None

    async def _vouch_for(self, event: Event) -> None:
        """An older pool's events name no tenant, so it is asked who owns the conversation."""
        is_telling = event["type"] in ("output", "result") and not _is_overloaded(event)
        if self._is_owner or "tenant" in event or not is_telling:
            return
        try:
            # A listing does not wait for the job to end, but lacks a conversation until then.
            if event["type"] == "result" or not await self._is_listed():
                await self._origin.call("history", limit=1)
        except SandpoolError as error:
            if error.code == "forbidden":
                raise
            reason = error.code if isinstance(error, Unavailable) else "unreachable"
            raise no_result(self.id, reason, f"its tenant is in doubt ({error})") from error
        self._is_owner = True

    async def _is_listed(self) -> bool:
        name = self._origin.conversation
        page = await self._origin.call("conversations", after=name[:-1] or None)
        return any(entry["conversation"] == name for entry in page["conversations"])

    def _has_result(self) -> bool:
        return any(event["type"] == "result" for _, event in self._inbox.events)

    def _require_result(self) -> None:
        if not self._has_result():
            cause = f"Redis hangs up on an event in {self._inbox.key}"
            raise no_result(self.id, "too_large", f"{cause}; raise its client-output-buffer-limit")

    async def _holds(self, key: str, entry: bytes | str) -> bool:
        try:
            return bool(await self.pool.connections.fetch("XRANGE", key, entry, entry))
        except TooLarge:
            return True

    async def _stays_quiet(self) -> bool:
        if not self._inbox.events:
            await wait_for_flag(self._inbox.stirred, self._quiet_s)
        self._inbox.stirred.clear()
        return not self._inbox.events

    async def _survive(self, error: BaseException) -> None:
        if is_lasting(error):
            raise no_result(self.id, "refused", f"Redis refuses this client: {error}") from error
        self._endure("unreachable", f"Redis cannot be used: {error}")
        await asyncio.sleep(_RETRY_PAUSE_S)

    async def _check_service(self) -> None:
        connections = self.pool.connections
        if not await connections.execute("EXISTS", self.pool.key("scheduler")):
            connections.renew()
            self._endure("no_scheduler", f"no scheduler holds {self.pool.key('scheduler')}")
        elif not await connections.execute("EXISTS", self.pool.key("leases")):
            self._endure("no_node", "no node has joined the pool")
        else:
            self._trouble_since = None
            self._quiet_s = min(self._quiet_s * 2, _LAST_CHECK_S)

    def _has_patience(self) -> bool:
        now = time.monotonic()
        self._trouble_since = self._trouble_since or now
        self._quiet_s = _FIRST_CHECK_S
        return now - self._trouble_since < self.pool.settings.patience

    def _endure(self, reason: str, cause: str) -> None:
        if not self._has_patience() and not self._has_result():
            patience = self.pool.settings.patience
            raise no_result(self.id, reason, f"gave up after {patience:g} s: {cause}")


class Sending(Delivery):
    """A job of our own. `fresh` says that its id was never used before."""

    def __init__(
        self, origin: Origin, stream: str, job_id: str, payload: bytes, fresh: bool
    ) -> None:
        super().__init__(origin, stream, job_id)
        self._payload = payload
        self._fresh = self._is_owner = fresh
        self._following = False
        self._entry: bytes | None = None
        self._losses = 0
        self._unrefused = 0  # The sendings that may have been served, or may yet be.
        self._withdrawn = False

    async def withdraw(self) -> bool:
        self._withdrawn = True
        return self._never_got_in() or await super().withdraw() or self._never_got_in()

    def _never_got_in(self) -> bool:
        """Whether every job that ever had this id was turned away."""
        return self._fresh and not self._unrefused

    async def _advance(self) -> None:
        if self._withdrawn and self._never_got_in():
            error = {"code": "cancelled", "message": "The job was cancelled."}
            result = {"v": 1, "type": "result", "id": self.id, "status": "cancelled"}
            self._inbox.events.append((self._inbox.cursor, result | {"error": error}))
        elif self._entry is None:
            await self._send()
        elif await self._stays_quiet():
            await self._check()

    async def _send(self) -> None:
        if not self._following and (end := await self._end_of_replies()) is not None:
            self._follow(end)
        entry = self._entry = await self._add()
        if not self._following:
            self._follow((position(entry)[0] - 1, _LAST_SEQUENCE))
        self.placed.set()
        if self._withdrawn:
            await self._cancel_again()

    def _follow(self, after: Position) -> None:
        self._inbox.cursor = after
        self.pool.replies.follow(self._inbox)
        self._following = True

    async def _end_of_replies(self) -> Position | None:
        """Return a place after what earlier uses of the id have left, if Redis will tell it."""
        known = self.pool.replies.cursor(self._inbox.key)
        if self._fresh and not self._losses and known is not None:
            return known
        try:
            last = await self.pool.connections.fetch(
                "XREVRANGE", self._inbox.key, "+", "-", "COUNT", 1
            )
        except TooLarge:
            return None
        return position(last[0][0]) if last else START

    async def _add(self) -> bytes:
        if len(self._payload) <= _ALWAYS_CARRIED_BYTES:
            return await self._add_once()
        try:
            return await self.pool.connections.carry(self._add_once)
        except TooLarge:
            cause = f"Redis hangs up on this job of {len(self._payload)} bytes"
            advice = "raise its proto-max-bulk-len and client-query-buffer-limit"
            raise no_result(self.id, "too_large", f"{cause}; {advice}") from None

    async def _add_once(self) -> bytes:
        self._unrefused += 1
        jobs = self.pool.key("jobs")
        try:
            return bytes(
                await self.pool.connections.execute("XADD", jobs, "*", "job", self._payload)
            )
        except REDIS_ERRORS as error:
            self._unrefused -= is_refusal(error)
            raise

    async def _cancel_again(self) -> None:
        """Only the pool knows whether an earlier sending was served, and the result will say."""
        with contextlib.suppress(SandpoolError):
            await super().withdraw()

    async def _check(self) -> None:
        """A job leaves the queue as its result is published; with neither, it has been lost."""
        assert self._entry is not None
        if await self._holds(self.pool.key("jobs"), self._entry):
            await self._check_service()
            return
        await self.pool.replies.catch_up(self._inbox)
        if self._has_result():
            return
        self._losses += 1
        if self._losses > _MOST_LOSSES:
            raise no_result(self.id, "lost", f"the job or its result was lost {self._losses} times")
        # After a fail-over, entry ids may be lower than those seen so far.
        self._entry, self._following = None, False

    async def _outwait(self, overloaded: Event) -> bool:
        self._unrefused = max(0, self._unrefused - 1)
        self._entry = None
        if not self._has_patience():
            if self._unrefused:
                cause = "an earlier sending got no answer, and the pool is overloaded"
                raise no_result(self.id, "overloaded", cause)
            return False
        pause_s = overloaded.get("retry_after_ms", 1000) / 1000 * random.uniform(1, 1.5)
        await asyncio.sleep(min(pause_s, self.pool.settings.patience))
        return True


class Pickup(Delivery):
    """A job that another client sent, and that only it can resend."""

    def __init__(self, origin: Origin, stream: str, job_id: str) -> None:
        super().__init__(origin, stream, job_id)
        self._evidence: str | None = None
        self._was_seen = False

    async def _advance(self) -> None:
        if not self.placed.is_set():
            await self._read_the_past()
        elif await self._stays_quiet():
            await self._check()

    async def _read_the_past(self) -> None:
        """Keep the events of the latest sending only. Another job under the same id is none."""
        inbox = self._inbox
        inbox.cursor, inbox.events = START, []
        try:
            await self.pool.replies.catch_up(inbox)
        except REDIS_ERRORS:
            inbox.events = []
            raise
        ends = [i for i, (_, event) in enumerate(inbox.events[:-1]) if event["type"] == "result"]
        while ends and _is_rejected(inbox.events[-1][1], "id_conflict"):
            del inbox.events[ends.pop() + 1 :]
        del inbox.events[: ends[-1] + 1 if ends else 0]
        self.pool.replies.follow(inbox)
        self.placed.set()

    async def _check(self) -> None:
        inbox = self._inbox
        await self.pool.replies.catch_up(inbox)
        if inbox.events:
            return
        if self._evidence and await self._holds(inbox.key, self._evidence):
            await self._check_service()
        elif inbox.saw_other_owner and not self._was_seen:
            raise Rejected("forbidden", f"job {self.id} belongs to another tenant or user")
        else:
            self._endure("unknown_job", f"{inbox.key} shows no job {self.id} in progress")

    def _note(self, place: Position, event: Event) -> None:
        super()._note(place, event)
        self._was_seen = True
        if event["type"] != "output":
            self._evidence = spell(place)

    async def _outwait(self, overloaded: Event) -> bool:
        self._evidence, self._was_seen = None, True
        return self._has_patience()
