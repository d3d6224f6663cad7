"""The two fork servers. Each returns only in a child that it forked.

Returning, rather than calling on, keeps the stack beneath a program short. Both talk over
SOCK_SEQPACKET sockets, with descriptors attached as SCM_RIGHTS.
"""

import contextlib
import ctypes
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Iterable

import confinement

# The kernel takes at most 4,096 filter instructions of 8 bytes.
MAX_MESSAGE = 64 * 1024
MAX_DESCRIPTORS = 32
CELL_DESCRIPTORS = 6
SIGSET_WORDS = 16
TRUNCATED = int(socket.MSG_TRUNC | socket.MSG_CTRUNC)


def serve_node(descriptor: int) -> socket.socket:
    """Fork for each b"F" + [socket, cgroup file...]. The fork gets its worker's socket."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=descriptor) as node:
        node.setblocking(True)
        while True:
            message, descriptors = _receive(node)
            try:
                if message != b"F" or not descriptors:
                    raise ValueError(f"malformed request {message[:16]!r}")
                if os.fork() == 0:
                    break
            except (OSError, ValueError) as error:
                _log(f"cannot fork for a worker: {error}")
            _close(descriptors)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return _greet_worker(descriptors[0], descriptors[1:])


def serve_worker(worker: socket.socket) -> confinement.Cell:
    """Fork into a cell for each b"C" request. The child gets the description of that cell."""
    children = _Children()
    events = select.poll()
    events.register(worker, select.POLLIN)
    events.register(children.signals, select.POLLIN)
    while True:
        for ready, _ in events.poll():
            if ready == children.signals:
                children.reap()
                continue
            message, descriptors = _receive(worker)
            try:
                cell = _parse_cell(message, descriptors)
                confinement.join_pid_namespace(cell.init)
                pid = os.fork()
                if pid == 0:
                    signal.pthread_sigmask(signal.SIG_SETMASK, ())
                    worker.close()
                    return cell
                children.statuses[pid] = cell.status
                descriptors.remove(cell.status)
            except (OSError, ValueError) as error:
                _log(f"cannot fork into a cell: {error}")
            _close(descriptors)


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
        os.read(self.signals, MAX_MESSAGE)
        while self.statuses:
            pid, wait_status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return
            status = self.statuses.pop(pid)
            # The worker stops listening once it has the exit code from the runner itself.
            with contextlib.suppress(OSError):
                os.write(status, struct.pack("i", wait_status))
            os.close(status)


def _greet_worker(descriptor: int, cgroups: list[int]) -> socket.socket:
    try:
        confinement.join_cgroups(cgroups)
        _close(cgroups)
        worker = socket.socket(fileno=descriptor)
        worker.setblocking(True)
        worker.send(b"R")
    except OSError as error:
        _log(f"cannot start a worker's fork: {error}")
        os._exit(1)
    return worker


def _parse_cell(message: bytes, descriptors: list[int]) -> confinement.Cell:
    """Read b"C" + uid + NUL + filter, with [init, 0, 1, 2, control, status, cgroup file...]."""
    uid, _, seccomp = message[1:].partition(b"\0")
    if message[:1] != b"C" or not uid.isdigit() or len(descriptors) < CELL_DESCRIPTORS:
        raise ValueError(f"malformed request {message[:16]!r}")
    init, stdin, stdout, stderr, control, status, *cgroups = descriptors
    return confinement.Cell(
        int(uid), seccomp, init, (stdin, stdout, stderr), control, status, cgroups
    )


def _receive(peer: socket.socket) -> tuple[bytes, list[int]]:
    """Return the next request, or exit when the peer has gone. A truncated one comes back empty."""
    try:
        message, descriptors, flags, _ = socket.recv_fds(peer, MAX_MESSAGE, MAX_DESCRIPTORS)
    except ConnectionError:
        os._exit(0)
    if not message and not descriptors:
        os._exit(0)
    if flags & TRUNCATED:
        return b"", descriptors
    return message, descriptors


def _close(descriptors: Iterable[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _log(text: str) -> None:
    sys.stderr.write(f"python template: {text}\n")
