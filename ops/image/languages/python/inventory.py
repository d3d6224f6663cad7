"""Prints Python's entry of image.json. Runs in the image, beside the two lists of pins.

A library that does not import fails the build; a package that is not pinned gets a warning.
"""

import contextlib
import importlib
import json
import platform
import re
import sys
from importlib import metadata
from pathlib import Path


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def listed(file: str) -> list[str]:
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    return re.findall(r"^\s*(\w[\w.-]*)", text, re.MULTILINE)


def import_all(libraries: list[str]) -> None:
    """Import the module that is named like each library, or failing that all of its modules."""
    owners = metadata.packages_distributions()
    public = [module for module in owners if module.isidentifier() and not module.startswith("_")]
    for library in map(canonical, libraries):
        modules = [module for module in public if library in map(canonical, owners[module])]
        for module in [module for module in modules if canonical(module) == library] or modules:
            importlib.import_module(module)


def warn_of_unpinned(pinned: list[str]) -> None:
    known = {canonical(name) for name in pinned}
    for package in metadata.distributions():
        if canonical(package.name) not in known:
            pin = f"{package.name}=={package.version}"
            print(f"warning: not pinned; run ops/image/pin: {pin}", file=sys.stderr)


def main() -> None:
    libraries = listed("libraries.txt")
    with contextlib.redirect_stdout(sys.stderr):
        import_all(libraries)
    warn_of_unpinned(libraries + listed("dependencies.txt"))
    versions = {name: metadata.version(name) for name in libraries}
    json.dump({"version": platform.python_version(), "libraries": versions}, sys.stdout)


if __name__ == "__main__":
    main()
