"""The fields that a job of any operation may have."""

from typing import Literal, TypedDict


class Envelope(TypedDict, total=False):
    """What every call takes. Giving the `id` of an earlier call repeats that call safely."""

    id: str | None
    user: str | None
    explain: str | None
    trace: str | None
    priority: Literal["interactive", "batch"] | None
    max_wait_ms: int | None
