"""The parts of the wire that need no connection."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import msgpack

from .errors import InternalError, Rejected
from .results import Result

_NAME = re.compile(r"[A-Za-z0-9_:-][A-Za-z0-9_.:-]{0,127}")
_ERRORS = {"rejected": Rejected, "internal_error": InternalError}


def check_name(field: str, value: object) -> None:
    """The pool cannot answer a job with a bad id or conversation, so that is refused here."""
    if not isinstance(value, str) or not _NAME.fullmatch(value):
        rule = "1 to 128 characters from A-Z a-z 0-9 _ . : - and not begin with a dot"
        raise Rejected("invalid_job", f"{field} must be {rule}; it is {value!r:.200}")


def tenant_name(tenant: str | None) -> str:
    """Return the tenant as events give it. Those of a malformed one would not be recognised."""
    name = "default" if tenant is None else tenant
    check_name("tenant", name)
    return name


def encode_job(job: Mapping[str, Any]) -> bytes:
    check_name("id", job.get("id"))
    check_name("conversation", job.get("conversation"))
    if job.get("reply_to") is not None:
        check_name("reply_to", job["reply_to"])
    try:
        return bytes(msgpack.packb({key: value for key, value in job.items() if value is not None}))
    except (TypeError, ValueError, OverflowError) as error:
        raise Rejected("invalid_job", f"the job cannot be encoded: {error}") from error


def decode_event(payload: bytes) -> dict[str, Any]:
    return dict(msgpack.unpackb(payload, unicode_errors="replace"))


def checked_result(event: Mapping[str, Any]) -> Result:
    """Return a result event as a Result, or raise the error that its status stands for."""
    result = Result(event)
    if kind := _ERRORS.get(result.status):
        raise kind(event["error"]["code"], event["error"]["message"], result)
    return result


def completed(result: Result) -> Result:
    """For methods that return only a part of the result, and so cannot show a cancellation."""
    if error := result.error:
        raise Rejected(error["code"], error["message"], result)
    return result


def pool_index(conversation: str, pools: int) -> int:
    """Choose by rendezvous hashing: a pool that is appended takes only its own share."""
    return max(range(pools), key=lambda i: hashlib.sha256(f"{i}\n{conversation}".encode()).digest())
