"""Lets the figures of plotly and the graphs of graphviz be shown."""

import sys
from types import ModuleType
from typing import Any, NoReturn

from _sandpool_display import Picture, pictures_of, publish, reaches_the_user
from _sandpool_patching import after

NO_EXPORT = (
    "plotly cannot make images here: this pool lacks kaleido, and nothing can be "
    "installed. Use fig.write_html('chart.html') for an interactive page, or draw the chart with "
    "matplotlib or seaborn for a PNG, SVG or PDF."
)

# The hashes of the JSON or DOT text of everything that the user has been given.
_delivered: set[int] = set()


def adapt_plotly_imports(optional_imports: ModuleType) -> None:
    """plotly.express would load IPython, only to see whether it is in a notebook."""
    optional_imports._not_importable.add("IPython.core.display")


def adapt_plotly_figure(basedatatypes: ModuleType) -> None:
    basedatatypes.BaseFigure.show = _show_plotly
    pictures_of.register(basedatatypes.BaseFigure, _pictures_of_plotly)


def adapt_plotly_renderers(renderers: ModuleType) -> None:
    vars(renderers)["show"] = _show_plotly


def adapt_plotly_offline(offline: ModuleType) -> None:
    def init_notebook_mode(connected: bool = False) -> None:
        """plotly's own would display, and so print, megabytes of script."""

    vars(offline)["init_notebook_mode"] = init_notebook_mode


def adapt_plotly_html(html: ModuleType) -> None:
    after(html, "write_html", _note_writing)


def adapt_plotly_export(export: ModuleType) -> None:
    def to_image(*_args: Any, **_options: Any) -> NoReturn:
        raise ValueError(NO_EXPORT)

    after(export, "write_image", _note_writing)
    # An image can be built without kaleido.
    if export.scope is None:
        vars(export)["to_image"] = to_image
        return
    # Its browser cannot start helper processes in a cell, nor fetch MathJax.
    export.scope.chromium_args += ("--single-process",)
    export.scope.mathjax = None


def adapt_graphviz(graphviz: ModuleType) -> None:
    def note_rendering(graph: Any, *_args: Any, **_options: Any) -> None:
        if reaches_the_user(graph.filepath):
            _delivered.add(hash(graph.source))

    def view(graph: Any, filepath: str, **_options: Any) -> None:
        if not reaches_the_user(filepath):
            publish(graph)

    renderable = graphviz.rendering.Render
    after(renderable, "render", note_rendering)
    renderable._view = view
    pictures_of.register(renderable, _pictures_of_graph)


def _note_writing(fig: Any, file: Any, *_args: Any, **_options: Any) -> None:
    if not isinstance(fig, dict) and reaches_the_user(file):
        _delivered.add(hash(fig.to_json()))


def _show_plotly(fig: Any, *_args: Any, **_options: Any) -> None:
    if isinstance(fig, dict):
        fig = sys.modules["plotly"].graph_objects.Figure(fig)
    publish(fig)


def _pictures_of_plotly(figure: Any) -> list[Picture]:
    """The page includes plotly's script, so that it opens without a network."""
    key = hash(figure.to_json())
    if key in _delivered:
        return []
    page = figure.to_html(include_plotlyjs=True, auto_play=False)
    _delivered.add(key)
    return [Picture("text/html", page)]


def _pictures_of_graph(graph: Any) -> list[Picture]:
    key = hash(graph.source)
    if key in _delivered:
        return []
    png = graph.pipe(format="png")
    _delivered.add(key)
    return [Picture("image/png", png)]
