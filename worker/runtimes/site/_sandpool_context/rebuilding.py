"""The functions that stored pickles call. Keep their names, and what they accept."""

import functools
import io
import marshal
import os
import sys
import zlib
from collections.abc import Callable
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from types import CellType, CodeType, FunctionType
from typing import Any

SNIPPET_STEM = "/run/job/snippet"
# The source of each snippet that has code in this process, by its file's path.
sources: dict[str, bytes] = {}


def code(magic: bytes, marshalled: bytes, source: bytes | None) -> CodeType:
    """Tracebacks and `inspect` read a function's lines from its file, so that is made again."""
    if magic != MAGIC_NUMBER:
        raise ValueError("it was compiled by another version of Python")
    if source is not None and (path := path_for(source)) not in sources:
        sources[path] = source
        with open(path, "wb") as file:
            file.write(source)
    loaded: CodeType = marshal.loads(marshalled)
    return loaded


def path_for(source: bytes) -> str:
    return f"{SNIPPET_STEM}-{zlib.crc32(source):08x}.py"


def function(body: CodeType, module: str, closure: tuple[CellType, ...] | None) -> FunctionType:
    """Its globals are the module's own, so it sees what later snippets assign."""
    owner = sys.modules.get(module) or import_module(module)
    return FunctionType(body, vars(owner), closure=closure)


def set_attributes(target: object, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def cell() -> CellType:
    return CellType()


def cached(wrapped: Callable[..., object], maxsize: int | None, typed: bool) -> object:
    return functools.lru_cache(maxsize, typed)(wrapped)


def closed_file(name: Any, is_text: bool) -> object:
    raw = io.FileIO(os.devnull)
    raw.name = name
    file = io.TextIOWrapper(io.BufferedReader(raw)) if is_text else raw
    file.close()
    return file
