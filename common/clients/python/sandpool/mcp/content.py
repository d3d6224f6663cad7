"""A tool's result as content that the host knows, and of a size that it can take."""

import base64

from mcp import types

from sandpool import Attachment, Image, ToolResult
from sandpool.mcp import files
from sandpool.mcp.host import Host, size_of

# The longest form of a character in JSON is \u001f.
_JSON_CHARACTER_BYTES = 6


def result(outcome: ToolResult, host: Host) -> types.CallToolResult:
    """The text comes first in its claim on the room, then pictures, and then links."""
    text = _text(outcome.text, host)
    blocks: list[types.ContentBlock] = [text]
    room = host.room - size_of(text)
    for image in outcome.images:
        blocks.append(_picture(image, room, host))
        room -= size_of(blocks[-1])
    for index, file in enumerate(outcome.attachments):
        link = _link(file, host)
        room -= size_of(link) + len(",")
        if room < 0:
            note = f"Links to {len(outcome.attachments) - index} more files pass {host.limit}."
            blocks.append(types.TextContent(text=f"{note} The list of resources has them."))
            break
        blocks.append(link)
    return types.CallToolResult(content=blocks, is_error=outcome.is_error)


def _text(text: str, host: Host) -> types.TextContent:
    whole = types.TextContent(text=text)
    if size_of(whole) <= host.room:
        return whole
    half = host.room // _JSON_CHARACTER_BYTES // 2
    note = f"\n[Text is left out here, because it passes {host.limit}.]\n"
    return types.TextContent(text=text[:half] + note + text[-half:])


def _picture(image: Image, room: int, host: Host) -> types.ContentBlock:
    picture = types.ImageContent(data=base64.b64encode(image.data).decode(), mime_type=image.mime)
    if size_of(picture) <= room:
        return picture
    advice = "Save a smaller copy with run_code, and view that."
    return types.TextContent(text=f"The picture is left out: it passes {host.limit}. {advice}")


def _link(file: Attachment, host: Host) -> types.ContentBlock:
    uri = files.uri(file.path, file.revision)
    if not host.knows_links:
        return types.TextContent(text=f"{file.path} is the resource {uri}")
    return types.ResourceLink(name=file.path, uri=uri, mime_type=file.mime, size=file.size)
