"""Turns a root fork of the template into an unprivileged process inside a cell.

The steps, the worker's requests and the protocol's constants are all in C, in
worker/cell/confinement; this module calls library/main.c there. The worker checks the outcome from
outside before it hands over a program.
"""

import ctypes
import os
import socket
from typing import NoReturn

_library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libconfine.so"), use_errno=True)


def _number(name: str) -> int:
    return ctypes.c_int.in_dll(_library, f"library_{name}").value


def _text(name: str) -> bytes:
    return ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(_library, f"library_{name}")))


REQUESTS_DESCRIPTOR = _number("requests_fd")
MAX_REQUEST = _number("max_request")
PARKED = _text("parked")
WARMING = _text("warming")
EXITING = _text("exiting")
WARM = _text("warm")
JOB_FOLDER = _text("job_folder").decode()


def restrict_template() -> None:
    """Give up, once in the template, what forks inherit and do not need to enter a cell."""
    _check(_library.library_restrict_template())


def await_fork_request() -> None:
    """Hold a worker's next request for a fork. BrokenPipeError means that the node has gone."""
    _check(_library.library_await_fork_request())


def release_request() -> None:
    _library.library_release_request()


def become_fork() -> int:
    """Join the requesting worker's cgroup, greet the worker, and return the socket to it."""
    return _check(_library.library_become_fork())


def become_runner(worker: int) -> socket.socket:
    """Fork into each cell that the worker asks for. Return in each child, once it is confined."""
    after_fork = ctypes.pythonapi.PyOS_AfterFork_Child
    ctypes.pythonapi.PyOS_BeforeFork()
    control = _library.library_become_runner(worker)
    after_fork()
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, control)


def fail(control: int, purpose: str, error: Exception) -> NoReturn:
    try:
        _library.library_report_failure(control, purpose.encode(), str(error).encode())
    finally:
        os._exit(1)


def _check(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
