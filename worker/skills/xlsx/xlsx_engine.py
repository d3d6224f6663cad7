"""Has LibreOffice compute a copy of a workbook. Only values are taken from what it writes."""

import shutil
import subprocess
import tempfile
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

import xlsx_syntax
from lxml import etree
from openpyxl.utils.cell import absolute_coordinate
from xlsx_formulas import Formula, Result, Survey, Worksheet, read_result, respell, write_result
from xlsx_package import LAST_COLUMN, LAST_ROW, Area, Book, Element, Place, Sheet, name_of

# Further formulas to compute on each sheet, under keys of the caller's choice.
Questions = Mapping[Worksheet, Mapping[Hashable, str]]
# Formulas that are not computed. None stands for the results that the file has for them.
Fixed = Mapping[Formula, Result | None]


class Computed(NamedTuple):
    results: dict[Worksheet, dict[Place, Result | None]]
    answers: dict[Hashable, Result | None]

    def of(self, formula: Formula) -> Result | None:
        return self.results[formula.sheet].get(formula.place)


def compute(
    survey: Survey, fixed: Fixed, questions: Questions, renames: Mapping[str, str] | None = None
) -> Computed:
    """`renames` replaces functions, as `xlsx_syntax.renamed` does."""
    if not shutil.which("soffice"):
        raise RuntimeError(
            "there is no LibreOffice, because this pool's image was built without the part office; "
            "compute the results in Python, and store them with store_results"
        )
    spots = {sheet: _spots(sheet, questions.get(sheet, {})) for sheet in survey.sheets}
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.xlsx")
        _Copy(survey, fixed, renames).save(copy, spots, questions)
        book = Book(_convert(copy, survey.book.path))
    if len(book.sheets) != len(survey.book.sheets):
        raise RuntimeError(f"LibreOffice could not read every sheet of {survey.book.path}")
    # It may rename a sheet, but it keeps their order.
    twins = dict(zip(survey.book.sheets, book.sheets.values(), strict=True))
    computed = Computed({}, {})
    for sheet in survey.sheets:
        places = [place for formula in sheet.formulas.values() for place in formula.places()]
        places += spots[sheet]
        cells = Sheet(book, twins[sheet.title].part).find(places) if places else ()
        # A shared string is no result, and its number would mean another text in the original.
        results = {place: read_result(c, book.ns) for place, c in cells if c.get("t") != "s"}
        computed.answers.update({key: results.pop(p, None) for p, key in spots[sheet].items()})
        computed.results[sheet] = results
    return computed


def _spots(sheet: Worksheet, keys: Collection[Hashable]) -> dict[Place, Hashable]:
    """Find cells below and beside all that is used, where no sum of a row or column sees them."""
    if not keys:
        return {}
    areas = [formula.area for formula in sheet.formulas.values() if formula.area]
    row = max([sheet.last_row, *(area.bottom for area in areas)])
    column = max([sheet.last_column, *(area.right for area in areas)])
    # A range often ends in empty cells that are there for later use, so a margin is left.
    row, column = min(row + 1000, LAST_ROW - len(keys)), min(column + 100, LAST_COLUMN)
    return {(row + n, column): key for n, key in enumerate(keys, 1)}


def _convert(copy: Path, name: str | Path) -> Path:
    folder = copy.parent / "computed"
    command = ["soffice", "--headless", "--convert-to", "xlsx", "--outdir", str(folder), str(copy)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if not (folder / copy.name).exists():
        said = done.stderr.strip() or f"it ended with status {done.returncode}"
        raise RuntimeError(f"LibreOffice could not compute {name}: {said}")
    return folder / copy.name


class _Copy:
    """The workbook without stored results, which LibreOffice would trust."""

    def __init__(self, survey: Survey, fixed: Fixed, renames: Mapping[str, str] | None) -> None:
        self._survey, self._fixed, self._renames = survey, fixed, renames
        self._book = Book(survey.book.path)
        self._ns = self._book.ns
        self._rounds_as_shown = survey.settings.get("fullPrecision") in ("0", "false")
        self._anchors = {
            (it.sheet.title.upper(), name_of(it.place)): absolute_coordinate(str(it.area))
            for it in survey.formulas
            if it.area
        }

    def save(
        self, path: Path, spots: Mapping[Worksheet, Mapping[Place, Hashable]], questions: Questions
    ) -> None:
        workbook = self._book.edit(self._book.main)
        respell(workbook, self._ns)
        for name in workbook.iter(self._ns + "definedName"):
            name.text = xlsx_syntax.without_anchors(name.text or "", self._anchors, "")
        for settings in workbook.iter(self._ns + "calcPr"):
            settings.attrib.pop("calcMode", None)
        for sheet in self._survey.sheets:
            if sheet.formulas or spots[sheet]:
                self._prepare(sheet, {p: questions[sheet][key] for p, key in spots[sheet].items()})
        self._book.save(path, compression=1)

    def _prepare(self, sheet: Worksheet, questions: Mapping[Place, str]) -> None:
        kept = {formula for formula, result in self._fixed.items() if result is None}
        areas = (it.stored_area for it in sheet.formulas.values() if it not in kept)
        filled = {place for area in areas if area for place in area.places()}

        def change(place: Place, cell: Element) -> None:
            if place in sheet.formulas:
                self._prepare_formula(sheet.formulas[place], cell)
                return
            del cell[:]
            cell.attrib.pop("t", None)
            if place in questions:
                element = etree.SubElement(cell, self._ns + "f")
                self._set(element, sheet, questions[place], Area(*place, *place))

        Sheet(self._book, sheet.part).rewrite({*sheet.formulas, *filled, *questions}, change)

    def _prepare_formula(self, formula: Formula, cell: Element) -> None:
        element = cell.find(self._ns + "f")
        cell.attrib.pop("cm", None)
        if formula in self._fixed:
            cell.remove(element)
            if result := self._fixed[formula]:
                write_result(cell, self._ns, result)
            return
        write_result(cell, self._ns, None)
        if not self._rounds_as_shown:
            # With a number format, TRUE would come back as 1.
            cell.attrib.pop("s", None)
        if formula.kind == "shared" and self._fixed:
            # The cell that holds its text may be among the fixed ones.
            element.attrib.clear()
            self._set(element, formula.sheet, formula.own_text(), None)
        elif element.text:
            self._set(element, formula.sheet, formula.text, formula.area)

    def _set(self, element: Element, sheet: Worksheet, text: str, area: Area | None) -> None:
        if self._renames:
            text = xlsx_syntax.renamed(text, self._renames)
        element.text = xlsx_syntax.without_anchors(text, self._anchors, sheet.title)
        if area:
            element.attrib.update({"t": "array", "ref": str(area)})
