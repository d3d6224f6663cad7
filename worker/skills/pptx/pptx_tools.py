"""Reads, fills, copies and deletes slides in the ways that python-pptx leaves to its callers."""

import copy
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pptx
from office_shared import files
from office_shared.files import convert as convert
from office_shared.graphics import graphic_paragraphs
from office_shared.markup import is_twin
from office_shared.paragraphs import pieces, replace_in
from office_shared.replacing import Replacer, joined, shown
from pptx.enum.text import PP_ALIGN
from pptx.opc.package import _Relationship
from pptx.oxml.ns import qn
from pptx.presentation import Presentation as _PlainDeck
from pptx.shapes.group import GroupShape
from pptx.util import Pt
from pptx_reading import slide_lines

Box = tuple[int, int, int, int]

_SECTION_ENTRY = "{http://schemas.microsoft.com/office/powerpoint/2010/main}sldId"
_OWNED = re.compile(r"/ppt/(charts|diagrams|embeddings|drawings|notesSlides|tags)/")


class _AnyFormatDeck(_PlainDeck):
    def save(self, file: Any) -> None:
        files.save(super().save, self.part, file, files.DECKS)


def open_deck(path: files.FilePath, password: str | None = None) -> Any:
    """Open a pptx, potx, ppsx, pptm, ppt or odp file as a python-pptx presentation.

    Its `save` writes the format that the name ends in: any of those, or pdf.
    """
    part = pptx.Presentation(files.load(path, files.DECKS, password)).part
    return _AnyFormatDeck(part._element, part)


def walk(shapes: Any) -> Iterator[Any]:
    """Yield every shape, also those inside groups."""
    for shape in shapes:
        yield shape
        if isinstance(shape, GroupShape):
            yield from walk(shape.shapes)


def all_text(scope: Any) -> list[str]:
    """Return each paragraph of a slide or a deck as it is seen, with notes and comments."""
    return list(
        slide_lines(_slides(open_deck(scope) if isinstance(scope, str | os.PathLike) else scope))
    )


def placeholders(scope: Any, pattern: str = r"\{\{.*?\}\}") -> list[str]:
    """Return the distinct placeholders that a deck or a slide still holds."""
    texts = [joined(pieces(paragraph)) for paragraph, is_copy in _paragraphs(scope) if not is_copy]
    return sorted({match[0] for text in texts for match in re.finditer(pattern, text)})


def replace_text(scope: Any, values: Mapping[str, object]) -> dict[str, int]:
    """Replace each key in a deck or a slide, in one pass, and return how often each was found.

    New text takes the formatting of the first character that it replaces. Words that the key and
    its value share are not touched.
    """
    counts, replacer = dict.fromkeys(values, 0), Replacer(values)
    for paragraph, is_copy in _paragraphs(scope):
        for key in replace_in(paragraph, replacer):
            counts[key] += not is_copy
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
            cell.text = shown(value)
            for paragraph in cell.text_frame.paragraphs:
                paragraph.alignment = PP_ALIGN.RIGHT if isinstance(value, int | float) else None
                for run in paragraph.runs or [paragraph.add_run()]:
                    run.font.size = Pt(points)
    return table


def copy_slide(deck: Any, source: Any) -> Any:
    """Append a copy of one of the deck's slides, with charts, SmartArt and notes of its own."""
    slide = deck.slides.add_slide(source.slide_layout)
    # `slide.shapes` is bound to the present tree, so that element has to stay.
    tree = slide.shapes.element
    slide.element.attrib.update(source.element.attrib)
    slide.element[:] = [copy.deepcopy(child) for child in source.element]
    copied = slide.element.cSld.spTree
    tree[:] = list(copied)
    copied.getparent().replace(copied, tree)
    for link in list(slide.element.iter("{*}commentRel")):
        link.getparent().getparent().remove(link.getparent())
    slide.part.rels._rels.clear()
    _copy_relations(source.part, slide.part, {source.part: slide.part})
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


def _copy_relations(source: Any, target: Any, copies: dict[Any, Any]) -> None:
    """Each relation keeps its id, by which the copied XML refers to it. Comments stay behind."""
    for key, relation in source.rels.items():
        if relation.reltype.endswith("/comments"):
            continue
        old = relation.target_ref if relation.is_external else relation.target_part
        needs_copy = not relation.is_external and old not in copies and _OWNED.match(old.partname)
        if needs_copy:
            copies[old] = _clone(old)
        target.rels._rels[key] = _Relationship(
            target.partname.baseURI,
            key,
            relation.reltype,
            relation._target_mode,
            copies.get(old, old),
        )
        if needs_copy:
            _copy_relations(old, copies[old], copies)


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


def _slides(scope: Any) -> list[Any]:
    return list(scope.slides) if hasattr(scope, "slides") else [scope]


def _paragraphs(scope: Any) -> Iterator[tuple[Any, bool]]:
    """Yield every paragraph for editing, and whether it only repeats another for older readers."""
    slides = _slides(scope)
    pages = slides + [slide.notes_slide for slide in slides if slide.has_notes_slide]
    for master in getattr(scope, "slide_masters", []):
        pages += [master, *master.slide_layouts]
    for page in pages:
        for paragraph in list(page.element.iter(qn("a:p"))):
            yield paragraph, is_twin(paragraph)
        yield from graphic_paragraphs(page.part)
