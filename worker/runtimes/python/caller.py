"""Lets a fork take the place of the process that a shell started as `python`.

That process is ../stand_in/main.c. It sends one request, with its open descriptors and then its
current folder attached. These are the request's words, each followed by NUL:

1. its process id, its umask and the length of its command line;
2. the numbers of its descriptors;
3. the signals that it ignores, and 4. those that it blocks;
5. the names, each followed by "=", of its variables that a template reads as it starts;
6. its command line, and then its environment.

It is then sent news, each a kind and a number. Unless the first is READY, it executes the real
interpreter. It answers READY with a byte, and only then may the program begin.
"""

import contextlib
import fcntl
import os
import resource
import signal
import socket
import struct
import time

import confinement
from command import NeedsNewInterpreter

READY = ord("R")  # with the program's process id
FOR_PARENT = ord("P")  # with a signal that the program has sent to its parent
ENDED = ord("E")  # with the program's wait status
MOST_DESCRIPTORS = 64
RESOURCES = range(resource.RLIMIT_RTTIME + 1)
# Before any library has added to it.
FIRST_ENVIRONMENT = dict(os.environb)


def tell(connection: socket.socket, kind: int, number: int) -> None:
    """A stand-in that has died needs no news, and one that does not read must hold nobody up."""
    with contextlib.suppress(OSError):
        connection.send(struct.pack("ii", kind, number), socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)


class Caller:
    """Until `begin`, an exception means only that this fork must exit without a word."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        request, self._attached, flags, _ = socket.recv_fds(
            connection, confinement.MAX_REQUEST, MOST_DESCRIPTORS
        )
        if flags & (socket.MSG_TRUNC | socket.MSG_CTRUNC):
            raise NeedsNewInterpreter("the request is too long")
        words = request.split(b"\0")[:-1]
        (self._pid, self._umask, length), self._numbers, self._ignored, self._blocked = (
            list(map(int, word.split())) for word in words[:4]
        )
        self._read_at_start = words[4].split(b"=")[:-1]
        self.command_line = list(map(os.fsdecode, words[5 : 5 + length]))
        self._variables = words[5 + length :]

    def impersonate(self) -> None:
        """Take on all that a process keeps when it executes a program."""
        self._compare_limits()
        self._take_environment()
        self._take_descriptors()
        os.umask(self._umask)
        for number in self._ignored:
            signal.signal(number, signal.SIG_IGN)
        # This fails if the stand-in is in another session.
        os.setpgid(0, os.getpgid(self._pid))

    def begin(self) -> None:
        with self._connection:
            tell(self._connection, READY, os.getpid())
            if not self._connection.recv(1):
                raise NeedsNewInterpreter("the stand-in has gone")
        signal.pthread_sigmask(signal.SIG_SETMASK, self._blocked)

    def _compare_limits(self) -> None:
        """A limit on memory, say, would count the preloaded libraries."""
        if any(resource.prlimit(self._pid, each) != resource.getrlimit(each) for each in RESOURCES):
            raise NeedsNewInterpreter("a resource limit differs")
        if os.getpriority(os.PRIO_PROCESS, self._pid) != os.getpriority(os.PRIO_PROCESS, 0):
            raise NeedsNewInterpreter("the priority differs")

    def _take_environment(self) -> None:
        wanted = dict(variable.split(b"=", 1) for variable in self._variables)
        if len(wanted) != len(self._variables) or not FIRST_ENVIRONMENT.keys() <= wanted.keys():
            raise NeedsNewInterpreter("a variable is repeated or missing")
        if any(wanted[name] != FIRST_ENVIRONMENT.get(name) for name in self._read_at_start):
            raise NeedsNewInterpreter("a variable comes too late")
        for name in os.environb.keys() - FIRST_ENVIRONMENT.keys():
            wanted.setdefault(name, os.environb[name])
        os.environb.clear()
        os.environb.update(wanted)
        time.tzset()

    def _take_descriptors(self) -> None:
        if not {0, 1, 2} <= set(self._numbers):
            raise NeedsNewInterpreter("a standard stream is closed")
        folder = self._attached.pop()
        os.fchdir(folder)
        os.close(folder)
        # Each is first moved above all the numbers that are wanted.
        above = max(self._numbers) + 1
        link, *moved = (_move(fd, above) for fd in [self._connection.detach(), *self._attached])
        self._connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, link)
        for fd, number in zip(moved, self._numbers, strict=True):
            os.dup2(fd, number)
            os.close(fd)


def _move(fd: int, least: int) -> int:
    moved = fcntl.fcntl(fd, fcntl.F_DUPFD, least)
    os.close(fd)
    return moved
