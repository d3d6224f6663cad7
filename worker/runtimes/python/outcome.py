"""What Python prints, and the code it exits with, when an exception ends a program."""

import contextlib
import functools
import os
import sys
from types import TracebackType

# This folder and site/, which dispatches a snippet's value through functools.
OWN_FILES = (os.path.dirname(os.path.dirname(__file__)) + "/", functools.__file__)
# Not an exit code: after an uncaught KeyboardInterrupt, Python ends itself with the signal.
INTERRUPTED = -1


def report(error: BaseException) -> int:
    """Print `error` and return the exit code. Call it outside the handler that caught it."""
    if isinstance(error, SystemExit):
        return _exit_code(error.code)
    traceback = _hide_own_frames(error)
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, traceback
    try:
        sys.excepthook(type(error), error, traceback)
    except SystemExit as request:
        return _exit_code(request.code)
    except BaseException as failure:
        _say("Error in sys.excepthook:")
        sys.__excepthook__(type(failure), failure, _hide_own_frames(failure))
        _say("\nOriginal exception was:")
        sys.__excepthook__(type(error), error, traceback)
    return INTERRUPTED if type(error) is KeyboardInterrupt else 1


def _exit_code(code: object) -> int:
    if code is None:
        return 0
    if isinstance(code, int):
        fits_a_long = -sys.maxsize - 1 <= code <= sys.maxsize
        return code & 0xFF if fits_a_long else 0xFF
    _say(code)
    return 1


def _hide_own_frames(error: BaseException) -> TracebackType | None:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename.startswith(OWN_FILES):
        traceback = traceback.tb_next
    error.__traceback__ = traceback
    return traceback


def _say(message: object) -> None:
    with contextlib.suppress(Exception):
        print(message, file=sys.stderr or sys.__stderr__)
