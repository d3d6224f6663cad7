"""Files in MCP's terms: resources going out, and the `attach_file` tool coming in."""

import base64
import contextlib
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from mcp import types

from sandpool import AsyncConversation, FileEntry, Rejected
from sandpool.mcp.host import Host, size_of
from sandpool.templates import fill
from sandpool.tools import Capabilities

Contents = types.TextResourceContents | types.BlobResourceContents

_ROOT = "sandpool://files/"
_URI = re.compile(re.escape(_ROOT) + r"(?P<path>[^?#]+)(?:\?(?P<query>.+))?")
_PARAMETER = re.compile(r"(revision|offset|length)=([0-9]{1,18})")

TEMPLATE = types.ResourceTemplate(
    name="file",
    uri_template=_ROOT + "{+path}{?revision,offset,length}",
    description=(
        "A file of this conversation, as it is now or was at a revision. "
        "offset and length choose a range of its bytes."
    ),
)

ATTACH_FILE = "attach_file"
_ATTACH_DESCRIPTION = [
    [
        "Put a file from the user into this conversation's workspace, in place of any at that "
        "path, so that the other tools can use it. Give its content as text or as base64, not both."
    ],
    ["A file over {limits.file_mb} MB is refused."],
    ["For text that you compose yourself, use write_file."],
]
_ATTACH_SCHEMA = {
    "type": "object",
    "properties": {
        "explain": {"type": "string", "description": "One short sentence for the user."},
        "path": {"type": "string", "description": "Where to store it, e.g. sales.csv."},
        "text": {"type": "string", "description": "The content of a text file."},
        "base64": {"type": "string", "description": "The content of any file, in base64."},
    },
    "required": ["path"],
    "additionalProperties": False,
}


def attach_tool(capabilities: Capabilities) -> dict[str, object]:
    description = fill(_ATTACH_DESCRIPTION, capabilities)
    return {"name": ATTACH_FILE, "description": description, "input_schema": _ATTACH_SCHEMA}


def uri(path: str, revision: int | None = None) -> str:
    return _ROOT + quote(path) + ("" if revision is None else f"?revision={revision}")


def listing(
    entries: Sequence[FileEntry], cursor: str | None, host: Host
) -> types.ListResourcesResult:
    """Return as many files as fit in a message. A cursor is the path that a page starts at."""
    resources: list[types.Resource] = []
    room = host.room
    for entry in sorted(entries, key=lambda entry: entry["path"]):
        path = entry["path"]
        if path < (cursor or ""):
            continue
        item = types.Resource(name=path, uri=uri(path), mime_type=entry["mime"], size=entry["size"])
        room -= size_of(item) + len(",")
        if room < 0:
            return types.ListResourcesResult(resources=resources, next_cursor=path)
        resources.append(item)
    return types.ListResourcesResult(resources=resources)


def _parse(address: str) -> tuple[str, dict[str, int]]:
    if match := _URI.fullmatch(address):
        parts = match["query"].split("&") if match["query"] else []
        numbers = {found[1]: int(found[2]) for found in map(_PARAMETER.fullmatch, parts) if found}
        if len(numbers) == len(parts):
            return unquote(match["path"]), numbers
    raise Rejected("invalid_path", f"A file's URI is {_ROOT}PATH[?revision=N&offset=N&length=N]")


async def read(chat: AsyncConversation, address: str, host: Host) -> Contents:
    """Return text only for a whole file, and where that loses nothing; otherwise a blob."""
    path, query = _parse(address)
    head = await chat.call("download", path=path, revision=query.get("revision"), length=1)
    revision, offset = query.get("revision", head.revision), query.get("offset", 0)
    size = min(max(head.size - offset, 0), query.get("length", head.size))
    is_text = head.mime.startswith("text/") or head.mime == "application/json"
    as_text = is_text and not query.keys() & {"offset", "length"}
    if size <= (host.room if as_text else host.blob_room):
        data = await chat.download(path, revision=revision, offset=offset, length=size)
        if as_text:
            with contextlib.suppress(UnicodeDecodeError):
                text = types.TextResourceContents(
                    uri=address, mime_type=head.mime, text=data.decode()
                )
                if size_of(text) <= host.room:
                    return text
        if size <= host.blob_room:
            blob = base64.b64encode(data).decode()
            return types.BlobResourceContents(uri=address, mime_type=head.mime, blob=blob)
    raise Rejected(
        "too_large",
        f"Sending these {size} bytes would pass {host.limit}. Read them in ranges: begin with "
        f"{uri(path, revision)}&offset={offset}&length={host.blob_room} and add the length to the "
        "offset each time. Or fetch the file with `sandpool download`.",
    )


def attachment(arguments: Mapping[str, object]) -> tuple[str, bytes]:
    """Return the path and bytes of an `attach_file` call, or raise Rejected."""
    path, text, encoded = (arguments.get(name) for name in ("path", "text", "base64"))
    if not isinstance(path, str):
        raise Rejected("invalid_job", "path is required, and must be a string")
    # Some models fill in every argument, so an empty one beside the content counts as absent.
    if text or encoded:
        text, encoded = text or None, encoded or None
    if isinstance(text, str) and encoded is None:
        return path, text.encode()
    if not isinstance(encoded, str) or text is not None:
        raise Rejected("invalid_job", "Give exactly one of text and base64, as a string")
    try:
        return path, base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError as error:
        raise Rejected("invalid_job", f"base64 is not valid: {error}") from None
