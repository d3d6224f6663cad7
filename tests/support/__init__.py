"""The integration tests' harness: a plain Redis client and wrappers for the real programs."""

from support.client import Client, Conversation, Ticket, changes, outcome, unique
from support.processes import (
    BUILD,
    GVISOR,
    PRELOADED,
    ROOT,
    UNDER_GVISOR,
    Node,
    Pool,
    Redis,
    Scheduler,
    wait_until,
)

MB = 1 << 20

__all__ = [
    "BUILD",
    "GVISOR",
    "MB",
    "PRELOADED",
    "ROOT",
    "UNDER_GVISOR",
    "Client",
    "Conversation",
    "Node",
    "Pool",
    "Redis",
    "Scheduler",
    "Ticket",
    "changes",
    "outcome",
    "unique",
    "wait_until",
]
