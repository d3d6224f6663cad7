"""Opens python-docx's blank document and python-pptx's blank deck in the template.

Parsing one is a third of a small program's time. Each fork has its own untouched copy, which the
program's first `Document()` or `Presentation()` returns.
"""

import contextlib
from importlib import import_module
from typing import Any

from _sandpool_patching import hide_frame

# The modules that have each library's PartFactory and its XML parser.
LIBRARIES = {"docx": ("opc.part", "oxml.parser"), "pptx": ("opc.package", "oxml")}


def open_ahead() -> None:
    for library in LIBRARIES:
        vars(import_module(f"{library}.api"))["Package"] = _Opener(library)


class _Opener:
    """Stands for the class `Package` in a library's module `api`, which only calls `open`."""

    def __init__(self, library: str) -> None:
        api, factory, parser = (
            import_module(f"{library}.{name}") for name in ("api", *LIBRARIES[library])
        )
        self._package, self._path = api.Package, getattr(api, f"_default_{library}_path")()
        self._factory, self._parser = factory.PartFactory, parser.oxml_parser
        blank = self._package.open(self._path)
        self._unused = [blank]
        self._tags = {part._element.tag for part in blank.iter_parts() if hasattr(part, "_element")}
        self._classes = self._registered_classes()

    def _registered_classes(self) -> list[object]:
        """A program can register classes of its own, which the waiting blank would lack."""
        return [
            dict(vars(self._factory)),
            dict(self._factory.part_type_for),
            [type(self._parser.makeelement(tag)) for tag in self._tags],
        ]

    def open(self, file: object) -> Any:
        if file == self._path and self._registered_classes() == self._classes:
            with contextlib.suppress(IndexError):
                return self._unused.pop()
        try:
            return self._package.open(file)
        except BaseException as error:
            hide_frame(error)
            raise
