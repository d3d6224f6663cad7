"""Fits libraries to a cell, in the template and in every other Python that starts there.

This file is compiled at each start, so it imports nothing new and only waits for those libraries.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType

WORKSPACE = "/sandbox"

# A library's module, and our module and function that are given it once it has been executed.
ADAPTERS = {
    "matplotlib": ("_sandpool_fonts", "use_baked_cache"),
    "matplotlib.font_manager": ("_sandpool_fonts", "adapt_font_manager"),
    "matplotlib.text": ("_sandpool_fonts", "adapt_text"),
    "matplotlib._mathtext": ("_sandpool_fonts", "adapt_mathtext"),
    "matplotlib.backend_bases": ("_sandpool_figures", "adapt_backends"),
    "matplotlib.figure": ("_sandpool_figures", "adapt_figure"),
    "seaborn.axisgrid": ("_sandpool_figures", "adapt_seaborn"),
    "PIL.Image": ("_sandpool_images", "adapt_image"),
    "qrcode.image.pil": ("_sandpool_images", "adapt_qrcode"),
    "PIL.ImageFont": ("_sandpool_font_files", "adapt_pillow"),
    "reportlab.pdfbase.ttfonts": ("_sandpool_font_files", "adapt_reportlab"),
    "reportlab.pdfbase.pdfmetrics": ("_sandpool_pdf_text", "adapt_reportlab_widths"),
    "reportlab.pdfgen.textobject": ("_sandpool_pdf_text", "adapt_reportlab_text"),
    "fpdf.fpdf": ("_sandpool_pdf_text", "adapt_fpdf"),
    "_plotly_utils.optional_imports": ("_sandpool_diagrams", "adapt_plotly_imports"),
    "plotly.basedatatypes": ("_sandpool_diagrams", "adapt_plotly_figure"),
    "plotly.io._html": ("_sandpool_diagrams", "adapt_plotly_html"),
    "plotly.io._renderers": ("_sandpool_diagrams", "adapt_plotly_renderers"),
    "plotly.offline.offline": ("_sandpool_diagrams", "adapt_plotly_offline"),
    "plotly.io._kaleido": ("_sandpool_diagrams", "adapt_plotly_export"),
    "graphviz": ("_sandpool_diagrams", "adapt_graphviz"),
    "pandas": ("_sandpool_tables", "adapt_pandas"),
    "pandas.io.formats.style": ("_sandpool_tables", "adapt_styler"),
    "openpyxl.worksheet._reader": ("_sandpool_workbooks", "adapt_reader"),
    "duckdb": ("_sandpool_tables", "adapt_duckdb"),
    "_duckdb": ("_sandpool_duckdb", "adapt_engine"),
    "IPython.core.display_functions": ("_sandpool_ipython", "adapt_functions"),
    "IPython.core.display": ("_sandpool_ipython", "adapt_classes"),
    "venv": ("_sandpool_venv", "adapt_venv"),
    "multiprocessing.spawn": ("_sandpool_spawn", "adapt_spawn"),
}


class AdaptingFinder:
    """Finds the modules in ADAPTERS where Python would, and adapts them as they load."""

    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None or not str(spec.origin).startswith("/usr/"):
            return None
        execute = spec.loader.exec_module
        adapter, function = ADAPTERS[name]

        def execute_and_adapt(module: "ModuleType") -> None:
            execute(module)
            getattr(__import__(adapter), function)(module)

        vars(spec.loader)["exec_module"] = execute_and_adapt
        return spec


def _report_with_advice(
    kind: "type[BaseException]", error: BaseException, traceback: "TracebackType | None"
) -> None:
    """Only an error that ends the program gets advice, so one that is caught stays silent."""
    sys.__excepthook__(kind, error, traceback)
    if isinstance(error, FileNotFoundError | ImportError | NameError | SyntaxError):
        from _sandpool_advice import advise

        advise(error)


def is_script_in_subfolder(script: str) -> bool:
    if not os.path.isfile(script):
        return False
    return os.path.dirname(os.path.abspath(script)).startswith(WORKSPACE + "/")


def _retry_across_mounts(name: str) -> None:
    """Make os.rename or os.replace work between /sandbox and its other names."""
    plain = getattr(os, name)

    def rename(src: object, dst: object, **folders: "int | None") -> None:
        try:
            plain(src, dst, **folders)
        except OSError as error:
            from _sandpool_renames import paths_to_retry

            if any(folders.values()) or not (paths := paths_to_retry(error)):
                raise
            plain(*paths)

    rename.__module__, rename.__name__, rename.__qualname__ = "os", name, name
    setattr(os, name, rename)
    os.supports_dir_fd.add(rename)


sys.meta_path.insert(0, AdaptingFinder)
sys.excepthook = _report_with_advice
if not sys.flags.safe_path and is_script_in_subfolder(sys.argv[0]):
    # Python has yet to put the script's own folder in front.
    sys.path.insert(0, WORKSPACE)
_retry_across_mounts("rename")
_retry_across_mounts("replace")
