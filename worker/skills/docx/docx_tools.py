"""Finds and fills text in a Word document wherever it is, without touching its formatting."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.oxml import serialize_part_xml
from docx.opc.part import Part
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement, parse_xml
from docx.shared import Cm
from docx.text.paragraph import Paragraph

_STORIES = re.compile(r"wordprocessingml\.(header|footer|footnotes|endnotes)\+xml")
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_TEXT = qn("w:t")
_BREAKS = {qn("w:tab"): "\t", qn("w:br"): "\n"}


def all_text(document: Any) -> list[str]:
    """Return each paragraph's text: body, tables, text boxes, headers, footers and notes."""
    return [_text(p) for p in _paragraphs(document) if not _is_twin(p)]


def placeholders(document: Any, pattern: str = r"\{\{.*?\}\}") -> list[str]:
    """Return the distinct placeholders that the document still holds."""
    return sorted({m[0] for text in all_text(document) for m in re.finditer(pattern, text)})


def replace_text(document: Any, values: Mapping[str, object]) -> dict[str, int]:
    """Replace each key everywhere, and return how often each was found.

    The new text takes the formatting of the key's first character.
    """
    counts = dict.fromkeys(values, 0)
    for paragraph in _paragraphs(document):
        for key in _replace(paragraph, values):
            counts[key] += not _is_twin(paragraph)
    return counts


def repeat_row(document: Any, marker: str, records: Iterable[Mapping[str, object]]) -> None:
    """Replace the table row that holds `marker` with one filled copy for each record."""
    row = next(_find(document, marker).iterancestors(qn("w:tr")), None)
    if row is None:
        raise ValueError(f"{marker!r} is not in a table")
    for values in records:
        filled = copy.deepcopy(row)
        for paragraph in list(filled.iter(qn("w:p"))):
            _replace(paragraph, values)
        row.addprevious(filled)
    row.getparent().remove(row)


def run_at(document: Any, marker: str) -> Any:
    """Return an empty run in the place of `marker` in the body, for a picture or a chart."""
    paragraph = _find(document, marker)
    start = _text(paragraph).index(marker)
    # No document holds this noncharacter, so it can stand for the spot while runs are cut.
    spot = "\ufdd0"
    node = _splice(paragraph, start, start + len(marker), spot)
    before = node.getparent()
    after = copy.deepcopy(before)
    position = before.index(node)
    node.text, after[position].text = node.text.split(spot)
    del before[position + 1 :]
    del after[int(after.rPr is not None) : position]
    run = Paragraph(paragraph, document).add_run()
    before.addnext(run.element)
    run.element.addnext(after)
    return run


def table_at(
    document: Any, marker: str, rows: Sequence[Sequence[object]], style: str | None = None
) -> Any:
    """Put a table in the place of `marker` in the body. The first row is a repeating header.

    Other text of the marker's paragraph stays, above the table. With no style, lines are drawn.
    """
    paragraph = _find(document, marker)
    if len({len(row) for row in rows}) != 1:
        raise ValueError("a table needs at least one row, and rows of equal length")
    chosen = document.styles[style] if style else None
    table = document.add_table(len(rows), len(rows[0]), chosen)
    for number, (row, values) in enumerate(zip(table.rows, rows, strict=True)):
        for cell, value in zip(row.cells, values, strict=True):
            cell.paragraphs[0].add_run(_shown(value)).bold = True if number == 0 else None
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    holder = next(paragraph.iterancestors(qn("w:tc")), None)
    if holder is not None and holder.width:
        for column in table.columns:
            for part in column, *column.cells:
                part.width = holder.width // len(rows[0])
    if not style:
        _draw_lines(table._tbl)
    _take_place(paragraph, marker, table._tbl)
    return table


def add_chart(run: Any, kind: Any, data: Any, width: int = Cm(15), height: int = Cm(8)) -> None:
    """Add a native, editable chart to a run, from python-pptx's chart type and chart data."""
    package = run.part.package
    sheet_name = package.next_partname("/word/embeddings/chart_data%d.xlsx")
    sheet = Part(sheet_name, CONTENT_TYPE.SML_SHEET, data.xlsx_blob, package)
    chart_name = package.next_partname("/word/charts/chart%d.xml")
    chart = Part(chart_name, CONTENT_TYPE.DML_CHART, None, package)
    chart._blob = _chart_xml(kind, data, chart.relate_to(sheet, RELATIONSHIP_TYPE.PACKAGE))
    link = {qn("r:id"): run.part.relate_to(chart, RELATIONSHIP_TYPE.CHART)}
    number = run.part.next_id
    inline = _child(_child(run.element, "w:drawing"), "wp:inline")
    _child(inline, "wp:extent", {"cx": str(width), "cy": str(height)})
    _child(inline, "wp:docPr", {"id": str(number), "name": f"Chart {number}"})
    frame = _child(_child(inline, "a:graphic"), "a:graphicData")
    frame.set("uri", "http://schemas.openxmlformats.org/drawingml/2006/chart")
    _child(frame, "c:chart", link)


