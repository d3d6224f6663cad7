"""Clients for sandpool: `Client(url).conversation("c1").run("print(6 * 7)").stdout`."""

from . import tools
from .blocking import Client, Conversation, Job
from .client import AsyncClient
from .conversation import AsyncConversation
from .errors import InternalError, Rejected, SandpoolError, Unavailable
from .job import AsyncJob
from .presentation import Attachment, Image, ToolResult
from .results import FileEntry, Output, Result

__all__ = [
    "AsyncClient",
    "AsyncConversation",
    "AsyncJob",
    "Attachment",
    "Client",
    "Conversation",
    "FileEntry",
    "Image",
    "InternalError",
    "Job",
    "Output",
    "Rejected",
    "Result",
    "SandpoolError",
    "ToolResult",
    "Unavailable",
    "tools",
]
