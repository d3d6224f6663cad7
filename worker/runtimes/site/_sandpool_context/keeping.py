"""Loads a context before a snippet, and saves it afterwards.

A saved context begins with HEADER_BYTES of text that names the libraries which it needs, for the
worker to choose a template by. A pickle of the imports follows, and then two for each variable:
its name and its value. A context without variables is an empty file.
"""

import contextlib
import os
import pickle
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from importlib import import_module
from types import FunctionType, ModuleType
from typing import IO

import _sandpool_context
from _sandpool_context import rebuilding
from _sandpool_context.pickling import Pickler

HEADER_BYTES = 1024
EXPLAINED_LOSSES = 10
REASON_CHARACTERS = 200
NOTE_CHARACTERS = 450
DOTTED_NAME = re.compile(rb"\b\w+(?:\.\w+)+")
# What Python, or the runner, puts in a program's globals.
GIVEN_NAMES = frozenset(vars(ModuleType(""))) | {
    *("__annotations__", "__builtins__", "__cached__", "__file__", "__warningregistry__")
}


class NoRoom(Exception):
    pass


class Sink:
    """Counts what is written, refuses more than there is room for, and passes it on."""

    def __init__(self, room: int, write: Callable[[bytes], object] | None = None) -> None:
        self.size = 0
        self._room = room
        self._write = write

    def write(self, data: bytes) -> None:
        self.size += memoryview(data).nbytes
        if self.size > self._room:
            raise NoRoom
        if self._write:
            self._write(pickle.PickleBuffer(data).raw())  # type: ignore[arg-type]


