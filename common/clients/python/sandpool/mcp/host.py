"""What the host at the other end can take. A message beyond that would end its session."""

from dataclasses import dataclass

from mcp.types.version import is_version_at_least
from pydantic import BaseModel

MB = 1 << 20
# For the JSON-RPC envelope, and for what of the next message a host reads along with this one.
_MARGIN = 128 << 10


def size_of(part: BaseModel) -> int:
    """Return the bytes that a part of a message takes as JSON."""
    return len(part.model_dump_json(by_alias=True, exclude_none=True).encode())


@dataclass(frozen=True)
class Host:
    protocol_version: str
    message_mb: int

    @property
    def knows_links(self) -> bool:
        return is_version_at_least(self.protocol_version, "2025-06-18")

    @property
    def room(self) -> int:
        """The most bytes of JSON in a result."""
        return self.message_mb * MB - _MARGIN

    @property
    def blob_room(self) -> int:
        """The most bytes that fit in a result as base64."""
        return self.room // 4 * 3

    @property
    def limit(self) -> str:
        return f"the limit of {self.message_mb} MB for one message (--max-message-mb)"
