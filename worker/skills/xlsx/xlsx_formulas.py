"""Finds every formula of a workbook, with its stored results and the names that it may use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import xlsx_syntax
from lxml import etree
from openpyxl.formula.translate import Translator
from xlsx_package import PRESERVE_SPACE, Area, Book, Element, Place, Sheet, name_of
from xlsx_syntax import Reference

# Where formulas stand outside cells: in conditional formats, validations, tables and names.
_OTHER_FORMULAS = (
    *("formula", "formula1", "formula2"),
    *("calculatedColumnFormula", "totalsRowFormula", "definedName"),
)


class Result(NamedTuple):
    kind: str  # a cell's attribute t: "n", "str", "b" or "e"
    text: str


def read_result(cell: Element, ns: str) -> Result | None:
    kind = cell.get("t", "n")
    if kind == "inlineStr":
        return Result("str", "".join(text.text or "" for text in cell.iter(ns + "t")))
    text = cell.findtext(ns + "v")
    return Result(kind, text) if text or (text == "" and kind == "str") else None


def write_result(cell: Element, ns: str, result: Result | None) -> None:
    for child in list(cell.iterchildren(ns + "v", ns + "is")):
        cell.remove(child)
    for name in "t", "vm":
        cell.attrib.pop(name, None)
    if result is None:
        return
    if result.kind != "n":
        cell.set("t", result.kind)
    padded = result.text != result.text.strip()
    value = etree.SubElement(cell, ns + "v", PRESERVE_SPACE if padded else {})
    value.text = result.text
    cell.insert(0 if cell.find(ns + "f") is None else 1, value)


@dataclass(slots=True, eq=False)
class Formula:
    sheet: "Worksheet"
    place: Place
    text: str  # as a file must spell it
    kind: str  # the attribute t: "normal", "shared", "array" or "dataTable"
    stored: Result | None
    origin: Place  # the cell that `text` was written for, which differs if it is shared
    respelled: bool = False
    stored_area: Area | None = None  # the cells that it fills in the file, if it is an array
    area: Area | None = None  # those that it fills now
    spills: bool = False

    def places(self) -> Iterable[Place]:
        return self.area.places() if self.area else (self.place,)

    def own_text(self) -> str:
        if self.origin == self.place:
            return self.text
        moved = Translator(f"={self.text}", name_of(self.origin))
        return str(moved.translate_formula(name_of(self.place)))[1:]

    def label(self) -> str:
        return f"{self.sheet.title}!{name_of(self.place)}"


@dataclass(eq=False)
class Worksheet:
    title: str
    part: str
    tables: dict[str, Area]
    formulas: dict[Place, Formula] = field(default_factory=dict)
    last_row: int = 0
    last_column: int = 0
    # The cells without a formula that hold TRUE or FALSE.
    booleans: list[Place] = field(default_factory=list)
    has_respelled_rules: bool = False

    def table_at(self, place: Place) -> str:
        return next((name for name, area in self.tables.items() if area.holds(place)), "")


class Survey:
    """Making one also corrects the spelling of the book's names and tables."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.sheets = [_read_sheet(book, *each) for each in book.worksheets().items()]
        self.formulas = [formula for sheet in self.sheets for formula in sheet.formulas.values()]
        # Each name's formulas: a sheet may have its own beside the workbook's.
        self.names: dict[str, list[str]] = {}
        workbook = _respelled_part(book, book.main)
        for name in workbook.iter(book.ns + "definedName"):
            self.names.setdefault(name.get("name").upper(), []).append(name.text or "")
        self.settings: Element = next(workbook.iter(book.ns + "calcPr"), {})

    def with_names(self, text: str) -> Iterator[str]:
        """Yield a formula, and those of the names that it uses, directly or not."""
        waiting = [text]
        seen: set[str] = set()
        while waiting:
            yield (text := waiting.pop())
            if self.names:
                used = {each.name for each in xlsx_syntax.references(text) if not each.book}
                used |= {name.upper() for name in xlsx_syntax.functions(text)}
                waiting += [formula for name in used - seen for formula in self.names.get(name, [])]
                seen |= used

    def areas(self, formula: Formula, reference: Reference) -> list[tuple[Worksheet, Area]]:
        """Return the cells of this workbook that a range, or any part of a table, stands for."""
        if reference.book:
            return []
        if reference.name:
            tables = ((sheet, *table) for sheet in self.sheets for table in sheet.tables.items())
            return [(sheet, area) for sheet, name, area in tables if name.upper() == reference.name]
        ends = (reference.sheet or formula.sheet.title).upper().split(":")
        found = [n for n, sheet in enumerate(self.sheets) if sheet.title.upper() in ends]
        sheets = self.sheets[found[0] : found[-1] + 1] if found else []
        return [(sheet, Area.parse(reference.area)) for sheet in sheets]


