"""Halts a real worker or clerk just before a chosen system call, from outside, with ptrace.

A *step* is a call that changes or syncs one conversation in the store, or a message to the node
that follows one: the request to commit, and the result.
"""

import contextlib
import ctypes
import os
import platform
import signal
import struct
import time

from support import host
from support.client import PATIENCE_S
from support.processes import wait_until

DETACH, SYSCALL, SEIZE, INTERRUPT, GET_SYSCALL_INFO = 17, 24, 0x4206, 0x4207, 0x420E
POKEUSER, ORIG_RAX, SETREGSET, NT_ARM_SYSTEM_CALL = 6, 120, 0x4205, 0x404
TRACESYSGOOD = 1
SYSCALL_STOP = signal.SIGTRAP | 0x80
SYSCALL_ENTRY = 1
WAIT_ALL = 0x40000000
LINK_FD = 3

# Which arguments are the descriptor that a call acts on and the name beneath it.
TARGETS = {
    "openat": (0, 1),
    "mkdirat": (0, 1),
    "unlinkat": (0, 1),
    "symlinkat": (1, 2),
    "linkat": (2, 3),
    "renameat": (2, 3),
    "renameat2": (2, 3),
    "fsync": (0, None),
    "write": (0, None),
    "writev": (0, None),
    "sendto": (0, None),
    "sendmsg": (0, None),
}

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long] * 4
_number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
_NAMES = {_number_of(name.encode()): name for name in TARGETS}


def _ptrace(request, pid, address=0, data=0):
    if _libc.ptrace(request, pid, address, data) < 0:
        raise OSError(ctypes.get_errno(), f"ptrace request {request:#x} for process {pid}")


def _text_at(pid, address):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), 512, address).partition(b"\0")[0].decode()


def _call_entered(pid):
    """Return (name, descriptor, path) if the process is about to make a call in TARGETS."""
    info = ctypes.create_string_buffer(88)
    _ptrace(GET_SYSCALL_INFO, pid, len(info), ctypes.addressof(info))
    stage, number, *args = struct.unpack_from("B23x7Q", info)
    name = _NAMES.get(number) if stage == SYSCALL_ENTRY else None
    if not name or (name == "openat" and not args[2] & os.O_CREAT):
        return None
    fd_index, name_index = TARGETS[name]
    fd = ctypes.c_int(args[fd_index]).value
    if fd < 0:
        return None
    path = os.readlink(f"/proc/{pid}/fd/{fd}")
    return name, fd, f"{path}/{_text_at(pid, args[name_index])}" if name_index else path


def staff(node, role):
    """Return a node's workers or clerks."""
    children = host.children(node.pid)
    return [pid for pid in children if host.command_line(pid).endswith(f"--role {role}")]


def is_idle(pid, store):
    """Return whether a process sleeps with nothing in the store open."""
    with contextlib.suppress(FileNotFoundError):
        paths = [os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")]
        is_busy = any(path.startswith(f"{store}/") for path in paths)
        return not is_busy and host.status(pid).get("State", "").startswith("S")
    return False


class Tracer:
    """Follows `pids`, of which one is going to serve a job of the conversation `name`.

    `steps` lists what it has come to so far, as "CALL PATH" or "tell node". After a successful
    halt_before(), `pid` is that process, and the last of the steps has not been taken.
    """

    def __init__(self, pids, store, name):
        self.pid = None
        self.steps = []
        self._store, self._name = str(store), name
        self._running, self._halted = set(pids), set()
        for pid in pids:
            _ptrace(SEIZE, pid, data=TRACESYSGOOD)
            _ptrace(INTERRUPT, pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.resume()

    def halt_before(self, is_wanted, ticket=None):
        """Run until is_wanted(steps) holds. Return False if the job gets its result first."""
        deadline = time.monotonic() + PATIENCE_S
        quiet = 0
        if self._halted:
            self._running.add(self._halted.pop())
            _ptrace(SYSCALL, self.pid)
        while not self._halted:
            assert time.monotonic() < deadline, f"stuck after {self.steps}"
            stops = [self._advance(pid, is_wanted) for pid in list(self._running)]
            quiet = 0 if any(stops) else quiet + 1
            if quiet > 20:
                if ticket and "result" in ticket.poll():
                    break
                time.sleep(0.001)
        self._detach_running()
        return bool(self._halted)

    def change_call(self, name):
        """Have the halted process make this call in place of the one that it is about to."""
        number = ctypes.c_int(_number_of(name.encode()))
        if platform.machine() == "x86_64":
            _ptrace(POKEUSER, self.pid, ORIG_RAX, number.value)
        else:
            vector = (ctypes.c_size_t * 2)(ctypes.addressof(number), ctypes.sizeof(number))
            _ptrace(SETREGSET, self.pid, NT_ARM_SYSTEM_CALL, ctypes.addressof(vector))

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        assert self.wait_for_death() == signal.SIGKILL

    def wait_for_death(self):
        """Return the signal that ends the halted process. Only then can its node reap it."""

        def ending():
            return os.waitpid(self.pid, WAIT_ALL | os.WNOHANG)[1]

        status = wait_until(ending, "the halted process to die")
        self._halted.clear()
        return os.WTERMSIG(status)

    def resume(self):
        self._detach_running()
        while self._halted:
            pid = self._halted.pop()
            try:
                _ptrace(DETACH, pid)
            except ProcessLookupError:
                os.waitpid(pid, WAIT_ALL)

    def wait_until_idle(self):
        wait_until(lambda: is_idle(self.pid, self._store), "the stale attempt to end")

    def _advance(self, pid, is_wanted):
        stopped, status = os.waitpid(pid, WAIT_ALL | os.WNOHANG)
        if not stopped:
            return False
        if not os.WIFSTOPPED(status):
            self._running.remove(pid)
        elif os.WSTOPSIG(status) == SYSCALL_STOP and self._note(pid) and is_wanted(self.steps):
            self._running.remove(pid)
            self._halted.add(pid)
        else:
            _ptrace(SYSCALL, pid, data=_signal_of(status))
        return True

    def _note(self, pid):
        """Return whether the process is about to take a step, and list it if so."""
        if self.pid not in (None, pid):
            # A clerk that is sweeping may come across the conversation.
            return False
        name, fd, path = _call_entered(pid) or (None, None, "")
        if fd == LINK_FD and pid == self.pid:
            self.steps.append("tell node")
        elif f"/{self._name}" in path or path.startswith(f"{self._store}/tmp/"):
            self.steps.append(f"{name} {os.path.relpath(path, self._store)}")
        else:
            return False
        self.pid = pid
        return True

    def _detach_running(self):
        while self._running:
            pid = self._running.pop()
            with contextlib.suppress(ProcessLookupError):
                _ptrace(INTERRUPT, pid)
            _, status = os.waitpid(pid, WAIT_ALL)
            if os.WIFSTOPPED(status):
                _ptrace(DETACH, pid, data=_signal_of(status))


def _signal_of(status):
    """Return the signal that a stop holds back from the process, or 0."""
    return 0 if os.WSTOPSIG(status) & 0x7F == signal.SIGTRAP else os.WSTOPSIG(status)


def at_commit(steps):
    """For halt_before(): leave to commit has been given, and the entry is about to be linked."""
    return steps[-1].startswith("linkat") and "/journal/" in steps[-1]


def at_request(steps):
    """For halt_before(): all is written, and leave to commit is about to be asked for."""
    return steps[-1] == "tell node"
