"""What an upload is made from: bytes in memory, and local files that are opened one at a time."""

import errno
import os
import stat
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .errors import Rejected

LocalPath = str | os.PathLike[str]
Files = LocalPath | Iterable[LocalPath] | Mapping[str, bytes | LocalPath]

_READ_BYTES = 256 << 10


@dataclass(frozen=True)
class Source:
    """`size` is what was known beforehand, which for a pipe is 0."""

    path: str
    content: memoryview | Path
    size: int
    can_repeat: bool = True

    def chunks(self) -> Generator[bytes | memoryview, None, None]:
        if isinstance(self.content, Path):
            yield from _read(self.content)
        else:
            for start in range(0, self.size, _READ_BYTES):
                yield self.content[start : start + _READ_BYTES]


def examine(files: Files) -> list[Source]:
    """Raise OSError for a local file that is absent or a folder, before any is read."""
    if isinstance(files, str | os.PathLike):
        files = [files]
    if not isinstance(files, Mapping):
        return [_local(Path(path).name, Path(path)) for path in files]
    return [
        _local(name, Path(data)) if isinstance(data, os.PathLike) else _in_memory(name, data)
        for name, data in files.items()
    ]


def _local(name: str, path: Path) -> Source:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    is_regular = stat.S_ISREG(status.st_mode)
    return Source(name, path, status.st_size if is_regular else 0, is_regular)


def _in_memory(name: str, data: bytes | str) -> Source:
    try:
        view = memoryview(data.encode() if isinstance(data, str) else data).cast("B")
    except (TypeError, ValueError) as error:
        raise Rejected("invalid_job", f"the data of {name!r} cannot be sent: {error}") from error
    return Source(name, view, len(view))


def _version(descriptor: int) -> tuple[int, int] | None:
    """Unlike the time of modification, the time of a change cannot be set back."""
    status = os.fstat(descriptor)
    return (status.st_size, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else None


def _read(path: Path) -> Generator[bytes, None, None]:
    with path.open("rb") as file:
        opened = _version(file.fileno())
        while True:
            chunk = file.read(_READ_BYTES)
            if _version(file.fileno()) != opened:
                message = f"{path} changed while it was read; nothing was stored"
                raise Rejected("file_changed", message)
            if not chunk:
                return
            yield chunk