def respell(root: Element, ns: str) -> bool:
    """Correct the formulas that stand outside cells, and return whether any changed."""
    changed = False
    for element in root.iter(*(ns + name for name in _OTHER_FORMULAS)):
        text = xlsx_syntax.as_stored(element.text or "", root.get("displayName", ""))
        if text != (element.text or ""):
            element.text, changed = text, True
    return changed


def _respelled_part(book: Book, part: str) -> Element:
    root = book.read(part)
    if respell(root, book.ns):
        respell(book.edit(part), book.ns)
    return root


def _read_sheet(book: Book, title: str, part: str) -> Worksheet:
    tables = [_respelled_part(book, table) for table in book.related(part, "table")]
    sheet = Worksheet(title, part, {t.get("displayName"): Area.parse(t.get("ref")) for t in tables})
    reader = Sheet(book, part)
    shared: dict[str, Formula] = {}
    plain_booleans = etree.XPath("c:c[@t='b'][not(c:f)]", namespaces={"c": book.ns.strip("{}")})
    for number, row in reader.rows():
        for found in row.iter(book.ns + "f"):
            # The further cells of an array may have an empty element.
            if found.text or found.get("t") in ("shared", "dataTable"):
                place = number, reader.column_of(found.getparent())
                sheet.formulas[place] = _read_formula(sheet, place, found, book.ns, shared)
        sheet.booleans += [(number, reader.column_of(cell)) for cell in plain_booleans(row)]
        last = next(row.iterchildren(book.ns + "c", reversed=True), None)
        if last is not None:
            sheet.last_row = number
            sheet.last_column = max(sheet.last_column, reader.column_of(last))
    sheet.has_respelled_rules = respell(reader.root, book.ns)
    return sheet


def _read_formula(
    sheet: Worksheet, place: Place, element: Element, ns: str, shared: dict[str, Formula]
) -> Formula:
    cell, kind, written = element.getparent(), element.get("t", "normal"), element.text or ""
    formula = Formula(sheet, place, written, kind, read_result(cell, ns), place)
    if written:
        table = sheet.table_at(place) if "[" in written else ""
        formula.text = xlsx_syntax.as_stored(written.removeprefix("="), table)
        formula.respelled = formula.text != written
    if kind == "shared" and written:
        shared[element.get("si")] = formula
    elif kind == "shared" and (first := shared.get(element.get("si"))):
        formula.text, formula.origin = first.text, first.place
    elif kind in ("array", "dataTable"):
        formula.area = formula.stored_area = Area.parse(element.get("ref") or name_of(place))
        formula.spills = "cm" in cell.attrib
    elif kind == "normal" and "_xlfn." in formula.text and _calls_for_a_block(formula.text):
        formula.area, formula.spills = Area(*place, *place), True
    return formula


def _calls_for_a_block(text: str) -> bool:
    called = map(xlsx_syntax.plain_name, xlsx_syntax.functions(text))
    return not xlsx_syntax.SPILLING.isdisjoint(called)
