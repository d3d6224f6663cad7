"""Writes each displayed thing for the worker at once, so that it outlasts a time-out."""

import contextlib
import io
import os
import sys
import threading
from typing import Any

from _sandpool_display import Picture, pictures_of, screens, text_of

from _sandpool_rich.forms import Forms, add_forms

MOST_SHOWN = 1000
MOST_FORMS = 16
MAP, TEXT, BYTES = b"\xdf", b"\xdb", b"\xc6"  # msgpack's, each with a length of four bytes


class RichScreen:
    """`stem` begins the paths of its files, which may hold `room` bytes together."""

    def __init__(self, stem: str, room: int) -> None:
        self._stem = stem
        self._room = room
        self._count = self._left_out = 0
        self._final: Forms = {}
        self._figures: list[object] = []  # those that have been shown
        self._lock = threading.Lock()
        screens.append(self)
        # A child cannot know how much room is left, so it prints.
        os.register_at_fork(after_in_child=screens.clear)

    def show(self, thing: object, pictures: list[Picture] | None, is_final: bool) -> None:
        forms = self._pictures_of(thing, pictures)
        if pictures == [] and not forms and _figure_of(thing) and not is_final:
            return
        if not forms:
            add_forms(forms, thing)
        if is_final:
            self._final = forms
        else:
            self._write("shown", {"text/plain": text_of(thing)} | forms)

    def show_final(self, text: str) -> None:
        self._show_open_figures()
        self._write("final", {"text/plain": text} | self._final)

    def finish(self) -> None:
        self._show_open_figures()

    def _pictures_of(self, thing: object, pictures: list[Picture] | None) -> Forms:
        """A figure that the program saved itself makes no new file, but is still to be shown."""
        figure = _figure_of(thing) if pictures is not None else None
        is_new = figure is not None and figure not in self._figures
        if is_new:
            self._figures.append(figure)
        if pictures == [] and is_new:
            return _drawn(figure)
        # The picture of a raw bundle, or one that an object offers, is only one of its forms.
        is_adapted = pictures_of.dispatch(type(thing)) is not pictures_of.dispatch(object)
        if not pictures or not is_adapted or isinstance(thing, dict):
            return {}
        return {pictures[0].media_type: pictures[0].content}

    def _show_open_figures(self) -> None:
        """As a notebook does at the end of a cell."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        managers = helpers.Gcf.get_all_fig_managers() if helpers else []
        for figure in (each.canvas.figure for each in sorted(managers, key=lambda each: each.num)):
            try:
                if forms := self._pictures_of(figure, []):
                    self._write("shown", {"text/plain": text_of(figure)} | forms)
            except Exception as error:
                print(f"warning: a figure could not be shown: {error!r}", file=sys.stderr)

    def _write(self, suffix: str, forms: Forms) -> None:
        """What does not fit loses its largest forms first, and is left out without its text."""
        packed = {
            media_type: _packed(media_type) + _packed(content)
            for media_type, content in list(forms.items())[:MOST_FORMS]
        }
        with self._lock, contextlib.suppress(OSError):
            self._count += suffix == "shown"
            room = self._room if self._count <= MOST_SHOWN or suffix == "final" else 0
            while packed and sum(map(len, packed.values())) + len(_head(MAP, 0)) > room:
                others = packed.keys() - {"text/plain"} or packed.keys()
                del packed[max(others, key=lambda media_type: len(packed[media_type]))]
            if packed:
                with open(f"{self._stem}.{suffix}", "ab") as file:
                    self._room -= file.write(_head(MAP, len(packed)) + b"".join(packed.values()))
            if len(packed) < len(forms):
                self._note_loss()

    def _note_loss(self) -> None:
        self._left_out += 1
        with open(f"{self._stem}.notes", "w") as file:
            file.write(
                f"{self._left_out} of the displayed things lost some or all of their forms, "
                f"because results holds {MOST_SHOWN} things and limits.results_mb at most"
            )


def _figure_of(thing: Any) -> Any:
    """Return the figure of matplotlib that `thing` is, or is a part or a grid of, or None."""
    if not (module := sys.modules.get("matplotlib.figure")):
        return None
    if isinstance(thing, sys.modules["numpy"].ndarray) and thing.size:
        thing = thing.flat[0]
    if isinstance(thing, module.Axes | module.FigureBase):
        return thing.get_figure(root=True)
    return thing.figure if type(thing).__module__.startswith("seaborn.") else None


def _drawn(figure: Any) -> Forms:
    if figure.get_children() == [figure.patch]:
        return {}
    png = io.BytesIO()
    figure.savefig(png, format="png", bbox_inches="tight")
    return {"image/png": png.getvalue()}


def _head(kind: bytes, size: int) -> bytes:
    return kind + size.to_bytes(4)


def _packed(content: bytes | str) -> bytes:
    if isinstance(content, str):
        encoded = content.encode(errors="backslashreplace")
        return _head(TEXT, len(encoded)) + encoded
    return _head(BYTES, len(content)) + content
