"""Reads ActiveX check boxes, option buttons and text boxes, whose format [MS-OFORMS] describes."""

import io
import struct
from typing import Any

from .markup import RELATION, attribute, find_all, related, root_of

_BOXES = "{8BD21D40-", "{8BD21D50-", "{8BD21D60-"  # A check box, an option or a toggle button.
_TEXTS = "{8BD21D10-", "{8BD21D20-", "{8BD21D30-"  # A text box, a list or a drop-down list.
# The bytes that each property takes if its bit is set. Those of a text give its length.
_WIDTHS = tuple(map(int, "444411110242222211101144444222004"))
_SIZE, _VALUE, _CAPTION = 8, 22, 23
_ONE_BYTE_LETTERS = 1 << 31


def control_text(part: Any, reference: Any) -> str:
    """Return what a `control` element shows, or only its name if it is of another kind."""
    link = part.rels.get(reference.get(f"{RELATION}id"))
    root = root_of(link.target_part) if link else None
    kind = attribute(root, "classid").upper()
    if not kind.startswith(_BOXES + _TEXTS):
        return f"[embedded object: {attribute(reference, 'name')}]"
    if binaries := related(link.target_part, "activeXControlBinary"):
        state, caption = _stored_texts(binaries[0].blob)
    else:
        listed = {
            attribute(one, "name"): attribute(one, "value") for one in find_all(root, "ocxPr")
        }
        state, caption = listed.get("Value", ""), listed.get("Caption", "")
    return f"{'☒' if state == '1' else '☐'} {caption} " if kind.startswith(_BOXES) else state


def _stored_texts(blob: bytes) -> tuple[str, str]:
    """Return a control's value and caption, which follow its properties of fixed width."""
    import olefile  # Few files need it.

    is_storage = blob.startswith(olefile.MAGIC)
    data = (
        olefile.OleFileIO(io.BytesIO(blob)).openstream("contents").read()
        if is_storage
        else blob[16:]
    )
    (mask,) = struct.unpack_from("<Q", data, 4)
    position, properties = 12, {}
    for bit, width in enumerate(_WIDTHS):
        if width and mask >> bit & 1:
            position += -position % width
            properties[bit] = int.from_bytes(data[position : position + width], "little")
            position += width
    position += 8 * (mask >> _SIZE & 1)
    texts = []
    for header in properties.get(_VALUE, 0), properties.get(_CAPTION, 0):
        position += -position % 4
        size = header & ~_ONE_BYTE_LETTERS
        encoding = "latin-1" if header & _ONE_BYTE_LETTERS else "utf-16-le"
        texts.append(data[position : position + size].decode(encoding, "replace"))
        position += size
    return texts[0], texts[1]
