"""The sets of libraries that a template can hold. ../templates.c chooses one for each program.

Importing a library is half of its start-up: the rest is imported, compiled or looked up on first
use. So a set also has exercises, which use it on made-up data and leave no setting changed.
"""

import gc
import tempfile
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import exercises

STANDARD = (
    *("collections", "csv", "datetime", "decimal", "json", "math", "pathlib", "random", "re"),
    *("fcntl", "statistics", "zipfile"),
    # A text file's first use of an encoding imports it.
    *("encodings.cp1252", "encodings.latin_1", "encodings.utf_8_sig"),
)
# What a run with a context needs. It would slow the bare template down, which has none of it.
CONTEXTS = ("_sandpool_context.keeping",)


class Preset(NamedTuple):
    modules: tuple[str, ...]
    exercises: tuple[Callable[[], None], ...]
    warm_mb: int  # the most that each idle worker spends on pages taken early

    def load(self) -> None:
        for module in STANDARD + self.modules:
            import_module(module)
        self.exercise()

    def exercise(self) -> None:
        for exercise in self.exercises:
            exercise()
            # The next one then reuses its memory, so an idle runner has fewer pages to copy.
            gc.collect()
        # A program chooses its own temporary folder.
        tempfile.tempdir = None


PRESETS = {
    "bare": Preset((), (exercises.text,), warm_mb=2),
    "data": Preset(
        ("numpy", "numpy.random", "pandas", "matplotlib.pyplot", "openpyxl", *CONTEXTS),
        (exercises.text, exercises.tables, exercises.workbooks, exercises.charts),
        warm_mb=32,
    ),
    "documents": Preset(
        (
            *("docx", "pptx", "pptx.chart.data", "pypdf", "reportlab.platypus", "fpdf"),
            *("PIL.Image", *CONTEXTS),
        ),
        (exercises.text, exercises.letters, exercises.decks, exercises.pdfs),
        warm_mb=6,
    ),
}
