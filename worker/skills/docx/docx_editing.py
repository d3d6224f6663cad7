"""Changes the text of a Word paragraph, and nothing around it."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn
from docx_styles import RunFormat, Styles
from office_shared import paragraphs
from office_shared.graphics import graphic_paragraphs
from office_shared.markup import edited, find, find_all, is_twin, name, related, value
from office_shared.replacing import BARRIER, Piece, Replacer, joined
from office_shared.symbols import shifted_figures


def editable_paragraphs(document: Any) -> Iterator[tuple[Any, bool]]:
    """Yield every paragraph for editing, and whether it only repeats another for older readers."""
    stories = related(document.part, "header", "footer", "footnotes", "endnotes", "comments")
    for part in dict.fromkeys([document.part, *stories]):
        with edited(part) as root:
            for paragraph in list(root.iter(qn("w:p"))):
                yield paragraph, is_twin(paragraph)
        yield from graphic_paragraphs(part)


def strands(paragraph: Any, styles: Styles) -> list[list[Piece]]:
    """Return a paragraph's visible text and then its hidden text. No match joins the two."""
    if paragraph.tag != qn("w:p"):
        return [paragraphs.pieces(paragraph)]
    visible: list[Piece] = []
    hidden: list[Piece] = []
    style = styles.of_paragraph(paragraph)
    for run in _runs(paragraph):
        if run.tag != qn("w:r"):
            visible.append(Piece(run, BARRIER))
            continue
        form = RunFormat(run, style, styles)
        (hidden if form.hidden else visible).extend(_piece(node, form) for node in run)
    return [visible, hidden]


def visible_text(paragraph: Any, styles: Styles) -> str:
    return joined(strands(paragraph, styles)[0])


def replace_in(paragraph: Any, replacer: Replacer, styles: Styles) -> list[str]:
    """Replace in one paragraph, and return the key of each match."""
    if paragraph.tag != qn("w:p"):
        return paragraphs.replace_in(paragraph, replacer)
    found = []
    for pieces in strands(paragraph, styles):
        keys, nodes = replacer.apply(pieces)
        found += keys
        for node in nodes:
            settle_control(node)
            _expand_breaks(node)
    return found


def settle_control(node: Any) -> None:
    """Make new text in a content control its value.

    Word would otherwise take it for a prompt, or put the stored data that it is bound to back.
    """
    properties = find(next(node.iterancestors(qn("w:sdt")), None), "sdtPr")
    for mark in find_all(properties, "showingPlcHdr") + find_all(properties, "dataBinding"):
        properties.remove(mark)
    if properties is not None and value(node.getparent(), "rPr/rStyle") == "PlaceholderText":
        grey = find(node.getparent(), "rPr/rStyle")
        grey.getparent().remove(grey)


def _runs(parent: Any) -> Iterator[Any]:
    """Yield runs and equations, without those of text boxes and tracked deletions."""
    for node in parent:
        if name(node) in ("r", "oMath"):
            yield node
        elif name(node) not in ("del", "moveFrom", "pPr"):
            yield from _runs(node)


def _piece(node: Any, form: RunFormat) -> Piece:
    if name(node) in ("t", "sym", "noBreakHyphen"):
        return Piece(node, shifted_figures(form.characters(node), form.shift))
    is_barrier = form.characters(node) or find(node, "ffData/checkBox") is not None
    return Piece(node, BARRIER if is_barrier else "")


def _expand_breaks(node: Any) -> None:
    """Word shows a tab or newline inside a text node as a space."""
    node.text, *rest = re.split(r"(\t|\r?\n)", node.text)
    for mark, text in reversed(list(zip(rest[::2], rest[1::2], strict=True))):
        following = copy.deepcopy(node)
        following.text = text
        node.addnext(following)
        node.addnext(node.makeelement(qn("w:tab" if mark == "\t" else "w:br")))
