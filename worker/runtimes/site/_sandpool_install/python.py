"""Answers for pip, uv and conda."""

import itertools
import json
import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from _sandpool_install import inventory
from _sandpool_install.words import CommandLine, command_in, complain, split

# The pip whose output is imitated.
PIP_VERSION = "24.3.1"
# Scripts upgrade these before they install, and nothing needs them.
INSTALLERS = ("pip", "setuptools", "wheel", "uv")
# The image may have a library's build for servers, such as opencv-python-headless.
BUILD_ENDINGS = ("", "-headless", "-cpu")
# The options that are followed by a value.
PIP_VALUES = (
    *("-r", "--requirement", "-c", "--constraint", "-e", "--editable", "--with", "--exclude"),
    *("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--trusted-host", "--proxy"),
    *("-t", "--target", "-d", "--dest", "--prefix", "--root", "--src", "--cache-dir", "--log"),
    *("--only-binary", "--no-binary", "--platform", "--python-version", "-p", "--python"),
    *("--retries", "--timeout", "--default-timeout", "--progress-bar", "--root-user-action"),
    *("--upgrade-strategy", "--use-feature", "--use-deprecated", "-C", "--config-settings"),
    "--format",
)
CONDA_VALUES = ("-c", "--channel", "-n", "--name", "-p", "--prefix", "--file")


class Unreadable(Exception):
    """A requirement, or a file of them, cannot be read."""


def pip(arguments: list[str]) -> int:
    line = split(arguments, PIP_VALUES)
    if line.verb in VERBS:
        try:
            return VERBS[line.verb](line)
        except Unreadable as error:
            return complain(f"ERROR: {error}")
    if not line.verb and line.values("-V", "--version"):
        print(f"pip {PIP_VERSION} (a stand-in; python {platform.python_version()})")
        return 0
    usage = f"{inventory.CANNOT_INSTALL} This pip knows only: {', '.join(VERBS)}."
    if line.verb not in ("", "help"):
        return complain(f"ERROR: {usage}")
    print(usage)
    return 0


def uv(arguments: list[str]) -> int:
    verb = split(arguments, PIP_VALUES).verb
    rest = arguments[arguments.index(verb) + 1 :] if verb else []
    if verb in ("pip", "add"):
        return pip(rest if verb == "pip" else ["install", *rest])
    if verb == "run":
        return _uv_run(rest)
    return complain(
        f"error: {inventory.CANNOT_INSTALL} No environment is needed: python3 has every library. "
        "This uv knows only: pip, add, run."
    )


def _uv_run(arguments: list[str]) -> int:
    command = command_in(arguments, PIP_VALUES)
    wanted = split(arguments[: len(arguments) - len(command)], PIP_VALUES).values("--with")
    if wanted and pip(["install", "-q", *",".join(wanted).split(",")]):
        return 1
    if command and command[0].endswith(".py"):
        command.insert(0, sys.executable)
    if not command or not shutil.which(command[0]):
        return complain("error: uv run needs a Python file or a command that is here")
    os.execvp(command[0], command)


def conda(arguments: list[str]) -> int:
    line = split(arguments, CONDA_VALUES)
    if line.verb == "list":
        return pip(["list"])
    if line.verb not in ("install", "update"):
        return complain(
            f"{inventory.CANNOT_INSTALL} No environment is needed: python3 has every library. "
            "This conda knows only: install, list."
        )
    # conda installs programs too, and writes NAME=1.2 for NAME==1.2.*.
    names = [name.rpartition("::")[2] for name in line.names]
    programs = [name for name in names if shutil.which(name.partition("=")[0])]
    for name in programs:
        print(f"Already here: {name.partition('=')[0]}")
    libraries = [re.sub(r"(?<=\w)=([\d.]+)$", r"==\1.*", n) for n in names if n not in programs]
    libraries += [f"--requirement={file}" for file in line.values("--file")]
    return pip(["install", *libraries]) if libraries or not programs else 0


def _install(line: CommandLine) -> int:
    wanted = list(_requirements(line, ()))
    if not wanted and not line.values("-r", "--requirement"):
        return complain("ERROR: You must give at least one requirement to install")
    absent = []
    for text in wanted:
        requirement = _parse(text)
        if requirement and requirement.marker and not requirement.marker.evaluate():
            continue
        if not requirement or not (found := _describe(requirement)):
            absent.append(requirement.name if requirement else text)
        elif not line.values("-q", "--quiet"):
            print(f"Requirement already satisfied: {found}")
    return complain(f"ERROR: {inventory.explain_absent(absent)}") if absent else 0


