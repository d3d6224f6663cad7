"""Whose files a request works on. The host decides this; nothing in an MCP message can."""

import re
from dataclasses import dataclass

from starlette.datastructures import Headers

_NAME = re.compile(r"(?!\.)[A-Za-z0-9_.:-]{1,128}")


def check_name(name: str, source: str) -> str:
    """Return a name if it is valid, or raise a ValueError that names its source."""
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{source} must be 1 to 128 characters from A-Z a-z 0-9 _ . : -, the first not a dot"
        )
    return name


@dataclass(frozen=True)
class Scope:
    """What the server was started with. Request headers fill in only what is None here."""

    conversation: str | None
    tenant: str | None
    user: str | None = None
    context: str | None = None  # no header gives this, because the instructions depend on it

    def resolve(self, headers: Headers) -> tuple[str, str, str | None]:
        """Return a request's conversation, tenant and user, or raise ValueError."""
        conversation = _choose(self.conversation, headers, "Sandpool-Conversation")
        if conversation is None:
            raise ValueError("The header Sandpool-Conversation is required")
        tenant = _choose(self.tenant, headers, "Sandpool-Tenant") or "default"
        return conversation, tenant, _choose(self.user, headers, "Sandpool-User")


def _choose(fixed: str | None, headers: Headers, header: str) -> str | None:
    values = headers.getlist(header)
    if not values:
        return fixed
    if len(values) > 1:
        raise ValueError(f"The header {header} is given more than once")
    if fixed is not None and values[0] != fixed:
        raise ValueError(f"The header {header} differs from what this server was started with")
    return check_name(values[0], f"The header {header}")
