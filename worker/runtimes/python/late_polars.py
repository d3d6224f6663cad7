"""Keeps polars out of a template, because importing it starts threads.

statsmodels imports it only to recognise its tables, and a program that has one has imported it.
"""

import sys
from importlib import import_module


class _AnyPolarsTable(type):
    def __instancecheck__(cls, value: object) -> bool:
        polars = sys.modules.get("polars")
        return polars is not None and isinstance(value, (polars.DataFrame, polars.Series))


def spare_statsmodels() -> None:
    """Import the part of statsmodels that would import polars."""
    sys.modules["polars"] = None  # type: ignore[assignment]
    try:
        data = import_module("statsmodels.tools.data")
    finally:
        del sys.modules["polars"]
    vars(data)["_POLARS_TYPES"] = (_AnyPolarsTable("PolarsTable", (), {}),)
