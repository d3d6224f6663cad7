"""Finds the image's font files: for a name from another system, and for a rare character."""

import functools
import os
import re
import unicodedata
from types import ModuleType
from typing import Any

from _sandpool_patching import map_argument

FONT_FOLDER = "/usr/share/fonts"
# The image has files under Microsoft's names, which PDF's standard fonts and macOS's are like.
RESPELLINGS = (
    (r"^helvetica(neue)?", "arial"),
    (r"^times(roman)?(?=bold|italic|$)", "timesnewroman"),
    (r"^courier(?!new)", "couriernew"),
    (r"oblique$", "italic"),
    (r"(regular|hint)$", ""),
)
# TrueType outlines only, since reportlab can embed no others.
LAST_RESORTS = ("DejaVuSans", "NotoSans-Regular", "wqy-microhei", "Symbola")


def adapt_pillow(image_font: ModuleType) -> None:
    map_argument(image_font, "truetype", 0, "font", locate)


def adapt_reportlab(ttfonts: ModuleType) -> None:
    map_argument(ttfonts, "TTFOpenFile", 0, "fn", locate)


def locate(file: Any) -> Any:
    """Return the image's file for a path that does not exist, such as arial.ttf, if it has one."""
    if not isinstance(file, str | os.PathLike) or os.path.exists(file):
        return file
    name = os.fsdecode(file).replace("\\", "/").rpartition("/")[2]
    return _files().get(_key(os.path.splitext(name)[0]), file)


def file_for(character: str, font_name: str) -> str | None:
    """Return a font that has `character`, as like `font_name` (say Times-Bold) as there is one.

    There is none for scripts whose letters must be joined or reordered: they would be misdrawn.
    """
    if unicodedata.bidirectional(character) in ("R", "AL"):
        return None
    for name in (font_name, *LAST_RESORTS):
        file = _files().get(_key(name))
        if file and ord(character) in _characters(file):
            return file
    return None


def _key(name: str) -> str:
    key = "".join(filter(str.isalnum, name.lower()))
    for pattern, replacement in RESPELLINGS:
        key = re.sub(pattern, replacement, key)
    return key


@functools.cache
def _files() -> dict[str, str]:
    return {
        _key(os.path.splitext(name)[0]): f"{folder}/{name}"
        for folder, _, names in os.walk(FONT_FOLDER)
        for name in sorted(names)
        if name.endswith((".ttf", ".ttc", ".otf"))
    }


@functools.cache
def _characters(file: str) -> frozenset[int]:
    from fontTools.ttLib import TTFont

    with TTFont(file, fontNumber=0, lazy=True) as font:
        return frozenset(font.getBestCmap())
