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
import late_polars
import statistical_exercises

STANDARD = (
    *("collections", "csv", "datetime", "decimal", "json", "math", "pathlib", "random", "re"),
    *("fcntl", "statistics", "zipfile"),
    # A text file's first use of an encoding imports it.
    *("encodings.cp1252", "encodings.latin_1", "encodings.utf_8_sig"),
)
# What a run with a context needs. It would slow the bare template down, which has none of it.
CONTEXTS = ("_sandpool_context.keeping",)
DATA = ("numpy", "numpy.random", "pandas", "matplotlib.pyplot", "openpyxl", *CONTEXTS)
SCIKIT_LEARN = (
    *("cluster", "compose", "datasets", "decomposition", "ensemble", "impute", "linear_model"),
    *("metrics", "model_selection", "neighbors", "pipeline", "preprocessing", "svm", "tree"),
)


class Preset(NamedTuple):
    modules: tuple[str, ...]
    exercises: tuple[Callable[[], None], ...]  # the pages of earlier ones are taken first
    warm_mb: int  # the most that each idle worker spends on pages taken early
    begin: Callable[[], None] | None = None  # what is done before the imports
    finish: Callable[[], None] | None = None  # what is done once, after the exercises

    def load(self) -> None:
        if self.begin:
            self.begin()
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
        DATA,
        (
            *(exercises.text, exercises.totals, exercises.workbooks, exercises.charts),
            *(exercises.cleaning, exercises.reading_workbooks),
        ),
        warm_mb=34,
        # Later imports have emptied the caches of abstract classes, which pandas relies on.
        finish=exercises.totals,
    ),
    "statistics": Preset(
        (
            *(*DATA, "scipy.stats", "seaborn", "statsmodels.api", "statsmodels.formula.api"),
            *(f"sklearn.{part}" for part in SCIKIT_LEARN),
        ),
        (
            *(exercises.text, exercises.totals, statistical_exercises.models),
            *(statistical_exercises.charts, statistical_exercises.inference, exercises.charts),
            *(exercises.cleaning, exercises.workbooks, exercises.reading_workbooks),
        ),
        warm_mb=40,
        begin=late_polars.spare_statsmodels,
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
