"""Fills, copies and deletes slides in the ways that python-pptx leaves to its callers."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pptx.enum.text import PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.shapes.group import GroupShape
from pptx.util import Pt

Box = tuple[int, int, int, int]

_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_SECTION_ENTRY = "{http://schemas.microsoft.com/office/powerpoint/2010/main}sldId"
_NOT_COPIED = {RELATIONSHIP_TYPE.NOTES_SLIDE, RELATIONSHIP_TYPE.COMMENTS}
_OWNED = re.compile(r"/ppt/(charts|embeddings|drawings|tags)/")


def walk(shapes: Any) -> Iterator[Any]:
    """Yield every shape, also those inside groups."""
    for shape in shapes:
        yield shape
        if isinstance(shape, GroupShape):
            yield from walk(shape.shapes)


def all_text(scope: Any) -> list[str]:
    """Return each paragraph of a slide and its notes, or of a deck with its layouts and masters."""
    return [_text(paragraph) for paragraph in _paragraphs(scope)]


def placeholders(scope: Any, pattern: str = r"\{\{.*?\}\}") -> list[str]:
    """Return the distinct placeholders that a deck or a slide still holds."""
    return sorted({m[0] for text in all_text(scope) for m in re.finditer(pattern, text)})


def replace_text(scope: Any, values: Mapping[str, object]) -> dict[str, int]:
    """Replace each key in a deck or a slide, in one pass, and return how often each was found.

    The new text takes the formatting of the key's first character.
    """
    if any(not key or "\n" in key for key in values):
        raise ValueError("text to replace cannot be empty, or hold a line break")
    counts = dict.fromkeys(values, 0)
    pattern = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    for paragraph in _paragraphs(scope) if values else []:
        for match in reversed(list(re.finditer(pattern, _text(paragraph)))):
            _break_lines(_splice(paragraph, *match.span(), _shown(values[match[0]])))
            counts[match[0]] += 1
    return counts


def take_place(deck: Any, marker: str) -> tuple[Any, Box]:
    """Remove the shape whose whole text is `marker`; return its slide and (left, top, w, h)."""
    for slide in deck.slides:
        for shape in walk(slide.shapes):
            if shape.has_text_frame and shape.text_frame.text.strip() == marker:
                box = _box_on_slide(shape)
                shape.element.getparent().remove(shape.element)
                return slide, box
    raise KeyError(f"no shape holds {marker!r} and nothing else; the deck has {placeholders(deck)}")


def table_at(deck: Any, marker: str, rows: Sequence[Sequence[object]], points: int = 14) -> Any:
    """Put a table in the place of the shape whose text is `marker`. The first row is its header."""
    if len({len(row) for row in rows}) != 1:
        raise ValueError("a table needs at least one row, and rows of equal length")
    slide, (left, top, width, _) = take_place(deck, marker)
    height = Pt(2 * points) * len(rows)
    table = slide.shapes.add_table(len(rows), len(rows[0]), left, top, width, height).table
    for row, values in zip(table.rows, rows, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = _shown(value)
            for paragraph in cell.text_frame.paragraphs:
                paragraph.alignment = PP_ALIGN.RIGHT if isinstance(value, int | float) else None
                for run in paragraph.runs or [paragraph.add_run()]:
                    run.font.size = Pt(points)
    return table


def copy_slide(deck: Any, source: Any) -> Any:
    """Append a copy of one of the deck's slides, with charts of its own and its notes' text."""
    slide = deck.slides.add_slide(source.slide_layout)
    # `slide.shapes` is bound to the present tree, so that element has to stay.
    tree = slide.shapes.element
    slide.element.attrib.update(source.element.attrib)
    slide.element[:] = [copy.deepcopy(child) for child in source.element]
    copied = slide.element.cSld.spTree
    tree[:] = list(copied)
    copied.getparent().replace(copied, tree)
    _copy_relations(source.part, slide.part)
    if source.has_notes_slide and source.notes_slide.notes_text_frame is not None:
        slide.notes_slide.notes_text_frame.text = source.notes_slide.notes_text_frame.text
    return slide


def move_slide(deck: Any, slide: Any, index: int) -> None:
    """Give a slide another position, counted from 0."""
    order = deck.element.sldIdLst
    entry = order[deck.slides.index(slide)]
    order.remove(entry)
    order.insert(index, entry)


def delete_slide(deck: Any, slide: Any) -> None:
    """Take a slide out of the deck and out of the file, with any links to it."""
    order = deck.element.sldIdLst
    entry = order[deck.slides.index(slide)]
    for member in deck.element.findall(f".//{_SECTION_ENTRY}[@id='{entry.id}']"):
        member.getparent().remove(member)
    for holder in deck, *deck.slides:
        for key, relation in list(holder.part.rels.items()):
            if not relation.is_external and relation.target_part is slide.part:
                for link in holder.element.xpath(f".//*[@r:id='{key}']"):
                    link.getparent().remove(link)
                holder.part.rels.pop(key)
    # A new slide is named after the count of slides, which must not be a name in use.
    deck.part.rename_slide_parts([remaining.rId for remaining in order])


def _copy_relations(source: Any, target: Any) -> None:
    keys = {}
    for key, relation in source.rels.items():
        if relation.reltype in _NOT_COPIED:
            continue
        if relation.is_external:
            keys[key] = target.relate_to(relation.target_ref, relation.reltype, is_external=True)
            continue
        part = relation.target_part
        own = _clone(part) if _OWNED.match(part.partname) else part
        keys[key] = target.relate_to(own, relation.reltype)
        if own is not part:
            _copy_relations(part, own)
    for element in target._element.iter() if hasattr(target, "_element") else []:
        for name, key in element.items():
            if name.startswith(_RELATION) and key in keys:
                element.set(name, keys[key])


def _clone(part: Any) -> Any:
    name = part.package.next_partname(re.sub(r"\d*(\.\w+)$", r"%d\1", part.partname, count=1))
    return type(part).load(name, part.content_type, part.package, part.blob)


def _box_on_slide(shape: Any) -> Box:
    """A group has coordinates of its own, which it shifts and scales."""
    left, top, width, height = shape.left, shape.top, shape.width, shape.height
    for group in shape.element.iterancestors(qn("p:grpSp")):
        frame = group.grpSpPr.xfrm
        across = frame.ext.cx / frame.chExt.cx if frame.chExt.cx else 1
        down = frame.ext.cy / frame.chExt.cy if frame.chExt.cy else 1
        left, width = frame.off.x + (left - frame.chOff.x) * across, width * across
        top, height = frame.off.y + (top - frame.chOff.y) * down, height * down
    return round(left), round(top), round(width), round(height)


def _paragraphs(scope: Any) -> list[Any]:
    is_deck = hasattr(scope, "slides")
    slides = list(scope.slides) if is_deck else [scope]
    pages = slides + [slide.notes_slide for slide in slides if slide.has_notes_slide]
    for master in scope.slide_masters if is_deck else []:
        pages += [master, *master.slide_layouts]
    return [paragraph for page in pages for paragraph in page.element.iter(qn("a:p"))]


def _pieces(paragraph: Any) -> list[tuple[Any, str]]:
    nodes = paragraph.iter(qn("a:t"), qn("a:br"))
    return [(node, "\n" if node.tag == qn("a:br") else node.text or "") for node in nodes]


def _text(paragraph: Any) -> str:
    return "".join(text for _, text in _pieces(paragraph))


def _shown(value: object) -> str:
    return "" if value is None else str(value)


def _splice(paragraph: Any, start: int, end: int, new: str) -> Any:
    """Replace a span of a paragraph's text, and return the node that got the new text."""
    touched: list[Any] = []
    for node, text in _pieces(paragraph):
        if start < len(text) and end > 0:
            node.text = text[: max(start, 0)] + ("" if touched else new) + text[end:]
            touched.append(node)
        start, end = start - len(text), end - len(text)
    return touched[0]


def _break_lines(node: Any) -> None:
    """A line break stands between runs, so each further line gets a copy of the run."""
    node.text, *lines = re.split(r"\r?\n", node.text)
    run = node.getparent()
    for line in reversed(lines):
        following = copy.deepcopy(run)
        following.find(qn("a:t")).text = line
        run.addnext(following)
        run.addnext(run.makeelement(qn("a:br")))
