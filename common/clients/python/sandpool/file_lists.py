"""Lists files for a model: each by name if they are few, and otherwise summed up by folder."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_EXTENSION = re.compile(r"(?<=[^/])\.[A-Za-z0-9]{1,8}\Z")
# Ways to group, from fine to coarse: how many folders deep, and whether by extension too.
_GROUPINGS = [(3, True), (2, True), (1, True), (1, False), (0, True), (0, False)]


class Listed(NamedTuple):
    path: str
    note: str = ""
    size: int | None = None


class _Kind(NamedTuple):
    folder: str
    extension: str
    note: str


def list_files(files: Sequence[Listed], most_lines: int) -> list[str]:
    """Every file is named or counted. The smallest groups get the spare lines, to name theirs."""
    if len(files) <= most_lines:
        return [_name(file) for file in files]
    for depth, by_extension in _GROUPINGS:
        groups = _group(files, depth, by_extension)
        if len(groups) <= most_lines:
            break
    spare, named = max(0, most_lines - len(groups)), set()
    for kind in sorted(groups, key=lambda kind: len(groups[kind])):
        spare -= len(groups[kind]) - 1
        if spare >= 0:
            named.add(kind)
    lines: list[str] = []
    for kind, members in groups.items():
        lines += map(_name, members) if kind in named else [_sum_up(kind, members)]
    return lines


def _group(files: Sequence[Listed], depth: int, by_extension: bool) -> dict[_Kind, list[Listed]]:
    groups: dict[_Kind, list[Listed]] = {}
    for file in files:
        folder = "/".join(file.path.split("/")[:-1][:depth])
        extension = _EXTENSION.search(file.path) if by_extension else None
        kind = _Kind(folder, extension[0] if extension else "", file.note)
        groups.setdefault(kind, []).append(file)
    return groups


def _with_facts(subject: str, *facts: str) -> str:
    known = ", ".join(filter(None, facts))
    return f"{subject} ({known})" if known else subject


def _name(file: Listed) -> str:
    return _with_facts(file.path, file.note, "" if file.size is None else f"{file.size} bytes")


def _sum_up(kind: _Kind, files: list[Listed]) -> str:
    count = " ".join(filter(None, [str(len(files)), kind.extension, "files"]))
    size = "" if files[0].size is None else f"{sum(file.size or 0 for file in files)} bytes in all"
    return _with_facts(f"{kind.folder or '.'}/: {count}, such as {files[0].path}", kind.note, size)
