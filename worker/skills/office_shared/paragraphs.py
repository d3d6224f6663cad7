"""Reads and edits the paragraphs of slides, charts and SmartArt, which share one markup."""

import copy
import re
from itertools import groupby
from typing import Any

from .equations import closed_up, equation_text, set_apart
from .markup import attribute, children, find, name
from .replacing import BARRIER, Piece, Replacer
from .symbols import in_font, shifted_figures, styled

DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def paragraph_text(paragraph: Any, slide_number: int | None = None) -> str:
    """Return a paragraph as a reader sees it, without its bullet or number."""
    stretches = (
        styled("".join(_shown(node, slide_number) for node in nodes), *style)
        for style, nodes in groupby(children(paragraph), _style)
    )
    return closed_up("".join(stretches))


def body_text(body: Any) -> str:
    """Return all the paragraphs beneath an element as one text."""
    return "\n".join(map(paragraph_text, body.iter(f"{DRAWING}p"))).strip()


def pieces(paragraph: Any) -> list[Piece]:
    """Return the text that can be edited. A field is computed, so it cannot be."""
    return [
        Piece(find(node, "t"), shifted_figures(_run_text(node), _style(node)[0]))
        if name(node) == "r"
        else Piece(node, BARRIER)
        for node in children(paragraph)
        if not name(node).endswith("Pr")
    ]


def replace_in(paragraph: Any, replacer: Replacer) -> list[str]:
    """Replace in one paragraph, and return the key of each match."""
    keys, nodes = replacer.apply(pieces(paragraph))
    for node in nodes:
        _break_lines(node)
    return keys


def _style(node: Any) -> tuple[int, bool]:
    properties = find(node, "rPr")
    shift = round(float(attribute(properties, "baseline", "0").rstrip("%")))
    return shift, attribute(properties, "strike", "noStrike") != "noStrike"


def _run_text(run: Any) -> str:
    text = in_font(run.findtext("{*}t", ""), attribute(find(run, "rPr/latin"), "typeface"))
    return in_font(text, attribute(find(run, "rPr/sym"), "typeface"), only_private=True)


def _shown(node: Any, slide_number: int | None) -> str:
    match name(node):
        case "fld" if node.get("type") == "slidenum" and slide_number is not None:
            return str(slide_number)
        case "r" | "fld":
            return _run_text(node)
        case "br":
            return "\n"
        case "m":
            return set_apart("".join(map(equation_text, node)))
    return ""


def _break_lines(node: Any) -> None:
    """A line break stands between runs, so each further line gets a copy of the run."""
    node.text, *lines = re.split(r"\r?\n", node.text)
    run = node.getparent()
    for line in reversed(lines):
        following = copy.deepcopy(run)
        find(following, "t").text = line
        run.addnext(following)
        run.addnext(run.makeelement(f"{DRAWING}br"))
