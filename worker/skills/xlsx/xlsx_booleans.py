"""In LibreOffice TRUE is the number 1 in a format, while in Excel it is a type of its own."""

import re
from bisect import bisect_left
from collections.abc import Iterator

import xlsx_syntax
from xlsx_engine import Computed
from xlsx_formulas import Formula, Result, Survey, Worksheet
from xlsx_package import Area

# Excel skips TRUE in a range that it gives to the first of these, and spells it out for the rest.
_DIFFERING = frozenset(
    {"SUM", "AVERAGE", "COUNT", "MIN", "MAX", "MEDIAN", "PRODUCT", "ISNUMBER"}
    | {"&", "CONCAT", "CONCATENATE", "TEXTJOIN"}
)


def corrected(formula: Formula, result: Result | None) -> Result | None:
    """Tell TRUE from 1 by the formula's last operation or, failing that, by its former result."""
    if result is None or result.kind not in ("n", "b") or result.text not in ("0", "1"):
        return result
    operations = xlsx_syntax.outermost(formula.text).lstrip("+")
    if re.search("[<=>]", operations):
        return Result("b", result.text)
    if re.search("[-+*/^%]", operations):
        return Result("n", result.text)
    return Result("b", result.text) if formula.stored and formula.stored.kind == "b" else result


def miscounted(survey: Survey, computed: Computed) -> Iterator[tuple[Formula, str]]:
    """Yield each formula that adds up or joins TRUE or FALSE, with the range that holds it."""
    rows = {sheet: _boolean_rows(sheet, computed) for sheet in survey.sheets}
    for formula in survey.formulas if any(rows.values()) else ():
        if "&" not in formula.text and _DIFFERING.isdisjoint(_called(formula)):
            continue
        for user, reference in xlsx_syntax.operands(formula.own_text()):
            areas = (
                survey.areas(formula, reference) if user in _DIFFERING and reference.area else []
            )
            if any(_holds_any(area, rows[sheet]) for sheet, area in areas):
                yield formula, reference.area


def _called(formula: Formula) -> Iterator[str]:
    return map(xlsx_syntax.plain_name, xlsx_syntax.functions(formula.text))


def _boolean_rows(sheet: Worksheet, computed: Computed) -> dict[int, list[int]]:
    """Return, for each column, the rows that hold TRUE or FALSE, in order."""
    results = ((it.place, corrected(it, computed.of(it))) for it in sheet.formulas.values())
    places = sheet.booleans + [place for place, result in results if result and result.kind == "b"]
    rows: dict[int, list[int]] = {}
    for row, column in sorted(places):
        rows.setdefault(column, []).append(row)
    return rows


def _holds_any(area: Area, booleans: dict[int, list[int]]) -> bool:
    columns = (rows for column, rows in booleans.items() if column in area.columns())
    return any(bisect_left(rows, area.top) < bisect_left(rows, area.bottom + 1) for rows in columns)
