"""Pickles what a snippet defines. cloudpickle does its classes, and whatever is not named here."""

import _io
import copyreg
import functools
import io
import marshal
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.util import MAGIC_NUMBER
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from _sandpool_context import rebuilding

PROTOCOL = 5
# Later versions of marshal depend on reference counts, so equal code would get other bytes.
MARSHAL_VERSION = 2
FUNCTION_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__"),
    *("__defaults__", "__kwdefaults__", "__annotations__", "__dict__"),
)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """What it dumps one after another may share objects, and must be loaded in that order."""

    def __init__(self, file: object) -> None:
        super().__init__(file, PROTOCOL)
        self._reducers: dict[type, Callable[[Any], Any] | None] = {
            FunctionType: self._reduce_function,
            ModuleType: self._note_module,
            CodeType: _reduce_code,
            CellType: _reduce_cell,
            functools._lru_cache_wrapper: _reduce_cached,
            functools.cached_property: _reduce_cached_property,
        }
        self._modules: set[str] = set()

    def libraries(self) -> list[str]:
        """Name the packages that loading will import."""
        modules = self._modules | {str(kind.__module__) for kind in self._reducers}
        return sorted({name.partition(".")[0] for name in modules})

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if kind not in self._reducers:
            self._reducers[kind] = self._choose(kind)
        reducer = self._reducers[kind]
        return reducer(thing) if reducer else NotImplemented

    def _choose(self, kind: type) -> Callable[[Any], Any] | None:
        if issubclass(kind, type):
            return self._reduce_class
        if issubclass(kind, _io._IOBase) and not issubclass(kind, io.BytesIO | io.StringIO):
            return _reduce_file
        if kind is not defaultdict and kind.__reduce__ is defaultdict.__reduce__:
            return _reduce_defaultdict
        return None

    def _note_module(self, module: ModuleType) -> Any:
        self._modules.add(module.__name__)
        return NotImplemented

    def _reduce_class(self, kind: type) -> Any:
        self._modules.add(str(kind.__module__))
        return super().reducer_override(kind)

    def _reduce_function(self, function: FunctionType) -> Any:
        """cloudpickle would give it a copy of its globals."""
        self._modules.add(str(function.__module__))
        if _can_be_imported(function):
            return NotImplemented
        home = function.__globals__.get("__name__", "")
        if getattr(sys.modules.get(home), "__dict__", None) is not function.__globals__:
            return super().reducer_override(function)
        attributes = {name: getattr(function, name) for name in FUNCTION_ATTRIBUTES}
        parts = (function.__code__, home, function.__closure__)
        return rebuilding.function, parts, attributes, None, None, rebuilding.set_attributes


def _can_be_imported(thing: Any) -> bool:
    found: object = sys.modules.get(thing.__module__) if thing.__module__ != "__main__" else None
    for name in thing.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is thing


def _reduce_code(code: CodeType) -> Any:
    source = rebuilding.sources.get(code.co_filename)
    if source is not None:
        code = _moved(code, rebuilding.path_for(source))
    return rebuilding.code, (MAGIC_NUMBER, marshal.dumps(code, MARSHAL_VERSION), source)


def _moved(code: CodeType, path: str) -> CodeType:
    if code.co_filename == path:
        return code
    inner = (_moved(each, path) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(inner))


def _reduce_cell(cell: CellType) -> Any:
    """It is filled after it is made, because a function's cell may hold that function."""
    try:
        contents = {"cell_contents": cell.cell_contents}
    except ValueError:
        return rebuilding.cell, ()
    return rebuilding.cell, (), contents, None, None, rebuilding.set_attributes


def _reduce_cached(wrapper: Any) -> Any:
    if _can_be_imported(wrapper):
        return NotImplemented
    settings = wrapper.cache_parameters()
    return rebuilding.cached, (wrapper.__wrapped__, settings["maxsize"], settings["typed"])


def _reduce_cached_property(member: Any) -> Any:
    return functools.cached_property, (member.func,), {"attrname": member.attrname}


def _reduce_defaultdict(mapping: Any) -> Any:
    """A subclass, such as openpyxl's table of column widths, would lose its attributes."""
    state = getattr(mapping, "__dict__", None), {"default_factory": mapping.default_factory}
    return vars(copyreg)["__newobj__"], (type(mapping),), state, None, iter(dict.items(mapping))


def _reduce_file(file: Any) -> Any:
    """cloudpickle would make a StringIO of a file that is open for reading."""
    if file is sys.stdout or file is sys.stderr:
        return getattr, (sys, "stdout" if file is sys.stdout else "stderr")
    if not file.closed:
        raise TypeError("an open file cannot be kept")
    return rebuilding.closed_file, (getattr(file, "name", ""), isinstance(file, io.TextIOBase))
