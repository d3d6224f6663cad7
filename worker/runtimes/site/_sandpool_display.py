"""The screen that a cell lacks. Whatever a program shows or displays passes through publish().

A picture becomes the file figure_N in the workspace, and anything else is text. This module knows
no library: each adapter registers its library's classes with pictures_of() or text_of().
"""

import functools
import io
import itertools
import os
from typing import Any, NamedTuple, Protocol

from _sandpool_renames import NAMES, WORKSPACE

WORKSPACE_PREFIXES = tuple(f"{name}/" for name in NAMES)
EXTENSIONS = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/svg+xml": "svg",
    "text/html": "html",
}
# The methods by which any class can offer a notebook a picture of itself.
PICTURE_METHODS = {
    "_repr_png_": "image/png",
    "_repr_jpeg_": "image/jpeg",
    "_repr_svg_": "image/svg+xml",
}


class Picture(NamedTuple):
    media_type: str
    content: bytes | str


class Screen(Protocol):
    """Takes the rich results of a run that has asked for them."""

    def show(self, thing: object, pictures: list[Picture] | None, is_final: bool) -> None: ...

    def show_final(self, text: str) -> None: ...


# Empty, or the one of this process.
screens: list[Screen] = []


def display(*things: object, **_notebook_options: object) -> None:
    """Show each argument: save a picture in the workspace, and print anything else."""
    for thing in things:
        if not publish(thing) and not screens:
            print(text_of(thing))


def publish(thing: object, is_final: bool = False) -> bool:
    """Save the pictures of `thing` that the user lacks. Return False if it is shown as text."""
    pictures = pictures_of(thing)
    for picture in pictures or ():
        _save(picture)
    if screens:
        screens[0].show(thing, pictures, is_final)
    return pictures is not None


@functools.singledispatch
def pictures_of(thing: object) -> list[Picture] | None:
    """Return None for what is no picture. Leave out a picture that was saved or shown before."""
    for method, media_type in PICTURE_METHODS.items():
        if hasattr(type(thing), method) and (content := getattr(thing, method)()):
            return [Picture(media_type, content[0] if isinstance(content, tuple) else content)]
    return None


@functools.singledispatch
def text_of(thing: object) -> str:
    return repr(thing)


def reaches_the_user(target: Any) -> bool:
    """Return whether saving to `target`, a path or an open file, makes a file in the workspace."""
    if isinstance(target, str | bytes | os.PathLike):
        return os.path.abspath(os.fsdecode(target)).startswith(WORKSPACE_PREFIXES)
    return not isinstance(target, io.BytesIO | io.StringIO)


def _save(picture: Picture) -> None:
    content = picture.content
    for number in itertools.count(1):
        stem = f"{WORKSPACE}/figure_{number}"
        if any(os.path.lexists(f"{stem}.{extension}") for extension in EXTENSIONS.values()):
            continue
        try:
            with open(f"{stem}.{EXTENSIONS[picture.media_type]}", "xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
        except FileExistsError:
            continue
        return
