"""Reads a Word document as its reader sees it, and fills it without touching its formatting."""

import copy
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import docx
from docx.document import Document as _PlainDocument
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.oxml import serialize_part_xml
from docx.opc.part import Part
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Cm
from docx.text.paragraph import Paragraph
from docx_editing import editable_paragraphs, replace_in, settle_control, strands, visible_text
from docx_reading import Reader
from docx_styles import Styles
from office_shared import files
from office_shared.files import convert as convert
from office_shared.markup import name, value
from office_shared.replacing import Replacer, joined, shown, splice

# A paragraph that holds nothing else can be removed without loss.
_EMPTY_PARAGRAPH = {"r", "t", "proofErr", "lastRenderedPageBreak"}


class _AnyFormatDocument(_PlainDocument):
    def save(self, path_or_stream: Any) -> None:
        files.save(super().save, self.part, path_or_stream, files.DOCUMENTS)


def open_document(path: files.FilePath, password: str | None = None) -> Any:
    """Open a docx, dotx, docm, dotm, doc, rtf or odt file as a python-docx document.

    Its `save` writes the format that the name ends in: any of those, or pdf.
    """
    part = docx.Document(files.load(path, files.DOCUMENTS, password)).part
    return _AnyFormatDocument(part.element, part)


def all_text(document: Any, markup: bool = False) -> list[str]:
    """Return each paragraph as a reader sees it: the body, headers and footers, notes, comments.

    Tracked changes count as accepted. `markup` shows them, with hidden text and links' targets.
    """
    return Reader(_opened(document), markup).everything()


def all_tables(document: Any) -> list[list[list[str]]]:
    """Return the rows of each table in the body, nested ones too, with text as in `all_text`.

    A merged cell has its text once, in its first place, and its other places are empty.
    """
    reader = Reader(_opened(document), markup=False)
    reader.body()
    tables: dict[Any, dict[Any, list[str]]] = {}
    for cell, lines in reader.cells.items():
        table, row = (next(cell.iterancestors(qn(tag))) for tag in ("w:tbl", "w:tr"))
        skipped = [""] * int(value(row, "trPr/gridBefore", "0"))
        places = tables.setdefault(table, {}).setdefault(row, skipped)
        places += ["\n".join(lines).strip()] + [""] * (int(value(cell, "tcPr/gridSpan", "1")) - 1)
    in_order = reader.part.element.iter(qn("w:tbl"))
    return [list(tables[table].values()) for table in in_order if table in tables]


def placeholders(document: Any, pattern: str = r"\{\{.*?\}\}") -> list[str]:
    """Return the distinct placeholders that the document still holds."""
    styles = Styles(document.part)
    texts = [
        joined(pieces)
        for paragraph, is_copy in editable_paragraphs(document)
        for pieces in ([] if is_copy else strands(paragraph, styles))
    ]
    return sorted({match[0] for text in texts for match in re.finditer(pattern, text)})


def replace_text(document: Any, values: Mapping[str, object]) -> dict[str, int]:
    """Replace each key everywhere, and return how often each was found.

    New text takes the formatting of the first character that it replaces. Words that the key and
    its value share are not touched.
    """
    counts = dict.fromkeys(values, 0)
    replacer, styles = _replacer(values), Styles(document.part)
    for paragraph, is_copy in editable_paragraphs(document):
        for key in replace_in(paragraph, replacer, styles):
            counts[key] += not is_copy
    return counts


def repeat_row(document: Any, marker: str, records: Iterable[Mapping[str, object]]) -> None:
    """Replace the table row that holds `marker` with one filled copy for each record."""
    row = next(_find(document, marker).iterancestors(qn("w:tr")), None)
    if row is None:
        raise ValueError(f"{marker!r} is not in a table")
    styles = Styles(document.part)
    for number, values in enumerate(records):
        filled, replacer = copy.deepcopy(row), _replacer(values)
        for paragraph in list(filled.iter(qn("w:p"))):
            replace_in(paragraph, replacer, styles)
        # A bookmark names one place, so only the first copy keeps it.
        for mark in filled.xpath(".//w:bookmarkStart | .//w:bookmarkEnd") if number else []:
            mark.getparent().remove(mark)
        row.addprevious(filled)
    row.getparent().remove(row)


def run_at(document: Any, marker: str) -> Any:
    """Return an empty run in the place of `marker` in the body, for a picture or a chart."""
    paragraph = _find(document, marker)
    # No document holds this noncharacter, so it can stand for the spot while runs are cut.
    spot = "\ufdd0"
    node = _swap_marker(document, paragraph, marker, spot)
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
        for cell, item in zip(row.cells, values, strict=True):
            cell.paragraphs[0].add_run(shown(item)).bold = True if number == 0 else None
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    holder = next(paragraph.iterancestors(qn("w:tc")), None)
    if holder is not None and holder.width:
        for column in table.columns:
            for part in column, *column.cells:
                part.width = holder.width // len(rows[0])
    if not style:
        _draw_lines(table._tbl)
    _swap_marker(document, paragraph, marker, "")
    _take_place(paragraph, table._tbl)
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


def _take_place(paragraph: Any, table: Any) -> None:
    paragraph.addnext(table)
    # Word joins tables that touch, and refuses a cell that ends with one.
    if table.getnext() is None or table.getnext().tag == qn("w:tbl"):
        table.addnext(OxmlElement("w:p"))
    if "".join(paragraph.xpath(".//w:t/text()")).strip():
        return
    previous = paragraph.getprevious()
    follows_table = previous is not None and previous.tag == qn("w:tbl")
    content = paragraph.xpath(".//*[not(ancestor-or-self::w:pPr or ancestor-or-self::w:rPr)]")
    if paragraph.xpath("w:pPr/w:sectPr"):
        paragraph.addprevious(table)
    elif {name(node) for node in content} <= _EMPTY_PARAGRAPH and not follows_table:
        paragraph.getparent().remove(paragraph)


def _opened(document: Any) -> Any:
    return open_document(document) if isinstance(document, str | os.PathLike) else document


def _replacer(values: Mapping[str, object]) -> Replacer:
    if any("\t" in key for key in values):
        raise ValueError("text to replace cannot hold a tab")
    return Replacer(values)


def _find(document: Any, marker: str) -> Any:
    styles = Styles(document.part)
    for paragraph in document.element.iter(qn("w:p")):
        if marker in visible_text(paragraph, styles):
            return paragraph
    raise KeyError(f"{marker!r} is not in the body; the document has {placeholders(document)}")


def _swap_marker(document: Any, paragraph: Any, marker: str, new: str) -> Any:
    """Replace a marker once, and return the element that got the new text."""
    pieces = strands(paragraph, Styles(document.part))[0]
    start = joined(pieces).index(marker)
    (node,) = splice(pieces, [(start, start + len(marker), new)])
    settle_control(node)
    return node
