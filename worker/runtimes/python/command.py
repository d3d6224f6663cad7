"""A command line of `python`, which a warm interpreter runs only if a new one would do the same."""

import contextlib
import ctypes
import os
import runpy
import stat
import sys
import zipimport
from importlib.machinery import BuiltinImporter, SourceFileLoader
from importlib.util import MAGIC_NUMBER

import shadowing
import sitecustomize

EXECUTABLES = {"python": "/usr/bin/python", "python3": "/usr/bin/python3"}
# The environment has asked for -u and -B already.
PLAIN_OPTIONS = "uBP"
# What Python or a preloaded library would have read as it started, if it had been there.
SETTINGS_FILES = (
    *("matplotlibrc", "~/.config/matplotlib/matplotlibrc", "~/.config/matplotlib/stylelib"),
    *("~/.local/lib", "~/.reportlab_settings", "~/.reportlab_mods"),
)
PY_FILE_INPUT = 257

_Object, _Pointer, _Int = ctypes.py_object, ctypes.c_void_p, ctypes.c_int
_fdopen = ctypes.CFUNCTYPE(_Pointer, _Int, ctypes.c_char_p)(("fdopen", ctypes.pythonapi))
# Python's own way to run a file, which words some errors differently from compile().
_run_file = ctypes.PYFUNCTYPE(
    _Object, _Pointer, ctypes.c_char_p, _Int, _Object, _Object, _Int, _Pointer
)(("PyRun_FileExFlags", ctypes.pythonapi))


class NeedsNewInterpreter(Exception):
    """A warm interpreter would not be faithful."""


class Command:
    """Made in the command's folder and environment, where it changes nothing.

    Any exception means that the real interpreter should run the command, or report its fault.
    """

    def __init__(self, words: list[str], shadowable: frozenset[str]) -> None:
        self._words = words
        self._executable = EXECUTABLES.get(words[0], words[0])
        if self._executable not in EXECUTABLES.values():
            raise NeedsNewInterpreter("it has another name")
        self._safe_path = False
        self._argv = self._skip_options(words[1:])
        if self._argv[:1] == [""]:
            raise NeedsNewInterpreter("the file has no name")
        self._argv = self._argv or [""]
        # The text of -c, the module of -m, or else the file's name.
        self._target, folder = self._find_target()
        self._folders = [] if self._safe_path else [folder]
        if not self._safe_path and sitecustomize.is_script_in_subfolder(self._argv[0]):
            self._folders.append(sitecustomize.WORKSPACE)
        if any(shadowing.find(each or ".", shadowable) for each in self._folders):
            raise NeedsNewInterpreter("a module has the name of a preloaded one")
        home = os.environ["HOME"]
        if any(os.access(name.replace("~", home), os.F_OK) for name in SETTINGS_FILES):
            raise NeedsNewInterpreter("there are settings to read")

    def run(self) -> None:
        """Set what Python sets from its command line, and run the program in `__main__`."""
        sys.argv[:], sys.orig_argv[:] = self._argv, self._words
        vars(sys).update(executable=self._executable, _base_executable=self._executable)
        sys.path[:0] = self._folders
        if self._safe_path:
            _raise_flag("safe_path")
        namespace = vars(sys.modules["__main__"])
        namespace["__loader__"] = BuiltinImporter
        if self._argv[0] == "-c":
            exec(compile(f"{self._target}\n", "<string>", "exec", dont_inherit=True), namespace)
        elif self._argv[0] == "-m":
            vars(runpy)["_run_module_as_main"](self._target)
        else:
            namespace.update(__file__=self._target, __cached__=None)
            if self._target == "<stdin>":
                source = os.dup(0)
            else:
                source = os.open(self._target, os.O_RDONLY)
                namespace["__loader__"] = SourceFileLoader("__main__", self._target)
            name = os.fsencode(self._target)
            _run_file(_fdopen(source, b"rb"), name, PY_FILE_INPUT, namespace, namespace, 1, None)

    def _skip_options(self, words: list[str]) -> list[str]:
        """Return the rest, in which -c or -m is a word by itself."""
        while words and words[0].startswith("-") and words[0] != "-":
            letters, *words = words
            rest = letters[1:].lstrip(PLAIN_OPTIONS)
            self._safe_path |= "P" in letters.removesuffix(rest)
            if rest.startswith(("c", "m")) and (rest[1:] or words):
                return [f"-{rest[0]}", *filter(None, [rest[1:]]), *words]
            if rest:
                raise NeedsNewInterpreter("an option needs it")
        return words

    def _find_target(self) -> tuple[str, str]:
        """Return it with the folder that comes first on sys.path."""
        first = self._argv[0]
        if first in ("-c", "-m"):
            target = self._argv.pop(1)
            if any("\udc80" <= each <= "\udcff" for each in set(target)):
                raise NeedsNewInterpreter("it is not UTF-8")
            if first == "-m" and target in sys.modules:
                raise NeedsNewInterpreter("the module has been imported")
            return target, os.getcwd() if first == "-m" else ""
        if first in ("", "-"):
            return "<stdin>", ""
        path = first if first.startswith("/") else f"{os.getcwd()}/{first}"
        if not _is_plain_source(path):
            raise NeedsNewInterpreter("it is no file of source code")
        return path, os.path.dirname(os.path.realpath(path))


def _is_plain_source(path: str) -> bool:
    if path.startswith(("/dev/", "/proc/")) or path.endswith(".pyc"):
        return False
    if not stat.S_ISREG(os.stat(path).st_mode):
        return False
    with contextlib.suppress(zipimport.ZipImportError):
        zipimport.zipimporter(path)
        return False
    with open(path, "rb", buffering=0) as file:
        return file.read(2) != MAGIC_NUMBER[:2]


def _raise_flag(name: str) -> None:
    """Python code cannot change sys.flags. The tuple takes over a reference."""
    place = vars(type(sys.flags))["__match_args__"].index(name)
    ctypes.pythonapi.Py_IncRef(_Object(True))
    ctypes.pythonapi.PyStructSequence_SetItem(
        _Object(sys.flags), ctypes.c_ssize_t(place), _Object(True)
    )
