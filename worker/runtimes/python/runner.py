"""Runs one program in a confined fork, as `python script.py` would."""

import builtins
import contextlib
import gc
import io
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from importlib.machinery import BuiltinImporter, SourceFileLoader
from types import ModuleType
from typing import NoReturn

import confinement
import notebook
import outcome
import pages
import program
import shadowing
import shutdown

CANNOT_OPEN_SCRIPT = 2
REHEARSAL = b"import os\nx = [os.sep, 1.5]\nprint(1, f'{x}', end='', file=sink)\n"


class Runner:
    """Made in the template, after preloading; used once in each fork."""

    def __init__(self) -> None:
        self._shadowable = shadowing.shadowable_names()
        self._pid = 0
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
            gc.freeze()

        self._warming = [partial(warm, exercise) for exercise in exercises]

    def serve(self, control: socket.socket) -> NoReturn:
        """Park, wait for the request, run it, and report the exit code."""
        try:
            self._park()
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
        code = self._run_to_the_end(request)
        try:
            if os.getpid() == self._pid:
                control.send(b"%b%c" % (confinement.EXITING, code), socket.MSG_NOSIGNAL)
                # Exiting would free the address space while the worker needs the CPU.
                control.recv(1)
        finally:
            os._exit(code)

    def serve_cold(self, request: bytes) -> NoReturn:
        """Run a program in an interpreter that was started for it, in its cell."""
        self._take_over_main()
        os._exit(self._run_to_the_end(request))

    def _run_to_the_end(self, request: bytes) -> int:
        code = shutdown.finish(self._run(program.Program(request)))
        if code == outcome.INTERRUPTED:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.raise_signal(signal.SIGINT)
            code = 128 + signal.SIGINT
        return code

    def _park(self) -> None:
        """Replace what is particular to the template, before anyone is waiting."""
        vars(threading.main_thread())["_native_id"] = threading.get_native_id()
        _reopen_standard_streams()
        _reseed()
        self._take_over_main()

    def _take_over_main(self) -> None:
        self._pid = os.getpid()
        # From here, every object that the collector can see is the program's.
        gc.freeze()
        sys.modules["__main__"] = main = ModuleType("__main__")
        vars(main).update(__annotations__={}, __builtins__=builtins)

    def _rehearse(self) -> None:
        """Do, with no effect, what every run does around its program."""
        sample = program.Program(b"snippet\0" + os.fsencode(os.devnull) + b"\0")
        namespace = {"sink": io.StringIO(), "__loader__": SourceFileLoader("", sample.path)}
        sample.compile(REHEARSAL)(namespace)
        shadowing.give_way("/", frozenset())
        open(sample.path, "rb", buffering=0).close()
        shutdown.rehearse()

    def _run(self, requested: program.Program) -> int:
        extras = notebook.Notebook(requested.options) if requested.options else None
        try:
            namespace = self._become(requested)
            source = requested.read()
        except OSError as error:
            print(f"python3: can't open file {requested.path!r}: {error}", file=sys.stderr)
            return CANNOT_OPEN_SCRIPT
        compiled = False
        try:
            run = requested.compile(source)
            compiled = True
            if extras:
                extras.begin(namespace, source)
            value = run(namespace)
            if value is not None and os.getpid() == self._pid:
                program.record_value(value)
            failure = []
        except BaseException as error:
            failure = [error]
        if not compiled and not requested.from_shell:
            program.record_compile_error()
        # Popped, so that this frame does not keep the program's frames alive.
        code = self._report(failure.pop(), requested) if failure else 0
        if extras and compiled and os.getpid() == self._pid:
            extras.end()
        return code

    def _report(self, error: BaseException, requested: program.Program) -> int:
        code = outcome.report(error)
        if not (isinstance(error, SystemExit) or requested.from_shell) and os.getpid() == self._pid:
            # The program may have left no memory or descriptor for this.
            with contextlib.suppress(Exception):
                program.record_exception(error)
        return code

    def _become(self, requested: program.Program) -> dict[str, object]:
        """Set what Python sets from its command line, and return the program's globals."""
        os.chdir(requested.start_folder)
        sys.argv[:] = requested.argv
        sys.orig_argv[:] = requested.command_line
        os.environ.update(requested.variables)
        if "TZ" in requested.variables:
            time.tzset()
        if requested.from_shell:
            sys.executable = requested.variables["_"]
        sys.path[:0] = requested.folders
        for folder in requested.folders:
            shadowing.give_way(folder or ".", self._shadowable)
        namespace = vars(sys.modules["__main__"])
        namespace["__loader__"] = (
            SourceFileLoader("__main__", requested.path)
            if requested.name == requested.path
            else BuiltinImporter
        )
        if requested.file:
            namespace.update(__file__=requested.file, __cached__=None)
        return namespace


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
