"""Changes cells in a workbook's XML, so that what openpyxl would drop or blank survives."""

import copy
import datetime
import io
import math
import numbers
import posixpath
import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lxml import etree  # type: ignore[import-untyped,unused-ignore]
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

Cells = Mapping[str, Mapping[str, object]]

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")

# What openpyxl harms: the start of a part's name, and a pattern that gives the feature away.
_FRAGILE = {
    "stored formula results": ("xl/worksheets/sheet", rb"</f><v>[^<]"),
    "shapes and text boxes": ("xl/drawings/drawing", rb"[<:](sp|cxnSp)[ >]"),
    "chart formatting": ("xl/charts/chart", b""),
    "sparklines": ("xl/worksheets/sheet", b":sparklineGroup"),
    "extended conditional formats": ("xl/worksheets/sheet", b"x14:conditionalFormatting"),
    "extended validations": ("xl/worksheets/sheet", b"x14:dataValidation"),
    "slicers": ("xl/slicers/", b""),
    "form controls": ("xl/ctrlProps/", b""),
    "threaded comments": ("xl/threadedComments/", b""),
    "data connections": ("xl/connections", b""),
    "macros (unless keep_vba=True)": ("xl/vbaProject", b""),
    "mixed fonts in a cell (unless rich_text=True)": ("xl/sharedStrings", b"<r>"),
}


def at_risk(path: str | Path) -> list[str]:
    """Name the known features of a workbook that a load and save in openpyxl would harm."""
    found = set()
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            rules = {what: rule[1] for what, rule in _FRAGILE.items() if name.startswith(rule[0])}
            data = archive.read(name) if rules else b""
            found |= {what for what, mark in rules.items() if re.search(mark, data)}
    return sorted(found)


def set_cells(source: str | Path, target: str | Path, cells: Cells) -> None:
    """Write {sheet: {"B2": value}}, keeping each cell's style and the rest of the file.

    A string that starts with "=" is a formula, and None empties the cell. Formulas that depend
    on these cells keep their old stored results until Excel opens the file.
    """
    _rewrite(source, target, cells, _set_content)


def store_results(path: str | Path, results: Cells) -> None:
    """Store {sheet: {"D9": result}} beside formulas, for readers that do not calculate."""
    _rewrite(path, path, results, _set_result)


class _Book:
    """A workbook's parts. Only those opened with `edit` are written anew."""

    def __init__(self, path: str | Path) -> None:
        with zipfile.ZipFile(path) as archive:
            self.parts = {name: archive.read(name) for name in archive.namelist()}
        self.edited: dict[str, Any] = {}

    def edit(self, name: str) -> Any:
        if name not in self.edited:
            self.edited[name] = etree.fromstring(self.parts[name])
        return self.edited[name]

    def sheet(self, title: str) -> Any:
        sheets = {s.get("name"): s for s in self.edit(_WORKBOOK).find(_MAIN + "sheets")}
        if title not in sheets:
            raise KeyError(f"no sheet {title!r}; the workbook has {list(sheets)}")
        targets = {r.get("Id"): r.get("Target") for r in self.edit(_RELATIONS)}
        name = posixpath.join("/xl", targets[sheets[title].get(_RELATION_ID)])
        return self.edit(posixpath.normpath(name)[1:])

    def serial(self, moment: datetime.date) -> float:
        properties = self.edit(_WORKBOOK).find(_MAIN + "workbookPr")
        mac = properties is not None and properties.get("date1904") in ("1", "true")
        return float(to_excel(moment, MAC_EPOCH if mac else WINDOWS_EPOCH))

    def show_as_date(self, cell: Any) -> None:
        """Give a cell a date format unless it has one, and keep the rest of its style."""
        styles = self.edit("xl/styles.xml")
        formats = styles.find(_MAIN + "cellXfs")
        style = formats[int(cell.get("s", 0))]
        own = {int(f.get("numFmtId")): f.get("formatCode") for f in styles.iter(_MAIN + "numFmt")}
        if not is_date_format((BUILTIN_FORMATS | own).get(int(style.get("numFmtId", 0)))):
            formats.append(copy.deepcopy(style))
            formats[-1].attrib.update({"numFmtId": "14", "applyNumberFormat": "1"})
            formats.set("count", str(len(formats)))
            cell.set("s", str(len(formats) - 1))

    def recalculate_on_opening(self) -> None:
        workbook = self.edit(_WORKBOOK)
        if workbook.find(_MAIN + "calcPr") is None:
            earlier = [e for e in workbook if etree.QName(e).localname in _BEFORE_CALCULATION]
            earlier[-1].addnext(workbook.makeelement(_MAIN + "calcPr"))
        workbook.find(_MAIN + "calcPr").set("fullCalcOnLoad", "1")
        # Excel rebuilds a missing chain, but calls a file corrupt whose chain is out of date.
        if self.parts.pop("xl/calcChain.xml", None) is not None:
            for index in self.edit(_RELATIONS), self.edit("[Content_Types].xml"):
                for entry in index.xpath("*[@*[contains(., 'calcChain.xml')]]"):
                    index.remove(entry)

    def save(self, path: str | Path) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self.parts.items():
                if name in self.edited:
                    data = etree.tostring(self.edited[name], encoding="UTF-8", standalone=True)
                archive.writestr(name, data)
        Path(path).write_bytes(buffer.getvalue())


