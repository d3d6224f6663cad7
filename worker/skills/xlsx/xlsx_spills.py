"""Formulas whose result spills over the cells beside them. LibreOffice must be told their size."""

from collections import defaultdict
from collections.abc import Mapping

import xlsx_syntax
from xlsx_formulas import Formula, Result, Worksheet
from xlsx_package import LAST_COLUMN, LAST_ROW, Area, Book, Sheet, name_of

_METADATA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheetMetadata+xml"
_METADATA = """<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<metadata xmlns="{}" xmlns:xda="http://schemas.microsoft.com/office/spreadsheetml/2017/dynamicarray">\
<metadataTypes count="1"><metadataType name="XLDAPR" minSupportedVersion="120000" copy="1" \
pasteAll="1" pasteValues="1" merge="1" splitFirst="1" rowColShift="1" clearFormats="1" \
clearComments="1" assign="1" coerce="1" cellMeta="1"/></metadataTypes>\
<futureMetadata name="XLDAPR" count="1"><bk><extLst>\
<ext uri="{{bdbb8cdc-fa1e-496e-a857-3c3f30c029c3}}">\
<xda:dynamicArrayProperties fDynamic="1" fCollapsed="0"/></ext></extLst></bk></futureMetadata>\
<cellMetadata count="1"><bk><rc t="1" v="0"/></bk></cellMetadata></metadata>"""


def size_question(formula: Formula) -> str:
    """Return a formula, for any cell of the same sheet, that gives what `resize` takes."""
    text = formula.text
    for function in "ROW", "COLUMN":
        text = text.replace(f"{function}()", f"{function}({name_of(formula.place)})")
    return f'ROWS({text})&" "&COLUMNS({text})'


def resize(
    book: Book, sheet: Worksheet, sizes: Mapping[Formula, Result | None]
) -> dict[Formula, Area]:
    """Set the area of each of these formulas, and return the areas for which there is no room."""
    taken = _taken_cells(book, sheet)
    for formula in sizes:
        own = formula.stored_area or Area(*formula.place, *formula.place)
        for row in own.rows():
            taken[row] &= ~_column_bits(own)
        taken[own.top] |= 1 << own.left
    blocked = {}
    for formula, size in sizes.items():
        rows, columns = map(int, size.text.split()) if size and size.kind == "str" else (1, 1)
        top, left = formula.place
        area = Area(top, left, top + max(rows, 1) - 1, left + max(columns, 1) - 1)
        taken[top] &= ~(1 << left)
        bits = _column_bits(area)
        inside = area.bottom <= LAST_ROW and area.right <= LAST_COLUMN
        if not inside or any(taken[row] & bits for row in area.rows()):
            blocked[formula], area = area, Area(top, left, top, left)
        for row in area.rows():
            taken[row] |= _column_bits(area)
        formula.area = area
    return blocked


def _taken_cells(book: Book, sheet: Worksheet) -> defaultdict[int, int]:
    """Return, for each row, a bit for each column that is filled, merged or in a table."""
    taken: defaultdict[int, int] = defaultdict(int)
    reader = Sheet(book, sheet.part)
    for number, row in reader.rows():
        taken[number] = sum(1 << column for column, cell in reader.cells(row) if len(cell))
    merged = [Area.parse(each.get("ref")) for each in reader.root.iter(book.ns + "mergeCell")]
    for area in *merged, *sheet.tables.values():
        for number in area.rows():
            taken[number] |= _column_bits(area)
    return taken


def _column_bits(area: Area) -> int:
    return (2 << area.right) - (1 << area.left)


def must_become_array(formula: Formula) -> bool:
    """Excel shows only the first value of a block unless the file marks the formula as an array."""
    if not formula.spills or formula.kind != "normal":
        return False
    function = xlsx_syntax.plain_name(xlsx_syntax.outermost(formula.text).removesuffix("()"))
    return function in xlsx_syntax.SPILLING or formula.area != Area(*formula.place, *formula.place)


def dynamic_mark(book: Book) -> str | None:
    """Return the attribute cm of an array whose size Excel adjusts, if the book can have one."""
    parts = book.related(book.main, "sheetMetadata")
    if not parts:
        metadata = _METADATA.format(book.ns.strip("{}")).encode()
        book.add_part("metadata.xml", "sheetMetadata", _METADATA_TYPE, metadata)
        return "1"
    root = book.read(parts[0])
    types = {str(n): it.get("name") for n, it in enumerate(root.iter(book.ns + "metadataType"), 1)}
    records = root.iterfind("/".join(book.ns + name for name in ("cellMetadata", "bk", "rc")))
    dynamic = (n for n, it in enumerate(records, 1) if types.get(it.get("t")) == "XLDAPR")
    return next(map(str, dynamic), None)
