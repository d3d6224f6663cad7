"""A confined fork, which waits for one request and serves it."""

import builtins
import io
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from functools import partial
from importlib.machinery import SourceFileLoader
from typing import NoReturn

import confinement
import execution
import pages
import program
import shadowing
import shell
import shutdown
from caller import Caller
from command import EXECUTABLES, Command

REHEARSAL = b"import os\nx = [os.sep, 1.5]\nprint(1, f'{x}', end='', file=sink)\n"


class Runner:
    """Made in the template, after preloading; used once in each fork."""

    def __init__(self) -> None:
        self._shadowable = shadowing.shadowable_names()
        self._warming: list[Callable[[], None]] = []
        # Last in sys.modules: the shutdown takes what follows it as imported by the program.
        sys.modules["__main__"] = sys.modules.pop("__main__")

    def survey(self, exercise: Callable[[], None], most_mb: int) -> None:
        """Learn which pages a run needs, taking `exercise` as a typical program."""

        def typical_run() -> None:
            self._rehearse()
            exercise()
            shutdown.rehearse()

        self._warming = [
            partial(pages.prepare, step) for step in pages.survey(typical_run, most_mb)
        ]

    def warm_by_doing(self, exercises: Iterable[Callable[[], None]]) -> None:
        """In place of a survey, for a kernel that can neither list pages nor prepare them."""

        def warm(exercise: Callable[[], None]) -> None:
            exercise()
            self._rehearse()
            tempfile.tempdir = None
            # Freezing alone would hide the program's own module from the collector too.
            execution.take_over_main()

        self._warming = [partial(warm, exercise) for exercise in exercises]

    def serve(self, control: socket.socket) -> NoReturn:
        """Park, wait for the request, run it, and report the exit code."""
        try:
            _park()
            control.send(confinement.PARKED)
            steps = iter(self._warming)
            while (request := control.recv(confinement.MAX_REQUEST)) == confinement.WARM:
                if step := next(steps, None):
                    step()
                control.send(confinement.WARMING if step else confinement.PARKED)
        except Exception as error:
            confinement.fail(control.fileno(), "park", error)
        if not request:
            os._exit(0)
        pid, asked = os.getpid(), program.Request(request)
        if asked.kind == "shell":
            code = self._run_shell(asked, control)
        elif asked.kind == "command":
            code = execution.finish(self._run_command(asked))
        else:
            code = execution.finish(execution.run_program(asked, self._shadowable))
        try:
            if os.getpid() == pid:
                control.send(b"%b%c" % (confinement.EXITING, code), socket.MSG_NOSIGNAL)
                # Exiting would free the address space while the worker needs the CPU.
                control.recv(1)
        finally:
            os._exit(code)

    def _rehearse(self) -> None:
        """Do, with no effect, what every run does around its program."""
        sample = program.Program(program.Request(b"snippet\0" + os.fsencode(os.devnull) + b"\0"))
        namespace = {"sink": io.StringIO(), "__loader__": SourceFileLoader("", sample.path)}
        sample.compile(REHEARSAL)(namespace)
        del vars(builtins)["display"]
        shadowing.give_way("/", frozenset())
        open(sample.path, "rb", buffering=0).close()
        shutdown.rehearse()

    def _run_command(self, asked: program.Request) -> int:
        """Run a command line that is all that a shell would have done."""
        execution.enter(asked)
        try:
            command = Command(asked.words, self._shadowable)
        except Exception:
            os.execv(EXECUTABLES[asked.words[0]], asked.words)
        return execution.run_command(command.run)

    def _run_shell(self, asked: program.Request, control: socket.socket) -> int:
        """This returns in the runner when bash ends, and in each fork when its program does."""
        served = shell.serve(asked)
        if isinstance(served, int):
            if served >= 0:
                return served
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [-served])
            return execution.end_by_signal(-served)
        control.close()
        try:
            caller = Caller(served)
            caller.impersonate()
            execution.note_start_folder()
            command = Command(caller.command_line, self._shadowable)
            _park()
            caller.begin()
        except Exception:
            os._exit(1)
        return execution.finish(execution.run_command(command.run))


def _park() -> None:
    """Replace what is particular to the process that this one was forked from."""
    vars(threading.main_thread())["_native_id"] = threading.get_native_id()
    _reopen_standard_streams()
    _reseed()
    execution.take_over_main()


def _reopen_standard_streams() -> None:
    """The template's stream objects remember whether its own descriptors could seek."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        mode = "w" if number else "r"
        raw = io.FileIO(number, mode, closefd=False)
        raw.name = f"<{name}>"
        binary = raw if number else io.BufferedReader(raw)
        stream = io.TextIOWrapper(binary, old.encoding, old.errors, "\n", write_through=True)
        vars(stream)["mode"] = mode
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _reseed() -> None:
    """Renew the random state that does not renew itself in a fork, as `random` does."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if multiprocessing := sys.modules.get("multiprocessing"):
        multiprocessing.current_process().authkey = os.urandom(32)
