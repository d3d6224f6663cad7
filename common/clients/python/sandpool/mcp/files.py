"""Files in MCP's terms: resources going out, and the `attach_file` tool coming in."""

import base64
import contextlib
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from mcp import types

from sandpool import AsyncConversation, FileEntry, Rejected

Contents = types.TextResourceContents | types.BlobResourceContents

_ROOT = "sandpool://files/"
_URI = re.compile(re.escape(_ROOT) + r"(?P<path>[^?#]+)(?:\?revision=(?P<revision>[0-9]{1,18}))?")

TEMPLATE = types.ResourceTemplate(
    name="file",
    uri_template=_ROOT + "{+path}{?revision}",
    description="A file of this conversation, as it is now or was at a revision.",
)

ATTACH_FILE = types.Tool(
    name="attach_file",
    description=(
        "Put a file from the user into this conversation's workspace, in place of any at that "
        "path, so that the other tools can use it. Give its content as text or as base64, not "
        "both. The default limit is 25 MB. For text that you compose yourself, use write_file."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "explain": {"type": "string", "description": "One short sentence for the user."},
            "path": {"type": "string", "description": "Where to store it, e.g. sales.csv."},
            "text": {"type": "string", "description": "The content of a text file."},
            "base64": {"type": "string", "description": "The content of any file, in base64."},
        },
        "required": ["path"],
        "additionalProperties": False,
    },
    annotations=types.ToolAnnotations(read_only_hint=False, open_world_hint=False),
)


def uri(path: str, revision: int | None = None) -> str:
    return _ROOT + quote(path) + ("" if revision is None else f"?revision={revision}")


def resource(entry: FileEntry) -> types.Resource:
    path = entry["path"]
    return types.Resource(name=path, uri=uri(path), mime_type=entry["mime"], size=entry["size"])


async def read(chat: AsyncConversation, address: str) -> Contents:
    match = _URI.fullmatch(address)
    if match is None:
        raise Rejected("invalid_path", f"A file's URI is {_ROOT}PATH[?revision=N]")
    path = unquote(match["path"])
    revision = int(match["revision"]) if match["revision"] else None
    head = await chat.call("download", path=path, revision=revision, length=1)
    data = await chat.download(path, revision=head.revision if revision is None else revision)
    return _contents(address, head.mime, data)


def _contents(address: str, mime: str, data: bytes) -> Contents:
    """Return text only where that loses nothing."""
    if mime.startswith("text/") or mime == "application/json":
        with contextlib.suppress(UnicodeDecodeError):
            return types.TextResourceContents(uri=address, mime_type=mime, text=data.decode())
    blob = base64.b64encode(data).decode()
    return types.BlobResourceContents(uri=address, mime_type=mime, blob=blob)


def attachment(arguments: Mapping[str, object]) -> tuple[str, bytes]:
    """Return the path and bytes of an `attach_file` call, or raise Rejected."""
    path, text, encoded = (arguments.get(name) for name in ("path", "text", "base64"))
    if not isinstance(path, str):
        raise Rejected("invalid_job", "path is required, and must be a string")
    if isinstance(text, str) and encoded is None:
        return path, text.encode()
    if not isinstance(encoded, str) or text is not None:
        raise Rejected("invalid_job", "Give exactly one of text and base64, as a string")
    try:
        return path, base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError as error:
        raise Rejected("invalid_job", f"base64 is not valid: {error}") from None
