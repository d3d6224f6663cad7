"""What the attributes of a result are made of."""

import copy
from collections.abc import Mapping
from typing import Any, Generic, Literal, TypedDict, TypeVar

T = TypeVar("T")


class FileEntry(TypedDict, total=False):
    path: str
    size: int
    sha256: str
    mime: str
    kind: Literal["code", "download"]
    modified_ms: int
    change: Literal["created", "modified", "deleted"]
    data: bytes


class Attribute(Generic[T]):
    """Reads the key of its own name, and gives a default if that is absent or nil."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Mapping[str, Any] | None, owner: type) -> T:
        value: T | None = None if result is None else result.get(self._name)
        return copy.copy(self._default) if value is None else value
