"""A small pool on one CPU, whose store can be put back to a snapshot between trials."""

import os
import signal
import tempfile
import time

import msgpack

from chaos import injector
from chaos.errors.disk import Disk
from support import Node, Redis, Scheduler, host, steps, unique
from support.client import PATIENCE_S

REPLIES = "replies"
SETTINGS = {
    "clerks": 1,
    "max_attempts": 2,
    "lease_ms": 60000,
    "log_jobs": False,
    "limits.workspace_mb": 1,
    # Too little to warm a cell for, which would take longer than a trial does.
    "limits.memory_mb": 128,
    "uploads.delete_after_run": True,
    # A clerk also sweeps when it starts, so the rig decides when that happens.
    "sweep_interval_s": 10**6,
}


class Rig:
    """The daemons are ready on return, and stop with `stack`."""

    def __init__(self, stack, cpu=None):
        # In memory, because a trial would otherwise spend most of its time in fsync.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sp-", dir="/dev/shm"))
        tools = stack.enter_context(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp"))
        self._injector = injector.build(tools)
        redis = stack.enter_context(Redis(folder))
        stack.enter_context(Scheduler(folder, redis.url, SETTINGS))
        cpus = None if cpu is None else str(cpu)
        self.node = stack.enter_context(Node(folder, redis.url, SETTINGS, cpus=cpus))
        self.client = redis.client
        self._cursor = "0"
        self._events = {}
        self._busy_roles = set()
        self.sweep()
        # Whatever a store makes for itself is there after its first job.
        self.ask(
            {"conversation": "opening", "tenant": "opening", "op": "write", "path": "a", "text": ""}
        )
        self.wait_until_idle()
        self.disk = Disk(self.node.store)
        self.disk.keep_all_but("opening")

    def injected(self, **options):
        return injector.injected(self._injector, self.node, **options)

    def send(self, *jobs):
        """Add jobs in one step, and return a handle on each sending."""
        self._busy_roles |= {"clerk"} | {"worker" for job in jobs if job["op"] == "run"}
        traces = [unique("sending") for _ in jobs]
        with self.client.redis.pipeline() as pipeline:
            for job, trace in zip(jobs, traces, strict=True):
                envelope = {"v": 1, "id": trace, "reply_to": REPLIES, "trace": trace}
                pipeline.xadd("sandpool:jobs", {"job": msgpack.packb(envelope | job)})
            pipeline.execute()
        return traces

    def wait_for(self, sending, types=("result",), timeout=PATIENCE_S):
        """Return a sending's first event of one of the types, or None if none comes in time."""
        deadline = time.monotonic() + timeout
        while not (found := [e for e in self._events.get(sending, ()) if e["type"] in types]):
            if time.monotonic() > deadline:
                return None
            cursors = {self.client.reply_key(REPLIES): self._cursor}
            for _, entries in self.client.redis.xread(cursors, block=200):
                for self._cursor, fields in entries:
                    event = msgpack.unpackb(fields[b"event"])
                    self._events.setdefault(event.get("trace"), []).append(event)
        return found[0]

    def ask(self, *jobs):
        results = [self.wait_for(sending) for sending in self.send(*jobs)]
        assert all(results), f"no result for {jobs[results.index(None)]}"
        return results

    def reset(self, snapshot):
        self.wait_until_idle()
        self.disk.restore(snapshot)
        self.client.redis.xtrim(self.client.reply_key(REPLIES), 0, approximate=False)
        self._events.clear()

    def replace_clerk(self):
        """Return the sending of a job that is answered once the new clerk has begun to sweep."""
        for pid in steps.staff(self.node, "clerk"):
            os.kill(pid, signal.SIGKILL)
            _wait(lambda pid=pid: not host.status(pid), "the clerk to die")
        return self.send({"conversation": "nobody", "op": "capabilities"})[0]

    def sweep(self):
        assert self.wait_for(self.replace_clerk()), "no clerk has started"
        self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until the worker and the clerk have done what they do after a job's result."""
        for role in self._busy_roles:
            _wait(lambda role=role: self._is_idle(role), f"the {role} to be idle")
        self._busy_roles.clear()

    def _is_idle(self, role):
        return any(steps.is_idle(pid, self.node.store) for pid in steps.staff(self.node, role))


def _wait(condition, what):
    """Like support.wait_until, whose pause is longer than a whole trial."""
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"waited {PATIENCE_S} s for {what}"
        time.sleep(0.001)
