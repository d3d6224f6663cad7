"""Changes cells in a workbook's XML, so that what openpyxl would drop or blank survives."""

from pathlib import Path

import xlsx_cells
import xlsx_recalculation
from xlsx_cells import Cells
from xlsx_risks import at_risk

__all__ = ["Cells", "at_risk", "recalculate", "set_cells", "store_results"]


def set_cells(source: str | Path, target: str | Path, cells: Cells) -> None:
    """Write {sheet: {"B2": value}}, keeping each cell's style and the rest of the file.

    A string that starts with "=" is a formula, and None empties the cell. Formulas that depend
    on these cells keep their old stored results until `recalculate`, or Excel, computes new ones.
    """
    xlsx_cells.rewrite(source, target, cells, xlsx_cells.set_content)


def recalculate(source: str | Path, target: str | Path) -> dict[str, str]:
    """Store a fresh result in every formula cell, and leave the rest of the file as it is.

    Returns {"Sheet!D9": why} for the cells that hold an error or could not be computed. Formulas
    get the prefixes, such as _xlfn., that Excel needs. `target` may be `source`.
    """
    return xlsx_recalculation.recalculate(source, target)


def store_results(path: str | Path, results: Cells) -> None:
    """Store {sheet: {"D9": result}} beside formulas that `recalculate` could not compute."""
    xlsx_cells.rewrite(path, path, results, xlsx_cells.set_result)
