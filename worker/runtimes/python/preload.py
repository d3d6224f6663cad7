"""The sets of libraries that a template can hold.

Importing a library is half of its start-up: the rest is imported, compiled or looked up on first
use. So a set also has exercises, which use it on made-up data and leave no setting changed.
"""

import io
import tempfile
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

SAMPLE = b"""day,region,units,price
2024-01-05,North,3,9.50
2024-02-06,South,,12.25
2024-02-06,South,,12.25
2024-03-07,East,5,-1.00
"""


class Preset(NamedTuple):
    modules: tuple[str, ...]
    exercises: tuple[Callable[[], None], ...]


def _sample() -> Any:
    return import_module("pandas").read_csv(io.BytesIO(SAMPLE), parse_dates=["day"])


def _exercise_tables() -> None:
    pandas = import_module("pandas")
    table = _sample().drop_duplicates().fillna(0).sort_values("price")
    table["region"] = table["region"].str.strip().str.replace(r"\s+", " ", regex=True)
    table["day"] = pandas.to_datetime(table["day"].dt.strftime("%d %b %Y"), format="mixed")
    totals = table.groupby("region")["price"].sum().reset_index()
    repr(table.merge(totals, on="region").describe())
    repr(table.pivot_table(index="region", values="units").dtypes)
    table.to_csv(io.StringIO())
    table.to_json(date_format="iso")


def _exercise_workbooks() -> None:
    for engine in ("openpyxl", "xlsxwriter"):
        workbook = io.BytesIO()
        _sample().to_excel(workbook, engine=engine)
        import_module("pandas").read_excel(workbook)


def _exercise_charts() -> None:
    pyplot = import_module("matplotlib.pyplot")
    figure, (left, right) = pyplot.subplots(1, 2)
    _sample().plot.bar(x="region", y="price", ax=left, title="Prices", ylabel="EUR")
    right.plot(_sample()["day"], _sample()["price"], marker="o")
    figure.tight_layout()
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    pyplot.close(figure)
    # An open font reads through one descriptor, whose position all forks would share.
    import_module("matplotlib.font_manager")._get_font.cache_clear()


PRESETS = {
    "data": Preset(
        modules=(
            "numpy",
            "numpy.random",
            "pandas",
            "matplotlib.pyplot",
            "openpyxl",
            "csv",
            "json",
            "statistics",
            # A text file's first use of an encoding imports it.
            "encodings.cp1252",
            "encodings.latin_1",
            "encodings.utf_8_sig",
        ),
        exercises=(_exercise_tables, _exercise_workbooks, _exercise_charts),
    ),
}


def load(name: str) -> None:
    preset = PRESETS[name]
    for module in preset.modules:
        import_module(module)
    for exercise in preset.exercises:
        exercise()
    # A program chooses its own temporary folder.
    tempfile.tempdir = None