class Context:
    """`stem` begins the paths of its files. Without `room`, in bytes, it is not saved."""

    def __init__(self, stem: str, room: int | None) -> None:
        _sandpool_context.is_in_use = True
        self._stem = stem
        self._room = room
        self._namespace: dict[str, object] | None = None
        self._usual_path: list[str] = []
        self._source = b""
        # `import a.b` leaves only `a` among the variables.
        self._submodules: list[str] = []
        self._losses: list[tuple[str, str]] = []

    def load(self, namespace: dict[str, object], source: bytes) -> None:
        self._usual_path = sys.path[:]
        self._source = rebuilding.sources[f"{rebuilding.SNIPPET_STEM}.py"] = source
        given = f"{self._stem}.given"
        if os.path.exists(given):
            with open(given, "rb") as file, warnings.catch_warnings(record=True) as raised:
                try:
                    self._load_whole(file, namespace)
                except (Exception, SystemExit):
                    self._load_in_part(file, namespace)
            # Such as scikit-learn's, that a model was fitted by another version.
            for text in dict.fromkeys(str(warning.message) for warning in raised):
                print(f"warning: while loading the variables: {text}", file=sys.stderr)
            os.unlink(given)
            self._write_notes()
        self._namespace = namespace

    def save(self) -> None:
        if self._room is None or self._namespace is None:
            return
        # A figure that was pickled while open would open again, and the next plot be drawn on it.
        if helpers := sys.modules.get("matplotlib._pylab_helpers"):
            helpers.Gcf.destroy_all()
        variables = {
            name: value
            for name, value in sorted(self._namespace.items(), key=_definitions_first)
            if type(name) is str and name not in GIVEN_NAMES
        }
        with open(f"{self._stem}.part", "wb") as file:
            if self._dump(file, variables, self._room):
                self._dump_what_can_be(file, variables, self._room)
        self._write_notes()
        os.rename(f"{self._stem}.part", f"{self._stem}.saved")

    def _load_whole(self, file: IO[bytes], namespace: dict[str, object]) -> None:
        file.seek(HEADER_BYTES)
        unpickler = pickle.Unpickler(file)
        self._import(*unpickler.load())
        while (name := unpickler.load()) is not None:
            namespace[name] = unpickler.load()

    def _load_in_part(self, file: IO[bytes], namespace: dict[str, object]) -> None:
        from _sandpool_context.salvaging import Salvager

        for name in namespace.keys() - GIVEN_NAMES:
            del namespace[name]
        file.seek(HEADER_BYTES)
        salvager = Salvager(file)
        try:
            self._import(*salvager.load())
            while (name := salvager.load()) is not None:
                value = salvager.load()
                if failure := salvager.failure_of(value):
                    self._losses.append((name, f"could not be loaded: {_reason(failure)}"))
                else:
                    namespace[name] = value
        except Exception as error:
            self._losses.append(("*", f"(all that are missing) is damaged: {_reason(error)}"))

    def _import(self, before: list[str], after: list[str], submodules: list[str]) -> None:
        sys.path[:] = [*before, *self._usual_path, *after]
        for name in submodules:
            with contextlib.suppress(Exception, SystemExit):
                import_module(name)
        self._submodules = submodules

    def _imports(self, values: Iterable[object]) -> tuple[list[str], list[str], list[str]]:
        """Return what was added to sys.path, at its start and later, and the submodules in use."""
        path = list(dict.fromkeys(map(str, sys.path)))
        start = next((i for i, each in enumerate(path) if each in self._usual_path), 0)
        after = [each for each in path[start:] if each not in self._usual_path]
        packages = {vars(each).get("__name__") for each in values if type(each) is ModuleType}
        named = {*self._submodules, *map(bytes.decode, DOTTED_NAME.findall(self._source))}
        in_use = (name for name in named if name.partition(".")[0] in packages)
        return path[:start], after, sorted(name for name in in_use if name in sys.modules)

    def _dump(
        self, file: IO[bytes], variables: dict[str, object], room: int
    ) -> tuple[str, BaseException] | None:
        """Write them up to the first that fails, and return that one's name and its error."""
        file.seek(HEADER_BYTES)
        end = pickle.dumps(None)
        pickler = Pickler(Sink(room - HEADER_BYTES - len(end), file.write))
        kept, failure = 0, None
        for name, value in variables.items():
            try:
                if not kept:
                    pickler.dump(self._imports(variables.values()))
                pickler.dump(name)
                pickler.dump(value)
                kept = file.tell()
            except BaseException as error:
                failure = name, error.with_traceback(None)
                break
        file.seek(kept)
        file.truncate()
        if kept:
            file.write(end)
            file.seek(0)
            file.write(" ".join(pickler.libraries()).encode(errors="replace")[:HEADER_BYTES])
        return failure

    def _dump_what_can_be(self, file: IO[bytes], variables: dict[str, object], room: int) -> None:
        """Try each alone, and keep the smallest first."""
        sizes = {}
        for name, value in variables.items():
            try:
                Pickler(sink := Sink(room)).dump(value)
                sizes[name] = sink.size
            except BaseException as error:
                self._note_unsaved(name, error, room)
        names = sorted(sizes, key=sizes.__getitem__)
        if sum(sizes.values()) < room // 2:
            names = list(sizes)
        if failure := self._dump(file, {name: variables[name] for name in names}, room):
            for name in names[names.index(failure[0]) :]:
                self._note_unsaved(name, failure[1], room)

    def _note_unsaved(self, name: str, error: BaseException, room: int) -> None:
        reason = _reason(error)
        if isinstance(error, NoRoom):
            reason = (
                f"the context has room for {room / 2**20:.1f} MB (the least of limits.context_mb, "
                "half of limits.memory_mb, and what limits.workspace_mb leaves); save it in a file"
            )
        self._losses.append((name, f"was not kept: {reason}"))

    def _write_notes(self) -> None:
        if not self._losses:
            return
        notes = [f'the variable "{name[:60]}" {why}' for name, why in self._losses]
        if rest := [name for name, _ in self._losses[EXPLAINED_LOSSES:]]:
            import textwrap

            text = f"{len(rest)} more variables were lost likewise: {', '.join(rest)}"
            notes[EXPLAINED_LOSSES:] = textwrap.wrap(text, NOTE_CHARACTERS)
        with open(f"{self._stem}.notes", "wb") as file:
            file.write("\n".join(notes).encode(errors="backslashreplace"))


def _definitions_first(variable: tuple[str, object]) -> bool:
    """Loading an object may call its methods, which may use these."""
    return not issubclass(type(variable[1]), ModuleType | FunctionType | type)


def _reason(error: BaseException) -> str:
    with contextlib.suppress(Exception):
        if text := " ".join(str(error)[:REASON_CHARACTERS].split()):
            return text
    return type(error).__name__