def _requirements(line: CommandLine, including: tuple[Path, ...]) -> Iterator[str]:
    yield from line.names + line.values("-e", "--editable")
    for name in line.values("-r", "--requirement"):
        path = including[-1].parent / name if including else Path(name)
        if path.resolve() in map(Path.resolve, including):
            raise Unreadable(f"{path} includes itself")
        for text in _read_requirements(path):
            if text.startswith("-"):
                inner = split(["install", *shlex.split(text)], PIP_VALUES)
                yield from _requirements(inner, (*including, path))
            else:
                yield text.partition(" --")[0]


def _read_requirements(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(f"Could not open requirements file: {error}") from None
    # PowerShell writes `pip freeze > requirements.txt` as UTF-16.
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return [kept for each in lines if (kept := re.sub(r"(^|\s)#.*", "", each).strip())]


def _parse(text: str) -> Requirement | None:
    """Return None for a path or an address."""
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        if "/" in text or text.startswith("."):
            return None
        raise Unreadable(f"Invalid requirement: {text!r}: {error}") from None


def _describe(requirement: Requirement) -> str | None:
    """Say what meets `requirement`, and warn of the ways in which it does not."""
    name = requirement.name
    if found := _find(name):
        if not requirement.specifier.contains(found.version, prereleases=True):
            complain(
                f"WARNING: {name} stays at {found.version}, not {requirement.specifier}. "
                + inventory.CANNOT_INSTALL
            )
        if lacking := _lacking_for_extras(found, requirement.extras):
            complain(f"WARNING: {name} is here without these optional parts: {', '.join(lacking)}")
        return f"{name} in {found.locate_file('')} ({found.version})"
    if inventory.canonical(name) in INSTALLERS:
        return f"{name} (not needed here)"
    if inventory.has_module(name):
        return f"{name} (`import {name}` works)"
    return None


def _find(name: str) -> metadata.Distribution | None:
    builds = (metadata.distributions(name=name + ending) for ending in BUILD_ENDINGS if name)
    return next(itertools.chain.from_iterable(builds), None)


def _lacking_for_extras(found: metadata.Distribution, extras: set[str]) -> list[str]:
    lacking = {
        needed.name
        for extra in extras
        for needed in map(Requirement, found.requires or ())
        if needed.marker and needed.marker.evaluate({"extra": extra}) and not _find(needed.name)
    }
    return sorted(lacking)


def _versions() -> list[tuple[str, str]]:
    versions = {each.name: each.version for each in metadata.distributions()}
    return sorted(versions.items(), key=lambda pair: pair[0].lower())


def _list(line: CommandLine) -> int:
    if "freeze" in line.values("--format"):
        return _freeze(line)
    versions = _versions()
    if "json" in line.values("--format"):
        print(json.dumps([{"name": name, "version": version} for name, version in versions]))
        return 0
    width = max(len(name) for name, _ in versions)
    for name, version in [("Package", "Version"), ("-" * width, "-------"), *versions]:
        print(f"{name:{width}} {version}")
    return 0


def _freeze(_line: CommandLine) -> int:
    for name, version in _versions():
        print(f"{name}=={version}")
    return 0


def _show(line: CommandLine) -> int:
    found = {name: _find(name) for name in line.names}
    if absent := [name for name in found if not found[name]]:
        complain(f"WARNING: Package(s) not found: {', '.join(absent)}")
    if not line.names:
        complain("ERROR: Please provide a package name or names.")
    if pages := [_page(each) for each in found.values() if each]:
        print("\n---\n".join(pages))
    return 0 if pages else 1


def _page(found: metadata.Distribution) -> str:
    requirements = map(Requirement, found.requires or ())
    needed = {r.name for r in requirements if not r.marker or r.marker.evaluate({"extra": ""})}
    return (
        f"Name: {found.name}\nVersion: {found.version}\n"
        f"Summary: {found.metadata['Summary'] or ''}\nLocation: {found.locate_file('')}\n"
        f"Requires: {', '.join(sorted(needed, key=str.lower))}"
    )


def _uninstall(line: CommandLine) -> int:
    if present := [name for name in line.names if _find(name)]:
        return complain(f"ERROR: Cannot remove {', '.join(present)}: the libraries are read-only.")
    complain(f"WARNING: Skipping {', '.join(line.names)}, which is not installed.")
    return 0


VERBS = {
    "install": _install,
    "list": _list,
    "freeze": _freeze,
    "show": _show,
    "uninstall": _uninstall,
}
