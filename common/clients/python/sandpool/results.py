"""Typed views of what the pool publishes; schemas/operations.md defines the fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypedDict

from .attributes import Attribute, FileEntry
from .operation_fields import OperationFields

__all__ = ["FileEntry", "Output", "Problem", "Result"]


class Problem(TypedDict):
    code: str
    message: str


@dataclass(frozen=True)
class Output:
    """A piece of live output. Channel `retry` has no text, and voids all earlier pieces."""

    channel: Literal["stdout", "stderr", "retry"]
    text: str
    attempt: int


class Result(OperationFields):
    """A `result` event as it was published. A field that it lacks is an empty attribute."""

    id = Attribute("")
    tenant = Attribute("")
    user = Attribute[str | None](None)
    status = Attribute("")
    error = Attribute[Problem | None](None)
    revision = Attribute[int | None](None)
    warnings = Attribute[list[str]]([])
    duplicate = Attribute(False)
    explain = Attribute[str | None](None)
    trace = Attribute[str | None](None)

    @property
    def ok(self) -> bool:
        return self.status == "ok"
