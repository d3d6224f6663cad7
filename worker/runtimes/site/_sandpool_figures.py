"""Makes matplotlib's show() publish figures, and lets figures, axes and grids be displayed.

The change is to the classes that every windowless backend inherits from, so it also holds after
matplotlib.use("Agg").
"""

import functools
import io
import sys
import weakref
from types import ModuleType
from typing import Any

from _sandpool_display import Picture, pictures_of, publish, reaches_the_user
from _sandpool_patching import hide_frame

# matplotlib blames a warning on the first caller outside its package: that must be the program.
__name__ = "matplotlib._sandpool_figures"

# What each figure held when it was last saved. One that has been drawn on since is a new chart.
_saved: weakref.WeakKeyDictionary[Any, list[weakref.ref[Any]]] = weakref.WeakKeyDictionary()
_last_closed: Any = None


def adapt_backends(backend_bases: ModuleType) -> None:
    def show_all(_: type, *, block: bool | None = None) -> None:
        """Save all open figures. A blocking call closes them, as closing their windows would."""
        global _last_closed
        figures = backend_bases.Gcf
        managers = figures.get_all_fig_managers()
        for manager in sorted(managers, key=lambda each: each.num):
            manager.show()
        if block is None:
            block = not backend_bases.is_interactive()
        if block and managers:
            _last_closed = figures.get_active().canvas.figure
            figures.destroy_all()

    backend_bases._Backend.show = classmethod(show_all)
    backend_bases.FigureManagerBase.pyplot_show = classmethod(show_all)
    backend_bases.FigureManagerBase.show = _show
    _watch_saving(backend_bases.FigureCanvasBase)


def adapt_figure(figure: ModuleType) -> None:
    pictures_of.register(figure.Figure, _pictures_of_figure)
    pictures_of.register(figure.Axes, _pictures_of_part)
    pictures_of.register(figure.SubFigure, _pictures_of_part)
    pictures_of.register(sys.modules["numpy"].ndarray, _pictures_of_array)


def adapt_seaborn(axisgrid: ModuleType) -> None:
    pictures_of.register(axisgrid._BaseGrid, lambda grid: _pictures_of_figure(grid.figure))


def _show(manager: Any) -> None:
    publish(manager.canvas.figure)


def _pictures_of_figure(figure: Any) -> list[Picture]:
    if _is_empty(figure) or _saved.get(figure) == _contents(figure):
        return []
    png = io.BytesIO()
    # A window can be resized to bring cut-off labels into view; a file cannot.
    figure.savefig(png, format="png", bbox_inches="tight")
    _saved[figure] = _contents(figure)
    return [Picture("image/png", png.getvalue())]


def _pictures_of_part(part: Any) -> list[Picture]:
    figure = part.get_figure(root=True)
    return _pictures_of_figure(figure) if figure else []


def _pictures_of_array(array: Any) -> list[Picture] | None:
    """pandas returns an array of axes from hist(), and from plot(subplots=True)."""
    axes_class = sys.modules["matplotlib.figure"].Axes
    if not array.size or not all(isinstance(each, axes_class) for each in array.flat):
        return None
    return [picture for axes in array.flat for picture in _pictures_of_part(axes)]


def _watch_saving(canvas_class: Any) -> None:
    original = canvas_class.print_figure

    @functools.wraps(original)
    def print_figure(canvas: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        # pyplot.savefig() straight after show() means the figure shown, not a blank new one.
        if _last_closed is not None and _is_empty(canvas.figure):
            canvas = _last_closed.canvas
        try:
            result = original(canvas, filename, *args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        if reaches_the_user(filename):
            _saved[canvas.figure] = _contents(canvas.figure)
        return result

    canvas_class.print_figure = print_figure


def _is_empty(figure: Any) -> bool:
    return bool(figure.get_children() == [figure.patch])


def _contents(figure: Any) -> list[weakref.ref[Any]]:
    return [weakref.ref(each) for part in (figure, *figure.axes) for each in part.get_children()]
