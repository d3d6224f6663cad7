"""Makes matplotlib's show() save figures in the workspace, as figure_N.png.

The change is to the classes that every windowless backend inherits from, so it also holds after
matplotlib.use("Agg").
"""

import functools
import io
import itertools
import os
import weakref
from types import ModuleType
from typing import Any

WORKSPACE = "/sandbox"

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


def _show(manager: Any) -> None:
    """Save this manager's figure, unless it is empty or saved already."""
    figure = manager.canvas.figure
    if _is_empty(figure) or _saved.get(figure) == _contents(figure):
        return
    picture = io.BytesIO()
    # A window can be resized to bring cut-off labels into view; a file cannot.
    figure.savefig(picture, format="png", bbox_inches="tight")
    for number in itertools.count(1):
        try:
            with open(f"{WORKSPACE}/figure_{number}.png", "xb") as file:
                file.write(picture.getbuffer())
        except FileExistsError:
            continue
        _saved[figure] = _contents(figure)
        return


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
            # Keep this frame out of the program's traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if _reaches_the_user(filename):
            _saved[canvas.figure] = _contents(canvas.figure)
        return result

    canvas_class.print_figure = print_figure


def _reaches_the_user(target: object) -> bool:
    if isinstance(target, str | bytes | os.PathLike):
        return os.path.abspath(os.fsdecode(target)).startswith(WORKSPACE + "/")
    return not isinstance(target, io.BytesIO | io.StringIO)


def _is_empty(figure: Any) -> bool:
    return bool(figure.get_children() == [figure.patch])


def _contents(figure: Any) -> list[weakref.ref[Any]]:
    return [weakref.ref(each) for part in (figure, *figure.axes) for each in part.get_children()]
