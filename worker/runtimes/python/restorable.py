"""The warm interpreter under gVisor: `restorable.py PRESET`, with a socket as descriptor 3.

It loads a preload set and waits, and its sandbox is checkpointed. Each copy that is restored wakes
here, gets its standard streams from the init, and serves one program as a fork would.
"""

import ctypes
import fcntl
import gc
import os
import socket
import sys
import tempfile

import confinement
import heap
import preload
import runner
import shadowing

# High enough that a program's files are numbered from 3, as they are in a new process.
CONTROL_DESCRIPTOR = 255
STANDARD_STREAMS = 3
# A job that arrives waits for the exercise under way, and a preset's later ones are long.
WARMING_EXERCISES = 2


def take_control() -> socket.socket:
    given = confinement.REQUESTS_DESCRIPTOR
    moved = fcntl.fcntl(given, fcntl.F_DUPFD_CLOEXEC, CONTROL_DESCRIPTOR)
    os.close(given)
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, moved)


def await_restore(control: socket.socket) -> None:
    control.send(confinement.PARKED)
    _, streams, _, _ = socket.recv_fds(control, 1, STANDARD_STREAMS)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)


def renew_randomness() -> None:
    """Renew what a fork renews by itself. Every copy has the same process id, so none notices."""
    ctypes.pythonapi.PyOS_BeforeFork()
    ctypes.pythonapi.PyOS_AfterFork_Child()
    vars(tempfile)["_name_sequence"] = None
    if "_hashlib" in sys.modules or "_ssl" in sys.modules:
        ctypes.CDLL("libcrypto.so.3").RAND_poll()


def main() -> None:
    preset = preload.PRESETS[sys.argv[1]]
    control = take_control()
    shadowing.forget_own_modules()
    heap.keep_large_blocks()
    preset.load()
    ready = runner.Runner()
    ready.warm_by_doing(preset.exercises[:WARMING_EXERCISES])
    gc.collect()
    gc.freeze()
    await_restore(control)
    renew_randomness()
    ready.serve(control)


if __name__ == "__main__":
    main()
