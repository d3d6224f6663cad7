"""Warns when openpyxl, or pandas through it, reads a formula without a result as empty."""

import sys
from types import ModuleType
from typing import Any

NO_RESULT = (
    "warning: the formula in {cell} has no stored result, so it and others like it are read as "
    "empty. Saving with openpyxl erases all results. To compute them, load the xlsx skill and call "
    "its xlsx_tools.recalculate(source, target), then read the target."
)


def adapt_reader(module: ModuleType) -> None:
    parse_row = module.WorkSheetParser.parse_row
    warned = False

    def parse_row_and_warn(parser: Any, row: Any) -> Any:
        nonlocal warned
        number, cells = parse_row(parser, row)
        if parser.data_only and not warned:
            for cell, element in zip(cells, row, strict=True):
                # An empty text is a result, and has another type.
                empty = cell["value"] is None and cell["data_type"] == "n"
                if empty and element.find(module.FORMULA_TAG) is not None:
                    name = element.get("r", f"row {number}")
                    print(NO_RESULT.format(cell=name), file=sys.stderr)
                    warned = True
                    break
        return number, cells

    module.WorkSheetParser.parse_row = parse_row_and_warn
