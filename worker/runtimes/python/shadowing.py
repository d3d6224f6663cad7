"""Lets a program's own module win over a preloaded one of the same name.

A new interpreter searches the program's folder before the libraries. A warm one would find the
name in sys.modules and never search, so the preloaded module is taken out of there. Libraries
that have already imported it keep it.
"""

import os
import sys
from importlib.machinery import BuiltinImporter, FrozenImporter

# Python has imported these before it reads a script, and they are neither built in nor frozen.
LOADED_AT_START = frozenset({"__main__", "encodings", "sitecustomize"})


def shadowable_names() -> frozenset[str]:
    """Return the loaded top-level modules that a new interpreter would search the path for."""
    return frozenset(
        name
        for name in sys.modules.keys() - LOADED_AT_START
        if "." not in name
        and BuiltinImporter.find_spec(name) is None
        and FrozenImporter.find_spec(name) is None
    )


def find(folder: str, shadowable: frozenset[str]) -> list[str]:
    """Return those of `shadowable` for which `folder` has a module or a regular package."""
    return [
        name
        for entry in os.listdir(folder)
        if (name := entry.removesuffix(".py")) in shadowable
        and os.path.isfile(f"{folder}/{entry}" if name != entry else f"{folder}/{name}/__init__.py")
    ]


def give_way(folder: str, shadowable: frozenset[str]) -> None:
    for name in find(folder, shadowable):
        for loaded in [key for key in sys.modules if key.partition(".")[0] == name]:
            del sys.modules[loaded]


def forget_own_modules() -> None:
    """Free our module names, and this folder's place on the path, for the program's own."""
    folder = sys.path.pop(0)
    for name, module in list(sys.modules.items()):
        if name != "__main__" and os.path.dirname(vars(module).get("__file__") or "") == folder:
            del sys.modules[name]
