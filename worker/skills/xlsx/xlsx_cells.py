"""Writes Python values into the cells of a workbook."""

import copy
import datetime
import math
import numbers
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel
from xlsx_package import PRESERVE_SPACE, Book, Element, Sheet, is_on

Cells = Mapping[str, Mapping[str, object]]
Change = Callable[[Book, Element, object], None]

_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def rewrite(source: str | Path, target: str | Path, cells: Cells, change: Change) -> None:
    book = Book(source)
    for title, values in cells.items():
        _rewrite_sheet(book, title, values, change)
    _recalculate_on_opening(book)
    book.save(target)


def set_content(book: Book, cell: Element, value: object) -> None:
    formula = cell.find(book.ns + "f")
    if formula is not None and ":" in formula.get("ref", ""):
        raise ValueError(
            f"{cell.get('r')} holds the formula of all of {formula.get('ref')}, "
            "so it cannot be replaced alone"
        )
    del cell[:]
    for name in "t", "cm", "vm":
        cell.attrib.pop(name, None)
    if isinstance(value, str) and value.startswith("="):
        etree.SubElement(cell, book.ns + "f").text = value[1:]
    elif isinstance(value, str):
        cell.set("t", "inlineStr")
        string = etree.SubElement(cell, book.ns + "is")
        etree.SubElement(string, book.ns + "t", PRESERVE_SPACE).text = value
    elif value is not None:
        _add_value(book, cell, value)


def set_result(book: Book, cell: Element, value: object) -> None:
    if cell.find(book.ns + "f") is None:
        raise ValueError(f"{cell.get('r')} has no formula; use set_cells for plain values")
    etree.strip_elements(cell, book.ns + "v")
    _add_value(book, cell, value)


def _rewrite_sheet(book: Book, title: str, values: Mapping[str, object], change: Change) -> None:
    parts = book.worksheets()
    if title not in parts:
        raise KeyError(f"no sheet {title!r}; the workbook has {list(parts)}")
    places = {coordinate_to_tuple(name): value for name, value in values.items()}
    Sheet(book, parts[title]).rewrite(places, lambda place, cell: change(book, cell, places[place]))


def _add_value(book: Book, cell: Element, value: Any) -> None:
    if hasattr(value, "dtype") and value.dtype.kind == "b":
        value = bool(value)
    # pandas' missing date is a date that differs from itself.
    if isinstance(value, datetime.date) and value == value:
        _show_as_date(book, cell)
        mac = is_on(book.edit(book.main).find(book.ns + "workbookPr"), "date1904")
        value = float(to_excel(value, MAC_EPOCH if mac else WINDOWS_EPOCH))
    if isinstance(value, bool):
        kind, text = "b", str(int(value))
    elif isinstance(value, str):
        kind, text = "str", value
    elif isinstance(value, numbers.Number) and math.isfinite(float(str(value))):
        kind, text = "n", str(value)
    else:
        raise ValueError(f"{cell.get('r')} cannot hold {value!r}")
    cell.set("t", kind)
    etree.SubElement(cell, book.ns + "v").text = text


def _show_as_date(book: Book, cell: Element) -> None:
    """Give a cell a date format unless it has one, and keep the rest of its style."""
    styles = book.edit(book.related(book.main, "styles")[0])
    formats = styles.find(book.ns + "cellXfs")
    style = formats[int(cell.get("s", 0))]
    own = {int(f.get("numFmtId")): f.get("formatCode") for f in styles.iter(book.ns + "numFmt")}
    if is_date_format((BUILTIN_FORMATS | own).get(int(style.get("numFmtId", 0)))):
        return
    dated = copy.deepcopy(style)
    dated.attrib.update({"numFmtId": "14", "applyNumberFormat": "1"})
    # Excel takes only so many styles, so a column of dates must share one.
    same = next((other for other in reversed(formats) if _outline(other) == _outline(dated)), None)
    if same is None:
        formats.append(same := dated)
        formats.set("count", str(len(formats)))
    cell.set("s", str(formats.index(same)))


def _outline(style: Element) -> list[tuple[str, dict[str, str]]]:
    return [(element.tag, dict(element.attrib)) for element in style.iter()]


def _recalculate_on_opening(book: Book) -> None:
    workbook = book.edit(book.main)
    if workbook.find(book.ns + "calcPr") is None:
        earlier = [e for e in workbook if etree.QName(e).localname in _BEFORE_CALCULATION]
        earlier[-1].addnext(workbook.makeelement(book.ns + "calcPr"))
    workbook.find(book.ns + "calcPr").set("fullCalcOnLoad", "1")
    book.drop_calculation_chain()
