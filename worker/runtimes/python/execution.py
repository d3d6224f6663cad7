"""Runs one program in this process, as `python script.py` would."""

import builtins
import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType

import notebook
import outcome
import program
import shadowing
import shutdown

CANNOT_OPEN_SCRIPT = 2


def take_over_main() -> None:
    # From here, every object that the collector can see is the program's.
    gc.freeze()
    sys.modules["__main__"] = main = ModuleType("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins)
    if "__mp_main__" in sys.modules:
        sys.modules["__mp_main__"] = main


def enter(request: program.Request) -> None:
    os.chdir(request.start_folder)
    note_start_folder()
    os.environ.update(request.variables)
    if "TZ" in request.variables:
        time.tzset()


def note_start_folder() -> None:
    """If multiprocessing is preloaded, it has noted the template's folder for its children."""
    if process := sys.modules.get("multiprocessing.process"):
        vars(process)["ORIGINAL_DIR"] = os.getcwd()


def run_program(request: program.Request, shadowable: frozenset[str]) -> int:
    """Run a snippet or a saved program, and record what the worker reports of it."""
    pid, requested = os.getpid(), program.Program(request)
    extras = notebook.Notebook(request.options) if request.options else None
    try:
        enter(request)
        namespace = _become(requested, shadowable)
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
        if value is not None and os.getpid() == pid:
            program.record_value(value)
        failure = []
    except BaseException as error:
        failure = [error]
    if not compiled:
        program.record_compile_error()
    # Popped, so that this frame does not keep the program's frames alive.
    code = _report(failure.pop(), pid) if failure else 0
    if extras and compiled and os.getpid() == pid:
        extras.end()
    return code


def run_command(run: Callable[[], None]) -> int:
    """Run what a shell has started, of which nothing is recorded."""
    try:
        run()
        return 0
    except BaseException as error:
        failure = [error]
    return outcome.report(failure.pop())


def finish(code: int) -> int:
    code = shutdown.finish(code)
    return end_by_signal(signal.SIGINT) if code == outcome.INTERRUPTED else code


def end_by_signal(number: int) -> int:
    """If the signal is blocked, return the exit code that stands for it."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    return 128 + number


def _report(error: BaseException, pid: int) -> int:
    code = outcome.report(error)
    if not isinstance(error, SystemExit) and os.getpid() == pid:
        # The program may have left no memory or descriptor for this.
        with contextlib.suppress(Exception):
            program.record_exception(error)
    return code


def _become(requested: program.Program, shadowable: frozenset[str]) -> dict[str, object]:
    """Set what Python sets from its command line, and return the program's globals."""
    sys.argv[:] = sys.orig_argv[1:] = requested.argv
    sys.path[:0] = requested.folders
    for folder in requested.folders:
        shadowing.give_way(folder, shadowable)
    namespace = vars(sys.modules["__main__"])
    loader = SourceFileLoader("__main__", requested.path)
    namespace.update(__loader__=loader, __file__=requested.file, __cached__=None)
    return namespace