def _rewrite(
    source: str | Path,
    target: str | Path,
    cells: Cells,
    change: Callable[[_Book, Any, object], None],
) -> None:
    book = _Book(source)
    for title, values in cells.items():
        sheet = book.sheet(title)
        data = sheet.find(_MAIN + "sheetData")
        rows = _index_rows(data)
        for reference, value in values.items():
            row, column = coordinate_to_tuple(reference)
            if row not in rows:
                rows[row] = _new_row(data, row)
            change(book, _cell(rows[row], column), value)
            _widen_dimension(sheet, row, column)
    book.recalculate_on_opening()
    book.save(target)


def _index_rows(data: Any) -> dict[int, Any]:
    rows = {}
    number = 0
    for row in data:
        number = int(row.get("r", number + 1))
        row.set("r", str(number))
        rows[number] = row
    return rows


def _new_row(data: Any, number: int) -> Any:
    row = data.makeelement(_MAIN + "row", r=str(number))
    earlier = next((r for r in reversed(data) if int(r.get("r")) < number), None)
    if earlier is None:
        data.insert(0, row)
    else:
        earlier.addnext(row)
    return row


def _cell(row: Any, column: int) -> Any:
    """Find a cell, or make one in the style that its row or column gives to empty cells."""
    position = number = 0
    for cell in row.iterchildren(_MAIN + "c"):
        number = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else number + 1
        if number == column:
            return cell
        position += number < column
    cell = row.makeelement(_MAIN + "c", r=f"{get_column_letter(column)}{row.get('r')}")
    style = row.get("s")
    for span in row.getparent().getparent().iterfind(f"{_MAIN}cols/{_MAIN}col"):
        if int(span.get("min")) <= column <= int(span.get("max")):
            style = style or span.get("style")
    if style:
        cell.set("s", style)
    row.insert(position, cell)
    row.attrib.pop("spans", None)
    return cell


def _widen_dimension(sheet: Any, row: int, column: int) -> None:
    """Streaming readers stop at the size that a sheet declares."""
    dimension = sheet.find(_MAIN + "dimension")
    if dimension is not None:
        _, _, right, bottom = range_boundaries(dimension.get("ref"))
        dimension.set("ref", f"A1:{get_column_letter(max(right, column))}{max(bottom, row)}")


def _set_content(book: _Book, cell: Any, value: object) -> None:
    formula = cell.find(_MAIN + "f")
    if formula is not None and ":" in formula.get("ref", ""):
        raise ValueError(
            f"{cell.get('r')} holds the formula of all of {formula.get('ref')}, "
            "so it cannot be replaced alone"
        )
    del cell[:]
    for name in "t", "cm", "vm":
        cell.attrib.pop(name, None)
    if isinstance(value, str) and value.startswith("="):
        etree.SubElement(cell, _MAIN + "f").text = value[1:]
    elif isinstance(value, str):
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, _MAIN + "is"), _MAIN + "t")
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        text.text = value
    elif value is not None:
        _add_value(book, cell, value)


def _set_result(book: _Book, cell: Any, value: object) -> None:
    if cell.find(_MAIN + "f") is None:
        raise ValueError(f"{cell.get('r')} has no formula; use set_cells for plain values")
    etree.strip_elements(cell, _MAIN + "v")
    _add_value(book, cell, value)


def _add_value(book: _Book, cell: Any, value: Any) -> None:
    if hasattr(value, "dtype") and value.dtype.kind == "b":
        value = bool(value)
    # pandas' missing date is a date that differs from itself.
    if isinstance(value, datetime.date) and value == value:
        book.show_as_date(cell)
        value = book.serial(value)
    if isinstance(value, bool):
        kind, text = "b", str(int(value))
    elif isinstance(value, str):
        kind, text = "str", value
    elif isinstance(value, numbers.Number) and math.isfinite(float(str(value))):
        kind, text = "n", str(value)
    else:
        raise ValueError(f"{cell.get('r')} cannot hold {value!r}")
    cell.set("t", kind)
    etree.SubElement(cell, _MAIN + "v").text = text
