"""Runs that occupy a worker until the test lets them go, so that no test has to race a sleep."""

import contextlib
import os
import signal
from functools import partial

from support import host
from support.client import PATIENCE_S, unique
from support.processes import wait_until


def find_process(daemon, name):
    """Return the host's id of the process beneath `daemon` that has `name` as argv[0], or None."""
    pids = host.descendants(daemon.pid)
    return next((pid for pid in pids if host.command_line(pid).startswith(name)), None)


def find_sandbox(daemon, path):
    """Return the id of the runsc beneath `daemon` whose cell has that file, or None."""
    pids = host.descendants(daemon.pid)
    return next((pid for pid in pids if os.path.exists(f"/proc/{pid}/root{path}")), None)


class HeldRun:
    """A shell run that does `before`, blocks, and does `after` once released.

    `daemon` is the pool or node that will run it. `pid` is the blocked process, inside the cell.
    The host cannot see that one under gVisor. There `pid` is the cell's runsc, and the run waits
    for a file to be removed.
    """

    def __init__(self, daemon, chat, before="", after="", **fields):
        name = unique("held")
        self._mark = f"/run/job/{name}" if daemon.uses_gvisor else None
        if self._mark:
            block = f": >{self._mark}; while [ -e {self._mark} ]; do sleep .1; done"
            find = partial(find_sandbox, daemon, self._mark)
        else:
            block, find = f"(exec -a {name} sleep 600)", partial(find_process, daemon, name)
        self.ticket = chat.start(f"{before}\n{block} || true\n{after}\n", "shell", **fields)
        self.pid = wait_until(find, "the run to block", PATIENCE_S)
        self._pidfd = os.pidfd_open(self.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._unblock()
        os.close(self._pidfd)

    def release(self):
        """Let the run end, and return its result."""
        self._unblock()
        return self.ticket.result()

    def _unblock(self):
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            if self._mark:
                os.unlink(f"/proc/{self.pid}/root{self._mark}")
            else:
                # Bash reports a child's death by most other signals on stderr.
                signal.pidfd_send_signal(self._pidfd, signal.SIGPIPE)


@contextlib.contextmanager
def all_workers_held(pool):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(HeldRun(pool, pool.conversation())) for _ in range(pool.workers)]
