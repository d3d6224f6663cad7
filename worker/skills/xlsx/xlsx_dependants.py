"""Finds the formulas whose results rest on those of others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import xlsx_syntax
from xlsx_formulas import Formula, Survey, Worksheet
from xlsx_package import LAST_COLUMN, LAST_ROW, Area

# What these read is known only once they are computed, so they may rest on anything.
_ROAMING = frozenset({"INDIRECT", "OFFSET"})
_LEVELS = range(LAST_ROW.bit_length() + 1)


def dependants(survey: Survey, sources: Iterable[Formula]) -> dict[Formula, Formula]:
    """Return each formula that may rest on one of `sources`, directly or not, with that one."""
    causes = {source: source for source in sources}
    if not causes:
        return {}
    readers = _index_readers(survey)
    waiting = list(causes)
    while waiting:
        formula = waiting.pop()
        for row, column in formula.places():
            for level in _LEVELS:
                for reader in readers.pop((formula.sheet, column, level, row >> level), ()):
                    if reader not in causes:
                        causes[reader] = causes[formula]
                        waiting.append(reader)
    return {formula: cause for formula, cause in causes.items() if formula is not cause}


def _index_readers(survey: Survey) -> dict[tuple[Worksheet, int, int, int], list[Formula]]:
    """Index by sheet, column and block of rows, so that a long range costs only a few entries."""
    computed = {
        sheet: {column for formula in sheet.formulas.values() for _, column in formula.places()}
        for sheet in survey.sheets
    }
    readers = defaultdict(list)
    for formula in survey.formulas:
        for sheet, area in _areas_read(survey, formula):
            columns, known = area.columns(), computed[sheet]
            for column in min(columns, known, key=len):
                if column in columns and column in known:
                    for level, block in _blocks(area.top, area.bottom + 1):
                        readers[sheet, column, level, block].append(formula)
    return readers


def _blocks(start: int, end: int) -> Iterator[tuple[int, int]]:
    """Cover the rows from `start` to before `end` with aligned blocks of 2 ** level rows."""
    for level in _LEVELS:
        if start >= end:
            return
        if start % 2:
            yield level, start
        if end % 2:
            yield level, end - 1
        start, end = (start + 1) // 2, end // 2


def _areas_read(survey: Survey, formula: Formula) -> Iterator[tuple[Worksheet, Area]]:
    for text in survey.with_names(formula.own_text()):
        called = map(xlsx_syntax.plain_name, xlsx_syntax.functions(text))
        if formula.kind == "dataTable" or not _ROAMING.isdisjoint(called):
            yield from ((sheet, Area(1, 1, LAST_ROW, LAST_COLUMN)) for sheet in survey.sheets)
        for reference in xlsx_syntax.references(text):
            yield from survey.areas(formula, reference)
