"""A back end that sends appending jobs, and resends them as the wire reference says.

Each job puts one line, its id and a random stamp, before the last line of its conversation's log.
Each sending has a `trace` of its own, so every event can be put down to one sending.
"""

import collections
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgpack
import redis

from chaos import erasures, transfers
from support import outcome

LOG = "log.txt"
LAST_LINE = "END\n"
SILENCE_S = 60
PROGRAMS = {
    language: Path(__file__).with_name("programs").joinpath(name).read_text()
    for language, name in (("python", "append.py"), ("shell", "append.sh"))
}


@dataclass(frozen=True)
class Habits:
    conversations: int = 100
    in_flight: int = 32
    # Jobs sent to a conversation without waiting for results. With 1, it always waits.
    burst: int = 4
    patience_s: float = 5
    cancels: float = 0.02
    needless_resends: float = 0.02
    # First sendings with a short `max_wait_ms`.
    hurried: float = 0
    # Resends of a job that is done, which are then cancelled or have a short `max_wait_ms`.
    late_resends: float = 0
    # Conversations at a time that store a secret, and purge it or end.
    erasures: int = 0
    # Large uploads for each appending job, beyond one of each way. They go one at a time.
    transfers: float = 0


@dataclass
class Sending:
    number: int
    acknowledged: bool = False
    max_wait_ms: int | None = None

    @property
    def trace(self):
        return f"s{self.number}"


@dataclass
class Job:
    fields: dict
    sendings: list = field(default_factory=list)
    due: float = 0
    answer: dict | None = None

    @property
    def id(self):
        return self.fields["id"]

    @property
    def conversation(self):
        return self.fields["conversation"]


def is_unserved(result):
    """Return whether a result leaves the job to be sent again."""
    has_expired = outcome(result)[1] == "expired" and not result.get("duplicate")
    return has_expired or result["status"] == "internal_error"


