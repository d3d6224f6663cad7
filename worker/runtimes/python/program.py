"""A request, and the program that it names: its names, its compiled code, and its value."""

import io
import linecache
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import decode_source

import confinement
from _sandpool_display import publish, screens, text_of
from _sandpool_notebook.snippet import Snippet

WORKSPACE = "/sandbox"
# Programs put their output beside __file__, so a snippet claims to be in the workspace.
SNIPPET_ALIAS = f"{WORKSPACE}/snippet.py"
COMPILE_ERROR_FILE = f"{confinement.JOB_FOLDER}/compile_error"
EXCEPTION_FILES = f"{confinement.JOB_FOLDER}/exception"
VALUE_FILE = f"{confinement.JOB_FOLDER}/value"


class Request:
    """What the worker asks of a runner: a kind and further words, each followed by NUL.

    For "snippet" and "file" the words are the source's path and the arguments. For "command" they
    are a command line of Python, and for "shell" one of bash. Variables, as NAME=TEXT, may come
    before the kind. Options may follow it, as in "snippet,context:1000,rich:2000". These two have
    the most bytes that they may give back, and "context:" has none if the variables are only read.
    A shell's "forks:16" is the most programs that may be warm at once.
    """

    def __init__(self, request: bytes) -> None:
        words = os.fsdecode(request).split("\0")[:-1]
        self.variables: dict[str, str] = {}
        while "=" in words[0]:
            name, _, self.variables[name] = words.pop(0).partition("=")
        kind, *self.words = words
        self.kind, *options = kind.split(",")
        self.options = dict(option.split(":") for option in options)
        self.start_folder = self.variables.get("PWD", WORKSPACE)


class Program:
    """A snippet or a saved program."""

    def __init__(self, request: Request) -> None:
        self.path, *arguments = request.words
        self.is_snippet = request.kind == "snippet"
        self.file = SNIPPET_ALIAS if self.is_snippet else self.path
        self.argv = [self.file.removeprefix(f"{request.start_folder}/"), *arguments]
        folder = request.start_folder if self.is_snippet else self.file.rpartition("/")[0]
        self.folders = [folder] if folder == WORKSPACE else [folder, WORKSPACE]

    def read(self) -> bytes:
        with open(self.path, "rb", buffering=0) as file:
            source = file.readall()
        if self.is_snippet:
            # inspect looks for a class's source under its module's __file__.
            linecache.cache[self.file] = (lambda: decode_source(source),)
        return source

    def compile(self, source: bytes) -> Callable[[dict[str, object]], object]:
        """Return a function that runs the program in the given globals, and gives its value."""
        if self.is_snippet:
            return Snippet(source, self.path).run
        return partial(exec, compile(source, self.path, "exec", dont_inherit=True))


def record_compile_error() -> None:
    open(COMPILE_ERROR_FILE, "wb").close()


def record_exception(error: BaseException) -> None:
    """The error has been reported, so its traceback has only the program's frames."""
    stderr, sys.stderr = sys.stderr, io.StringIO()
    try:
        sys.__excepthook__(type(error), error, error.__traceback__)
        traceback = sys.stderr.getvalue()
    finally:
        sys.stderr = stderr
    try:
        message = str(error)
    except Exception:
        message = "<exception str() failed>"
    parts = {"name": type(error).__name__, "message": message, "traceback": traceback}
    for part, text in parts.items():
        _record(f"{EXCEPTION_FILES}.{part}", text)


def record_value(value: object) -> None:
    try:
        publish(value, is_final=True)
    except Exception as error:
        # As in a notebook, the snippet itself has succeeded.
        print(f"warning: the final value could not be shown: {error!r}", file=sys.stderr)
    text = text_of(value)
    if screens:
        screens[0].show_final(text)
    _record(VALUE_FILE, text)


def _record(path: str, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    with open(path, "wb") as file:
        file.write(content)
