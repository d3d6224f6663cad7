"""The part of an interpreter's shutdown that a program can observe.

A real shutdown takes every preloaded module apart, and so copies most of the template's pages.
This one visits only what the program made: all else is frozen, and unseen by the collector.
"""

import _io
import _thread
import atexit
import contextlib
import ctypes
import gc
import sys
import threading
import warnings
from collections.abc import Iterable
from types import ModuleType
from typing import Any

FLUSH_FAILED = 120
LIBRARY_FOLDERS = ("/usr/", "/opt/sandpool/")
# From a wrapper to the file it wraps: through its __dict__, a helper, and the helper's __dict__.
WRAPPING_DISTANCE = 4

# Unlike calling __del__, this runs a finalizer at most once and reports errors as Python does.
_finalize = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_CallFinalizer", ctypes.pythonapi))


def finish(code: int) -> int:
    """End the program, in Python's own order, and return the exit code, which may have changed.

    Raises SystemExit where the real shutdown is needed: only that can stop daemon threads before
    their globals go.
    """
    try:
        threading._shutdown()  # type: ignore[attr-defined]
    except BaseException as error:
        sys.__excepthook__(type(error), error, error.__traceback__)
    atexit._run_exitfuncs()
    if code >= 0 and _thread._count():
        raise SystemExit(code)
    if not _flush_standard_streams():
        code = FLUSH_FAILED
    try:
        _release_objects()
    except Exception:
        # No memory for the list of objects, say. The real shutdown needs none.
        raise SystemExit(code) from None
    _flush_standard_streams()
    return code


def rehearse() -> None:
    """Take those steps of finish() that change nothing."""
    _flush_standard_streams()
    _program_modules()
    _finalizable()
    gc.collect()


def _flush_standard_streams() -> bool:
    flushed = True
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            flushed = False
    return flushed


def _release_objects() -> None:
    """Drop the program's modules, so that its objects are finalized and its files closed."""
    # The collector finalizes a cycle in no useful order, and may close a file beneath a buffer
    # that still has data. Held until it is done, files then go by reference count, outermost first.
    files = [each for each in _finalizable() if issubclass(type(each), _io._IOBase)]
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__
    for name in ("last_type", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    for name in _program_modules():
        del sys.modules[name]
    gc.collect()
    files.clear()
    _finalize_survivors()


def _program_modules() -> list[str]:
    """Name __main__, and the modules imported since that are not part of the image."""
    names: list[str] = []
    for name, module in reversed(sys.modules.items()):
        if name == "__main__":
            return [name, *reversed(names)]
        if type(module) is ModuleType:
            file = vars(module).get("__file__")
            if isinstance(file, str) and not file.startswith(LIBRARY_FOLDERS):
                names.append(name)
    return names


def _finalize_survivors() -> None:
    """Finalize what a library still refers to: a signal handler's globals, say, or a cache."""
    files = []
    for each in _finalizable():
        if issubclass(type(each), _io._IOBase):
            files.append(each)
        else:
            _finalize(ctypes.py_object(each))
    if files:
        # Their owners would have closed them, as matplotlib does the fonts in its cache.
        warnings.simplefilter("ignore", ResourceWarning)
    for file in _outermost_first(files):
        _finalize(ctypes.py_object(file))
    # A connection has no finalizer, and leaves its journal in the workspace unless it is closed.
    if sqlite := sys.modules.get("_sqlite3"):
        for each in gc.get_objects():
            if issubclass(type(each), sqlite.Connection):
                with contextlib.suppress(sqlite.Error):
                    sqlite.Connection.close(each)


def _finalizable() -> list[object]:
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    return [each for each in objects if type(each) in kinds] if kinds else []


def _outermost_first(files: list[Any]) -> Iterable[object]:
    """Order files so that each is closed before those that it writes to."""
    remaining = {id(file): file for file in files}
    wrapped = {key: (_nearby(file) & remaining.keys()) - {key} for key, file in remaining.items()}
    while remaining:
        inner = set().union(*(wrapped[key] for key in remaining))
        for key in [key for key in remaining if key not in inner] or list(remaining):
            yield remaining.pop(key)


def _nearby(file: object) -> set[int]:
    found: set[int] = set()
    layer = [file]
    for _ in range(WRAPPING_DISTANCE):
        layer = [each for each in gc.get_referents(*layer) if not callable(each)]
        found.update(map(id, layer))
    return found
