"""Has tables printed for a reader who cannot scroll or ask again, in place of an 80-column screen.

polars reads the like from the variables in ../environment.
"""

import contextlib
import io
from types import ModuleType
from typing import Any

from _sandpool_display import text_of

MOST_COLUMNS = 60
# A wider table continues in a second block, with its index repeated.
LINE_CHARACTERS = 250
# Every row is padded to the longest cell, so whole paragraphs would use up a run's output.
CELL_CHARACTERS = 120
# duckdb has no second block, and leaves out the columns that do not fit.
BOX_CHARACTERS = 1000


def adapt_pandas(pandas: ModuleType) -> None:
    pandas.set_option("display.max_columns", MOST_COLUMNS)
    pandas.set_option("display.width", LINE_CHARACTERS)
    pandas.set_option("display.max_colwidth", CELL_CHARACTERS)


def adapt_duckdb(duckdb: ModuleType) -> None:
    relation_class = duckdb.DuckDBPyRelation
    plain_show = relation_class.show

    def show(relation: Any, **options: Any) -> None:
        plain_show(relation, **{"max_width": BOX_CHARACTERS} | options)

    def as_text(relation: Any) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as text:
            show(relation)
        return text.getvalue().removesuffix("\n")

    relation_class.show = show
    relation_class.__str__ = relation_class.__repr__ = as_text


def adapt_styler(style: ModuleType) -> None:
    text_of.register(style.Styler, lambda styler: styler.to_string(delimiter="\t").rstrip("\n"))
