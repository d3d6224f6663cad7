"""The sets of libraries that a template can hold. ../templates.c chooses one for each program.

Importing a library is half of its start-up: the rest is imported, compiled or looked up on first
use. So a set also has exercises, which use it on made-up data and leave no setting changed.
"""

import gc
import tempfile
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import blanks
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
    exercises: tuple[Callable[[], None], ...]  # the pages of earlier ones are taken first
    warm_mb: int  # the most that each idle worker spends on pages taken early
    finish: Callable[[], None] | None = None  # what is done once, after the exercises

    def load(self) -> None:
        for module in STANDARD + self.modules:
            import_module(module)
        self.exercise()
        if self.finish:
            self.finish()

    def exercise(self, after_each: Callable[[], None] = lambda: None) -> None:
        for exercise in self.exercises:
            exercise()
            after_each()
            # The next one then reuses its memory, so an idle runner has fewer pages to copy.
            gc.collect()
        # A program chooses its own temporary folder.
        tempfile.tempdir = None


PRESETS = {
    "bare": Preset((), (exercises.text,), warm_mb=2),
    "data": Preset(
        ("numpy", "numpy.random", "pandas", "matplotlib.pyplot", "openpyxl", *CONTEXTS),
        (
            *(exercises.text, exercises.totals, exercises.workbooks, exercises.charts),
            *(exercises.cleaning, exercises.reading_workbooks),
        ),
        warm_mb=28,
        # Later imports have emptied the caches of abstract classes, which pandas relies on.
        finish=exercises.totals,
    ),
    "documents": Preset(
        (
            *("docx", "pptx", "pptx.chart.data", "pypdf", "reportlab.platypus", "fpdf"),
            *("PIL.Image", *CONTEXTS),
        ),
        (exercises.text, exercises.pdfs, exercises.letters, exercises.decks),
        warm_mb=12,
        finish=blanks.open_ahead,
    ),
}
