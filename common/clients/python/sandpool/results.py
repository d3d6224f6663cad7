"""Typed views of what the pool publishes; schemas/operations.md defines the fields."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypedDict, TypeVar

T = TypeVar("T")


class FileEntry(TypedDict, total=False):
    path: str
    size: int
    sha256: str
    mime: str
    kind: Literal["code", "download"]
    change: Literal["created", "modified", "deleted"]
    data: bytes


class Problem(TypedDict):
    code: str
    message: str


@dataclass(frozen=True)
class Output:
    """A piece of live output. Channel `retry` has no text, and voids all earlier pieces."""

    channel: Literal["stdout", "stderr", "retry"]
    text: str
    attempt: int


class _Field(Generic[T]):
    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> T:
        value: T | None = None if result is None else result.get(self._name)
        return copy.copy(self._default) if value is None else value


class Result(dict[str, Any]):
    """A `result` event as it was published. A field that it lacks is an empty attribute."""

    id = _Field("")
    tenant = _Field("")
    status = _Field("")
    error = _Field[Problem | None](None)
    revision = _Field[int | None](None)
    warnings = _Field[list[str]]([])
    duplicate = _Field(False)
    explain = _Field[str | None](None)
    trace = _Field[str | None](None)
    files = _Field[list[FileEntry]]([])

    # run
    stdout = _Field("")
    stderr = _Field("")
    stdout_truncated = _Field(False)
    stderr_truncated = _Field(False)
    value = _Field[str | None](None)
    exit_code = _Field[int | None](None)
    signal = _Field[int | None](None)
    omitted = _Field[list[dict[str, str]]]([])
    hidden = _Field[list[str]]([])
    usage = _Field[dict[str, int]]({})

    # read, edit and skill_mount
    text = _Field("")
    total_lines = _Field(0)
    truncated = _Field(False)
    encoding = _Field("")
    diff = _Field("")

    # download and view
    data = _Field(b"")
    mime = _Field("")
    size = _Field(0)
    width = _Field(0)
    height = _Field(0)
    pages = _Field(0)

    # history
    history = _Field[list[dict[str, Any]]]([])
    more = _Field(False)
    oldest_revision = _Field(0)
    skills = _Field[dict[str, str]]({})
    enabled = _Field(False)

    # capabilities
    version = _Field("")
    image = _Field("")
    languages = _Field[dict[str, dict[str, Any]]]({})
    limits = _Field[dict[str, int]]({})
    timezone = _Field("")
    operations = _Field[list[str]]([])

    @property
    def ok(self) -> bool:
        return self.status == "ok"
