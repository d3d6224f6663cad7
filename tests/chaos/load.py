"""A back end that sends appending jobs, and resends them as the wire reference says.

Each job puts one line, its id and a random stamp, before the last line of its conversation's log.
Each sending has a `trace` of its own, so every event can be put down to one sending.
"""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import msgpack
import redis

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


@dataclass
class Sending:
    number: int
    acknowledged: bool = False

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


class Load:
    """Sends jobs from entry to exit; exit waits for their results, unless none comes for long."""

    def __init__(self, fleet, seed, habits):
        self.habits = habits
        self.conversations = [f"chat{index}" for index in range(habits.conversations)]
        self.jobs = {}
        self.appends = 0
        self.answered = 0
        self._fleet = fleet
        self._redis = fleet.redis.connect()
        self._random = random.Random(f"load {seed}")
        self._numbers = itertools.count()
        self._cursors = dict.fromkeys(self.conversations, "0")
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
            job = self._submit(name, self._append)
            self.appends += 1
            if self._random.random() < self.habits.needless_resends:
                self._send(job)
            if self._random.random() < self.habits.cancels:
                self._submit(name, lambda _, job=job: {"op": "cancel", "target": job.id})

    def _append(self, job_id):
        kind = self._random.choices(["edit", "shell", "python"], [4, 5, 1])[0]
        if kind == "edit":
            return {"op": "edit", "path": LOG, "old": "END", "new": f"{job_id} edit\nEND"}
        pause = "0.2" if self._random.random() < 0.01 else "0"
        run = {"op": "run", "language": kind, "code": PROGRAMS[kind], "stream": True}
        return run | {"args": [job_id, pause]}

    def _submit(self, conversation, describe):
        job_id = f"job{len(self.jobs)}"
        job = Job({"v": 1, "id": job_id, "conversation": conversation} | describe(job_id))
        self.jobs[job_id] = self._pending[job_id] = job
        self._send(job)
        return job

    def _send(self, job):
        """Nothing else is sent until Redis has acknowledged this, which fixes the order."""
        while self._has_hope():
            sending = Sending(next(self._numbers))
            job.sendings.append(sending)
            try:
                payload = msgpack.packb(job.fields | {"trace": sending.trace})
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
        if event["status"] == "internal_error":
            job.due = 0
            return
        job.answer = event
        del self._pending[job.id]
        self.answered += 1
        self._progress = time.monotonic()
