"""Forks the template once for each worker."""

import errno
import os
import signal
import sys

import confinement


def serve_node() -> int:
    """Return only in a fork, with its socket to its worker. That keeps a program's stack short."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.set_blocking(confinement.REQUESTS_DESCRIPTOR, True)
    while True:
        if not _receive():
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


def _receive() -> bool:
    """Return whether a well-formed request came, or exit when the node has gone."""
    try:
        confinement.await_fork_request()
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
