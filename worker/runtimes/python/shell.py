"""Serves a shell run that starts Python: the runner starts bash, and forks for each `python`.

    runner ─┬─ bash ── stand-in, which bash found on its PATH as python3
            └─ fork, which runs the stand-in's command line

All of them are in the one cell, with the same user and limits. A run ends when bash does.
"""

import contextlib
import ctypes
import os
import select
import signal
import socket
import struct
import subprocess
import sys

import caller
import confinement
from program import Request

STAND_IN = f"{os.path.dirname(os.path.dirname(__file__))}/stand-in"
# ../stand_in/main.c knows these two. The first is also the name of the abstract socket.
LINKS_FOLDER = f"{confinement.JOB_FOLDER}/bin"
REAL_FOLDER = "/usr/bin"
PROCESS_NAME = b"runner"
CANNOT_EXECUTE = 127
PR_SET_NAME = 15
SIGSET_BYTES = 128
# Of a signalfd_siginfo: the signal and its sender.
SIGNAL_RECORD = struct.Struct("I8xI112x")
# gVisor tells of a hang-up only those who wait for input too. The input is for the fork to read.
HANG_UP = select.EPOLLRDHUP | select.EPOLLIN | select.EPOLLET

_libc = ctypes.CDLL(None)
_signalfd, _prctl, _sigfillset, _sigprocmask = (
    _libc.signalfd,
    _libc.prctl,
    _libc.sigfillset,
    _libc.sigprocmask,
)


def serve(request: Request) -> int | socket.socket:
    """Return bash's exit code, or minus its signal. In a fork, return a stand-in's connection."""
    _rename_process()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(f"\0{LINKS_FOLDER}")
        listener.listen()
        try:
            bash = _start_bash(request)
        except OSError as error:
            print(f"cannot start {request.words[0]}: {error.strerror}", file=sys.stderr)
            return CANNOT_EXECUTE
        with contextlib.closing(_Server(listener, bash, int(request.options["forks"]))) as server:
            return server.run()


def _rename_process() -> None:
    """So that `pkill python` and its like find each program once, and spare this process."""
    with open("/proc/self/cmdline", "rb", buffering=0) as file:
        size = len(file.readall())
    words = ctypes.c_void_p.in_dll(_libc, "program_invocation_name")
    ctypes.memmove(words, PROCESS_NAME.ljust(size, b"\0"), size)
    _prctl(PR_SET_NAME, PROCESS_NAME)


def _start_bash(request: Request) -> int:
    os.mkdir(LINKS_FOLDER)
    for name in ("python", "python3"):
        os.symlink(STAND_IN, f"{LINKS_FOLDER}/{name}")
    given = {os.fsencode(name): os.fsencode(text) for name, text in request.variables.items()}
    environment = caller.FIRST_ENVIRONMENT | given
    folders = os.fsdecode(environment[b"PATH"]).split(":")
    if REAL_FOLDER in folders:
        # A Python that comes earlier on the PATH still wins.
        folders.insert(folders.index(REAL_FOLDER), LINKS_FOLDER)
        environment[b"PATH"] = os.fsencode(":".join(folders))
    bash = subprocess.Popen(
        request.words,
        executable=f"{REAL_FOLDER}/{request.words[0]}",
        cwd=request.start_folder,
        env=environment,
        process_group=0,
    )
    # Or else subprocess would try to reap it.
    bash.returncode = 0
    return bash.pid


class _Server:
    def __init__(self, listener: socket.socket, bash: int, most_forks: int) -> None:
        self._listener, self._bash, self._most_forks = listener, bash, most_forks
        self._connections: dict[int, socket.socket] = {}  # by the fork's process id
        every = ctypes.create_string_buffer(SIGSET_BYTES)
        _sigfillset(every)
        _sigprocmask(int(signal.SIG_SETMASK), every, None)
        self._signals: int = _signalfd(-1, every, os.O_CLOEXEC)
        self._events = select.epoll()
        self._events.register(self._signals, select.EPOLLIN)
        self._events.register(listener, select.EPOLLIN)

    def run(self) -> int | socket.socket:
        while (code := self._reap()) is None:
            # One at a time, since each may close a descriptor that another names.
            ((ready, events),) = self._events.poll(maxevents=1)
            if ready == self._signals:
                self._pass_signal_on()
            elif events & select.EPOLLRDHUP:
                self._kill_abandoned(ready)
            elif ready == self._listener.fileno() and (connection := self._fork()):
                return connection
        return code

    def close(self) -> None:
        self._events.close()
        os.close(self._signals)
        for connection in self._connections.values():
            connection.close()

    def _fork(self) -> socket.socket | None:
        """A stand-in that is hung up on starts a new interpreter."""
        connection, _ = self._listener.accept()
        if len(self._connections) < self._most_forks:
            with contextlib.suppress(OSError):
                pid = os.fork()
                if pid == 0:
                    return connection
                self._connections[pid] = connection
                self._events.register(connection, HANG_UP)
                return None
        connection.close()
        return None

    def _pass_signal_on(self) -> None:
        number, sender = SIGNAL_RECORD.unpack(os.read(self._signals, SIGNAL_RECORD.size))
        if number != signal.SIGCHLD and sender in self._connections:
            caller.tell(self._connections[sender], caller.FOR_PARENT, number)

    def _kill_abandoned(self, fd: int) -> None:
        for pid, connection in self._connections.items():
            if connection.fileno() == fd:
                os.kill(pid, signal.SIGKILL)

    def _reap(self) -> int | None:
        """Tell stand-ins how their programs ended. Once bash has ended, return its code."""
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return None
            if pid == self._bash:
                return os.waitstatus_to_exitcode(status)
            if connection := self._connections.pop(pid, None):
                self._events.unregister(connection)
                caller.tell(connection, caller.ENDED, status)
                connection.close()
