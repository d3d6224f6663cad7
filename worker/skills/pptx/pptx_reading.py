"""Reads slides as their audience sees them, with their notes and comments."""

import re
from collections.abc import Iterator
from typing import Any

from office_shared.controls import control_text
from office_shared.graphics import graphic_lines
from office_shared.markup import (
    attribute,
    children,
    find,
    find_all,
    is_true,
    name,
    related,
    root_of,
)
from office_shared.numerals import numeral
from office_shared.paragraphs import body_text, paragraph_text
from office_shared.symbols import bullet

# The start of a numbering scheme's name gives the numeral, and the rest what stands around it.
_NUMERALS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman"}
_NUMERALS |= {"romanUc": "upperRoman", "circleNum": "decimalEnclosedCircle"}
_NUMERALS |= {"arabicDb": "decimalFullWidth", "ea1": "chineseCounting", "hebrew2": "hebrew2"}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}.", "Minus": "{}-"}
_BULLETS = ("buNone", "buAutoNum", "buChar", "buBlip")
# The kinds of placeholder that are not read: all of a layout's, and the frame of a notes page.
_PROMPTS = re.compile(".+")
_NOTES_FRAME = re.compile("sldNum|sldImg|dt")


def slide_lines(slides: list[Any]) -> Iterator[str]:
    """Yield the text of slides of one deck. What a layout or master adds to them comes once."""
    if not slides:
        return
    deck = slides[0].part.package.presentation_part
    first = int(deck._element.get("firstSlideNum", 1))
    numbers = {slide.part: n for n, slide in enumerate(deck.presentation.slides, first)}
    authors = {
        author.get("id"): author.get("name")
        for part in related(deck, "commentAuthors", "authors")
        for author in root_of(part)
    }
    backdrops: dict[Any, int | None] = {}
    for slide in slides:
        number = numbers.get(slide.part)
        if not is_true(slide.element.get("show", "1")):
            yield "[hidden slide]"
        yield from _Page(slide.part, number).lines()
        yield from _notes(slide, number)
        yield from _comments(slide, authors)
        for page in _backdrops(slide):
            backdrops.setdefault(page.part, number)
    for part, number in backdrops.items():
        yield from _Page(part, number, _PROMPTS).lines()


class _Page:
    """Reads the shapes of a slide, a notes page, a layout or a master."""

    def __init__(self, part: Any, number: int | None, unread: re.Pattern[str] | None = None):
        self._part, self._number, self._unread = part, number, unread

    def lines(self) -> Iterator[str]:
        page = root_of(self._part)
        yield from self._read(find(page, "cSld/spTree"))
        for controls in find_all(page, "cSld/controls"):
            yield from (control_text(self._part, control) for control in children(controls))

    def _read(self, parent: Any) -> Iterator[str]:
        for node in children(parent):
            if name(node) == "txBody":
                yield from self._body(node)
            elif name(node) in ("chart", "relIds"):
                yield from graphic_lines(self._part, node)
            elif name(node) == "oleObj":
                yield f"[embedded object: {attribute(node, 'progId')}]"
            elif self._is_seen(node):
                yield from self._read(node)

    def _is_seen(self, node: Any) -> bool:
        if name(node) == "tc":
            return not (is_true(node.get("hMerge")) or is_true(node.get("vMerge")))
        if self._unread and self._unread.fullmatch(_placeholder(node)[0]):
            return False
        return not is_true(attribute(node.find("*/{*}cNvPr"), "hidden"))

    def _body(self, body: Any) -> Iterator[str]:
        styles = [find(body, "lstStyle"), *self._inherited_styles(body.getparent())]
        counts: dict[int, tuple[str, int, int]] = {}
        for paragraph in find_all(body, "p"):
            text = paragraph_text(paragraph, self._number)
            label = _label(paragraph, styles, counts) if text else ""
            yield f"{label} {text}" if label else text

    def _inherited_styles(self, shape: Any) -> Iterator[Any]:
        """A placeholder takes its bullets from its layout, and then from the master."""
        kind, index = _placeholder(shape)
        for layout in related(self._part, "slideLayout") if kind else []:
            for other in find_all(root_of(layout), "cSld/spTree/sp"):
                if _placeholder(other)[0] and _placeholder(other)[1] == index:
                    yield find(other, "txBody/lstStyle")
            for master in related(layout, "slideMaster") if kind in ("obj", "body") else []:
                for other in find_all(root_of(master), "cSld/spTree/sp"):
                    if _placeholder(other)[0] == "body":
                        yield find(other, "txBody/lstStyle")
                yield find(root_of(master), "txStyles/bodyStyle")


def _placeholder(shape: Any) -> tuple[str, str]:
    """Return a placeholder's kind and index. The kind of any other shape is empty."""
    mark = shape.find("*/{*}nvPr/{*}ph")
    return ("", "") if mark is None else (mark.get("type", "obj"), mark.get("idx", "0"))


def _label(paragraph: Any, styles: list[Any], counts: dict[int, tuple[str, int, int]]) -> str:
    """Count a paragraph. A level counts on while its scheme and its start stay the same."""
    own = find(paragraph, "pPr")
    depth = int(attribute(own, "lvl", "0"))
    sources = [own, *(find(style, f"lvl{depth + 1}pPr") for style in styles)]
    settings = [setting for source in sources if source is not None for setting in source]
    mark = next((setting for setting in settings if name(setting) in _BULLETS), None)
    previous = counts.get(depth)
    for level in [level for level in counts if level >= depth]:
        del counts[level]
    if mark is None or name(mark) != "buAutoNum":
        font = next((setting for setting in settings if name(setting) == "buFont"), None)
        return bullet(attribute(mark, "char"), attribute(font, "typeface"))
    scheme, start = mark.get("type"), int(mark.get("startAt", 1))
    number = previous[2] + 1 if previous and previous[:2] == (scheme, start) else start
    counts[depth] = scheme, start, number
    kind = next((kind for key, kind in _NUMERALS.items() if scheme.startswith(key)), "decimal")
    form = next((form for key, form in _PUNCTUATION.items() if scheme.endswith(key)), "{}")
    return form.format(numeral(number, kind))


def _backdrops(slide: Any) -> Iterator[Any]:
    layout = slide.slide_layout
    for page, behind in (slide, layout), (layout, layout.slide_master):
        if not is_true(page.element.get("showMasterSp", "1")):
            return
        yield behind


def _notes(slide: Any, number: int | None) -> list[str]:
    pages = [_Page(part, number, _NOTES_FRAME) for part in related(slide.part, "notesSlide")]
    lines = [line for page in pages for line in page.lines()]
    return ["[notes]", *lines] if any(lines) else []


def _comments(slide: Any, authors: dict[str, str]) -> Iterator[str]:
    """An older comment holds plain text; a newer one holds paragraphs, and its replies."""
    for part in related(slide.part, "comments"):
        for comment in root_of(part).iter("{*}cm", "{*}reply"):
            text = comment.findtext("{*}text") or "".join(
                map(body_text, find_all(comment, "txBody"))
            )
            yield f"[comment by {authors.get(comment.get('authorId'), 'unknown')}] {text}"