class Load:
    """Sends jobs from entry to exit; exit waits for their results, unless none comes for long."""

    def __init__(self, fleet, seed, habits):
        self.habits = habits
        self.conversations = [f"chat{index}" for index in range(habits.conversations)]
        self.jobs = {}
        self.appends = 0
        self.answered = 0
        # Of the erasures and transfers: what went wrong, how many there were, and those under way.
        self.findings = []
        self.erased = collections.Counter()
        self.transferred = collections.Counter()
        self.stories = {}
        self._transfer = None
        self._job_numbers = itertools.count()
        self._done = []
        self._fleet = fleet
        self._redis = fleet.redis.connect()
        self._random = random.Random(f"load {seed}")
        self._numbers = itertools.count()
        self._cursors = collections.defaultdict(lambda: "0")
        self._pending = {}
        self._closing = threading.Event()
        self._progress = time.monotonic()

    def __enter__(self):
        client = self._fleet.redis.client()
        chats = [client.conversation(name, reply_to="setup") for name in self.conversations]
        for ticket in [chat.send("write", path=LOG, text=LAST_LINE) for chat in chats]:
            assert ticket.result()["status"] == "ok", ticket.seen
        self._thread = ThreadPoolExecutor(1)
        self._running = self._thread.submit(self._run)
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.shutdown()
        self._running.result()

    @property
    def has_given_up(self):
        return self._running.done()

    def wait_for(self, answers):
        """Return once that many more jobs are answered."""
        goal = self.answered + answers
        while self.answered < goal and not self.has_given_up:
            time.sleep(0.02)

    def _run(self):
        self._progress = time.monotonic()
        while (self._pending or not self._closing.is_set()) and self._has_hope():
            if not self._closing.is_set():
                self._begin_stories()
            if not self._closing.is_set() and len(self._pending) < self.habits.in_flight:
                self._send_burst()
                continue
            self._read()
            for job in [job for job in self._pending.values() if job.due < time.monotonic()]:
                self._send(job)

    def _has_hope(self):
        return time.monotonic() - self._progress < SILENCE_S

    def _send_burst(self):
        name = self._random.choice(self.conversations)
        if self.habits.burst == 1 and any(j.conversation == name for j in self._pending.values()):
            return
        for _ in range(self._random.randint(1, self.habits.burst)):
            job = self._submit(name, self._append, self._short_wait(self.habits.hurried))
            self.appends += 1
            if self._random.random() < self.habits.needless_resends:
                self._send(job, self._short_wait(0.5 if self.habits.hurried else 0))
            if self._random.random() < self.habits.cancels:
                self._cancel(job)
            if self._done and self._random.random() < self.habits.late_resends:
                self._resend_late(self._random.choice(self._done))

    def _short_wait(self, chance):
        return self._random.choice((1, 10, 100)) if self._random.random() < chance else None

    def _cancel(self, job):
        self._submit(job.conversation, lambda _: {"op": "cancel", "target": job.id})

    def _resend_late(self, job):
        max_wait_ms = self._short_wait(0.5)
        self._send(job, max_wait_ms)
        if not max_wait_ms:
            self._cancel(job)

    def _begin_stories(self):
        if len(self.stories.keys() - {self._transfer}) < self.habits.erasures:
            self._begin_erasure()
        due = len(transfers.WAYS) + self.appends * self.habits.transfers
        if self.habits.transfers and not self._transfer and self.transferred.total() < due:
            self._begin_transfer()

    def _begin_transfer(self):
        name = self._transfer = f"transfer{self.transferred.total()}"
        way = list(transfers.WAYS)[self.transferred.total() % len(transfers.WAYS)]
        self.transferred[way] += 1
        self.stories[name] = transfers.Story(self._fleet.store, name, self.findings).tell(way)
        self._continue_story(name, None)

    def _forget_transfer(self):
        """Its story has audited it, and its jobs hold megabytes."""
        self.jobs = {
            job.id: job for job in self.jobs.values() if job.conversation != self._transfer
        }
        self._transfer = None

    def _begin_erasure(self):
        name = f"erased{self.erased.total()}"
        way = list(erasures.WAYS)[self.erased.total() % len(erasures.WAYS)]
        self.erased[way] += 1
        self.stories[name] = erasures.story(self._fleet.store, name, way, self.findings)
        self._continue_story(name, None)

    def _continue_story(self, name, answered):
        try:
            step = self.stories[name].send(answered)
        except StopIteration:
            del self.stories[name]
            if name == self._transfer:
                self._forget_transfer()
            return
        if isinstance(step, Job):
            self._pending[step.id] = step
            self._send(step)
        else:
            self._submit(name, lambda _: step)

    def _append(self, job_id):
        kind = self._random.choices(["edit", "shell", "python"], [4, 5, 1])[0]
        if kind == "edit":
            return {"op": "edit", "path": LOG, "old": "END", "new": f"{job_id} edit\nEND"}
        pause = "0.2" if self._random.random() < 0.01 else "0"
        run = {"op": "run", "language": kind, "code": PROGRAMS[kind], "stream": True}
        return run | {"args": [job_id, pause]}

    def _submit(self, conversation, describe, max_wait_ms=None):
        job_id = f"job{next(self._job_numbers)}"
        job = Job({"v": 1, "id": job_id, "conversation": conversation} | describe(job_id))
        self.jobs[job_id] = self._pending[job_id] = job
        self._send(job, max_wait_ms)
        return job

    def _send(self, job, max_wait_ms=None):
        """Nothing else is sent until Redis has acknowledged this, which fixes the order."""
        while self._has_hope():
            sending = Sending(next(self._numbers), max_wait_ms=max_wait_ms)
            job.sendings.append(sending)
            try:
                envelope = {"trace": sending.trace, "max_wait_ms": max_wait_ms}
                payload = msgpack.packb(job.fields | envelope)
                self._redis.xadd("sandpool:jobs", {"job": payload})
            except redis.RedisError:
                time.sleep(0.05)
                continue
            sending.acknowledged = True
            job.due = time.monotonic() + self.habits.patience_s * len(job.sendings)
            return

    def _read(self):
        names = {job.conversation for job in self._pending.values()}
        cursors = {f"sandpool:reply:{name}": self._cursors[name] for name in names}
        # Reading in batches leaves the CPUs to the pool.
        time.sleep(0.02)
        try:
            streams = self._redis.xread(cursors, block=100) if cursors else []
        except redis.RedisError:
            return
        for key, entries in streams:
            self._cursors[key.decode().rpartition(":")[2]] = entries[-1][0]
            for _, fields in entries:
                self._hear(msgpack.unpackb(fields[b"event"]))

    def _hear(self, event):
        job = self._pending.get(event["id"])
        if not job or event["type"] != "result":
            return
        if is_unserved(event):
            job.due = 0
            return
        job.answer = event
        del self._pending[job.id]
        self.answered += 1
        self._progress = time.monotonic()
        if job.conversation in self.stories:
            self._continue_story(job.conversation, job)
        elif event["status"] == "ok" and job.fields["op"] != "cancel":
            self._done.append(job)
