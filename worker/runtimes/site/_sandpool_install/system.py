"""Answers for apt-get, npm, npx and sudo, and for a command that does not exist."""

import json
import os
import re
import shutil
from pathlib import Path

from _sandpool_install import inventory
from _sandpool_install.words import command_in, complain, split

DEBIAN_STATUS = Path("/var/lib/dpkg/status")
NODE_MODULES = Path("/node_modules")
# apt-get's exit code for any failure.
APT_FAILED = 100
APT_WITHOUT_EFFECT = ("update", "upgrade", "dist-upgrade", "clean", "autoclean", "autoremove")
NPM_VALUES = ("--prefix", "--registry", "--loglevel", "--cache", "--omit")


def apt(arguments: list[str]) -> int:
    line = split(arguments, ("-o", "-t", "-c"))
    packages = _debian_packages()
    if line.verb == "install":
        return _apt_install([re.split("[=:]", name)[0] for name in line.names], packages)
    if line.verb == "list":
        for name, version in packages.items():
            if not line.names or any(map(Path(name).match, line.names)):
                print(f"{name} {version} [installed]")
        return 0
    if line.verb in APT_WITHOUT_EFFECT:
        print(f"Nothing to do. {inventory.CANNOT_INSTALL}")
        return 0
    complain(f"E: {inventory.CANNOT_INSTALL} `apt list --installed` shows what is here.")
    return APT_FAILED


def _debian_packages() -> dict[str, str]:
    status = DEBIAN_STATUS.read_text(encoding="utf-8", errors="replace")
    return dict(re.findall(r"^Package: (\S+)\n(?:.+\n)*?Version: (\S+)", status, re.MULTILINE))


def _apt_install(names: list[str], packages: dict[str, str]) -> int:
    absent = [name for name in names if name not in packages and not _is_provided(name)]
    for name in names:
        if name not in absent:
            print(f"{name} is already here.")
    if not absent:
        return 0
    complain(f"E: Not available: {', '.join(absent)}. {inventory.CANNOT_INSTALL}")
    for name in absent:
        if advice := inventory.substitute(name.removeprefix("python3-")):
            complain(f"Instead of {name}: {advice}")
    complain("`apt list --installed`, `pip list` and `fc-list : family` show what is here.")
    return APT_FAILED


def _is_provided(name: str) -> bool:
    """Return whether the command or library that a package is named after is here without it."""
    library = name.removeprefix("python3-")
    known = map(inventory.canonical, inventory.libraries("python"))
    is_library = name != library and (library in known or inventory.has_module(library))
    return is_library or shutil.which(library) is not None


def npm(arguments: list[str]) -> int:
    line = split(arguments, NPM_VALUES)
    if line.verb in ("install", "i", "add", "ci"):
        return _npm_install(line.names)
    if line.verb in ("list", "ls"):
        return _npm_list(line.names)
    if line.verb == "root":
        print(NODE_MODULES)
        return 0
    if line.verb == "init":
        print(f"No package.json is needed: node finds the libraries in {NODE_MODULES}.")
        return 0
    return complain(
        f"npm error {inventory.CANNOT_INSTALL} This npm knows only: install, list, root, init. "
        "Run a program with `node FILE`."
    )


def _npm_install(specs: list[str]) -> int:
    if not specs and os.path.exists("package.json"):
        try:
            specs = list(json.loads(Path("package.json").read_bytes()).get("dependencies", {}))
        except (ValueError, AttributeError, TypeError) as error:
            return complain(f"npm error package.json cannot be read: {error}")
    versions = {name: _node_version(name) for name in map(_without_version, specs)}
    for name, version in versions.items():
        if version:
            print(f"{name}@{version} is already here.")
    absent = [name for name in versions if not versions[name]]
    return complain(f"npm error {inventory.explain_absent(absent, 'javascript')}") if absent else 0


def _npm_list(names: list[str]) -> int:
    versions = {name: _node_version(name) for name in names} or inventory.libraries("javascript")
    rows = [f"+-- {name}@{version}" for name, version in versions.items() if version]
    print(NODE_MODULES, *rows, sep="\n")
    return 0 if rows or not names else 1


def _without_version(spec: str) -> str:
    return spec[:1] + spec[1:].partition("@")[0]


def _node_version(name: str) -> str | None:
    description = NODE_MODULES / name / "package.json"
    return json.loads(description.read_bytes()).get("version") if description.is_file() else None


def npx(arguments: list[str]) -> int:
    command = command_in(arguments, ("-p", "--package"))
    if command and shutil.which(name := _without_version(command[0])):
        os.execvp(name, [name, *command[1:]])
    absent = _without_version(command[0]) if command else "npx"
    return complain(f"npm error {inventory.explain_absent([absent], 'javascript')}")


def not_found(arguments: list[str]) -> int:
    """For bash, which has already said that the command does not exist."""
    if inventory.substitute(arguments[0]):
        complain(inventory.explain_absent(arguments))
    return 0


def sudo(arguments: list[str]) -> int:
    """Run the command with no more rights than before: most that are given to sudo need none."""
    command = command_in(arguments, ("-u", "-g"))
    if not command:
        return complain("sudo: there is no root here, so commands run as the user `sandbox`")
    os.execvp("env", ["env", *command])
