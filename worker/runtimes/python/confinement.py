"""Turns a root fork of the template into an unprivileged process inside a cell.

The worker checks the outcome from outside before it hands over a program.
"""

import ctypes
import fcntl
import os
import socket
from collections.abc import Callable
from typing import NamedTuple, NoReturn

CLONE_NEWNS = 0x00020000
CLONE_NEWCGROUP = 0x02000000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

PR_SET_DUMPABLE = 4
PR_SET_SECCOMP = 22
PR_CAPBSET_DROP = 24
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
BPF_INSTRUCTION_SIZE = 8
CAPABILITY_VERSION_3 = 0x20080522

# High enough that a program's files are numbered from 3, as they are in a new process.
CONTROL_DESCRIPTOR = 255
LAST_DESCRIPTOR = 2**31 - 1


class Cell(NamedTuple):
    """A worker's request for a runner. All but `uid` and `seccomp` are descriptors."""

    uid: int
    seccomp: bytes
    init: int
    streams: tuple[int, int, int]
    control: int
    status: int
    cgroups: list[int]


class _FilterProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


_libc = ctypes.CDLL(None, use_errno=True)
_libc.prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)
_libc.setns.argtypes = (ctypes.c_int, ctypes.c_int)
_libc.capset.argtypes = (ctypes.c_void_p, ctypes.c_void_p)
_CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
_NO_CAPABILITIES = (ctypes.c_uint32 * 6)()


def restrict_descendants() -> None:
    """Give up, once in the template, what forks inherit and do not need to enter a cell."""
    os.setgroups([])
    with open("/proc/sys/kernel/cap_last_cap", "rb") as file:
        last_capability = int(file.read())
    for capability in range(last_capability + 1):
        _prctl(PR_CAPBSET_DROP, capability)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)


def join_cgroups(files: list[int]) -> None:
    for file in files:
        os.write(file, b"0")


def join_pid_namespace(init: int) -> None:
    """Have this process's next child born in the PID namespace of the pidfd `init`."""
    _check(_libc.setns(init, CLONE_NEWPID))


def enter(cell: Cell) -> socket.socket:
    """Confine this process and return its control socket, or report b"E" there and exit."""
    control = cell.control
    step = "move the control socket"
    try:
        control = fcntl.fcntl(control, fcntl.F_DUPFD_CLOEXEC, CONTROL_DESCRIPTOR)
        os.set_blocking(control, True)
        cell = cell._replace(control=control)
        for step, action in _STEPS:  # noqa: B007 (the handler names the step)
            action(cell)
        return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, control)
    except Exception as error:
        fail(control, step, error)


def fail(control: int, step: str, error: Exception) -> NoReturn:
    try:
        os.write(control, f"E{step}: {error}".encode())
    finally:
        os._exit(1)


def _join_namespaces(cell: Cell) -> None:
    kinds = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP
    _check(_libc.setns(cell.init, kinds))


def _volunteer_for_oom_kill(_: Cell) -> None:
    file = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
    os.write(file, b"1000")
    os.close(file)


def _keep_only_own_descriptors(cell: Cell) -> None:
    for number, stream in enumerate(cell.streams):
        os.dup2(stream, number)
    os.closerange(3, cell.control)
    os.closerange(cell.control + 1, LAST_DESCRIPTOR)


def _become_user(cell: Cell) -> None:
    if cell.uid == 0:
        raise ValueError("a program may not run as root")
    os.setresgid(cell.uid, cell.uid, cell.uid)
    os.setresuid(cell.uid, cell.uid, cell.uid)


def _drop_capabilities(_: Cell) -> None:
    """A change of user leaves the inheritable set. Emptying that empties the ambient set too."""
    _check(_libc.capset(_CAPABILITY_HEADER, _NO_CAPABILITIES))


def _load_filter(cell: Cell) -> None:
    length, rest = divmod(len(cell.seccomp), BPF_INSTRUCTION_SIZE)
    if rest or not length:
        raise ValueError(f"{len(cell.seccomp)} bytes are not a BPF program")
    program = _FilterProgram(length, cell.seccomp)
    _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))


_STEPS: tuple[tuple[str, Callable[[Cell], None]], ...] = (
    # Before the cgroup namespace, from inside which the old cgroup could not be left.
    ("join the cgroups", lambda cell: join_cgroups(cell.cgroups)),
    ("join the namespaces", _join_namespaces),
    ("set oom_score_adj", _volunteer_for_oom_kill),
    ("start a session", lambda _: os.setsid()),
    ("set up the descriptors", _keep_only_own_descriptors),
    ("change user", _become_user),
    ("drop capabilities", _drop_capabilities),
    # The change of user cleared this flag, which leaves /proc/self to root.
    ("become dumpable", lambda _: _prctl(PR_SET_DUMPABLE, 1)),
    ("load the seccomp filter", _load_filter),
)


def _prctl(option: int, first: int, second: int = 0) -> None:
    _check(_libc.prctl(option, first, second, 0, 0))


def _check(result: int) -> None:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
