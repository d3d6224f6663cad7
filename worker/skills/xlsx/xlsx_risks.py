"""What a load and save in openpyxl would lose from a workbook."""

import re
from pathlib import Path

from xlsx_package import Book

_SHEET, _DRAWING = r"xl/worksheets/[^/]+", r"xl/drawings/[^/]+\.xml"
# Each feature, with a pattern for the name of a part and one for what gives it away there.
_FRAGILE = [
    ("stored formula results", _SHEET, rb"(</(\w+:)?f>|[<:]f [^>]*/>)\s*<(\w+:)?v( [^>]*)?>[^<]"),
    ("spilling formulas (they keep their present size for good)", _SHEET, rb' cm="\d'),
    ("pictures in cells and linked data types", r"xl/richData/.+|xl/cellimages\.xml", b""),
    ("checkboxes in cells", r"xl/featurePropertyBag/.+", b""),
    ("embedded objects", r"xl/embeddings/.+", b""),
    ("embedded objects", _SHEET, rb"[<:]oleObject "),
    ("shapes and text boxes", _DRAWING, rb"[<:](sp|cxnSp|grpSp)[ >]"),
    ("cropping and rotation of pictures", _DRAWING, rb"srcRect [ltrb]|xfrm [^>]*rot="),
    ("SVG, EMF and WMF pictures", r"xl/media/.+\.(svg|emf|wmf)", b""),
    ("header, footer and background pictures", _SHEET, rb"[<:](legacyDrawingHF|picture) "),
    ("SmartArt", r"xl/diagrams/.+", b""),
    ("ink", r"xl/ink/.+", b""),
    ("chart formatting", r"xl/charts/chart\d*\.xml", b""),
    ("waterfall, treemap and other newer charts", r"xl/charts/chartEx.+", b""),
    ("sparklines", _SHEET, b":sparklineGroup"),
    ("extended conditional formats", _SHEET, b"x14:conditionalFormatting"),
    ("extended validations", _SHEET, b"x14:dataValidation"),
    ("ranges that stay editable on a protected sheet", _SHEET, rb"[<:]protectedRange "),
    ("custom views", r"xl/namedSheetViews/.+", b""),
    ("custom views", _SHEET, rb"[<:]customSheetView "),
    ("slicers", r"xl/slicers/.+", b""),
    ("timelines", r"xl/timelines/.+", b""),
    ("form controls", r"xl/ctrlProps/.+", b""),
    ("ActiveX controls", r"xl/activeX/.+", b""),
    ("threaded comments", r"xl/threadedComments/.+", b""),
    ("the size and formatting of notes", r"xl/comments\d*\.xml", b""),
    ("data connections", r"xl/connections.+|xl/queryTables/.+", b""),
    ("Power Query queries", r"customXml/item\d*\.xml", rb"D\0?a\0?t\0?a\0?M\0?a\0?s\0?h\0?u\0?p"),
    ("the data model", r"xl/model/.+", b""),
    ("XML maps", r"xl/xmlMaps\.xml", b""),
    ("add-ins", r"xl/webextensions/.+", b""),
    ("digital signatures (any change voids them)", r"_xmlsignatures/.+", b""),
    ("sensitivity labels", r"docMetadata/LabelInfo\.xml", b""),
    ("macros (unless keep_vba=True)", r"xl/vbaProject.+", b""),
    ("Excel 4 macro sheets and dialog sheets", r"xl/(macro|dialog)sheets/.+", b""),
    ("mixed fonts in a cell (unless rich_text=True)", r"xl/sharedStrings\.xml", rb"[<:]r>"),
    ("every sheet (openpyxl cannot read strict xlsx)", r"xl/workbook\.xml", b"purl.oclc.org/ooxml"),
]


def at_risk(path: str | Path) -> list[str]:
    """Name the known features of a workbook that a load and save in openpyxl would harm."""
    book = Book(path)
    found = set()
    for name in book.names():
        marks = [(what, mark) for what, part, mark in _FRAGILE if re.fullmatch(part, name)]
        data = book.open(name).read() if any(mark for _, mark in marks) else b""
        found |= {what for what, mark in marks if re.search(mark, data)}
    return sorted(found)
