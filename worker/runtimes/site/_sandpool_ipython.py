"""Sends what IPython.display is given to the same place as the built-in display()."""

import base64
from types import ModuleType
from typing import Any

import _sandpool_display
from _sandpool_display import EXTENSIONS, Picture, pictures_of, reaches_the_user, text_of

SVG = "image/svg+xml"
TEXT_TYPES = ("text/markdown", "text/plain", "text/html", "text/latex")


class RawBundle(dict[str, Any]):
    """The argument of display(raw=True): content by media type."""


def adapt_functions(functions: ModuleType) -> None:
    def display(*things: Any, raw: bool = False, display_id: Any = None, **_options: Any) -> Any:
        _sandpool_display.display(*(map(RawBundle, things) if raw else things))
        return functions.DisplayHandle() if display_id else None

    def clear_output(wait: bool = False) -> None:
        """What has been printed cannot be taken back."""

    vars(functions).update(display=display, clear_output=clear_output)


def adapt_classes(classes: ModuleType) -> None:
    text_of.register(classes.DisplayObject, _text_of_object)
    text_of.register(classes.Image, _name_of)
    text_of.register(classes.SVG, _name_of)
    pictures_of.register(classes.Image, _pictures_of_image)
    pictures_of.register(classes.SVG, _pictures_of_svg)


def _text_of_object(thing: Any) -> str:
    has_text = thing.data is not None and not isinstance(thing.data, bytes)
    return str(thing.data) if has_text else _name_of(thing)


def _name_of(thing: Any) -> str:
    return str(thing.filename or thing.url or repr(thing))


def _pictures_of_image(image: Any) -> list[Picture] | None:
    if not image.embed or _is_in_workspace(image):
        return None
    bundle, _metadata = image._repr_mimebundle_()
    return _pictures_of_bundle(RawBundle(bundle))


def _pictures_of_svg(svg: Any) -> list[Picture] | None:
    return None if not svg.data or _is_in_workspace(svg) else [Picture(SVG, svg.data)]


def _is_in_workspace(thing: Any) -> bool:
    """Such a file is named, and not copied."""
    return bool(thing.filename) and reaches_the_user(thing.filename)


@pictures_of.register
def _pictures_of_bundle(bundle: RawBundle) -> list[Picture] | None:
    for media_type, content in bundle.items():
        if media_type in EXTENSIONS and media_type not in TEXT_TYPES:
            is_base64 = isinstance(content, str) and media_type != SVG
            return [Picture(media_type, base64.b64decode(content) if is_base64 else content)]
    return None


@text_of.register
def _text_of_bundle(bundle: RawBundle) -> str:
    return str(next((bundle[each] for each in TEXT_TYPES if each in bundle), bundle))
