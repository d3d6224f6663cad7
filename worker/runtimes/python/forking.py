"""The two fork servers. Each returns only in a child that it forked.

Returning, rather than calling on, keeps the stack beneath a program short.
"""

import contextlib
import ctypes
import errno
import os
import select
import signal
import struct
import sys
from collections.abc import Callable

import confinement

SIGSET_WORDS = 16
SIGNAL_RECORD_BYTES = 128


def serve_node() -> int:
    """Fork for each worker that asks. The fork gets its socket to that worker."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.set_blocking(confinement.REQUESTS_DESCRIPTOR, True)
    while True:
        if not _receive(confinement.await_fork_request):
            continue
        try:
            if os.fork() == 0:
                break
        except OSError as error:
            _log(f"cannot fork for a worker: {error}")
        confinement.release_request()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        return confinement.become_fork()
    except OSError as error:
        _log(f"cannot start a worker's fork: {error}")
        os._exit(1)


def serve_worker(worker: int) -> None:
    """Fork into each cell that the worker asks for. The child holds that request."""
    children = _Children()
    events = select.poll()
    events.register(worker, select.POLLIN)
    events.register(children.signals, select.POLLIN)
    while True:
        for ready, _ in events.poll():
            if ready == children.signals:
                children.reap()
            elif _receive(confinement.await_runner_request, worker):
                try:
                    confinement.aim_at_cell()
                    pid = os.fork()
                except OSError as error:
                    _log(f"cannot fork into a cell: {error}")
                    os.close(confinement.release_request())
                    continue
                if pid == 0:
                    signal.pthread_sigmask(signal.SIG_SETMASK, ())
                    return
                children.statuses[pid] = confinement.release_request()


class _Children:
    """The live runners. A cell's init cannot exit until its runner has been reaped.

    A runner that the worker holds with ptrace can be dead long before it can be reaped. A pidfd
    would report the first, and waiting then would keep this process from serving that worker.
    """

    def __init__(self) -> None:
        self.statuses: dict[int, int] = {}  # each runner's status pipe
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        mask = (ctypes.c_uint64 * SIGSET_WORDS)(1 << signal.SIGCHLD - 1)
        self.signals: int = ctypes.CDLL(None).signalfd(-1, mask, os.O_CLOEXEC)
        if self.signals < 0:
            raise OSError("cannot watch for SIGCHLD")

    def reap(self) -> None:
        os.read(self.signals, SIGNAL_RECORD_BYTES)
        while self.statuses:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            status = self.statuses.pop(pid)
            # The worker stops listening once it has the exit code from the runner itself.
            with contextlib.suppress(OSError):
                os.write(status, struct.pack("i", wait_status))
            os.close(status)


def _receive(await_request: Callable[..., None], *arguments: int) -> bool:
    """Return whether a well-formed request came, or exit when the peer has gone."""
    try:
        await_request(*arguments)
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        if error.errno not in (errno.EBADMSG, errno.EINTR):
            raise
        _log(f"cannot read a request: {error}")
        return False
    return True


def _log(text: str) -> None:
    sys.stderr.write(f"python template: {text}\n")
