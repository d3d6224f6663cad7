"""Runs that occupy a worker until the test lets them go, so that no test has to race a sleep."""

import contextlib
import os
import signal

from support import host
from support.client import PATIENCE_S, unique
from support.processes import wait_until


def find_process(daemon, name):
    """Return the host's id of the process beneath `daemon` that has `name` as argv[0], or None."""
    pids = host.descendants(daemon.pid)
    return next((pid for pid in pids if host.command_line(pid).startswith(name)), None)


class HeldRun:
    """A shell run that does `before`, blocks, and does `after` once released.

    `daemon` is the pool or node that will run it. `pid` is the blocked process, inside the cell.
    """

    def __init__(self, daemon, chat, before="", after="", **fields):
        name = unique("held")
        code = f"{before}\n(exec -a {name} sleep 600) || true\n{after}\n"
        self.ticket = chat.start(code, "shell", **fields)
        self.pid = wait_until(lambda: find_process(daemon, name), "the run to block", PATIENCE_S)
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
        # Bash reports a child's death by most other signals on stderr.
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._pidfd, signal.SIGPIPE)


@contextlib.contextmanager
def all_workers_held(pool):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(HeldRun(pool, pool.conversation())) for _ in range(pool.workers)]
