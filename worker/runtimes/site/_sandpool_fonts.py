"""Gives matplotlib the image's font cache, and a font for every script that a label uses.

Fallback fonts go behind whatever family the program or a style asks for. Each is added when a
text first needs it, so a chart in Latin letters opens no font but its own.
"""

import functools
import logging
import sys
import unicodedata
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

BAKED_CACHE = "/var/cache/matplotlib"
DEFAULT_FAMILY = "DejaVu Sans"
# For a character whose script has no "Noto Sans <Script>" family. The first that has it wins.
GENERAL_FAMILIES = (
    DEFAULT_FAMILY,
    "Noto Sans CJK SC",
    "Noto Sans",
    "Noto Sans Symbols",
    "Noto Sans Symbols2",
    "Symbola",
)
# The CJK families have the same characters in regional shapes, and these scripts tell the region.
REGIONAL_FAMILIES = {
    "Hiragana": "Noto Sans CJK JP",
    "Katakana": "Noto Sans CJK JP",
    "Hangul": "Noto Sans CJK KR",
}
FIRST_MATH_LETTER = "\U0001d400"

_fallbacks: list[str] = []


def use_baked_cache(matplotlib: ModuleType) -> None:
    """matplotlib would refuse a read-only folder, and scan every font into a temporary one."""
    vars(matplotlib)["get_cachedir"] = lambda: BAKED_CACHE


def adapt_font_manager(font_manager: ModuleType) -> None:
    find_requested = font_manager.FontManager._find_fonts_by_props

    # A chart asks for its fonts hundreds of times.
    @functools.cache
    def find_fallback(manager: Any, family: str, **face: object) -> Any:
        return manager.findfont(font_manager.FontProperties(family=[family], **face))

    def find_with_fallbacks(manager: Any, properties: Any, *args: Any, **kwargs: Any) -> Any:
        paths = find_requested(manager, properties, *args, **kwargs)
        asked = font_manager.FontProperties._from_any(properties)
        for family in _fallbacks:
            path = find_fallback(
                manager,
                family,
                style=asked.get_style(),
                variant=asked.get_variant(),
                weight=asked.get_weight(),
                stretch=asked.get_stretch(),
            )
            if path not in paths:
                paths.append(path)
        return paths

    font_manager.FontManager._find_fonts_by_props = find_with_fallbacks
    _remember_tables(font_manager.ft2font.FT2Font)
    # An absent family such as SimHei is reported once for every label, which floods the output.
    logging.getLogger(font_manager.__name__).addFilter(
        lambda record: record.levelno != logging.WARNING or "findfont:" not in str(record.msg)
    )


def adapt_text(text: ModuleType) -> None:
    # TextPath and unpickled figures reach only the second.
    text.Text.set_text = _noting_scripts(text.Text.set_text)
    text.Text._preprocess_math = _noting_scripts(text.Text._preprocess_math)


def adapt_mathtext(mathtext: ModuleType) -> None:
    """A label with $...$ in it is set by another engine, which knows no fallback list."""
    get_math_glyph = mathtext.UnicodeFonts._get_glyph

    def get_glyph(fonts: Any, name: str, font_class: str, symbol: str) -> Any:
        is_foreign = len(symbol) == 1 and "\x7f" < symbol < FIRST_MATH_LETTER
        if is_foreign and unicodedata.category(symbol) != "Sm":
            family = _family_for(symbol)
            if family not in (None, DEFAULT_FAMILY):
                return _open_font(family), ord(symbol), False
        return get_math_glyph(fonts, name, font_class, symbol)

    mathtext.UnicodeFonts._get_glyph = get_glyph


def _remember_tables(font_class: Any) -> None:
    """Each layout of a text would decode the same two tables of its font again."""
    decode = font_class.get_sfnt_table
    decoded: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()

    @functools.wraps(decode)
    def get_sfnt_table(font: Any, name: str) -> Any:
        tables = decoded.setdefault(font, {})
        if name not in tables:
            tables[name] = decode(font, name)
        return tables[name] and tables[name].copy()

    font_class.get_sfnt_table = get_sfnt_table


def _noting_scripts(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @functools.wraps(method)
    def noting(self: Any, s: Any) -> Any:
        if s is not None and not (text := str(s)).isascii():
            for character in text:
                _add_fallback(_family_for(character))
        return method(self, s)

    return noting


def _add_fallback(family: str | None) -> None:
    if family is None or family in _fallbacks:
        return
    if family in REGIONAL_FAMILIES.values():
        _fallbacks.insert(0, family)
    else:
        _fallbacks.append(family)


@functools.cache
def _family_for(character: str) -> str | None:
    """Return an installed family that can draw `character`."""
    if character.isascii():
        return None
    script = unicodedata.name(character, "").partition(" ")[0].title()
    for family in (REGIONAL_FAMILIES.get(script, f"Noto Sans {script}"), *GENERAL_FAMILIES):
        if family in _installed_families() and _open_font(family).get_char_index(ord(character)):
            return family
    return None


@functools.cache
def _installed_families() -> frozenset[str]:
    return frozenset(sys.modules["matplotlib.font_manager"].fontManager.get_font_names())


def _open_font(family: str | None) -> Any:
    """matplotlib caches the font, and forgets it in a fork; so no font object is kept here."""
    font_manager = sys.modules["matplotlib.font_manager"]
    properties = font_manager.FontProperties(family=[family], style="normal", weight="normal")
    return font_manager.get_font(font_manager.findfont(properties))