def _chart_xml(kind: Any, data: Any, sheet_id: str) -> bytes:
    from pptx.oxml import parse_xml as parse_chart  # Only charts need this slow import.

    space: Any = parse_chart(data.xml_bytes(kind))
    space.get_or_add_externalData().rId = sheet_id
    if len(data) > 1:
        space.chart.has_legend = True
        space.chart.legend.get_or_add_overlay().val = False
    return bytes(serialize_part_xml(space))


def _child(parent: Any, tag: str, attributes: dict[str, str] | None = None) -> Any:
    parent.append(OxmlElement(tag, attributes))
    return parent[-1]


def _draw_lines(table: Any) -> None:
    borders = OxmlElement("w:tblBorders")
    for side in "top", "left", "bottom", "right", "insideH", "insideV":
        _child(borders, f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "4"})
    table.tblPr.insert_element_before(borders, "w:tblLayout", "w:tblLook")


def _take_place(paragraph: Any, marker: str, table: Any) -> None:
    start = _text(paragraph).index(marker)
    _splice(paragraph, start, start + len(marker), "")
    paragraph.addnext(table)
    # Word joins tables that touch, and refuses a cell that ends with one.
    if table.getnext() is None or table.getnext().tag == qn("w:tbl"):
        table.addnext(OxmlElement("w:p"))
    previous = paragraph.getprevious()
    follows_table = previous is not None and previous.tag == qn("w:tbl")
    holds_more = paragraph.xpath(".//w:sectPr | .//w:drawing | .//w:pict | .//w:br")
    if paragraph.xpath("w:pPr/w:sectPr") and not _text(paragraph).strip():
        paragraph.addprevious(table)
    elif not (_text(paragraph).strip() or holds_more or follows_table):
        paragraph.getparent().remove(paragraph)


def _paragraphs(document: Any) -> Iterator[Any]:
    yield from list(document.element.iter(qn("w:p")))
    for part in document.part.package.iter_parts():
        if not _STORIES.search(part.content_type):
            continue
        # python-docx holds footnotes and endnotes as plain bytes.
        parsed = hasattr(part, "element")
        root = part.element if parsed else parse_xml(part.blob)
        yield from list(root.iter(qn("w:p")))
        if not parsed:
            part._blob = serialize_part_xml(root)


def _is_twin(paragraph: Any) -> bool:
    """Word saves each text box a second time, for older readers."""
    return next(paragraph.iterancestors(_FALLBACK), None) is not None


def _find(document: Any, marker: str) -> Any:
    for paragraph in document.element.iter(qn("w:p")):
        if marker in _text(paragraph):
            return paragraph
    raise KeyError(f"{marker!r} is not in the body; the document has {placeholders(document)}")


def _pieces(paragraph: Any) -> list[tuple[Any, str]]:
    """Return a paragraph's text nodes with their text, without those of text boxes inside it."""
    return [
        (node, _BREAKS.get(node.tag) or node.text or "")
        for node in paragraph.iter(_TEXT, *_BREAKS)
        if node.getparent().tag == qn("w:r") and next(node.iterancestors(qn("w:p"))) is paragraph
    ]


def _text(paragraph: Any) -> str:
    return "".join(text for _, text in _pieces(paragraph))


def _shown(value: object) -> str:
    return "" if value is None else str(value)


def _replace(paragraph: Any, values: Mapping[str, object]) -> list[str]:
    """Replace in one pass, so that a value which looks like a key stays as it is."""
    if any(not key or re.search("[\t\n]", key) for key in values):
        raise ValueError("text to replace cannot be empty, or hold a tab or a line break")
    pattern = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    matches = list(re.finditer(pattern, _text(paragraph))) if values else []
    for match in reversed(matches):
        _expand_breaks(_splice(paragraph, *match.span(), _shown(values[match[0]])))
    return [match[0] for match in matches]


def _splice(paragraph: Any, start: int, end: int, new: str) -> Any:
    """Replace a span of a paragraph's text, and return the node that got the new text."""
    touched: list[Any] = []
    for node, text in _pieces(paragraph):
        if start < len(text) and end > 0:
            node.text = text[: max(start, 0)] + ("" if touched else new) + text[end:]
            node.set(qn("xml:space"), "preserve")
            touched.append(node)
        start, end = start - len(text), end - len(text)
    return touched[0]


def _expand_breaks(node: Any) -> None:
    """Word shows a tab or newline inside a text node as a space."""
    node.text, *rest = re.split(r"(\t|\r?\n)", node.text)
    for mark, text in reversed(list(zip(rest[::2], rest[1::2], strict=True))):
        following = copy.deepcopy(node)
        following.text = text
        node.addnext(following)
        node.addnext(OxmlElement("w:tab" if mark == "\t" else "w:br"))
